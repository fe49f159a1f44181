package bench

import (
	"context"
	"slices"
	"time"

	"github.com/probebench/probebench/report"
)

// deepPile is the number of samples in flight from which they can be what a sample waits for.
const deepPile = 8

// loadedWithCare runs a stage, and runs it again one sample at a time if the
// samples queued behind each other. A busy event loop can take one connection
// a turn, so a sampler that is cheap when idle floods it, as no kubelet would.
func (r *run) loadedWithCare(ctx context.Context, kind report.StageKind, step Step, streams []*stream) (stage int) {
	stage = r.loaded(ctx, kind, step, streams)
	loadWait, known := longestLoadWait(r.record.Stages[stage])
	crowded := false
	for _, s := range streams {
		if known && !isOver(ctx) && climbingWait(s.since(stage, 0)) > max(2*loadWait, s.timeout()/2) {
			s.sendSingly()
			crowded = true
		}
	}
	if !crowded {
		return stage
	}

	r.rest(ctx, streams)
	r.takeLoad(stage)
	for i := stage; i < len(r.record.Stages); i++ {
		r.record.Stages[i].Kind, r.record.Stages[i].Stopped = report.StageWarmup, ""
	}
	return r.loaded(ctx, kind, step, streams)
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

// climbingWait is the usual wait deep in a pile of samples, if that is far
// longer than at its head, and otherwise 0. In a pause or behind busy workers,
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

func (s *stream) sendSingly() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crowded = true
}
