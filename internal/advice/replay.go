package advice

import (
	"slices"
	"time"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// replay is what the kubelet would do on a timeline, over all of its phases.
type replay struct {
	// tripShare is the share of the phases at which it trips.
	tripShare float64
	// worst is the phase with the most trips, and among those the most misses.
	worst time.Duration
}

// steadyWorker watches a container that is up and ready.
func steadyWorker(role targets.Role, settings targets.Settings) *worker {
	return &worker{role: role, settings: settings, ready: true, passing: true}
}

func replayOf(t timeline, role targets.Role, settings targets.Settings) replay {
	var r replay
	// The startup probe of a running app has long stopped; only a cold start can trip it.
	if role == targets.Startup || len(t.episodes(settings.Timeout())) == 0 {
		return r
	}
	var phases, tripped, mostTrips, mostMisses int
	for phase := range phasesOf(settings.Period()) {
		var trips, misses int
		for s := range steadyWorker(role, settings).run(t.app(settings.Timeout()), phase, t.length()) {
			if s.trips() {
				trips++
			}
			if !s.outcome.Passed() {
				misses++
			}
		}
		phases++
		if trips > 0 {
			tripped++
		}
		if trips > mostTrips || trips == mostTrips && misses > mostMisses {
			mostTrips, mostMisses, r.worst = trips, misses, phase
		}
	}
	r.tripShare = float64(tripped) / float64(phases)
	return r
}

func (r replay) steps(t timeline, role targets.Role, settings targets.Settings) []step {
	return slices.Collect(steadyWorker(role, settings).run(t.app(settings.Timeout()), r.worst, t.length()))
}

func marksOf(steps []step, t timeline) []report.Mark {
	var marks []report.Mark
	for _, s := range steps {
		if s.mark != "" {
			marks = append(marks, report.Mark{At: t.runTime(s.start) + report.MillisOf(s.end-s.start), Kind: s.mark})
		}
	}
	return marks
}

// leastMisses is the fewest misses that are more than bad luck.
const leastMisses = 3

// tally counts a timeline's misses under one timeout.
type tally struct {
	late, failed, discarded int
	// share is of the time, not of the samples.
	share float64
}

func tallyOf(t timeline, timeout time.Duration) tally {
	var counts tally
	var missed time.Duration
	for _, p := range t {
		switch missOf(p.Sample, timeout) {
		case hit:
			continue
		case late:
			counts.late++
		case failed:
			counts.failed++
		case discarded:
			counts.discarded++
		}
		missed += p.weight
	}
	if missed > 0 {
		counts.share = float64(missed) / float64(t.totalWeight())
	}
	return counts
}

func (t tally) misses() int { return t.late + t.failed + t.discarded }

func (t tally) exceeds(gate report.Gate) bool {
	return t.misses() >= leastMisses && t.share > gate.MaxMissRate
}

// commonest is the kind that most misses were of.
func (t tally) commonest() missKind {
	switch {
	case t.misses() == 0:
		return hit
	case t.late >= t.failed && t.late >= t.discarded:
		return late
	case t.failed >= t.discarded:
		return failed
	}
	return discarded
}

func missesTooOften(t timeline, timeout time.Duration, gate report.Gate) bool {
	return slices.ContainsFunc(t.byStage(), func(stage timeline) bool { return tallyOf(stage, timeout).exceeds(gate) })
}

// fails is the test that both today's settings and the recommended ones are put to.
func fails(t timeline, role targets.Role, settings targets.Settings, gate report.Gate) bool {
	return missesTooOften(t, settings.Timeout(), gate) || replayOf(t, role, settings).tripShare > 0
}

// gridOf tries common timeouts and thresholds, and those of the given settings.
func gridOf(t timeline, role targets.Role, gate report.Gate, today targets.Settings, advised *targets.Settings) []report.GridCell {
	timeouts := []int{1, 2, 3, 5, 10, today.TimeoutSeconds}
	thresholds := []int{1, 2, 3, 5, today.FailureThreshold}
	if advised != nil {
		timeouts, thresholds = append(timeouts, advised.TimeoutSeconds), append(thresholds, advised.FailureThreshold)
	}
	slices.Sort(timeouts)
	slices.Sort(thresholds)
	timeouts, thresholds = slices.Compact(timeouts), slices.Compact(thresholds)

	var grid []report.GridCell
	for _, timeout := range timeouts {
		settings := today
		settings.TimeoutSeconds = timeout
		tooOften := missesTooOften(t, settings.Timeout(), gate)
		var missRate float64
		for _, stage := range t.byStage() {
			missRate = max(missRate, tallyOf(stage, settings.Timeout()).share)
		}
		for _, threshold := range thresholds {
			settings.FailureThreshold = threshold
			trips := replayOf(t, role, settings).tripShare > 0
			grid = append(grid, report.GridCell{
				TimeoutSeconds: timeout, FailureThreshold: threshold, Trips: trips, Passes: !trips && !tooOften,
				MissRate: missRate, DetectSeconds: settings.DetectSeconds(),
			})
		}
	}
	return grid
}
