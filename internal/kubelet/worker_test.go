package kubelet

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// likeObserved allows for the 10 to 40 ms that a real kubelet takes to act.
var likeObserved = cmp.Options{cmpopts.EquateApprox(0, 0.045), cmpopts.EquateEmpty()}

// The times are what a real kubelet did, in seconds since its container started.
func TestWorkerKeepsTheRealKubeletsTimes(t *testing.T) {
	tests := []struct {
		name            string
		role            targets.Role
		settings        targets.Settings
		app             behaviour
		probes, actions []float64
	}{{
		name: "a timeout over the period spaces probes by the timeout, and the grid keeps its phase",
		role: targets.Liveness, settings: timings(2, 5, 10), app: between(8, 28, hangs),
		probes: []float64{4.39, 6.39, 8.39, 13.40, 18.40, 23.40, 28.40, 30.39, 32.39},
	}, {
		name: "a readiness probe is sent again on turning unready",
		role: targets.Readiness, settings: timings(10, 1, 3), app: between(20, 60, fails),
		probes: []float64{20.27, 30.27, 40.27, 40.27, 50.27, 60.27}, actions: []float64{40.28, 60.28},
	}, {
		name: "500s kill after two periods",
		role: targets.Liveness, settings: timings(5, 1, 3), app: fails,
		probes: []float64{13.06, 18.06, 23.06}, actions: []float64{23.07},
	}, {
		name: "a hang kills after two periods and a timeout",
		role: targets.Liveness, settings: timings(5, 2, 3), app: hangs,
		probes: []float64{13.39, 18.39, 23.39}, actions: []float64{25.40},
	}, {
		name: "a hang kills after three timeouts that are over the period",
		role: targets.Liveness, settings: timings(2, 5, 3), app: hangs,
		probes: []float64{12.12, 17.12, 22.12}, actions: []float64{27.13},
	}, {
		name: "a startup probe kills before threshold × period",
		role: targets.Startup, settings: timings(5, 1, 3), app: fails,
		probes: []float64{2.98, 7.98, 12.98}, actions: []float64{12.99},
	}}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var probes, actions []float64
			first, until := seconds(test.probes[0]), seconds(slices.Max(test.probes)+0.5)
			for s := range NewWorker(test.role, test.settings).run(test.app.live(test.settings.Timeout()), first, until) {
				probes = append(probes, s.Start.Seconds())
				if s.Action != "" {
					actions = append(actions, s.End.Seconds())
				}
			}
			if diff := cmp.Diff([][]float64{test.probes, test.actions}, [][]float64{probes, actions}, likeObserved); diff != "" {
				t.Errorf("probes and actions (-observed +replayed):\n%s", diff)
			}
		})
	}
}

func TestFirstProbeComesWhenTheRealKubeletsDid(t *testing.T) {
	up := sampled(fast, 30)
	for _, test := range []struct {
		name                              string
		delay, period                     int
		phase, early, startupPasses, want float64
	}{
		{name: "no delay", period: 10, phase: 8.16, want: 8.16},
		{name: "a delay only skips ticks", delay: 5, period: 10, phase: 7.97, want: 7.97},
		{name: "so it can end a period late", delay: 15, period: 10, phase: 8.08, want: 18.08},
		{name: "or up to a second early", delay: 5, period: 1, phase: 0.21, early: 0.999, want: 4.21},
		{name: "liveness waits for its own tick after the startup probe", period: 2, phase: 0.21, startupPasses: 7.21, want: 8.21},
		{name: "a delay counts from the container's start", delay: 14, period: 2, phase: 0.19, startupPasses: 7.23, want: 14.19},
	} {
		settings := timings(test.period, 1, 3)
		settings.InitialDelaySeconds = test.delay
		results := up.untilStarted(targets.Liveness, settings, seconds(test.phase), max(settings.InitialDelay()-seconds(test.early), seconds(test.startupPasses)))
		if got := results[0].Start.Seconds(); !cmp.Equal(got, test.want, likeObserved) {
			t.Errorf("%s: first probe at %g s, want %g s", test.name, got, test.want)
		}
	}
}

func TestStreaks(t *testing.T) {
	outcomes := map[rune]prober.Outcome{'+': prober.Success, 'w': prober.Warning, '-': prober.Failure, '?': prober.Discarded}
	marks := map[Action]rune{"": ' ', Restart: 'K', Unready: 'U', Ready: 'R'}
	for _, test := range []struct {
		role      targets.Role
		sent, act string
	}{
		{targets.Liveness, "--+--w--", "        "},
		{targets.Liveness, "-?-??-", "     K"},
		{targets.Liveness, "??????", "      "},
		{targets.Liveness, "------", "  K  K"},
		{targets.Readiness, "-----+-++", "  U     R"},
	} {
		settings := timings(10, 1, 3)
		if test.role == targets.Readiness {
			settings.SuccessThreshold = 2
		}
		w := NewWorker(test.role, settings)
		var got []rune
		for _, outcome := range test.sent {
			got = append(got, marks[w.Observe(outcomes[outcome])])
		}
		if string(got) != test.act {
			t.Errorf("%s after %q: %q, want %q", test.role, test.sent, string(got), test.act)
		}
	}
}

func TestDiscardedProbeIsTriedThreeTimes(t *testing.T) {
	stallsInBody := func(at time.Duration) Result { return Result{Outcome: prober.Discarded, End: at + time.Second} }
	results := slices.Collect(NewWorker(targets.Liveness, timings(10, 1, 1)).run(stallsInBody, 0, time.Second))
	if len(results) != 1 || results[0].End != 3*time.Second || results[0].Action.Trips() {
		t.Errorf("results: %+v", results)
	}
}
