package main

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
)

// These keys hold a command's arguments. Every other key is a flag's name.
const (
	targetsKey = "targets"
	commandKey = "command"
)

// configurable lists the commands that take a config file.
func configurable(root *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(root.Commands()), func(cmd *cobra.Command) bool {
		return cmd.Flags().Lookup(configFlag) == nil
	})
}

// configKeys are the same for all commands, so that one file serves them all.
func configKeys(root *cobra.Command) []config.Key {
	keys := []config.Key{{Name: targetsKey, List: true}, {Name: commandKey, List: true, Path: config.ProgramPath}}
	for _, cmd := range configurable(root) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			known := slices.ContainsFunc(keys, func(key config.Key) bool { return key.Name == f.Name })
			if !known && !f.Hidden && f.Name != configFlag && f.Name != "help" {
				keys = append(keys, keyOf(f))
			}
		})
	}
	return keys
}

func keyOf(f *pflag.Flag) config.Key {
	_, repeatable := f.Value.(pflag.SliceValue)
	t := traitsOf(f)
	return config.Key{Name: f.Name, List: repeatable, Bool: f.Value.Type() == "bool", Separator: t.separator, Literal: t.literal, Path: t.path, Fields: lo.Ternary(f.Name == "load", routeKeys, nil)}
}

// takesKey says whether a command uses a key of the file.
func takesKey(cmd *cobra.Command, key string) bool {
	switch key {
	case targetsKey:
		return strings.Contains(cmd.Use, "TARGET")
	case commandKey:
		return strings.Contains(cmd.Use, "COMMAND")
	case "save":
		// Or lint would write its own record over the run's.
		return cmd.Name() == "run"
	}
	return showsFlag(cmd, key)
}

func showsFlag(cmd *cobra.Command, name string) bool {
	f := cmd.Flags().Lookup(name)
	return f != nil && !f.Hidden
}
