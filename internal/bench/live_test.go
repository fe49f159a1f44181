package bench_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestLoadThatTheGuardTookOffStaysOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The samples queue behind each other here, which would have the stage repeated.
		plan, load := eventLoop(400 * time.Millisecond)
		plan.Live = []targets.Probe{plan.Probes[0].Probe}
		plan.Stages = slices.Insert(plan.Stages, 1, plan.Stages[1])
		record := judged(t.Context(), t, plan)
		if stage := record.Stages[1]; stage.Stopped == "" || stage.Repeated || len(record.Stages) != 3 || record.Verdict == report.Pass {
			t.Fatalf("%s after %d stages, of which the first with load was stopped for %q", record.Verdict, len(record.Stages), stage.Stopped)
		}
		for at, shape := range load.shapes {
			if shape.Rate > 0 && at.Sub(record.StartedAt) > record.Stages[1].End.Duration() {
				t.Errorf("the load went on again after %s", at.Sub(record.StartedAt))
			}
		}
	})
}

func TestALivePodsExecProbeKeepsItsOwnPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := newModel(taking(time.Millisecond))
		plan := app.plan(targets.Liveness)
		plan.Probes[0].Request, plan.Probes[0].Settings.PeriodSeconds = targets.Request{Handler: targets.Exec, Command: []string{"check"}}, 60
		plan.Live = []targets.Probe{plan.Probes[0].Probe}
		plan.Probes[0].Settings.PeriodSeconds = 1
		expect(t, judged(t.Context(), t, plan), report.Pass)
		sent := slices.Sorted(slices.Values(slices.Concat(app.samples, app.kubelet)))
		for i := 1; i < len(sent); i++ {
			if sent[i]-sent[i-1] < time.Minute {
				t.Fatalf("it was sent at %v", sent[:i+1])
			}
		}
	})
}

func TestAProbeThatOnlyGuardsStaysOutOfTheRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := newModel(taking(time.Millisecond)).plan(targets.Liveness)
		readiness := newModel(after(8*time.Second, taking(time.Hour))).plan(targets.Readiness).Probes[0]
		readiness.Request.Path, readiness.GuardOnly = "/ready", true
		plan.Live, plan.Probes = []targets.Probe{plan.Probes[0].Probe, readiness.Probe}, append(plan.Probes, readiness)
		loading(&plan, 1, func() {})
		record := judged(t.Context(), t, plan)
		if expect(t, record, report.Inconclusive); len(record.Streams) != 1 || record.Stages[1].Stopped != report.StopProbeFailing {
			t.Errorf("%d streams; stopped for %q", len(record.Streams), record.Stages[1].Stopped)
		}
	})
}

// A Job's deadline is the longest that its plan can take. Every test checks that bound; here it is needed most.
func TestARepeatedStageIsWithinTheLongestLength(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, _ := eventLoop(400 * time.Millisecond)
		measuring(&plan, 15*time.Minute)
		record := judged(t.Context(), t, plan)
		if first := record.Stages[1]; first.Kind != report.StageMeasured || !first.Repeated || record.Stages[len(record.Stages)-1].End.Duration() < 30*time.Minute {
			t.Errorf("the stage was not repeated: %s, %t", first.Kind, first.Repeated)
		}
	})
}

type unfreezable struct{ thawed }

func (unfreezable) Freeze(context.Context) error { return errors.New("a process did not stop") }

func TestAFreezeThatFailsKeepsTheRecord(t *testing.T) {
	for cost, want := range map[time.Duration]report.Verdict{time.Millisecond: report.Inconclusive, 2 * time.Second: report.Fail} {
		inBubble(t, cost.String(), func(t *testing.T) {
			plan := newModel(taking(cost)).plan(targets.Liveness)
			plan.Stages = append(plan.Stages, bench.HangTest{Length: time.Minute, Freezer: &unfreezable{}})
			record := judged(t.Context(), t, plan)
			if record.Verdict != want || record.Probes[0].Samples == 0 || !strings.Contains(record.Ended.Detail, "did not stop") {
				t.Errorf("%s with %d samples: %s", record.Verdict, record.Probes[0].Samples, record.Summary)
			}
		})
	}
}
