package bench

import (
	"slices"
	"time"

	"github.com/probebench/probebench/report"
)

// deepPile is the number of samples in flight from which a new one may be waiting for the others.
const deepPile = 8

// serializeCrowded finds the streams whose samples queued behind each other, and waited far longer than the
// load did in a stage, and has them send one at a time from now on.
func (r *run) serializeCrowded(stage int) (found bool) {
	loadWait, known := longestLoadWait(r.record.Stages[stage])
	for _, s := range r.active {
		if known && climbingWait(s.inStageSince(stage, 0)) > max(2*loadWait, s.timeout()/2) {
			s.mu.Lock()
			s.crowded, found = true, true
			s.mu.Unlock()
		}
	}
	return found
}

// longestLoadWait is how long the load's requests waited at worst, by Little's law.
// It is unknown where some timed out, or none was answered.
func longestLoadWait(stage report.Stage) (wait time.Duration, known bool) {
	var answered, backlog int64
	for _, tick := range stage.Ticks {
		if tick.Expired > 0 {
			return 0, false
		}
		answered, backlog = answered+tick.Answered, max(backlog, tick.Backlog)
	}
	if answered == 0 {
		return 0, false
	}
	length := (stage.Ticks[len(stage.Ticks)-1].At - stage.Start).Duration()
	return length / time.Duration(answered) * time.Duration(backlog), true
}

// climbingWait looks at each pile, which is a time in which some sample was always
// in flight. It gives the median wait deep in a pile, if that is far longer
// than the wait of the pile's first samples, and otherwise 0. In a pause or behind busy workers,
// the first sample waits as long as any.
func climbingWait(entries []entry) time.Duration {
	var longest time.Duration
	var head report.Millis
	var open, deep []report.Millis
	closePile := func() {
		if slices.Sort(deep); len(deep) >= deepPile && deep[len(deep)/2] > 2*head {
			longest = max(longest, deep[len(deep)/2].Duration())
		}
		head, deep = 0, nil
	}
	for _, e := range entries {
		if open = slices.DeleteFunc(open, func(end report.Millis) bool { return end <= e.Sent }); len(open) == 0 {
			closePile()
		}
		if len(open) < 2 {
			head = max(head, e.Finished)
		} else if len(open) >= deepPile {
			deep = append(deep, e.Finished)
		}
		open = append(open, e.Sent+e.Finished)
	}
	closePile()
	return longest
}
