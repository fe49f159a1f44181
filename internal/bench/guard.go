package bench

import (
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// ShortestTrip is the least time in which failing probes can restart a running
// container or turn it unready. It is 0 where a single failure does.
func ShortestTrip(watched []targets.Probe) (shortest time.Duration, found bool) {
	for _, probe := range watched {
		trip := time.Duration(probe.Settings.FailureThreshold-1) * probe.Settings.Period()
		if probe.Role != targets.Startup && (!found || trip < shortest) {
			shortest, found = trip, true
		}
	}
	return shortest, found
}

// probeHealth is how the probes have fared lately.
type probeHealth struct {
	// missedFor is the time that the worst stream spent missing.
	missedFor time.Duration
	// slowed says that a probe is waiting for half of its timeout or more.
	slowed bool
	// sparse says that some stream is too thin to show that promptly.
	sparse bool
}

// guard keeps the load from getting a live pod restarted.
type guard struct {
	// patience is half of the shortest time in which the kubelet can act.
	patience time.Duration
	timeout  time.Duration
	observe  func(window time.Duration) probeHealth

	// shape is the load that is on, which works its way up to goal. Clients
	// fill the app's queue at once, and stopping them does not empty it.
	shape, goal  load.Shape
	stepAt       time.Duration
	stepAnswered int64
}

// newGuard returns nil where no kubelet is watching, or the user accepts what it may do.
func newGuard(plan Plan, shape load.Shape) *guard {
	trip, found := ShortestTrip(plan.Watched)
	if !found || plan.Disrupt {
		return nil
	}
	g := &guard{patience: trip / 2, timeout: trip, shape: shape, goal: shape}
	for _, probe := range plan.Watched {
		g.timeout = min(g.timeout, probe.Settings.Timeout())
	}
	if shape.Rate == 0 {
		g.shape.Concurrency = min(shape.Concurrency, 1)
	}
	return g
}

func (g *guard) ramping() bool { return g.shape != g.goal }

// check says why the load must come off now, if it must. It may raise the shape instead.
func (g *guard) check(elapsed time.Duration, answered, backlog int64) report.StopReason {
	health := g.observe(2 * g.patience)
	failing := health.missedFor >= g.patience
	switch {
	case g.ramping() && (failing || !g.ramp(elapsed, answered, health)):
		return report.StopBacklog
	case g.shape.Rate > 0 && g.backlogTooLong(elapsed, answered, backlog, health):
		return report.StopBacklog
	case failing:
		return report.StopProbeFailing
	}
	return ""
}

// ramp doubles the clients once each has been answered, or once the probe has
// shown that they do not hold it up. It reports false if that would be unsafe.
func (g *guard) ramp(elapsed time.Duration, answered int64, health probeHealth) bool {
	round := elapsed - g.stepAt
	roundDone := answered-g.stepAnswered >= int64(g.shape.Concurrency)
	heldUp := health.slowed || health.sparse
	if health.slowed && round >= g.patience {
		return false
	}
	if roundDone || !heldUp && round >= g.timeout {
		g.shape.Concurrency = min(2*g.shape.Concurrency, g.goal.Concurrency)
		g.stepAt, g.stepAnswered = elapsed, answered
	}
	return true
}

// backlogTooLong asks how long the open requests would take at the rate that
// the app is answering. Before the first answers that is a guess, which a slow
// but healthy route also fails, so it counts early only if the probe waits too.
func (g *guard) backlogTooLong(elapsed time.Duration, answered, backlog int64, health probeHealth) bool {
	drain := float64(backlog) / float64(max(answered, 1)) * elapsed.Seconds()
	trusted := health.slowed || health.sparse && elapsed >= g.patience/4 || elapsed >= max(2*g.patience, 10*time.Second)
	return trusted && drain >= g.patience.Seconds()
}

func healthOf(streams []*stream, stage int, now report.Millis, window time.Duration) probeHealth {
	var health probeHealth
	for _, s := range streams {
		entries := s.since(stage, now-report.MillisOf(window+s.limit(report.StageMeasured)))
		health.sparse = health.sparse || s.pace().gap > s.timeout()

		var missedFor report.Millis
		missing := false
		lastDone := -1
		for i, e := range entries {
			// A sample that is too young to have missed is taken to be like the one before.
			missing = e.misses(now, s.timeout()) || missing && !e.done
			until := now
			if i+1 < len(entries) {
				until = entries[i+1].Sent
			}
			if missing {
				missedFor += max(until-max(e.Sent, now-report.MillisOf(window)), 0)
			}
			if e.done {
				lastDone = i
			} else if e.waited(now) >= s.timeout()/2 {
				health.slowed = true
			}
		}
		health.slowed = health.slowed || lastDone >= 0 && entries[lastDone].waited(now) >= s.timeout()/2
		health.missedFor = max(health.missedFor, missedFor.Duration())
	}
	return health
}
