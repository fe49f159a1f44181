package bench

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// longestRamp is how long a closed loop may take to get all of its clients.
	longestRamp = 2 * time.Minute
	// reachesApp is how long a change of the load may take to reach the app.
	reachesApp = 200 * time.Millisecond
	// A probe that waits for slowProbe is in a queue, and one that is back within promptProbe is not.
	slowProbe   = 500 * time.Millisecond
	promptProbe = 250 * time.Millisecond
)

// guard keeps the load from getting a live pod restarted. Its times count from the start of the run.
//
// Stopping the load does not empty the app's queue, so the guard also limits
// the requests in flight, and raises that limit only as the app shows that it
// copes. An open loop's other requests wait in probebench, where they do no harm.
type guard struct {
	plan Plan
	// halfTrip is half of the shortest time in which the kubelet can act.
	halfTrip time.Duration
	// timeout is the shortest timeout of the live probes, and no more than the time in which the kubelet can act.
	timeout time.Duration
	began   time.Duration

	goal load.Shape
	// limit is the most requests that may be in flight now.
	limit      int
	limitSetAt reading
	// servedAtOnce is how many requests the app last had in flight while probes still came back promptly.
	servedAtOnce int64
	// recent has the readings that the answer rate is taken from.
	recent []reading
	// shortAt is when the app's queue was last shorter than the timeout.
	shortAt time.Duration
}

type reading struct {
	at time.Duration
	load.Counts
}

// ended counts the requests that are over. It leaves out the requests that timed out, which the app may still hold.
func (r reading) ended() int64 { return r.Answered + r.Failed }

// newGuard returns nil where no kubelet is watching, or the user accepts what it may do.
func newGuard(plan Plan, now time.Duration) *guard {
	trip, found := kubelet.ShortestTrip(plan.Live...)
	if !found || plan.Disrupt {
		return nil
	}
	g := &guard{plan: plan, halfTrip: trip / 2, timeout: trip, began: now, shortAt: now}
	for _, probe := range plan.Live {
		g.timeout = min(g.timeout, probe.Settings.Timeout())
	}
	return g
}

// setGoal sets the load of a new stage. The limit restarts at twice the requests now in flight.
func (g *guard) setGoal(goal load.Shape, now reading) {
	if goal == g.goal {
		return
	}
	g.goal = goal
	g.limit = min(max(int(g.inFlight(now))*2, 1), g.fullLimit())
	g.limitSetAt, g.recent = now, append(g.recent, now)
}

func (g *guard) fullLimit() int { return cmp.Or(g.goal.Concurrency, load.DefaultMaxInFlight) }

// shape is the load that may be on now.
func (g *guard) shape() load.Shape {
	return load.Shape{Rate: g.goal.Rate, Concurrency: g.limit, Command: g.goal.Command}
}

// ramping says that a closed loop does not have all of its clients yet.
func (g *guard) ramping() bool { return g.goal.Rate == 0 && !g.goal.Command && g.limit < g.fullLimit() }

func (g *guard) inFlight(now reading) int64 { return min(now.Backlog(), int64(g.limit)) }

// check says why the load must come off now, if it must. It may raise the limit instead.
func (g *guard) check(now reading, streams []*stream) report.StopReason {
	health := g.healthOf(streams, now.at)
	if g.goal.Command {
		// Nothing shows how long a queue a command has built, so the first miss ends it.
		return lo.Ternary(health.missedFor > 0, report.StopProbeFailing, "")
	}
	rate := g.answerRate(now)
	drain := time.Duration(float64(g.inFlight(now)) / rate * float64(time.Second))

	// A probe that waits in the app's queue goes on failing until that is shorter than its timeout.
	var queue time.Duration
	if health.slowed || health.sparse {
		queue = drain
	}
	if queue <= g.timeout {
		g.shortAt = now.at
	}
	// A sample is known to have missed only a timeout later, so the time with a long queue counts too.
	health.missedFor = max(health.missedFor, now.at-g.shortAt)
	failing := health.missedFor+max(queue-g.timeout, 0) >= g.halfTrip
	// A queue that no probe waits in still grows in the app's memory.
	piling := g.goal.Rate > 1.1*rate && drain >= g.halfTrip && now.at-g.began >= max(2*g.halfTrip, 10*time.Second)
	// At a low rate, one request in flight seems to take long to drain, but it is no queue.
	queued := g.goal.Rate > 0 && queue >= g.timeout && now.Backlog() > 1
	switch {
	case piling, failing && (g.ramping() || queued):
		return report.StopBacklog
	case failing:
		return report.StopProbeFailing
	}
	g.raise(now, health, queue)
	return ""
}

