package main

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/config"
	"github.com/probebench/probebench/internal/words"
)

// traits are what a flag declares of its values.
type traits struct {
	// secret is a regular expression that matches the values which must not be shown. It is empty for none.
	secret string
	path   config.PathRule
	// separator joins a name to its value, in a flag that a config file can hold as a mapping.
	separator string
	// literal says that a config file fills in no variables.
	literal bool
}

const always = "^"

var (
	isPath   = traits{path: config.FilePath}
	isHeader = traits{secret: always, separator: ": "}
)

const traitsAnnotation = "probebench-traits"

func (f flagSet) declare(t traits, names ...string) {
	for _, name := range names {
		lo.Must0(f.SetAnnotation(name, traitsAnnotation, []string{t.secret, strconv.Itoa(int(t.path)), t.separator, strconv.FormatBool(t.literal)}))
	}
}

func traitsOf(f *pflag.Flag) traits {
	fields := f.Annotations[traitsAnnotation]
	if fields == nil {
		return traits{}
	}
	return traits{fields[0], config.PathRule(lo.Must(strconv.Atoi(fields[1]))), fields[2], fields[3] == "true"}
}

// shareableLine is the command line of a run, fit for a record: without paths of this machine, and with "..." for each secret.
func shareableLine(flags *pflag.FlagSet, targets []string) (line string, hasSecrets bool) {
	parts := lo.Map(slices.Concat([]string{"probebench", "run"}, targets), func(word string, _ int) string { return words.ForShell(word) })
	flags.VisitAll(func(f *pflag.Flag) {
		t, values := traitsOf(f), []string{f.Value.String()}
		if list, repeatable := f.Value.(pflag.SliceValue); repeatable {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case !f.Changed || t.path == config.FilePath:
			case t.secret != "" && regexp.MustCompile(t.secret).MatchString(value):
				parts, hasSecrets = append(parts, "--"+f.Name+"=..."), true
			default:
				parts = append(parts, "--"+f.Name+lo.Ternary(value == f.NoOptDefVal && value != "", "", "="+words.ForShell(value)))
			}
		}
	})
	return strings.Join(parts, " "), hasSecrets
}

// optional defines a flag whose field stays nil until the flag is given. The usual value is only for the help.
func optional[T any](f flagSet, define func(*T, string, T, string), field **T, name string, usual T, usage string) *pflag.Flag {
	value := new(T)
	define(value, name, usual, usage)
	flag := f.Lookup(name)
	// pflag leaves a default out of the help only if it knows the value's type, or the text is "0".
	flag.Value, flag.DefValue = notifyingValue{flag.Value, func() { *field = value }}, lo.Ternary(flag.DefValue == "0s", "0", flag.DefValue)
	return flag
}

type notifyingValue struct {
	pflag.Value
	notify func()
}

func (v notifyingValue) Set(text string) error {
	v.notify()
	return v.Value.Set(text)
}

func (f flagSet) shareVar(value *float64, name string, usual float64, usage string) {
	*value = usual
	f.Var((*share)(value), name, usage)
}

// share is a flag's value from 0 to 1, written as "1%" or "0.01".
type share float64

func (s *share) Set(text string) error {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		value /= 100
	}
	if err != nil || !(value >= 0 && value < 1) {
		return errors.New("want a percentage under 100, such as 1%, or a fraction such as 0.01")
	}
	*s = share(value)
	return nil
}

func (s *share) String() string { return strconv.FormatFloat(float64(*s)*100, 'g', 10, 64) + "%" }

func (*share) Type() string { return "percent" }
