package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/targets"
)

var roles = []targets.Role{targets.Liveness, targets.Readiness, targets.Startup}

// settingFlags override the timings of the probes of a role, or of all.
type settingFlags struct {
	flags  *pflag.FlagSet
	role   string
	values targets.Settings
}

var settingFlagNames = []string{"timeout-seconds", "period-seconds", "failure-threshold", "success-threshold", "initial-delay-seconds"}

func (o *settingFlags) register(cmd *cobra.Command, roleUsage string) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Probe", func(f *pflag.FlagSet) {
		f.StringVar(&o.role, "role", "", roleUsage)
		f.IntVar(&o.values.TimeoutSeconds, "timeout-seconds", 0, "override timeoutSeconds")
		f.IntVar(&o.values.PeriodSeconds, "period-seconds", 0, "override periodSeconds")
		f.IntVar(&o.values.FailureThreshold, "failure-threshold", 0, "override failureThreshold")
		f.IntVar(&o.values.SuccessThreshold, "success-threshold", 0, "override successThreshold of readiness probes")
		f.IntVar(&o.values.InitialDelaySeconds, "initial-delay-seconds", 0, "override initialDelaySeconds")
	})
	completeWith(cmd, "role", roles...)
}

// pickedRole is empty where the user picked none.
func (o *settingFlags) pickedRole() (targets.Role, error) {
	role := targets.Role(strings.TrimSuffix(strings.ToLower(o.role), "probe"))
	if o.role != "" && !slices.Contains(roles, role) {
		return "", fmt.Errorf("--role must be liveness, readiness or startup, not %q", o.role)
	}
	return role, nil
}

// apply overrides one probe's settings. Beside a readiness probe, a success
// threshold is meant for that alone: the other roles allow only 1.
func (o *settingFlags) apply(settings targets.Settings, role targets.Role, besideReadiness bool) (targets.Settings, error) {
	for _, field := range []struct {
		flag  string
		value int
		into  *int
		least int
	}{
		{"timeout-seconds", o.values.TimeoutSeconds, &settings.TimeoutSeconds, 1},
		{"period-seconds", o.values.PeriodSeconds, &settings.PeriodSeconds, 1},
		{"failure-threshold", o.values.FailureThreshold, &settings.FailureThreshold, 1},
		{"success-threshold", o.values.SuccessThreshold, &settings.SuccessThreshold, 1},
		{"initial-delay-seconds", o.values.InitialDelaySeconds, &settings.InitialDelaySeconds, 0},
	} {
		switch {
		case !o.flags.Changed(field.flag):
		case field.value < field.least:
			return settings, fmt.Errorf("--%s must be at least %d, not %d", field.flag, field.least, field.value)
		case field.flag != "success-threshold" || role == targets.Readiness || !besideReadiness:
			*field.into = field.value
		}
	}
	if err := settings.Validate(role); err != nil {
		return settings, fmt.Errorf("the %s probe with these flags: %w", role, err)
	}
	return settings, nil
}

// override returns the probes as the flags want them sent.
func (o *targetFlags) override(declared []targets.Probe) ([]targets.Probe, error) {
	headers, err := parseHeaders("--probe-header", o.headers)
	if err != nil {
		return nil, err
	}
	if len(headers) > 0 && !slices.ContainsFunc(declared, func(p targets.Probe) bool { return p.Request.Handler == targets.HTTPGet }) {
		return nil, errors.New("--probe-header needs an HTTP probe: the kubelet sends no headers with the others")
	}
	besideReadiness := slices.ContainsFunc(declared, func(p targets.Probe) bool { return p.Role == targets.Readiness })

	probes := slices.Clone(declared)
	for i := range probes {
		p := &probes[i]
		if p.Settings, err = o.settings.apply(p.Settings, p.Role, besideReadiness); err != nil {
			return nil, err
		}
		p.TimeoutDefaulted = p.TimeoutDefaulted && !o.flags.Changed("timeout-seconds")
		if len(headers) > 0 && p.Request.Handler == targets.HTTPGet {
			kept := slices.DeleteFunc(slices.Clone(p.Request.Headers), func(own targets.Header) bool {
				return slices.ContainsFunc(headers, func(h targets.Header) bool { return strings.EqualFold(h.Name, own.Name) })
			})
			p.Request.Headers = slices.Concat(kept, headers)
		}
	}
	return probes, nil
}
