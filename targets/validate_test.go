package targets_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/probebench/probebench/targets"
)

func TestSettingsValidate(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		role   targets.Role
		change func(*targets.Settings)
		want   string
	}{
		{targets.Liveness, func(s *targets.Settings) { s.TimeoutSeconds = 60 }, "<nil>"},
		{targets.Readiness, func(s *targets.Settings) { s.SuccessThreshold = 2 }, "<nil>"},
		{targets.Startup, func(s *targets.Settings) { s.SuccessThreshold = 2 }, "successThreshold must be 1 for a startup probe, not 2"},
		{targets.Liveness, func(s *targets.Settings) { s.PeriodSeconds = 0 }, "periodSeconds must be at least 1, not 0"},
		{targets.Liveness, func(s *targets.Settings) { s.InitialDelaySeconds = -1 }, "initialDelaySeconds must be at least 0, not -1"},
		{targets.Liveness, func(s *targets.Settings) { s.FailureThreshold = math.MaxInt }, "failureThreshold must be at most"},
	} {
		settings := targets.DefaultSettings()
		test.change(&settings)
		if got := fmt.Sprint(settings.Validate(test.role)); !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %s, want %s", settings, got, test.want)
		}
	}
}

func TestHeaderValidate(t *testing.T) {
	t.Parallel()
	for header, valid := range map[targets.Header]bool{
		{Name: "X-Token", Value: "hunter2"}:   true,
		{Name: "Accept"}:                      true,
		{Value: "hunter2"}:                    false,
		{Name: "X_Token"}:                     false,
		{Name: "Authorization: hunter2"}:      false,
		{Name: "X-Token", Value: "hunter2\n"}: false,
	} {
		if err := header.Validate(); (err == nil) != valid || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q: got %v", header, err)
		}
	}
}
