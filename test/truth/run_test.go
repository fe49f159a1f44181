//go:build truth

package truth

import (
	"context"
	"testing"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// run is "probebench run --load /work --rate RATE", with every other flag at its default. It needs a fake clock.
func run(t *testing.T, a app) *report.Record {
	t.Helper()
	parts, probe := newParts(a), probeOf(a)
	record := &report.Record{Gate: experiment.DefaultGate(), Arrivals: &report.Arrivals{}, Probes: []report.Probe{report.ProbeOf(probe)}}
	var started bench.App
	if a.started {
		started = parts
	}
	plan, err := experiment.Spec{Load: experiment.Load{Endpoints: []string{"/work"}, Rate: &a.rate}}.Plan(started, record.Gate)
	if err != nil {
		t.Fatal(err)
	}
	plan.Probes, plan.Watch, plan.Seed = []bench.Probe{{Probe: probe, Prober: parts}}, nil, a.seed
	plan.NewLoad = func(context.Context) (bench.Load, error) { return parts, nil }
	if err := bench.Run(t.Context(), plan, record); err != nil {
		t.Fatal(err)
	}
	advice.Judge(record)
	return record
}

func probeOf(a app) targets.Probe {
	probe := targets.Probe{
		Kind: "Deployment", Workload: "api", Role: targets.Liveness,
		Request: targets.Request{Handler: targets.HTTPGet, Port: 8080, Headers: []targets.Header{{Name: "Host", Value: "pod"}}},
		Settings: targets.Settings{
			InitialDelaySeconds: a.probe.delay, TimeoutSeconds: a.probe.timeout, PeriodSeconds: a.probe.period, FailureThreshold: a.probe.threshold, SuccessThreshold: 1,
		},
	}
	if a.readiness {
		probe.Role = targets.Readiness
	}
	return probe
}
