package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// guardedPod simulates a guard in front of an app whose workers take requests in turn.
type guardedPod struct {
	settings targets.Settings
	work     time.Duration
	// free is when each worker is next free.
	free []time.Duration
	// ownThread answers the probe outside the pool.
	ownThread bool

	guard  *guard
	stream *stream
	now    time.Duration
	// ends holds when each load request that was sent is answered.
	ends []time.Duration
	due  float64
	// waits holds what a probe would have waited at each poll.
	waits   []time.Duration
	stopped report.StopReason
}

func newGuardedPod(period, timeout, threshold, workers int, work time.Duration) *guardedPod {
	settings := targets.Settings{PeriodSeconds: period, TimeoutSeconds: timeout, FailureThreshold: threshold}
	probe := targets.Probe{Role: targets.Liveness, Settings: settings}
	return &guardedPod{
		settings: settings, work: work, free: make([]time.Duration, workers),
		guard:  newGuard(Plan{Live: []targets.Probe{probe}}, 0),
		stream: &stream{members: []*member{{Probe: Probe{Probe: probe}}}, passed: true},
	}
}

func (p *guardedPod) reading() reading {
	answered, _ := slices.BinarySearch(p.ends, p.now+1)
	return reading{p.now, load.Counts{Due: max(int64(p.due), int64(len(p.ends))), Answered: int64(answered)}}
}

// run is one stage.
func (p *guardedPod) run(goal load.Shape, length time.Duration) {
	const tick = 10 * time.Millisecond
	p.guard.setGoal(goal, p.reading())
	for end := p.now + length; p.now < end && p.stopped == ""; p.now += tick {
		p.due += goal.Rate * tick.Seconds()
		room := p.guard.limit - len(p.ends) + int(p.reading().Answered)
		if goal.Rate > 0 {
			room = min(room, int(p.due)-len(p.ends))
		}
		for range room {
			// All requests take as long, so the workers come free in turn.
			worker := &p.free[len(p.ends)%len(p.free)]
			*worker = max(*worker, p.now) + p.work
			p.ends = append(p.ends, *worker)
		}
		if p.now%pollEvery == 0 {
			p.sample()
			p.stopped = p.guard.check(p.reading(), []*stream{p.stream})
		}
	}
}

func (p *guardedPod) sample() {
	wait := max(p.free[len(p.ends)%len(p.free)]-p.now, time.Millisecond)
	if p.ownThread {
		wait = time.Millisecond
	}
	p.waits = append(p.waits, wait)
	p.stream.entries = append(p.stream.entries, entry{Sample: report.Sample{
		Sent: report.MillisOf(p.now), Finished: report.MillisOf(wait), Outcome: prober.Success,
	}})
	for i := range p.stream.entries {
		e := &p.stream.entries[i]
		e.done = (e.Sent + e.Finished).Duration() <= p.now
	}
}

// failingFor lets the queue drain, and returns the longest time in which every probe was late.
func (p *guardedPod) failingFor() (longest time.Duration) {
	for ; p.now < slices.Max(p.free); p.now += pollEvery {
		p.sample()
	}
	var streak time.Duration
	for _, wait := range p.waits {
		if streak += pollEvery; wait <= p.settings.Timeout() {
			streak = 0
		}
		longest = max(longest, streak)
	}
	return longest
}

func TestTheGuardStopsAnOverloadOnceItShowsAndBeforeTheKubeletActs(t *testing.T) {
	t.Parallel()
	for _, s := range []struct{ period, timeout, threshold int }{{10, 1, 3}, {5, 2, 2}, {2, 1, 3}, {1, 1, 5}, {2, 5, 2}} {
		for _, app := range []struct {
			workers int
			work    time.Duration
		}{{1, 20 * time.Millisecond}, {2, 200 * time.Millisecond}, {1, 500 * time.Millisecond}, {8, time.Second}} {
			capacity := float64(app.workers) / app.work.Seconds()
			for _, goal := range []load.Shape{{Rate: 1.5 * capacity}, {Rate: 10 * capacity}, {Rate: 1000 * capacity}, {Concurrency: 2000}} {
				pod := newGuardedPod(s.period, s.timeout, s.threshold, app.workers, app.work)
				pod.run(goal, time.Minute)
				trip := time.Duration(s.threshold-1) * max(pod.settings.Period(), pod.settings.Timeout())
				// Under a timeout that is longer than the period, there is no room to see a miss.
				shows := time.Duration(0)
				if s.timeout <= s.period {
					shows = 3 * pollEvery
				}
				if failing := pod.failingFor(); pod.stopped != report.StopBacklog || failing >= trip*9/10 || failing < shows {
					t.Errorf("%+v, %+v, %+v: stopped for %q, and probes failed for %v of the %v that trip", s, app, goal, pod.stopped, failing, trip)
				}
			}
		}
	}
}

