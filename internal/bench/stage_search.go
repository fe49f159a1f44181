package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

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
	// mostConfirmations is how many rates get the longer run.
	mostConfirmations = 6
)

// Search looks for the rate at which the app breaks. Each rate is a step, with a rest after it.
// A short step can hold by luck, so the highest rate that did is confirmed by a longer one.
type Search struct {
	// Length is that of a step, or 0 for the default. Shape is that of the first.
	Length time.Duration
	Shape  load.Shape
	// MaxLength is how long the confirming run goes on while its answer is unsettled, where Length is 0.
	MaxLength time.Duration
}

// Outline implements [Stage].
func (stage Search) Outline(plan Plan) Outline {
	length := cmp.Or(stage.Length, defaultStepLength)
	return Outline{
		fmt.Sprintf("Trying %s, then doubling until a rate breaks, then bisecting, %s a step; then a longer run at the rate that held", stage.Shape, length),
		length, (mostSteps + mostConfirmations) * (plan.longestMeasuring(max(3*length, stage.maxLength(), longestRest)) + plan.longestRest()),
	}
}

func (stage Search) maxLength() time.Duration {
	return cmp.Or(3*stage.Length, stage.MaxLength, DefaultMaxLength)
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
	if err := r.startLoad(ctx); err != nil {
		return err
	}
	defer r.endLoad()
	if r.driver != nil {
		r.rest(ctx) // from the warm-up
	}
	step := loadStage{kind: report.StageLimitStep, title: "Trying", shape: stage.Shape, length: cmp.Or(stage.Length, defaultStepLength)}
	// With fewer than four requests in a step, no queue can show.
	least := 4 / step.length.Seconds()
	var found bounds
	for i := 0; i < mostSteps && step.shape.Rate > 0; i++ {
		verdict, _ := r.try(ctx, step)
		if verdict == report.Inconclusive {
			return nil
		}
		step.shape.Rate = found.next(step.shape.Rate, verdict == report.Pass, least)
	}

	step.title, step.confirms, step.shape.Rate = "Confirming", true, cmp.Or(found.holds, found.breaks)
	step.length, step.maxLength = 3*step.length, stage.maxLength()
	for i, halved := 1, false; i <= mostConfirmations && found.breaks > 0; i++ {
		verdict, anyRate := r.try(ctx, step)
		// Misses that stay at half of the rate are not the rate's doing.
		if verdict != report.Fail || found.holds == 0 || halved && anyRate {
			break
		}
		halved = anyRate
		step.shape.Rate = words.Round(step.shape.Rate*lo.Ternary(anyRate, 0.5, 1-0.1*float64(i)), 3)
	}
	return nil
}

// try runs one step and its rest. The verdict is inconclusive where the search cannot go on.
func (r *run) try(ctx context.Context, step loadStage) (verdict report.Verdict, missesAtAnyRate bool) {
	first := len(r.record.Stages)
	if r.measure(ctx, step) != nil || isOver(ctx) {
		return report.Inconclusive, false
	}
	recovered := r.rest(ctx)
	if r.snapshot(); !recovered || len(r.record.Faults) > 0 {
		return report.Inconclusive, false
	}
	// A pace test runs the step twice.
	verdict = report.Pass
	for i := first; i < len(r.record.Stages) && verdict == report.Pass; i++ {
		if r.record.Stages[i].Kind == report.StageLimitStep {
			verdict, missesAtAnyRate = r.Judge.Verdict(r.record, i), r.Judge.MissesAtAnyRate(r.record, i)
		}
	}
	return verdict, missesAtAnyRate
}

// canTell says that a step has lasted long enough to hold or break. Until the
// first requests end, those of a slow route pile up just as a queue does.
func (d *driver) canTell() bool {
	sparse := slices.ContainsFunc(d.run.active, func(s *stream) bool { return len(s.inStageSince(d.stage, 0)) < leastSamples })
	elapsed := time.Since(d.start)
	return d.firstEnd > 0 && elapsed >= 4*d.firstEnd && !sparse || elapsed >= longestRest
}
