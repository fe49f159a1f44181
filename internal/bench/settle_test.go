package bench_test

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestRunGoesOnUntilItIsSettled(t *testing.T) {
	for name, c := range map[string]struct {
		app     func() *model
		measure bench.Measure
		length  time.Duration
		reason  string
		verdict report.Verdict
	}{
		"a steady latency":       {func() *model { return newModel(taking(45 * time.Millisecond)) }, bench.Measure{}, 30 * time.Second, "", report.Pass},
		"a trip":                 {func() *model { return newModel(after(6*time.Second, taking(2*time.Second))) }, bench.Measure{}, 30 * time.Second, "", report.Fail},
		"one episode":            {onePause(1500 * time.Millisecond), bench.Measure{}, 3 * time.Minute, "probes missed in only 1 burst", report.Pass},
		"up to a maximum":        {onePause(2 * time.Second), bench.Measure{MaxLength: time.Minute}, time.Minute, "probes missed in only 1 burst", report.Inconclusive},
		"a length is kept":       {onePause(2 * time.Second), bench.Measure{Length: 40 * time.Second}, 40 * time.Second, "", report.Inconclusive},
		"few passes after a 429": {oneRefusal, bench.Measure{}, 65 * time.Second, "few probes have passed since a 429", report.Pass},
		"a wait that varies":     {onePause(600 * time.Millisecond), bench.Measure{}, 3 * time.Minute, "waits have reached a third of the timeout", report.Pass},
	} {
		inBubble(t, name, func(t *testing.T) {
			plan, reason := c.app().plan(targets.Liveness), ""
			plan.Stages[1], plan.Progress = c.measure, func(s bench.Status) { reason = max(reason, s.Unsettled) }
			record := judged(t.Context(), t, plan)
			if length := record.Stages[1].Length().Duration(); length != c.length || reason != c.reason || record.Verdict != c.verdict {
				t.Errorf("%s after %s, going on because %q: %s", record.Verdict, length, reason, record.Summary)
			}
		})
	}
}

// oneRefusal answers 429 for a moment, 5 s into the measured stage.
func oneRefusal() *model {
	return newModel(func(age time.Duration) int {
		return lo.Ternary(age.Truncate(time.Second) == 9*time.Second, http.StatusTooManyRequests, taking(time.Millisecond)(age))
	})
}

// onePause stands still once, 20 s into the run.
func onePause(length time.Duration) func() *model {
	return func() *model {
		return newModel(func(age time.Duration) int {
			if age > 20*time.Second-length {
				time.Sleep(20*time.Second - age)
			}
			return taking(time.Millisecond)(age)
		})
	}
}

func TestSilence(t *testing.T) {
	reconnecting := func(unused time.Duration) bench.Plan {
		var last atomic.Int64
		plan := newModel(func(age time.Duration) int {
			if age-time.Duration(last.Swap(int64(age))) > unused {
				time.Sleep(1500 * time.Millisecond)
			}
			return taking(time.Millisecond)(age)
		}).plan(targets.Liveness)
		plan.Stages = slices.Insert(plan.Stages, 1, bench.Stage(bench.Silence{LongestPeriod: time.Hour}))
		return plan
	}
	inBubble(t, "a connection that closes between probes", func(t *testing.T) {
		record := judged(t.Context(), t, reconnecting(5*time.Second))
		if expect(t, record, report.Fail, report.SlowAfterSilence); record.Probes[0].Recommended.TimeoutSeconds != 3 {
			t.Errorf("recommended %+v", record.Probes[0].Recommended)
		}
	})
	inBubble(t, "answers that take longer than the period, and are in time", func(t *testing.T) {
		plan := newModel(taking(3 * time.Second)).plan(targets.Liveness)
		plan.Probes[0].Settings.PeriodSeconds, plan.Probes[0].Settings.TimeoutSeconds = 2, 5
		plan.Stages = slices.Insert(plan.Stages, 1, bench.Stage(bench.Silence{LongestPeriod: time.Hour}))
		expect(t, judged(t.Context(), t, plan), report.Pass)
	})
	inBubble(t, "one that outlasts the period", func(t *testing.T) {
		record := judged(t.Context(), t, reconnecting(11*time.Second))
		if expect(t, record, report.Pass); record.Stages[1].Length() > 10_200 {
			t.Errorf("the silence took %s", record.Stages[1].Length())
		}
	})
}