// answerRate is the requests a second that the app has lately got through.
// Before the first answers, it counts the requests that the app took without holding a probe up.
func (g *guard) answerRate(now reading) float64 {
	for len(g.recent) > 1 && now.at-g.recent[1].at >= 2*g.halfTrip {
		g.recent = g.recent[1:]
	}
	g.recent = append(g.recent, now)
	first := g.recent[0]
	return float64(max(now.ended()-first.ended(), g.servedAtOnce, 1)) / max(now.at-first.at, pollEvery).Seconds()
}

// raise doubles the limit once as many requests have ended, or once the probes
// have shown that they are not held up. It adds less where twice the queue could make a probe trip.
func (g *guard) raise(now reading, health probeHealth, queue time.Duration) {
	unhindered := !health.slowed && health.promptAt >= g.limitSetAt.at+reachesApp
	switch {
	case g.limit == g.fullLimit():
		return
	case unhindered:
		// Until now the app had room to spare, so its rate said nothing of what it can do.
		g.servedAtOnce, g.recent = g.inFlight(now), []reading{now}
	case now.ended()-g.limitSetAt.ended() < int64(g.limit):
		return
	}
	next := 2 * g.limit
	if room := g.timeout + g.halfTrip - health.missedFor; 2*queue > room {
		next = max(int(float64(g.limit)*room.Seconds()/queue.Seconds()), g.limit+1)
	}
	g.limit, g.limitSetAt = min(next, g.fullLimit()), now
}

// probeHealth is how the probes have fared lately.
type probeHealth struct {
	// missedFor is the time that the worst stream spent missing.
	missedFor time.Duration
	// slowed says that a probe is waiting in a queue.
	slowed bool
	// sparse says that some stream's samples are more than a timeout apart, so slowed may lag.
	sparse bool
	// promptAt is the time since which every stream has sent a sample that came back at once.
	promptAt time.Duration
}

func (g *guard) healthOf(streams []*stream, now time.Duration) probeHealth {
	all := probeHealth{promptAt: now}
	from := max(now-2*g.halfTrip, g.began)
	for _, s := range streams {
		timeout := g.timeoutOf(s)
		entries := s.sentSince(report.MillisOf(max(from-s.sampleCap(report.StageMeasured), g.began)))
		health := healthOf(entries, timeout, report.MillisOf(from), report.MillisOf(now))
		all.missedFor, all.promptAt = max(all.missedFor, health.missedFor), min(all.promptAt, health.promptAt)
		// The kernel answers a TCP probe, so that one waits in no queue of requests.
		lag := lo.Ternary(s.first().Request.Handler == targets.TCPSocket, max(g.halfTrip, timeout), timeout)
		all.slowed, all.sparse = all.slowed || health.slowed, all.sparse || s.pace().gap > lag
	}
	return all
}

// timeoutOf is the real kubelet's timeout for a stream, whatever the flags made of it.
func (g *guard) timeoutOf(s *stream) time.Duration {
	timeouts := lo.FilterMap(s.afterStart(), func(m *member, _ int) (time.Duration, bool) {
		live, found := g.plan.liveSettings(m.Probe)
		return live.Timeout(), found
	})
	return cmp.Or(lo.Min(timeouts), g.timeout)
}

// sentSince returns the entries of all stages from some time on, since the kubelet's count of failures spans stages.
func (s *stream) sentSince(from report.Millis) []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, _ := slices.BinarySearchFunc(s.entries, from, func(e entry, from report.Millis) int { return cmp.Compare(e.Sent, from) })
	return slices.DeleteFunc(slices.Clone(s.entries[first:]), func(e entry) bool { return e.dropped })
}

func healthOf(entries []entry, timeout time.Duration, from, now report.Millis) probeHealth {
	var health probeHealth
	var missing, lastWasSlow bool
	for i, e := range entries {
		// A sample that is too young to have missed is taken to be like the one before.
		missing = e.misses(now, timeout) || missing && !e.done
		until := now
		if i+1 < len(entries) {
			until = entries[i+1].Sent
		}
		if missing {
			health.missedFor += max(until-max(e.Sent, from), 0).Duration()
		}

		slow := e.waited(now) >= slowProbe
		if !e.done {
			health.slowed = health.slowed || slow
			continue
		}
		if lastWasSlow = slow; !missing && e.waited(now) < promptProbe {
			health.promptAt = e.Sent.Duration()
		}
	}
	health.slowed = health.slowed || lastWasSlow
	return health
}
