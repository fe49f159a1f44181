package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
	"github.com/probebench/probebench/internal/experiment"
)

const configFlag = "config"

func addConfigFlag(cmd *cobra.Command) {
	addFlags(cmd, "Config", func(f flagSet) {
		f.StringArray(configFlag, nil, "take targets and flags from this YAML `FILE`; the command line overrides it (repeatable: each runs in turn)")
		f.declare(isPath, configFlag)
	})
	_ = cmd.MarkFlagFilename(configFlag, "yaml", "yml", "json")
}

// useConfig fills in what the command line left open from the config file, if there is one.
// A key sets the same field as the flag of its name.
func useConfig(cmd *cobra.Command, args []string, c console) (u *configUse, err error) {
	u = &configUse{cmd: cmd, file: &config.File{}, line: commandLineOf(cmd, args), applied: map[string]int{}}
	switch flag := cmd.Flags().Lookup(configFlag); {
	case !flag.Changed:
		return u, nil
	case pathOf(flag, c) == "":
		return nil, errors.New("--config needs the name of a file")
	default:
		if u.file, err = config.Read(pathOf(flag, c), configKeys(cmd.Root())); err != nil {
			return nil, err
		}
	}
	if err := u.apply(c); err != nil {
		return nil, errors.New(u.file.Redact(err.Error()))
	}
	return u, nil
}

func pathOf(configs *pflag.Flag, c console) string {
	return configs.Value.(pflag.SliceValue).GetSlice()[lo.FromPtr(c.turn).index]
}

// configUse is a config file under one command line.
type configUse struct {
	cmd  *cobra.Command
	file *config.File
	line commandLine
	// applied has the line of each key that took effect.
	applied map[string]int
	// messages has the headers and bodies of the routes that are mappings, by index.
	messages map[int]experiment.Message
}

func (u *configUse) apply(c console) error {
	displaced := u.line.displaced(u.file)
	for _, setting := range u.file.Settings {
		leftOut := func(why string) {
			c.Warn(fmt.Sprintf("%s:%d: %s is left out: %s", u.file.Name, setting.Line, setting.Name, why))
		}
		setting.Values = u.line.remainder(setting)
		switch {
		case !takesKey(u.cmd, setting.Name):
			if showsFlag(u.cmd, setting.Name) && !u.line.has(setting.Name) {
				leftOut(fmt.Sprintf("%s takes it only as --%s", u.cmd.Name(), setting.Name))
			}
		case len(setting.Values) == 0, slices.Contains(forOwnPods, setting.Name) && !u.needsImage():
		case displaced[setting.Name] != "":
			leftOut(displaced[setting.Name] + " overrides it")
		default:
			if err := u.set(setting); err != nil {
				return err
			}
			u.applied[setting.Name] = setting.Line
		}
	}
	return nil
}

var forOwnPods = []string{"image", "job-resources", "job-service-account", "job-overrides"}

// needsImage lets a file describe the pods of the runs that create some, and still serve the others.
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
			if value.Fields != nil {
				var message experiment.Message
				value.Text, message, err = parseRoute(value.Fields)
				u.messages = lo.Assign(u.messages, map[int]experiment.Message{i: message})
			}
			err = cmp.Or(err, setFlag(u.cmd.Flags(), setting.Name, value.Text))
		}
		if err != nil {
			return u.file.ErrorAt(value.Line, fmt.Errorf("%s: %w", setting.Name, err))
		}
	}
	return nil
}

// folders has the file's folder for each key that it set.
func (u *configUse) folders() map[string]string {
	return lo.MapValues(u.applied, func(int, string) string { return filepath.Dir(u.file.Name) })
}

var wantedByType = map[string]string{
	"bool": "true or false", "int": "a whole number", "int64": "a whole number", "float64": "a number, such as 50 or 1.5", "duration": "a time with its unit, such as 30s or 2m",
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
	if _, isStatus := errors.AsType[exitStatus](err); isStatus || err == nil || errors.Is(err, experiment.ErrJobLost) {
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