func TestMissesThatTheSamplesMayCause(t *testing.T) {
	inBubble(t, "a worker is replaced after 150 requests", func(t *testing.T) {
		var mu sync.Mutex
		var requests int
		var until time.Time
		expect(t, judged(t.Context(), t, newModel(func(age time.Duration) int {
			mu.Lock()
			if requests++; requests%150 == 0 {
				until = time.Now().Add(3 * time.Second)
			}
			wait := time.Until(until)
			mu.Unlock()
			return taking(max(wait, time.Millisecond))(age)
		}).plan(targets.Liveness)), report.Pass, report.CausedByProbes)
	})
	inBubble(t, "the same pauses by the clock", func(t *testing.T) {
		expect(t, judged(t.Context(), t, pausing(time.Millisecond, 3*time.Second, 15*time.Second).plan(targets.Liveness)), report.Fail, report.Stalls)
	})
	inBubble(t, "a check that slows for 30 s and then clears", func(t *testing.T) {
		plan := newModel(func(age time.Duration) int {
			if age > 5*time.Second && age < 35*time.Second {
				time.Sleep((age - 5*time.Second) / 5)
			}
			return http.StatusOK
		}).plan(targets.Liveness)
		plan.Probes[0].Settings.PeriodSeconds = 5
		loading(&plan, 20, func() {})
		expect(t, judged(t.Context(), t, plan), report.Fail, report.SlowUnderLoad)
	})
}

func TestStallsAtAnyRateFailASearch(t *testing.T) {
	inBubble(t, "capacity 100", func(t *testing.T) {
		_, work := workers(2, 20*time.Millisecond)
		plan := pausing(time.Millisecond, 2500*time.Millisecond, 25*time.Second).plan(targets.Liveness)
		loading(&plan, 10, work)
		expect(t, judged(t.Context(), t, searching(plan)), report.Fail, report.Stalls)
	})
}

func TestSilenceUnderLoad(t *testing.T) {
	for name, c := range map[string]struct {
		reconnect, underLoad time.Duration
		silences             int
		verdict              report.Verdict
	}{
		"two delays that add up to a miss": {700 * time.Millisecond, 400 * time.Millisecond, 2, report.Fail},
		"two that do not":                  {400 * time.Millisecond, 100 * time.Millisecond, 2, report.Pass},
		"no sign of either":                {0, 0, 1, report.Pass},
	} {
		inBubble(t, name, func(t *testing.T) {
			var last, lastWork atomic.Int64
			plan := newModel(func(age time.Duration) int {
				if age-time.Duration(last.Swap(int64(age))) > 5*time.Second {
					time.Sleep(c.reconnect)
				}
				if time.Since(time.Unix(0, lastWork.Load())) < time.Second {
					time.Sleep(c.underLoad)
				}
				return taking(time.Millisecond)(age)
			}).plan(targets.Liveness)
			loading(&plan, 20, func() { lastWork.Store(time.Now().UnixNano()) })
			idle, measure, recovery := plan.Stages[0], plan.Stages[1].(bench.Measure), plan.Stages[2]
			plan.Stages = []bench.Stage{idle, bench.Silence{LongestPeriod: time.Hour}, measure, bench.Silence{LongestPeriod: time.Hour, Shape: measure.Shape}, recovery}
			record := judged(t.Context(), t, plan)
			if silences := lo.CountBy(record.Stages, func(s report.Stage) bool { return s.Kind == report.StageSilence }); silences != c.silences || record.Verdict != c.verdict {
				t.Errorf("%s after %d silences: %s", record.Verdict, silences, record.Summary)
			}
		})
	}
}

// The fastest of such a check's answers would set a pace that its one connection cannot take.
func TestSamplesDoNotOverloadACheckThatVaries(t *testing.T) {
	inBubble(t, "one connection", func(t *testing.T) {
		connection, calls := make(chan struct{}, 1), 0
		expect(t, judged(t.Context(), t, newModel(func(time.Duration) int {
			connection <- struct{}{}
			defer func() { <-connection }()
			calls++
			return taking(lo.Ternary(calls%4 == 1, time.Millisecond, 200*time.Millisecond))(0)
		}).plan(targets.Liveness)), report.Pass)
	})
}