func TestTheGuardLetsThroughWhatAnAppCanTake(t *testing.T) {
	t.Parallel()
	for _, period := range []int{1, 10} {
		for _, work := range []time.Duration{10 * time.Millisecond, 300 * time.Millisecond, 5 * time.Second} {
			for _, goal := range []load.Shape{{Rate: 0.5}, {Rate: 100}, {Rate: 20, Concurrency: 200}, {Concurrency: 50}} {
				t.Run(fmt.Sprint(period, work, goal), func(t *testing.T) {
					pod := newGuardedPod(period, 1, 3, 1000, work)
					pod.run(goal, 15*time.Second)
					if waiting := int(pod.due) - len(pod.ends); pod.stopped != "" || waiting > 0 || pod.guard.limit != pod.guard.fullLimit() {
						t.Errorf("stopped for %q at %v, with a limit of %d and %d requests held back", pod.stopped, pod.now, pod.guard.limit, waiting)
					}
				})
			}
		}
	}
}

func TestTheGuardLastsAcrossStages(t *testing.T) {
	t.Parallel()
	pod := newGuardedPod(5, 1, 3, 2, 500*time.Millisecond)
	for range 20 {
		pod.run(load.Shape{Concurrency: 8}, 2*time.Second)
	}
	if failing := pod.failingFor(); pod.stopped != report.StopProbeFailing || failing > 7*time.Second {
		t.Errorf("short stages: stopped for %q after probes failed for %v", pod.stopped, failing)
	}

	pod = newGuardedPod(2, 1, 3, 2, 200*time.Millisecond)
	pod.run(load.Shape{Rate: 1}, 10*time.Second)
	pod.run(load.Shape{Rate: 5000}, 10*time.Second)
	if failing := pod.failingFor(); pod.stopped != report.StopBacklog || failing >= 4*time.Second {
		t.Errorf("a leap in the rate: stopped for %q after probes failed for %v", pod.stopped, failing)
	}
}

func TestTheGuardGoesByThePodsOwnTimeout(t *testing.T) {
	t.Parallel()
	pod := newGuardedPod(5, 1, 3, 2, 500*time.Millisecond)
	pod.stream.first().Settings.TimeoutSeconds = 30
	if pod.run(load.Shape{Concurrency: 8}, time.Minute); pod.stopped != report.StopProbeFailing {
		t.Errorf("stopped for %q", pod.stopped)
	}
}

func TestTheGuardStopsAQueueThatNoProbeWaitsIn(t *testing.T) {
	t.Parallel()
	pod := newGuardedPod(2, 1, 3, 2, 200*time.Millisecond)
	pod.ownThread = true
	if pod.run(load.Shape{Rate: 30}, time.Minute); pod.stopped != report.StopBacklog || pod.now > 11*time.Second {
		t.Errorf("stopped for %q at %v", pod.stopped, pod.now)
	}
}

func TestThereIsNoGuardWhereNoKubeletCanAct(t *testing.T) {
	t.Parallel()
	probe := func(role targets.Role) []targets.Probe {
		return []targets.Probe{{Role: role, Settings: targets.DefaultSettings()}}
	}
	for _, plan := range []Plan{{}, {Live: probe(targets.Startup)}, {Live: probe(targets.Liveness), Disrupt: true}} {
		if newGuard(plan, 0) != nil {
			t.Errorf("%+v has a guard", plan)
		}
	}
}

func TestOneRequestInFlightIsNoBacklog(t *testing.T) {
	t.Parallel()
	pod := newGuardedPod(10, 1, 3, 1, time.Millisecond)
	pod.guard.setGoal(load.Shape{Rate: 0.5}, reading{})
	// The probe hangs for a reason of its own, and a load request has only just left.
	pod.stream.entries = []entry{{}}
	now := reading{20 * time.Second, load.Counts{Due: 10, Answered: 9}}
	if stopped := pod.guard.check(now, []*stream{pod.stream}); stopped != report.StopProbeFailing {
		t.Errorf("stopped for %q", stopped)
	}
}
