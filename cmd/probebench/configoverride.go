package main

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
	"github.com/probebench/probebench/internal/experiment"
)

// commandLine is what the user gave beside --config.
type commandLine struct {
	// flags has those that were given, before the file set any.
	flags            map[string]*pflag.Flag
	targets, command []string
	// dashed says that -- was given, with or without a command.
	dashed bool
}

func commandLineOf(cmd *cobra.Command, args []string) commandLine {
	line := commandLine{flags: map[string]*pflag.Flag{}, targets: args}
	cmd.Flags().Visit(func(f *pflag.Flag) { line.flags[f.Name] = f })
	// Only a command that can start an app gives -- a meaning.
	if dash := cmd.ArgsLenAtDash(); dash >= 0 && cmd.Flags().Lookup("starts") != nil {
		line.targets, line.command, line.dashed = args[:dash:dash], args[dash:], true
	}
	return line
}

// has is false for a flag that was given only to switch something off.
func (l commandLine) has(flag string) bool {
	f := l.flags[flag]
	return f != nil && f.Value.String() != "false"
}

func switchesOn(file *config.File, key string) bool {
	setting, _ := file.Find(key)
	return slices.ContainsFunc(setting.Values, func(v config.Value) bool { return v.Text != "false" })
}

// remainder is what is left of a setting, once the flag of the same name has had its say.
func (l commandLine) remainder(setting config.Setting) []config.Value {
	given := l.flags[setting.Name]
	switch {
	case setting.Name == targetsKey && len(l.targets) > 0, setting.Name == commandKey && l.dashed:
		return nil
	case given == nil, setting.Name == "save":
		return setting.Values
	}
	pairs, isList := given.Value.(pflag.SliceValue)
	if !isList || setting.Separator == "" {
		return nil
	}
	nameOf := func(pair string) string {
		name, _, _ := strings.Cut(pair, strings.TrimSpace(setting.Separator))
		return strings.ToLower(strings.TrimSpace(name))
	}
	return slices.DeleteFunc(slices.Clone(setting.Values), func(value config.Value) bool {
		return slices.ContainsFunc(pairs.GetSlice(), func(pair string) bool { return nameOf(pair) == nameOf(value.Text) })
	})
}

// displaced maps the keys that the command line rules out to what rules each out.
func (l commandLine) displaced(file *config.File) map[string]string {
	by := map[string]string{}
	rule := func(applies bool, cause string, keys ...string) {
		if applies {
			for _, key := range keys {
				by[key] = cause
			}
		}
	}

	// Beside a rate, concurrency is a cap, and changing the one must not lift the other.
	paced := switchesOn(file, "rate") || switchesOn(file, "stages") || switchesOn(file, "find-limit")
	capped := paced && switchesOn(file, "concurrency")
	rule(l.has("concurrency") && !capped, "--concurrency", "rate", "stages", "find-limit")
	for _, flag := range []string{"rate", "stages", "find-limit"} {
		rule(l.has(flag) && !paced, "--"+flag, "concurrency")
		rule(l.has(flag) && flag != "stages", "--"+flag, "stages")
	}
	rule(l.has("stages"), "--stages", "rate", "duration", "find-limit")

	// TYPE/NAME leaves the files alone: it picks out of them, and must not turn to a live pod.
	fileTargets, _ := file.Find(targetsKey)
	fileHasURL := slices.ContainsFunc(fileTargets.Values, func(v config.Value) bool { return experiment.IsURL(v.Text) })
	inputs := []string{"filename", "kustomize", "chart", "values", "release"}
	forManifests := append([]string{"address", "port-map", "pod-ip", "local-exec"}, inputs...)
	forLivePods := []string{"selector", "clone", "allow-disruption"}
	rule(len(l.targets) > 0, "the target", "selector")
	rule(slices.ContainsFunc(l.targets, experiment.IsURL), "the URL", slices.Concat(forManifests, forLivePods, []string{"container"})...)
	rule(l.has("selector"), "--selector", append(forManifests, targetsKey)...)
	for _, flag := range inputs[:3] {
		rule(l.has(flag), "--"+flag, slices.Concat(forLivePods, lo.Ternary(flag == "chart", inputs[:2], inputs))...)
		rule(l.has(flag) && fileHasURL, "--"+flag, targetsKey)
	}
	return by
}
