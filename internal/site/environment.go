package site

import (
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

// environment is the variables of an app that the run starts.
type environment struct {
	// literal has the manifest's own. given has those of --env, and those that were made from them.
	literal, given map[string]string
	// missing names the variables that only a cluster could supply.
	missing []string
}

// environmentOf fills in $(NAME) as the kubelet does, from the variables before it.
func environmentOf(process targets.Process, flags []string) (env environment, err error) {
	env.literal, env.given = map[string]string{}, map[string]string{}
	for i, flag := range flags {
		name, value, hasValue := strings.Cut(flag, "=")
		if !hasValue {
			value, hasValue = os.LookupEnv(name)
		}
		if name == "" || !hasValue {
			return env, fmt.Errorf("--env number %d is neither NAME=VALUE nor the name of a variable that is set", i+1)
		}
		env.given[name] = value
	}
	known := maps.Clone(env.given)
	for _, v := range lo.Reject(process.Env, func(v targets.Variable, _ int) bool { return lo.HasKey(env.given, v.Name) }) {
		if v.Source != "" {
			env.missing = append(env.missing, v.Name+" from "+v.Source)
			continue
		}
		value := targets.Expand([]string{v.Value}, known)[0]
		isLiteral := value == targets.Expand([]string{v.Value}, env.literal)[0]
		lo.Ternary(isLiteral, env.literal, env.given)[v.Name], known[v.Name] = value, value
	}
	for _, source := range process.Sources {
		env.missing = append(env.missing, "the variables of "+source)
	}
	return env, nil
}

func (e environment) all() map[string]string { return lo.Assign(e.literal, e.given) }
