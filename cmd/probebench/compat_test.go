package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// defaultOf spells no time as pflag does.
func defaultOf(f *pflag.Flag) string {
	if f.Value.Type() == "duration" && f.DefValue == "0" {
		return "0s"
	}
	return f.DefValue
}

// flagLines has a line for each command, and one for each of its flags, hidden ones included.
func flagLines() []string {
	var lines []string
	for _, cmd := range newRootCommand("probebench", console{}).Commands() {
		lines = append(lines, cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s %q", cmd.Name(), f.Name, f.Value.Type(), defaultOf(f)))
			if f.Value.Type() == "stringArray" {
				// One that can be repeated can still be given once.
				lines = append(lines, fmt.Sprintf(`%s --%s string ""`, cmd.Name(), f.Name))
			}
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	return lines
}

func TestReleasedFlagsKeepTheirNamesTypesAndDefaults(t *testing.T) {
	released, err := os.ReadFile("testdata/released/flags.txt")
	if err != nil {
		t.Fatal(err)
	}
	today := flagLines()
	for line := range strings.Lines(string(released)) {
		if line = strings.TrimSpace(line); !slices.Contains(today, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
}
