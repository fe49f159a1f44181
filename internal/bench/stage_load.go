package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// A measured stage lasts for DefaultLength, and then up to DefaultMaxLength while its answer is unsettled.
const (
	DefaultLength    = 30 * time.Second
	DefaultMaxLength = 3 * time.Minute
)

// Warmup is load that is not judged.
type Warmup struct {
	Length time.Duration
	Shape  load.Shape
}

// Outline implements [Stage].
func (stage Warmup) Outline(plan Plan) Outline {
	return Outline{fmt.Sprintf("Warming up %s, %s", stage.Shape, stage.Length), stage.Length, plan.longestDrive(stage.Length)}
}

func (stage Warmup) run(ctx context.Context, r *run) error {
	err := r.startLoad(ctx)
	if err == nil {
		r.drive(ctx, loadStage{kind: report.StageWarmup, title: "Warming up", shape: stage.Shape, length: stage.Length})
	}
	return err
}

// Measure is a stage that is judged. Its shape is zero in a run without load.
type Measure struct {
	// A Length is kept exactly. Without one, the stage goes on up to MaxLength
	// while its answer is unsettled. The default of each is at least ten sample gaps.
	Length, MaxLength time.Duration
	Shape             load.Shape
}

// Outline implements [Stage].
func (stage Measure) Outline(plan Plan) Outline {
	length, maxLength := stage.lengthsAt(0)
	description := fmt.Sprintf("Measuring %s, %s", stage.Shape, length)
	if maxLength > length {
		description += fmt.Sprintf(" (up to %s while the answer is unsettled)", maxLength)
	}
	_, longest := stage.lengthsAt(plan.longestGap())
	return Outline{description, length, plan.longestMeasuring(longest)}
}

func (stage Measure) lengthsAt(gap time.Duration) (length, maxLength time.Duration) {
	maxLength = cmp.Or(stage.Length, stage.MaxLength, max(DefaultMaxLength, 10*gap))
	return cmp.Or(stage.Length, min(max(DefaultLength, 10*gap), maxLength)), maxLength
}

func (stage Measure) run(ctx context.Context, r *run) error {
	length, maxLength := stage.lengthsAt(lo.Max(lo.Map(r.active, func(s *stream, _ int) time.Duration { return s.pace().gap })))
	return r.measure(ctx, loadStage{kind: report.StageMeasured, title: "Measuring", shape: stage.Shape, length: length, maxLength: maxLength})
}

// longestDrive allows for the guard's ramp, and for the last probe.
func (p Plan) longestDrive(length time.Duration) time.Duration {
	return longestRamp + length + p.longestProbe()
}

// longestMeasuring also allows for a pace test.
func (p Plan) longestMeasuring(length time.Duration) time.Duration {
	return p.longestDrive(length) + p.longestRest() + p.longestDrive(max(length, longestPaceTest)) + p.longestDrive(longestPaceTest)
}

// measure runs a stage, and then tests the pace if the samples may have caused its misses.
func (r *run) measure(ctx context.Context, stage loadStage) error {
	if err := r.startLoad(ctx); err != nil {
		return err
	}
	if d := r.drive(ctx, stage); d != nil && !isOver(ctx) && !r.loadStopped() {
		r.testPace(ctx, d, stage)
	}
	return nil
}

func (r *run) startLoad(ctx context.Context) (err error) {
	if r.load == nil && r.NewLoad != nil {
		if r.load, err = r.NewLoad(ctx); err != nil {
			return fmt.Errorf("start the load: %w", err)
		}
	}
	return nil
}

// loadStopped says that the guard has taken the load off. It then stays off.
func (r *run) loadStopped() bool {
	return slices.ContainsFunc(r.record.Stages, func(stage report.Stage) bool { return stage.Stopped != "" })
}

// takeLoad gives the latest stage with load its figures, if it has none yet.
// That waits until the next such stage or the drain, so that late answers are counted.
func (r *run) takeLoad() {
	d := r.driver
	if d == nil {
		return
	}
	figures, err := r.load.Take()
	if err != nil {
		r.addFault(report.Fault{ID: report.GeneratorLimit, Message: err.Error(), Remedy: "Run it again, with room in the cluster for the load pods."}, d.start)
	}
	// Use the rate that was asked for: the generator's mean is skewed by the time between two stages.
	figures.OfferedRate = d.shape.Rate
	r.record.Stages[d.stage].Load, r.driver = &figures, nil
}

// endLoad waits a little for the requests in flight, and abandons the rest.
func (r *run) endLoad() {
	if r.load != nil {
		ctx, cancel := context.WithTimeout(r.draining, drainGrace)
		defer cancel()
		r.load.Drain(ctx)
		r.takeLoad()
	}
}
