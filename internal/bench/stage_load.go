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

// DefaultLength is the usual length of a measured stage.
const DefaultLength = 30 * time.Second

// Warmup is load that is not judged.
type Warmup struct {
	Length time.Duration
	Shape  load.Shape
}

// Outline implements [Stage].
func (stage Warmup) Outline(plan Plan) Outline {
	return Outline{fmt.Sprintf("Warming up %s, %s", stage.Shape, stage.Length), stage.Length, plan.longestUnderLoad(stage.Length)}
}

func (stage Warmup) run(ctx context.Context, r *run) error {
	return r.underLoad(ctx, report.StageWarmup, "Warming up", stage.Shape, func() time.Duration { return stage.Length })
}

// Measure is a stage that is judged. Its shape is zero in a run without load.
type Measure struct {
	// Length 0 means [DefaultLength], or ten sample gaps if that is longer.
	Length time.Duration
	Shape  load.Shape
}

// Outline implements [Stage].
func (stage Measure) Outline(plan Plan) Outline {
	length := cmp.Or(stage.Length, DefaultLength)
	return Outline{
		fmt.Sprintf("Measuring %s, %s%s", stage.Shape, length, lo.Ternary(stage.Length == 0, " (longer for a slow check)", "")),
		length, plan.longestUnderLoad(stage.lengthAt(plan.longestGap())),
	}
}

func (stage Measure) lengthAt(gap time.Duration) time.Duration {
	return cmp.Or(stage.Length, max(DefaultLength, min(10*gap, longestStretch)))
}

func (stage Measure) run(ctx context.Context, r *run) error {
	return r.underLoad(ctx, report.StageMeasured, "Measuring", stage.Shape, func() time.Duration {
		return stage.lengthAt(lo.Max(lo.Map(r.active, func(s *stream, _ int) time.Duration { return s.pace().gap })))
	})
}

// longestUnderLoad allows for the guard's ramp, the last probe, and one repetition after a rest.
func (p Plan) longestUnderLoad(length time.Duration) time.Duration {
	return 2*(longestRamp+length+p.longestProbe()) + p.longestRest()
}

// underLoad runs a stage with load, unless the guard has taken the load off.
//
// It runs the stage again, one sample at a time, if the samples queued behind
// each other. A busy event loop can take one connection a turn, so samples
// that are cheap when idle flood it, as no kubelet would.
func (r *run) underLoad(ctx context.Context, kind report.StageKind, title string, shape load.Shape, length func() time.Duration) (err error) {
	if r.load == nil && r.NewLoad != nil {
		if r.load, err = r.NewLoad(ctx); err != nil {
			return fmt.Errorf("start the load: %w", err)
		}
	}
	for repeated := false; !r.loadStopped(); repeated = true {
		r.takeLoad()
		g := r.begin(ctx, kind, time.Now())
		r.newDriver(g, shape).drive(Status{Title: title + " " + shape.String()}, length)
		if repeated || isOver(ctx) || r.loadStopped() || !r.serializeCrowded(g.stage) {
			break
		}
		r.rest(ctx)
		for i := g.stage; i < len(r.record.Stages); i++ {
			r.record.Stages[i].Repeated = true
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
	if d == nil || r.load == nil {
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
