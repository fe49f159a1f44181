package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

// Roles are the values of --role.
var Roles = []targets.Role{targets.Liveness, targets.Readiness, targets.Startup}

// Overrides change the timings of the probes of a role, or of all.
type Overrides struct {
	Role                                                                                   string
	TimeoutSeconds, PeriodSeconds, FailureThreshold, SuccessThreshold, InitialDelaySeconds *int
}

// role is empty where none was picked.
func (o Overrides) role() (targets.Role, error) {
	role := targets.Role(strings.TrimSuffix(strings.ToLower(o.Role), "probe"))
	if o.Role != "" && !slices.Contains(Roles, role) {
		return "", fmt.Errorf("--role must be liveness, readiness or startup, not %q", o.Role)
	}
	return role, nil
}

// apply overrides one probe's settings. Beside a readiness probe, a success
// threshold is meant for that alone: the other roles allow only 1.
func (o Overrides) apply(s *targets.Settings, role targets.Role, besideReadiness bool) error {
	set := func(flag string, into, value *int, least int) error {
		if *into = lo.FromPtrOr(value, *into); value != nil && *value < least {
			return fmt.Errorf("%s must be at least %d, not %d", flag, least, *value)
		}
		return nil
	}
	if besideReadiness && role != targets.Readiness {
		o.SuccessThreshold = nil
	}
	err := cmp.Or(
		set("--timeout-seconds", &s.TimeoutSeconds, o.TimeoutSeconds, 1), set("--period-seconds", &s.PeriodSeconds, o.PeriodSeconds, 1),
		set("--failure-threshold", &s.FailureThreshold, o.FailureThreshold, 1), set("--success-threshold", &s.SuccessThreshold, o.SuccessThreshold, 1),
		set("--initial-delay-seconds", &s.InitialDelaySeconds, o.InitialDelaySeconds, 0),
	)
	if invalid := s.Validate(role); err == nil && invalid != nil {
		return fmt.Errorf("the %s probe with these flags: %w", role, invalid)
	}
	return err
}

// override returns the probes as they are to be sent.
func (t Targets) override(declared []targets.Probe) ([]targets.Probe, error) {
	headers, err := parseHeaders("--probe-header", t.Headers)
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
		if err := t.apply(&p.Settings, p.Role, besideReadiness); err != nil {
			return nil, err
		}
		p.TimeoutDefaulted = p.TimeoutDefaulted && t.TimeoutSeconds == nil
		if len(headers) > 0 && p.Request.Handler == targets.HTTPGet {
			kept := slices.DeleteFunc(slices.Clone(p.Request.Headers), func(own targets.Header) bool {
				return slices.ContainsFunc(headers, func(h targets.Header) bool { return strings.EqualFold(h.Name, own.Name) })
			})
			p.Request.Headers = slices.Concat(kept, headers)
		}
	}
	return probes, nil
}

// parseHeaders reads "Name: value". Its errors leave the value out, since it may be a secret.
func parseHeaders(flag string, lines []string) ([]targets.Header, error) {
	var headers []targets.Header
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if !found || strings.ContainsAny(name, " =") {
			return nil, fmt.Errorf("%s number %d is not of the form \"Name: value\"", flag, i+1)
		}
		header := targets.Header{Name: name, Value: strings.TrimSpace(value)}
		if err := header.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		headers = append(headers, header)
	}
	return headers, nil
}
