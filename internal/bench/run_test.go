package bench_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// inBubble runs a named case on a clock of its own.
func inBubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func expect(t *testing.T, record *report.Record, verdict report.Verdict, findings ...report.FindingID) {
	t.Helper()
	var got []report.FindingID
	for _, finding := range record.Findings {
		got = append(got, finding.ID)
	}
	if got = slices.Compact(got); record.Verdict != verdict || !slices.Equal(got, findings) {
		t.Fatalf("%s with %q, want %s with %q: %s", record.Verdict, got, verdict, findings, record.Summary)
	}
}

func aPeriodApart(times []time.Duration) bool {
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] != targets.DefaultSettings().Period() {
			return false
		}
	}
	return len(times) > 1
}

// after switches to another behaviour once the idle stage is over.
func after(from time.Duration, then func(time.Duration) int) func(time.Duration) int {
	return func(age time.Duration) int {
		if age > from {
			return then(age)
		}
		return taking(time.Millisecond)(age)
	}
}

func TestSamplerDoesNotCauseWhatItMeasures(t *testing.T) {
	for _, test := range []struct {
		cost, gap time.Duration
		serial    bool
	}{
		{time.Millisecond, 100 * time.Millisecond, false},
		{40 * time.Millisecond, 400 * time.Millisecond, false},
		{60 * time.Millisecond, 600 * time.Millisecond, true},
		{600 * time.Millisecond, 3 * time.Second, true},
	} {
		inBubble(t, test.cost.String(), func(t *testing.T) {
			app := newModel(taking(test.cost))
			record := judged(t.Context(), t, app.plan(targets.Liveness, targets.Readiness))
			expect(t, record, report.Pass)
			if len(record.Streams) != 1 || record.Streams[0].Gap.Duration() != test.gap || app.mostOpen != 1 {
				t.Errorf("%d streams, a gap of %s, %d in flight", len(record.Streams), record.Streams[0].Gap, app.mostOpen)
			}
			if test.serial != (len(app.kubelet) == 0) {
				t.Errorf("the kubelet stream sent %d probes", len(app.kubelet))
			}
			if idle, measured := len(within(app.samples, record, report.StageIdle)), record.Stages[1].Length().Duration(); idle < 5 || measured < max(30*time.Second, 10*test.gap) {
				t.Errorf("%d idle samples, and %s measured", idle, measured)
			}
		})
	}
}

func TestHungApp(t *testing.T) {
	inBubble(t, "under load", func(t *testing.T) {
		app := newModel(after(6*time.Second, taking(time.Hour)))
		plan := app.plan(targets.Liveness)
		load := loading(&plan, 1, func() {})
		record := judged(t.Context(), t, plan)
		expect(t, record, report.Fail, report.SlowUnderLoad)
		lastSent := slices.Max(within(app.samples, record, report.StageMeasured)) - record.Stages[1].Start.Duration()
		if app.mostOpen != 32 || record.Probes[0].Latency.AtLeast != 20_000 || load.onFor() < lastSent+20*time.Second {
			t.Errorf("%d in flight, capped at %s, load on for %s with the last sample at %s", app.mostOpen, record.Probes[0].Latency.AtLeast, load.onFor(), lastSent)
		}
		if kubelet := within(app.kubelet, record, report.StageMeasured); !aPeriodApart(kubelet) {
			t.Errorf("the kubelet stream went at %v", kubelet)
		}
	})
	inBubble(t, "when idle", func(t *testing.T) {
		plan := newModel(taking(time.Hour)).plan(targets.Liveness)
		load := loading(&plan, 1, func() {})
		record := judged(t.Context(), t, plan)
		expect(t, record, report.Fail, report.FailsWhenIdle)
		if len(load.shapes) > 0 || record.Ended.At > 21_000 {
			t.Errorf("it got the load %v, and ended after %s", load.shapes, record.Ended.At)
		}
	})
}

func TestKubeletsPace(t *testing.T) {
	inBubble(t, "at a sample rate of 0", func(t *testing.T) {
		app := newModel(taking(time.Millisecond))
		plan := app.plan(targets.Liveness)
		plan.SampleRate = new(0.0)
		record := judged(t.Context(), t, plan)
		expect(t, record, report.Pass)
		if sent := within(slices.Concat(app.samples, app.kubelet), record, report.StageMeasured); !aPeriodApart(sent) {
			t.Errorf("requests went at %v", sent)
		}
	})
	inBubble(t, "after a 429", func(t *testing.T) {
		app := newModel(func(age time.Duration) int {
			if age > 6*time.Second && age < 8*time.Second {
				return http.StatusTooManyRequests
			}
			return http.StatusOK
		})
		expect(t, judged(t.Context(), t, app.plan(targets.Liveness)), report.Pass, report.RateLimited)
		sent := slices.DeleteFunc(slices.Concat(app.samples, app.kubelet), func(at time.Duration) bool { return at < 6200*time.Millisecond })
		if !aPeriodApart(sent) || sent[0] < 16*time.Second {
			t.Errorf("requests went at %v", sent)
		}
	})
}

func TestStartupProbeIsNotJudgedUnderLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := newModel(taking(time.Millisecond)).plan(targets.Liveness)
		startup := newModel(after(6*time.Second, taking(time.Hour)))
		plan.Probes = append(plan.Probes, startup.plan(targets.Startup).Probes...)
		plan.Probes[1].Request.Path = "/started"
		record := judged(t.Context(), t, plan)
		expect(t, record, report.Pass)
		if sent := within(startup.samples, record, report.StageMeasured); len(sent) > 0 {
			t.Errorf("it was sent at %v", sent)
		}
	})
}

func TestQueue(t *testing.T) {
	for _, test := range []struct {
		name     string
		rate     float64
		verdict  report.Verdict
		findings []report.FindingID
	}{
		{"just under capacity", 19.5, report.Pass, nil},
		{"a little over", 21.5, report.Fail, []report.FindingID{report.Overload}},
		{"so little over that the probe still passes", 20.4, report.Inconclusive, []report.FindingID{report.Overload}},
		{"far over", 60, report.Fail, []report.FindingID{report.Overload}},
	} {
		inBubble(t, test.name, func(t *testing.T) {
			app, work := workers(2, 100*time.Millisecond)
			plan := app.plan(targets.Liveness)
			loading(&plan, test.rate, work)
			expect(t, judged(t.Context(), t, plan), test.verdict, test.findings...)
		})
	}
}

func TestFindLimit(t *testing.T) {
	for name, from := range map[string]float64{"from below": 10, "from above": 150} {
		inBubble(t, name, func(t *testing.T) {
			app, work := workers(4, 50*time.Millisecond)
			plan := app.plan(targets.Liveness)
			loading(&plan, from, work)
			record := judged(t.Context(), t, searching(plan))
			expect(t, record, report.Pass)
			if limit := record.Limit; limit.HoldsRate > 80 || limit.BreaksRate <= 80 || limit.BreaksRate > limit.HoldsRate*1.1 {
				t.Errorf("%+v, want both sides of 80, within 10%%", limit)
			}
		})
	}
}

func TestInterruptedRunKeepsItsSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		record := judged(ctx, t, newModel(after(10*time.Second, taking(time.Hour))).plan(targets.Liveness))
		// Samples that were still waiting had missed by then, so they count.
		if p := record.Probes[0]; record.Verdict != report.Fail || p.Timeouts != 32 || record.Ended.Reason != report.EndInterrupted {
			t.Errorf("%s with %d timeouts, ended %+v", record.Verdict, p.Timeouts, record.Ended)
		}
	})
}

// tunnelless cannot send a sample.
type tunnelless struct{ *model }

func (tunnelless) Sample(context.Context, targets.Request, time.Duration, time.Duration) (prober.Result, error) {
	return prober.Result{}, &prober.FaultError{Tunnel: true, Err: errors.New("the tunnel died")}
}

func TestProberThatCannotSendEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app := newModel(taking(0))
		plan := app.plan(targets.Liveness)
		plan.Probes[0].Prober = tunnelless{app}
		expect(t, judged(t.Context(), t, plan), report.Inconclusive, report.TunnelFault)
	})
}

type thawed struct{ times int }

func (*thawed) Freeze(context.Context) error { return nil }

func (f *thawed) Thaw() error {
	f.times++
	return nil
}

func TestHangTestProbesAtTheKubeletsPaceOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		app, freezer := newModel(taking(time.Millisecond)), &thawed{}
		plan := app.plan(targets.Liveness)
		plan.Stages = append(plan.Stages[:1], bench.Measure{Length: time.Second}, bench.HangTest{Length: 45 * time.Second, Freezer: freezer})
		record := judged(t.Context(), t, plan)
		expect(t, record, report.Fail, report.BlindProbe)
		if sent := within(slices.Concat(app.samples, app.kubelet), record, report.StageHangTest); len(sent) != 5 || !aPeriodApart(sent) || freezer.times != 1 {
			t.Errorf("requests went at %v, and the app was thawed %d times", sent, freezer.times)
		}
	})
}
