package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	groupAnnotation = "probebench-group"
	helpWidth       = 80
)

// flagSet is a group of flags that is being defined.
type flagSet struct{ *pflag.FlagSet }

// addFlags defines a group of flags that the help lists under one title.
func addFlags(cmd *cobra.Command, title string, define func(flagSet)) {
	group := pflag.NewFlagSet(title, pflag.ContinueOnError)
	group.SortFlags, cmd.Flags().SortFlags = false, false
	define(flagSet{group})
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

// completeWith offers fixed values for a flag in the shell.
func completeWith[S ~string](cmd *cobra.Command, flag string, values ...S) {
	// Registering fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(lo.Map(values, func(value S, _ int) string { return string(value) }), cobra.ShellCompDirectiveNoFileComp))
}
