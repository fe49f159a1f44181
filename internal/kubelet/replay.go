package kubelet

import (
	"math"
	"slices"
	"time"

	"github.com/probebench/probebench/targets"
)

// Replay is what the kubelet would do to a running container, over all phases.
type Replay struct {
	// TripShare is the share of the phases at which it trips.
	TripShare float64
	// Worst has the results at the phase with the most trips, and among those the most misses.
	Worst []Result
}

// Replay runs a worker over the timeline. A startup probe never trips here, since it has stopped by then.
func (t Timeline) Replay(role targets.Role, settings targets.Settings) Replay {
	if len(t) == 0 {
		return Replay{}
	}
	timeout, tried := settings.Timeout(), phases(settings.Period())
	if role == targets.Startup || len(t.Episodes(timeout)) == 0 {
		tried = nil
	}
	var worst time.Duration
	var tripped, mostTrips, mostMisses int
	for _, phase := range tried {
		var trips, misses int
		for result := range NewWorker(role, settings).run(t.answerFunc(timeout), t[0].At+phase, t.End()) {
			if result.Action.Trips() {
				trips++
			}
			if !result.Outcome.Passed() {
				misses++
			}
		}
		tripped += min(trips, 1)
		if trips > mostTrips || trips == mostTrips && misses > mostMisses {
			mostTrips, mostMisses, worst = trips, misses, phase
		}
	}
	return Replay{
		TripShare: float64(tripped) / float64(max(len(tried), 1)),
		Worst:     slices.Collect(NewWorker(role, settings).run(t.answerFunc(timeout), t[0].At+worst, t.End())),
	}
}

// StartReplay is what one probe does to a container that is starting, over all phases.
type StartReplay struct {
	// KillShare is the share of the phases at which it is killed, between KilledFrom and KilledUntil.
	KillShare               float64
	KilledFrom, KilledUntil time.Duration
	// SoonestKill has the results that lead to the kill at KilledFrom.
	SoonestKill []Result
	// SoonestPass is when a startup probe can first let the other probes begin.
	SoonestPass time.Duration
}

// ReplayStart is for a timeline that counts from the container's start. No probe is sent before notBefore.
func (t Timeline) ReplayStart(role targets.Role, settings targets.Settings, notBefore time.Duration) StartReplay {
	r := StartReplay{SoonestPass: t.End()}
	var runs, kills int
	for _, phase := range phases(settings.Period()) {
		// The kubelet rounds the start down to a second, so an initial delay ends up to that much early.
		for _, early := range []time.Duration{0, time.Second - time.Millisecond} {
			runs++
			results := t.untilStarted(role, settings, phase, max(settings.InitialDelay()-early, notBefore))
			if len(results) == 0 {
				continue
			}
			switch last := results[len(results)-1]; {
			case last.Action == Restart:
				if kills++; kills == 1 || last.End < r.KilledFrom {
					r.KilledFrom, r.SoonestKill = last.End, results
				}
				r.KilledUntil = max(r.KilledUntil, last.End)
			case last.Outcome.Passed():
				r.SoonestPass = min(r.SoonestPass, last.End)
			}
		}
	}
	r.KillShare = float64(kills) / float64(runs)
	return r
}

// untilStarted runs a worker up to its first kill, or a startup probe's success. It skips the ticks before notBefore.
func (t Timeline) untilStarted(role targets.Role, settings targets.Settings, phase, notBefore time.Duration) []Result {
	w := &Worker{role: role, settings: settings}
	var results []Result
	for result := range w.run(t.answerFunc(settings.Timeout()), NextTick(phase-settings.Period(), settings.Period(), notBefore-1), t.End()) {
		results = append(results, result)
		if result.Action == Restart || role == targets.Startup && result.Outcome.Passed() {
			break
		}
	}
	return results
}

// LongestStreak is the most failures in a row that the kubelet would count, at any phase, if it never acted on them.
func (t Timeline) LongestStreak(settings targets.Settings) (longest int) {
	if len(t.Episodes(settings.Timeout())) == 0 {
		return 0
	}
	settings.FailureThreshold = math.MaxInt
	for _, phase := range phases(settings.Period()) {
		w := NewWorker(targets.Liveness, settings)
		for range w.run(t.answerFunc(settings.Timeout()), t[0].At+phase, t.End()) {
			if !w.passing {
				longest = max(longest, w.streak)
			}
		}
	}
	return longest
}

// Trips says whether a liveness or readiness probe trips at any phase.
func (t Timeline) Trips(settings targets.Settings) bool {
	return t.LongestStreak(settings) >= settings.FailureThreshold
}
