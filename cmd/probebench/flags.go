package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	groupAnnotation = "probebench-group"
	helpWidth       = 80
)

// addFlags defines a group of flags that the help lists under one title.
func addFlags(cmd *cobra.Command, title string, define func(*pflag.FlagSet)) {
	group := pflag.NewFlagSet(title, pflag.ContinueOnError)
	group.SortFlags, cmd.Flags().SortFlags = false, false
	define(group)
	group.VisitAll(func(f *pflag.Flag) { _ = group.SetAnnotation(f.Name, groupAnnotation, []string{title}) })
	cmd.Flags().AddFlagSet(group)
	cmd.SetUsageFunc(printUsage)
}

// flagGroups returns a command's visible flags by title, in the order of their definition.
func flagGroups(cmd *cobra.Command) []*pflag.FlagSet {
	var groups []*pflag.FlagSet
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		title := f.Annotations[groupAnnotation]
		if len(title) == 0 || f.Hidden {
			return
		}
		i := slices.IndexFunc(groups, func(g *pflag.FlagSet) bool { return g.Name() == title[0] })
		if i < 0 {
			i, groups = len(groups), append(groups, pflag.NewFlagSet(title[0], pflag.ContinueOnError))
			groups[i].SortFlags = false
		}
		groups[i].AddFlag(f)
	})
	return groups
}

func printUsage(cmd *cobra.Command) error {
	var usage strings.Builder
	fmt.Fprintf(&usage, "Usage:\n  %s\n", cmd.UseLine())
	if cmd.HasExample() {
		fmt.Fprintf(&usage, "\nExamples:\n%s\n", cmd.Example)
	}
	for _, group := range flagGroups(cmd) {
		fmt.Fprintf(&usage, "\n%s:\n%s", group.Name(), group.FlagUsagesWrapped(helpWidth))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), usage.String())
	return err
}

// firstChanged is the first of some flags that the user gave, or "".
func firstChanged(flags *pflag.FlagSet, names ...string) string {
	if i := slices.IndexFunc(names, flags.Changed); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// completeWith offers fixed values for a flag in the shell.
func completeWith[S ~string](cmd *cobra.Command, flag string, values ...S) {
	// Registering fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(stringsOf(values), cobra.ShellCompDirectiveNoFileComp))
}

func stringsOf[S ~string](values []S) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = string(value)
	}
	return texts
}
