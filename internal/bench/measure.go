package bench

import (
	"context"
	"slices"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// measure runs the warm-up, the measured stages and the recovery.
func (r *run) measure(ctx context.Context, streams []*stream) {
	var stage int
	goesOn := func() bool { return !isOver(ctx) && r.record.Stages[stage].Stopped == "" }
	if r.Warmup > 0 {
		stage = r.loadedWithCare(ctx, report.StageWarmup, Step{Length: r.Warmup, Shape: r.Steps[0].Shape}, streams)
	}
	for i, step := range r.Steps {
		if i > 0 || r.Warmup > 0 {
			if !goesOn() {
				break
			}
			r.takeLoad(stage)
		}
		stage = r.loadedWithCare(ctx, report.StageMeasured, step, streams)
	}
	if r.load == nil {
		return
	}
	if stopped := &r.record.Stages[stage]; stopped.Stopped != "" {
		stopped.Kind = report.StageMeasured // a warm-up that endangers the pod is a result
	}

	r.load.Set(load.Shape{})
	if r.Recovery > 0 && !isOver(ctx) {
		start := time.Now()
		r.watchRecovery(ctx, streams, r.Recovery, func(stage int) bool {
			unsettled := slices.ContainsFunc(streams, func(s *stream) bool { return s.beganToMiss(stage, r.at(time.Now())) })
			return time.Since(start) >= r.Recovery && (!unsettled || time.Since(start) >= r.Recovery+leastMisses*longestGap)
		})
	}
	r.drainLoad()
	r.takeLoad(stage)
}

func (r *run) watchRecovery(ctx context.Context, streams []*stream, length time.Duration, done func(stage int) bool) {
	stage := r.begin(report.StageRecovery, time.Now())
	g := r.newSampling(ctx, stage, report.StageRecovery)
	g.startStreams(streams)
	r.until(g, streams, Status{Length: length}, func() bool { return done(stage) })
}

func (r *run) drainLoad() {
	ctx, cancel := context.WithTimeout(r.draining, drainGrace)
	defer cancel()
	r.load.Drain(ctx)
}

func (r *run) takeLoad(stage int) {
	if r.load == nil {
		return
	}
	figures, err := r.load.Take()
	if err != nil {
		r.addFault(report.Fault{
			ID: report.GeneratorLimit, Message: err.Error(), Remedy: "Run it again, with room in the cluster for the load pods.",
		}, r.origin.Add(r.record.Stages[stage].Start.Duration()))
	}
	// The moments between two stages would blur a rate that was asked for exactly.
	figures.OfferedRate = r.rate
	r.record.Stages[stage].Load = &figures
}

// loaded runs one stage with the load on, which stays on until the last probe has ended.
func (r *run) loaded(ctx context.Context, kind report.StageKind, step Step, streams []*stream) (stage int) {
	r.phase++
	r.rate = step.Shape.Rate
	start := time.Now()
	stage = r.begin(kind, start)
	g := r.newSampling(ctx, stage, kind)
	d := r.newDriver(stage, step.Shape, streams)
	g.startStreams(streams)
	probesEnded := g.ended()

	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for sending := true; ; {
		length := step.length(streams)
		r.report(g, streams, Status{Shape: step.Shape, Elapsed: time.Since(start), Length: length, Answered: d.answered()})
		select {
		case <-poll.C:
		case <-probesEnded:
			if sending {
				r.stopSending(g)
			}
			d.closeTick()
			return stage
		}
		if isOver(ctx) {
			d.takeOff()
		}
		stopped := d.poll()
		if sending && (stopped != "" || isOver(ctx) || d.fullFor() >= length && (kind != report.StageLimitStep || d.canTell())) {
			r.record.Stages[stage].Stopped, sending = stopped, false
			r.stopSending(g)
		}
	}
}

func (s Step) length(streams []*stream) time.Duration {
	if s.Length > 0 {
		return s.Length
	}
	length := DefaultLength
	for _, stream := range streams {
		length = max(length, 10*min(stream.pace().gap, longestStretch/10))
	}
	return length
}
