package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
)

const configFlag = "config"

// addConfig gives a command --config. The file sets flags and arguments before
// the command runs, so the command cannot tell it from a longer command line.
func addConfig(cmd *cobra.Command, c console) {
	var path string
	addFlags(cmd, "Config", func(f *pflag.FlagSet) {
		f.StringVar(&path, configFlag, "", "take targets and flags from this YAML `FILE`; the command line overrides it")
	})
	_ = cmd.MarkFlagFilename(configFlag, "yaml", "yml", "json")

	// A pre-run hook could set flags, but not arguments.
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed(configFlag) {
			return run(cmd, args)
		}
		if path == "" {
			return errors.New("--config needs the name of a file")
		}
		cmd.Flags().Lookup(configFlag).Changed = false
		file, err := config.Read(path, configKeys(cmd.Root()))
		if err != nil {
			return err
		}
		use := &configUse{cmd: cmd, file: file, line: commandLineOf(cmd, args), applied: map[string]int{}}
		if err := use.apply(c); err != nil {
			return errors.New(file.Redact(err.Error()))
		}
		return use.explain(run(cmd, cmd.Flags().Args()))
	}
}

// configUse is a config file under one command line.
type configUse struct {
	cmd  *cobra.Command
	file *config.File
	line commandLine
	// applied has the line of each key that took effect.
	applied map[string]int
}

func (u *configUse) apply(c console) error {
	displaced := u.line.displaced(u.file)
	for _, setting := range u.file.Settings {
		leftOut := func(why string) {
			c.warn(fmt.Sprintf("%s:%d: %s is left out: %s", u.file.Name, setting.Line, setting.Name, why))
		}
		setting.Values = u.line.remainder(setting)
		switch {
		case !takesKey(u.cmd, setting.Name):
			if showsFlag(u.cmd, setting.Name) && !u.line.has(setting.Name) {
				leftOut(fmt.Sprintf("%s takes it only as --%s", u.cmd.Name(), setting.Name))
			}
		case len(setting.Values) == 0, setting.Name == "image" && !u.needsImage():
		case displaced[setting.Name] != "":
			leftOut(displaced[setting.Name] + " overrides it")
		default:
			if err := u.set(setting); err != nil {
				return err
			}
			u.applied[setting.Name] = setting.Line
		}
	}
	args := u.line.targets
	if u.line.dashed || len(u.line.command) > 0 {
		args = slices.Concat(args, []string{"--"}, u.line.command)
	}
	// Only parsing tells the flag set where a command starts.
	return u.cmd.Flags().Parse(args)
}

// needsImage lets a file name the image for the runs that create pods, and still serve the others.
func (u *configUse) needsImage() bool {
	isOn := func(flag string) bool {
		return u.line.has(flag) || u.line.flags[flag] == nil && switchesOn(u.file, flag)
	}
	return !showsFlag(u.cmd, "in-cluster") || isOn("in-cluster") || isOn("load-pods")
}

var variableInQuery = regexp.MustCompile(`\?.*[^$]\$\{|\?\$\{`)

func (u *configUse) set(setting config.Setting) error {
	values, err := u.file.Resolve(setting)
	if err != nil {
		return err
	}
	for i, value := range values {
		switch setting.Name {
		case commandKey:
			u.line.command = append(u.line.command, value.Text)
		case targetsKey:
			u.line.targets = append(u.line.targets, value.Text)
			if strings.HasPrefix(value.Text, "-") {
				err = errors.New("a target is a URL or TYPE/NAME; a flag is a key of its own")
			} else if variableInQuery.MatchString(setting.Values[i].Text) {
				err = errors.New("every report shows a probe's query, so it cannot hold a variable; send a secret with probe-header")
			}
		default:
			err = setFlag(u.cmd.Flags(), setting.Name, value.Text)
		}
		if err != nil {
			return u.file.ErrorAt(value.Line, fmt.Errorf("%s: %w", setting.Name, err))
		}
	}
	return nil
}

var wantedByType = map[string]string{
	"bool": "true or false", "int": "a whole number", "float64": "a number, such as 50 or 1.5", "duration": "a time with its unit, such as 30s or 2m",
}

// setFlag's errors leave the value out, since it may be a secret.
func setFlag(flags *pflag.FlagSet, name, text string) error {
	flag := flags.Lookup(name)
	err := flags.Set(name, text)
	if wanted, known := wantedByType[flag.Value.Type()]; err != nil && known {
		return errors.New("want " + wanted)
	}
	// "find-limit: false" must not count as a flag that another excludes.
	if flag.DefValue == "false" && flag.Value.String() == "false" {
		flag.Changed = false
	}
	return errors.Unwrap(err)
}

var flagInMessage = regexp.MustCompile(`(?:^|\s)(?:--([a-z][a-z-]*)|-([a-z])\b)`)

// explain adds where the file sets the flags that a command's error names.
func (u *configUse) explain(err error) error {
	if _, isStatus := errors.AsType[exitStatus](err); isStatus || err == nil {
		return err
	}
	message := u.file.Redact(err.Error())
	for _, match := range flagInMessage.FindAllStringSubmatch(message, -1) {
		name := match[1]
		if flag := u.cmd.Flags().ShorthandLookup(match[2]); flag != nil {
			name = flag.Name
		}
		if line, fromFile := u.applied[name]; fromFile {
			message += fmt.Sprintf("\n%s:%d sets %s", u.file.Name, line, name)
			delete(u.applied, name)
		}
	}
	return errors.New(message)
}
