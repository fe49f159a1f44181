package bench_test

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// pausing stands still for the last part of every cycle.
func pausing(cost, pause, cycle time.Duration) *model {
	return newModel(func(age time.Duration) int {
		if left := cycle - age%cycle; left <= pause {
			time.Sleep(left)
		}
		return taking(cost)(age)
	})
}

func expectNoPass(t *testing.T, record *report.Record) {
	t.Helper()
	if record.Verdict == report.Pass {
		t.Fatal(record.Summary)
	}
}

func TestAppsThatOnlyLookHealthy(t *testing.T) {
	inBubble(t, "429 for as long as the load lasts", func(t *testing.T) {
		var loadedAt atomic.Int64
		plan := newModel(func(age time.Duration) int {
			if age > 7*time.Second && time.Since(time.Unix(0, loadedAt.Load())) < 150*time.Millisecond {
				return http.StatusTooManyRequests
			}
			return http.StatusOK
		}).plan(targets.Liveness)
		plan.Probes[0].Settings.PeriodSeconds = 2
		loading(&plan, 10, func() { loadedAt.Store(time.Now().UnixNano()) })
		expect(t, judged(t.Context(), t, plan), report.Inconclusive, report.RateLimited)
	})
	inBubble(t, "a quota, judged again at a shorter period", func(t *testing.T) {
		var passedAt time.Duration
		var mu sync.Mutex
		record := judged(t.Context(), t, newModel(func(age time.Duration) int {
			mu.Lock()
			defer mu.Unlock()
			if age > time.Second && age-passedAt < 5*time.Second {
				return http.StatusTooManyRequests
			}
			passedAt = age
			return http.StatusOK
		}).plan(targets.Liveness))
		expect(t, record, report.Pass, report.RateLimited)
		record.Probes[0].Settings.PeriodSeconds = 1
		advice.Judge(record)
		expect(t, record, report.Inconclusive, report.RateLimited)
	})
	inBubble(t, "long stalls behind a slow check", func(t *testing.T) {
		plan := pausing(60*time.Millisecond, 18*time.Second, 50*time.Second).plan(targets.Liveness)
		measuring(&plan, 110*time.Second)
		expectNoPass(t, judged(t.Context(), t, plan))
	})
	inBubble(t, "it dies as the load ends", func(t *testing.T) {
		plan := newModel(func(age time.Duration) int {
			if time.Sleep(150 * time.Millisecond); age > 35*time.Second {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		}).plan(targets.Liveness)
		loading(&plan, 1, func() {})
		expectNoPass(t, judged(t.Context(), t, plan))
	})
	inBubble(t, "its capacity falls in mid-stage", func(t *testing.T) {
		app, work := workers(1, 25*time.Millisecond)
		plan := app.plan(targets.Liveness)
		plan.Probes[0].Settings.TimeoutSeconds = 14
		loading(&plan, 20, func() {
			if work(); time.Since(app.born) > 26*time.Second {
				work()
				work()
			}
		})
		expect(t, judged(t.Context(), t, plan), report.Inconclusive, report.Overload)
	})
}

func TestCausesThatLookAlike(t *testing.T) {
	inBubble(t, "stalls behind a slow check", func(t *testing.T) {
		plan := pausing(60*time.Millisecond, 3*time.Second, 10*time.Second).plan(targets.Liveness)
		measuring(&plan, 2*time.Minute)
		expect(t, judged(t.Context(), t, plan), report.Fail, report.Stalls)
	})
	inBubble(t, "a slow check beside a queue that it is not in", func(t *testing.T) {
		_, work := workers(1, time.Second)
		plan := newModel(taking(1200 * time.Millisecond)).plan(targets.Liveness)
		loading(&plan, 2, work)
		expect(t, judged(t.Context(), t, plan), report.Fail, report.SlowWhenIdle, report.Overload)
	})
	inBubble(t, "one worker and no idle time", func(t *testing.T) {
		_, work := workers(1, 40*time.Millisecond)
		plan := newModel(func(time.Duration) int { work(); return http.StatusOK }).plan(targets.Liveness)
		plan.Stages[0] = bench.Idle{}
		expect(t, judged(t.Context(), t, plan), report.Pass)
	})
	inBubble(t, "a check that allows an age, with a long period", func(t *testing.T) {
		plan := newModel(after(95*time.Second, func(time.Duration) int { return http.StatusInternalServerError })).plan(targets.Liveness)
		plan.Probes[0].Settings.PeriodSeconds = 50
		plan.Stages = append(plan.Stages, bench.HangTest{Length: 90 * time.Second, Freezer: &thawed{}})
		expect(t, judged(t.Context(), t, plan), report.Pass)
	})
}

func TestLimitsThatAreHardToFind(t *testing.T) {
	// The load's requests take routeTime, and past 25 a second the probe is late.
	searched := func(t *testing.T, cost, routeTime time.Duration) *report.Record {
		t.Helper()
		var busy atomic.Int64
		plan := newModel(func(age time.Duration) int {
			if float64(busy.Load()) > 25*routeTime.Seconds() {
				return taking(1500 * time.Millisecond)(age)
			}
			return taking(cost)(age)
		}).plan(targets.Liveness)
		loading(&plan, 12, func() {
			busy.Add(1)
			time.Sleep(routeTime)
			busy.Add(-1)
		})
		return judged(t.Context(), t, searching(plan))
	}
	for name, times := range map[string][2]time.Duration{
		"a slow check": {500 * time.Millisecond, time.Second}, "a slow route": {time.Millisecond, 8 * time.Second},
	} {
		inBubble(t, name, func(t *testing.T) {
			record := searched(t, times[0], times[1])
			if expect(t, record, report.Pass); record.Limit.HoldsRate < 22 || record.Limit.HoldsRate > 26 {
				t.Errorf("%+v, want about 25", record.Limit)
			}
		})
	}
	inBubble(t, "an app that does not recover", func(t *testing.T) {
		var requests atomic.Int64
		plan := newModel(func(time.Duration) int {
			if requests.Load() > 200 {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		}).plan(targets.Liveness)
		loading(&plan, 10, func() { requests.Add(1) })
		expect(t, judged(t.Context(), t, searching(plan)), report.Inconclusive, report.Overload)
	})
}

// eventLoop takes one connection a turn, and a turn is long while there is load.
func eventLoop(turn time.Duration) (bench.Plan, *openLoop) {
	var loadedAt atomic.Int64
	accepting := make(chan struct{}, 1)
	p := newModel(func(age time.Duration) int {
		accepting <- struct{}{}
		defer func() { <-accepting }()
		if time.Since(time.Unix(0, loadedAt.Load())) < 150*time.Millisecond {
			return taking(turn)(age)
		}
		return http.StatusOK
	}).plan(targets.Liveness)
	load := loading(&p, 10, func() {
		loadedAt.Store(time.Now().UnixNano())
		time.Sleep(turn)
	})
	return p, load
}

func TestSamplesThatQueueBehindEachOther(t *testing.T) {
	for turn, wantTimeout := range map[time.Duration]int{130 * time.Millisecond: 0, 240 * time.Millisecond: 0, 3 * time.Second: 5} {
		inBubble(t, turn.String(), func(t *testing.T) {
			plan, _ := eventLoop(turn)
			record := judged(t.Context(), t, plan)
			if p := record.Probes[0]; wantTimeout == 0 {
				expect(t, record, report.Pass, report.CausedByProbes)
			} else if expect(t, record, report.Fail, report.SlowUnderLoad, report.CausedByProbes); p.Recommended == nil || p.Recommended.TimeoutSeconds != wantTimeout {
				t.Errorf("recommended %+v, want a timeout of %d s", p.Recommended, wantTimeout)
			}
		})
	}
	for name, app := range map[string]func() *model{
		"pauses":                func() *model { return pausing(time.Millisecond, 4*time.Second, 12*time.Second) },
		"slow under load alone": func() *model { return newModel(after(6*time.Second, taking(5*time.Second))) },
	} {
		inBubble(t, name+" is not that", func(t *testing.T) {
			plan := app().plan(targets.Liveness)
			loading(&plan, 10, func() {})
			if record := judged(t.Context(), t, plan); record.Verdict != report.Fail || record.Streams[0].Crowded {
				t.Errorf("%s, crowded: %t", record.Verdict, record.Streams[0].Crowded)
			}
		})
	}
}

func TestLimiterThatAnswers503(t *testing.T) {
	// Each says whether the nth request passes.
	type gate func(age time.Duration, n int) bool
	bucket := func(burst float64) gate {
		tokens, last := burst, time.Duration(0)
		return func(age time.Duration, _ int) bool {
			if tokens, last = min(tokens+(age-last).Seconds(), burst), age; tokens < 1 {
				return false
			}
			tokens--
			return true
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	for name, test := range map[string]struct {
		passes  gate
		verdict report.Verdict
		finding report.FindingID
	}{
		"one a second":      {bucket(1), report.Inconclusive, report.RateLimited},
		"with a burst":      {bucket(20), report.Inconclusive, report.RateLimited},
		"flaky":             {func(time.Duration, int) bool { return random.IntN(4) == 0 }, report.Fail, report.FlakyCheck},
		"every other fails": {func(_ time.Duration, n int) bool { return n%2 == 0 }, report.Fail, report.FlakyCheck},
		"late to come up": {func(age time.Duration, _ int) bool {
			return age > 4*time.Second && age < 6*time.Second || age > 20*time.Second
		}, report.Fail, report.FailsWhenIdle},
		"down for a while": {func(age time.Duration, _ int) bool { return age < 10*time.Second || age > 25*time.Second }, report.Fail, report.FailsWhenIdle},
	} {
		inBubble(t, name, func(t *testing.T) {
			var mu sync.Mutex
			n := 0
			expect(t, judged(t.Context(), t, newModel(func(age time.Duration) int {
				mu.Lock()
				defer mu.Unlock()
				if n++; test.passes(age, n) {
					return http.StatusOK
				}
				return http.StatusServiceUnavailable
			}).plan(targets.Liveness)), test.verdict, test.finding)
		})
	}
}
