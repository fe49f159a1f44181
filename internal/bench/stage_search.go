package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

const (
	defaultStepLength = 10 * time.Second
	// limitPrecision is how close the rate that holds must come to the one that breaks.
	limitPrecision = 1.1
	// mostSteps is enough to double from the least rate to the greatest, and then bisect.
	mostSteps = 40
)

// Search looks for the rate at which the app breaks. Each rate is a step, with a rest after it.
type Search struct {
	// Length is that of a step, or 0 for the default. Shape is that of the first.
	Length time.Duration
	Shape  load.Shape
	// Judge gives the verdict on a step, which is the record's stage of that index.
	Judge func(record *report.Record, stage int) report.Verdict
}

// Outline implements [Stage].
func (stage Search) Outline(plan Plan) Outline {
	length := cmp.Or(stage.Length, defaultStepLength)
	return Outline{
		fmt.Sprintf("Trying %s, then doubling until a rate breaks, then bisecting, %s a step", stage.Shape, length),
		length, mostSteps * (plan.longestUnderLoad(max(length, longestRest)) + plan.longestRest()),
	}
}

// bounds are the highest rate that held and the lowest that broke, or 0.
type bounds struct{ holds, breaks float64 }

// next is the rate to try after one, or 0 when the search is over. It does not go below least.
func (s *bounds) next(rate float64, held bool, least float64) float64 {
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
		return words.Round((s.holds+s.breaks)/2, 3)
	}
	return 0
}

func (stage Search) run(ctx context.Context, r *run) error {
	defer r.endLoad()
	if r.driver != nil {
		r.rest(ctx) // let the app recover from the warm-up
	}
	length, shape := cmp.Or(stage.Length, defaultStepLength), stage.Shape
	// With fewer than four requests in a step, no queue can show.
	least := 4 / length.Seconds()
	var found bounds
	for step := 0; step < mostSteps && shape.Rate > 0 && !isOver(ctx); step++ {
		if err := r.underLoad(ctx, report.StageLimitStep, "Trying", shape, func() time.Duration { return length }); err != nil {
			return err
		}
		index := len(r.record.Stages) - 1
		recovered := r.rest(ctx)
		r.snapshot(r.watch.Snapshot())
		verdict := stage.Judge(r.record, index)
		if verdict == report.Inconclusive || len(r.record.Faults) > 0 || !recovered {
			break
		}
		shape.Rate = found.next(shape.Rate, verdict == report.Pass, least)
	}
	return nil
}

// canTell says that a step has lasted long enough to hold or break. Until the
// first requests end, those of a slow route pile up just as a queue does.
func (d *driver) canTell() bool {
	sparse := slices.ContainsFunc(d.run.active, func(s *stream) bool { return len(s.inStageSince(d.stage, 0)) < leastSamples })
	elapsed := time.Since(d.start)
	return d.firstEnd > 0 && elapsed >= 4*d.firstEnd && !sparse || elapsed >= longestRest
}
