package kubelet

import (
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

func TestMiss(t *testing.T) {
	for name, c := range map[string]struct {
		outcome            prober.Outcome
		givenUp            bool
		answered, finished float64
		want               Miss
	}{
		"in time":                      {prober.Success, false, 0.9, 1, NoMiss},
		"a redirect":                   {prober.Warning, false, 0.1, 0.1, NoMiss},
		"late":                         {prober.Success, false, 1.1, 1.1, Late},
		"whole, right at the timeout":  {prober.Success, false, 0.995, 1.005, Late},
		"given up":                     {prober.Failure, true, 0, 20, Late},
		"a 500, however late":          {prober.Failure, false, 5, 5, Failed},
		"a body that stalls":           {prober.Success, false, 0.1, 3, Discarded},
		"a command that cannot be run": {prober.Discarded, false, 0, 0.1, Discarded},
	} {
		result := prober.Result{Outcome: c.outcome, TimedOut: c.givenUp, Timing: prober.Timing{Answered: seconds(c.answered), Finished: seconds(c.finished)}}
		if got := MissOf(result, time.Second); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestTripShareIsThatOfThePhasesWithEnoughMisses(t *testing.T) {
	// Three probes 10 s apart fit into 25 s at half of the phases.
	for length, want := range map[float64]float64{0: 0, 19: 0, 25: 0.5, 31: 1} {
		replay := sampled(between(20, 20+length, fails), 60).Replay(targets.Liveness, timings(10, 1, 3))
		trips := slices.ContainsFunc(replay.Worst, func(r Result) bool { return r.Action == Restart })
		if replay.TripShare != want || trips != (want > 0) {
			t.Errorf("%g s of failures: a share of %g, want %g; the worst phase trips: %t", length, replay.TripShare, want, trips)
		}
	}
	if share := sampled(fails, 60).Replay(targets.Startup, timings(10, 1, 3)).TripShare + Timeline(nil).Replay(targets.Liveness, timings(10, 1, 3)).TripShare; share != 0 {
		t.Errorf("a startup probe on a running answerFunc, or no sample at all, trips at %g of the phases", share)
	}
}

func TestOneMissInASparseTimelineIsNoStreak(t *testing.T) {
	const gap = 10 * time.Second
	line := Timeline{{0, gap, attemptOf(fast(0))}, {gap, gap, attemptOf(fails(0))}, {2 * gap, gap, attemptOf(fast(0))}}
	if share := line.Replay(targets.Liveness, timings(1, 1, 3)).TripShare; share != 0 {
		t.Errorf("it trips at %g of the phases", share)
	}
}

func TestReplayOfAStart(t *testing.T) {
	line := sampled(between(0, 100, fails), 105)
	liveness := timings(10, 1, 3)
	liveness.InitialDelaySeconds = 60
	if r := line.ReplayStart(targets.Liveness, liveness, 0); r.KillShare != 1 || r.KilledFrom.Round(time.Second) != 79*time.Second || r.KilledUntil.Round(time.Second) != 90*time.Second || len(r.SoonestKill) != 3 {
		t.Errorf("liveness: %+v, want a kill from 79 to 90 s", r)
	}
	startup := line.ReplayStart(targets.Startup, timings(5, 1, 30), 0)
	if startup.KillShare != 0 || startup.SoonestPass.Round(time.Second) != 100*time.Second || line.ReplayStart(targets.Liveness, liveness, startup.SoonestPass).KillShare != 0 {
		t.Errorf("behind a startup probe: %+v", startup)
	}
}

func TestShortestTrip(t *testing.T) {
	startup, liveness, readiness := targets.Probe{Role: targets.Startup, Settings: timings(1, 1, 1)},
		targets.Probe{Role: targets.Liveness, Settings: timings(10, 1, 3)}, targets.Probe{Role: targets.Readiness, Settings: timings(5, 1, 2)}
	if _, found := ShortestTrip(startup); found {
		t.Error("a startup probe trips on a running container")
	}
	if trip, _ := ShortestTrip(startup, liveness, readiness); trip != 5*time.Second {
		t.Errorf("got %s", trip)
	}
}

// addsNoRestart compares two settings at every phase, on an app with a few stretches of trouble.
func addsNoRestart(t *testing.T, change func(*rapid.T, *targets.Settings, *targets.Settings)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		before := timings(rapid.IntRange(1, 10).Draw(t, "period"), rapid.IntRange(1, 4).Draw(t, "timeout"), rapid.IntRange(1, 5).Draw(t, "threshold"))
		after := before
		change(t, &before, &after)
		line := sampled(fast, 40)
		for range rapid.IntRange(1, 4).Draw(t, "troubles") {
			from, length := rapid.Float64Range(0, 40).Draw(t, "from"), rapid.Float64Range(0.1, 15).Draw(t, "length")
			trouble := []behaviour{takes(seconds(rapid.Float64Range(0.1, 9).Draw(t, "latency"))), stalling(length, from), fails, hangs}[rapid.IntRange(0, 3).Draw(t, "kind")]
			for i := line.indexAt(seconds(from)); i < line.indexAt(seconds(from+length)); i++ {
				line[i].attempt = attemptOf(trouble(line[i].At.Seconds()))
			}
		}
		restarts := func(s targets.Settings, phase time.Duration) int {
			results := slices.Collect(NewWorker(targets.Liveness, s).run(line.answerFunc(s.Timeout()), phase, line.End()))
			return lo.CountBy(results, func(r Result) bool { return r.Action.Trips() })
		}
		for _, phase := range phases(before.Period()) {
			if was, is := restarts(before, phase), restarts(after, phase); is > was {
				t.Fatalf("at phase %s, %+v restarts %d times and %+v %d times", phase, before, was, after, is)
			}
		}
	})
}

func TestHigherThresholdAddsNoRestart(t *testing.T) {
	addsNoRestart(t, func(t *rapid.T, _, after *targets.Settings) {
		after.FailureThreshold += rapid.IntRange(1, 3).Draw(t, "more")
	})
}

func TestLongerTimeoutWithinThePeriodAddsNoRestart(t *testing.T) {
	addsNoRestart(t, func(t *rapid.T, before, after *targets.Settings) {
		before.PeriodSeconds = max(before.PeriodSeconds, before.TimeoutSeconds)
		after.PeriodSeconds, after.TimeoutSeconds = before.PeriodSeconds, rapid.IntRange(before.TimeoutSeconds, before.PeriodSeconds).Draw(t, "longer")
	})
}
