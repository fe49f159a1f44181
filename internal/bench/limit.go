package bench

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

const (
	// limitPrecision is how close the rate that holds must come to the one that breaks.
	limitPrecision = 1.1
	longestRest    = 2 * time.Minute
)

// search doubles the rate until one breaks, and then bisects.
type search struct{ holds, breaks float64 }

// next is the rate to try after one, or 0 when the search is over. It does not go below least.
func (s *search) next(rate float64, held bool, least float64) float64 {
	if held {
		s.holds = rate
	} else {
		s.breaks = rate
	}
	switch {
	case s.breaks == 0 && 2*rate <= load.MaxRate:
		return 2 * rate
	case s.holds == 0 && rate/2 >= least:
		return rate / 2
	case s.holds > 0 && s.breaks > s.holds*limitPrecision:
		return threeDigits((s.holds + s.breaks) / 2)
	}
	return 0
}

func threeDigits(rate float64) float64 {
	scale := math.Pow(10, 2-math.Floor(math.Log10(rate)))
	return math.Round(rate*scale) / scale
}

func (r *run) findLimit(ctx context.Context, streams []*stream) {
	step := r.Steps[0]
	step.Length = cmp.Or(step.Length, DefaultLimitStep)
	if r.Warmup > 0 {
		stage := r.loaded(ctx, report.StageWarmup, Step{Length: r.Warmup, Shape: step.Shape}, streams)
		r.rest(ctx, streams)
		r.takeLoad(stage)
	}

	// Under a few requests a step, no queue can show.
	least := 4 / step.Length.Seconds()
	for s := (search{}); step.Shape.Rate > 0 && !isOver(ctx); {
		stage := r.loadedWithCare(ctx, report.StageLimitStep, step, streams)
		recovered := r.rest(ctx, streams)
		r.takeLoad(stage)
		if isOver(ctx) {
			r.record.Stages[stage].Kind = report.StageWarmup // cut short, so it neither held nor broke
			break
		}

		r.snapshot(r.watch.Snapshot())
		verdict := r.Judge(r.record, stage)
		r.record.Stages[stage].Verdict = verdict
		if verdict == report.Inconclusive || len(r.record.Faults) > 0 || !recovered {
			break
		}
		step.Shape.Rate = s.next(step.Shape.Rate, verdict == report.Pass, least)
	}
	r.drainLoad()
}

// canTell says that a step has lasted long enough to hold or break. Until the
// first requests end, those of a slow route pile up just as a queue does.
func (d *driver) canTell() bool {
	sparse := slices.ContainsFunc(d.streams, func(s *stream) bool { return len(s.since(d.stage, 0)) < leastSamples })
	elapsed := time.Since(d.start)
	return d.firstEnd > 0 && elapsed >= 4*d.firstEnd && !sparse || elapsed >= longestRest
}

// rest lets the app work off its queue, so that one step does not break the next.
func (r *run) rest(ctx context.Context, streams []*stream) (recovered bool) {
	r.load.Set(load.Shape{})
	start := time.Now()
	r.watchRecovery(ctx, streams, 0, func(stage int) bool {
		now := r.at(time.Now())
		recovered = !slices.ContainsFunc(streams, func(s *stream) bool {
			entries := s.since(stage, 0)
			return len(entries) == 0 || !entries[len(entries)-1].done || entries[len(entries)-1].misses(now, s.timeout())
		})
		return recovered && r.load.Counts().Backlog() <= 0 || time.Since(start) > longestRest
	})
	if r.load.Counts().Backlog() > 0 {
		r.drainLoad()
	}
	return recovered
}
