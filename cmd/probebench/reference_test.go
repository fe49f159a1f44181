package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
)

var update = flag.Bool("update", false, "rewrite the files that are generated from the code")

const updateCommand = "make generate"

func checkGenerated(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(got), "\r\n", "\n"), want); diff != "" {
		t.Errorf("%s is stale; rewrite it with\n\t%s\n%s", path, updateCommand, diff)
	}
}

func TestGeneratedReference(t *testing.T) {
	root := newRootCommand("probebench", console{})
	var page strings.Builder
	fmt.Fprintf(&page, "# Reference\n\n<!-- Generated from the code by: %s -->\n\n", updateCommand)
	page.WriteString("[Commands](#commands), their [flags](#flags), and the [keys of the config file](#config-keys).\n" +
		"The exit status is 0 for a pass, 1 for a fail, 2 for bad usage or input, and 3 for an inconclusive run.\n")
	writeCommands(&page, root)
	writeFlags(&page, root)
	writeKeys(&page, root)
	checkGenerated(t, "../../docs/reference.md", page.String())
}

var escapeMarkdown = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace

func visibleCommands(root *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(root.Commands()), func(cmd *cobra.Command) bool { return cmd.Hidden })
}

func writeCommands(page *strings.Builder, root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	page.WriteString("\n## Commands\n\n| Command | What it does |\n|---|---|\n")
	for _, cmd := range visibleCommands(root) {
		fmt.Fprintf(page, "| `%s` | %s |\n", strings.Replace(cmd.Use, " [flags]", "", 1), cmd.Short)
	}
	for _, cmd := range visibleCommands(root) {
		if cmd.HasExample() {
			example := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
			fmt.Fprintf(page, "\n### %s\n\n%s\n\n```sh%s\n```\n", cmd.Name(), escapeMarkdown(cmd.Long), example)
		}
	}
}

// flagRow is a flag that means the same in some commands.
type flagRow struct {
	group    string
	flag     *pflag.Flag
	commands []string
}

func writeFlags(page *strings.Builder, root *cobra.Command) {
	// The command with the most flags sets the order.
	commands := visibleCommands(root)
	slices.SortStableFunc(commands, func(a, b *cobra.Command) int { return len(flagGroups(b)) - len(flagGroups(a)) })

	var titles []string
	var rows []flagRow
	for _, cmd := range commands {
		for _, group := range flagGroups(cmd) {
			title := group.Name()
			if title == "Flags" {
				title = "Only for " + cmd.Name()
			}
			if !slices.Contains(titles, title) {
				titles = append(titles, title)
			}
			group.VisitAll(func(f *pflag.Flag) {
				i := slices.IndexFunc(rows, func(row flagRow) bool { return row.flag.Name == f.Name && row.flag.Usage == f.Usage })
				if i < 0 {
					i, rows = len(rows), append(rows, flagRow{group: title, flag: f})
				}
				rows[i].commands = append(rows[i].commands, cmd.Name())
			})
		}
	}

	page.WriteString("\n## Flags\n")
	for _, title := range titles {
		fmt.Fprintf(page, "\n### %s\n\n| Flag | Meaning | Commands |\n|---|---|---|\n", title)
		for _, row := range rows {
			if row.group == title {
				fmt.Fprintf(page, "| `%s` | %s | %s |\n", spelling(row.flag), escapeMarkdown(meaning(row.flag)), strings.Join(row.commands, ", "))
			}
		}
	}
}

func spelling(f *pflag.Flag) string {
	placeholder, _ := pflag.UnquoteUsage(f)
	text := strings.TrimSpace("--" + f.Name + " " + placeholder)
	if f.Shorthand != "" {
		text = "-" + f.Shorthand + ", " + text
	}
	return text
}

func meaning(f *pflag.Flag) string {
	_, usage := pflag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	return usage
}

func writeKeys(page *strings.Builder, root *cobra.Command) {
	page.WriteString("\n## Config keys\n\n" +
		"A key means what the flag of that name means. [The config file](config.md) has the rules,\n" +
		"and [`schema/config.schema.json`](../schema/config.schema.json) is its JSON Schema.\n\n" +
		"| Key | Value | Commands |\n|---|---|---|\n")
	fmt.Fprintf(page, "| `version` | %d; required | |\n", config.Version)
	for _, key := range configKeys(root) {
		var users []string
		for _, cmd := range configurable(root) {
			if takesKey(cmd, key.Name) {
				users = append(users, cmd.Name())
			}
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", key.Name, valueInWords(key, flagOfKey(root, key)), strings.Join(users, ", "))
	}
}

// flagOfKey makes up a flag for the keys that hold arguments.
func flagOfKey(root *cobra.Command, key config.Key) *pflag.Flag {
	run, _, _ := root.Find([]string{"run"})
	for _, cmd := range append([]*cobra.Command{run}, configurable(root)...) {
		if f := cmd.Flags().Lookup(key.Name); f != nil {
			return f
		}
	}
	arguments := pflag.NewFlagSet("", pflag.ContinueOnError)
	arguments.StringArray(targetsKey, nil, "URLs or TYPE/NAME, as the command's arguments")
	arguments.StringArray(commandKey, nil, "the command that starts the app, word by word, as after --")
	return arguments.Lookup(key.Name)
}

func valueInWords(key config.Key, f *pflag.Flag) string {
	words, known := wantedByType[f.Value.Type()]
	switch {
	case key.Name == targetsKey, key.Name == commandKey:
		words = f.Usage
	case key.Separator != "":
		words = fmt.Sprintf("a mapping, or a list of `NAME%sVALUE`", key.Separator)
	case key.Path == config.FilePath:
		words = "a path"
	case key.Path == config.AtPath:
		words = "text, or `@` and a path"
	case !known:
		words = "text"
	}
	if key.List && key.Separator == "" && key.Name != commandKey {
		words += "; one or a list"
	}
	return words
}
