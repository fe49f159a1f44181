package bench

import (
	"context"
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// reviewEvery is how often a stage that has had its length asks whether its answer is settled.
const reviewEvery = 5 * time.Second

// loadStage describes one stage of the record that has load, or would in a run with load.
type loadStage struct {
	kind  report.StageKind
	title string
	shape load.Shape
	// The stage lasts for length, and then up to maxLength while its answer is unsettled.
	length, maxLength time.Duration
	// endsEarly, if set, ends it as soon as it says so.
	endsEarly func(*driver) bool
	// send and until, if set, replace the usual streams and the usual end.
	send  func(*sampling)
	until func(*driver) bool
	// These go into the record.
	slowed, confirms bool
}

// driver sets a stage's load, records its counts as ticks, and stops it when the guard says so.
type driver struct {
	*sampling
	shape             load.Shape
	start, reviewedAt time.Time
	// fullAt is when the load reached its shape, and off says that it has been taken off again.
	fullAt time.Time
	off    bool
	// firstEnd is the time from the start of the stage until the first load request ended.
	firstEnd time.Duration

	// These are the load's counts when the stage began, when the latest tick ended, and now.
	initial, ticked, latest load.Counts
	tickedAt                time.Time
	leastBacklog            int64
}

func (r *run) newDriver(g *sampling, shape load.Shape) *driver {
	now := time.Now()
	d := &driver{sampling: g, shape: shape, start: now, fullAt: now, tickedAt: now, leastBacklog: math.MaxInt64, off: r.load == nil}
	if d.off {
		return d
	}
	r.driver, d.initial = d, r.load.Counts()
	d.ticked, d.latest = d.initial, d.initial
	if r.guard == nil {
		r.guard = newGuard(r.Plan, d.reading().at)
	}
	d.setShape(shape)
	return d
}

func (d *driver) setShape(shape load.Shape) {
	if d.shape = shape; d.run.guard != nil {
		d.run.guard.setGoal(shape, d.reading())
		shape = d.run.guard.shape()
	}
	d.run.load.Set(shape)
}

// drive samples through a stage, whose load then stays on until the last probe
// has ended. It returns nil, and does nothing, once the run is over or the guard has taken the load off.
func (r *run) drive(ctx context.Context, stage loadStage) *driver {
	if isOver(ctx) || r.loadStopped() {
		return nil
	}
	r.takeLoad()
	d := r.newDriver(r.begin(ctx, stage.kind, time.Now()), stage.shape)
	r.record.Stages[d.stage].Slowed, r.record.Stages[d.stage].Confirms = stage.slowed, stage.confirms
	lo.Ternary(stage.send != nil, stage.send, (*sampling).startStreams)(d.sampling)
	probesEnded := d.ended()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	status := Status{Title: stage.title + " " + stage.shape.String(), Length: stage.length}
	for sending := true; ; {
		status.Elapsed = time.Since(d.start)
		d.report(status)
		select {
		case <-poll.C:
		case <-probesEnded:
			if sending {
				d.stopSending()
			}
			d.closeTick()
			return d
		}
		if isOver(ctx) {
			d.stopLoad()
		}
		if stopped := d.poll(); stopped != "" {
			r.record.Stages[d.stage].Stopped = stopped
		}
		if sending && (isOver(ctx) || r.loadStopped() || d.isDone(stage, &status)) {
			sending = false
			d.stopSending()
		}
	}
}

// isDone says whether the stage has lasted long enough. If it goes on past its length, the status says why.
func (d *driver) isDone(stage loadStage, status *Status) bool {
	switch elapsed := time.Since(d.fullAt); {
	case stage.until != nil:
		return stage.until(d)
	case stage.endsEarly != nil && stage.endsEarly(d):
		return true
	case elapsed < stage.length, stage.kind == report.StageLimitStep && !d.canTell():
		return false
	case elapsed >= stage.maxLength:
		return true
	case time.Since(d.reviewedAt) < reviewEvery:
		return false
	}
	// The judge sees the stage as it would be if it ended now.
	r := d.run
	r.snapshot()
	r.record.Stages[d.stage].End = r.now()
	if r.load != nil {
		r.record.Stages[d.stage].Load = &report.Load{OfferedRate: d.shape.Rate, Concurrency: d.shape.Concurrency, Command: lo.Ternary(d.shape.Command, &report.LoadCommand{}, nil)}
	}
	d.reviewedAt, status.Length, status.Unsettled = time.Now(), stage.maxLength, r.Judge.Unsettled(r.record, d.stage)
	return status.Unsettled == ""
}

func (d *driver) reading() reading { return reading{time.Since(d.run.origin), d.latest} }

func (d *driver) stopLoad() {
	if !d.off {
		d.closeTick()
		d.run.load.Set(load.Shape{})
		d.off = true
	}
}

// poll says why the load was taken off, if it has just been.
func (d *driver) poll() report.StopReason {
	if d.off {
		return ""
	}
	d.latest = d.run.load.Counts()
	if d.firstEnd == 0 && d.latest.Ended() > d.initial.Ended() {
		d.firstEnd = time.Since(d.start)
	}
	d.leastBacklog = min(d.leastBacklog, max(d.latest.Backlog(), 0))
	// Short ticks at first let even a short stage be split into quarters.
	if since := time.Since(d.tickedAt) + pollEvery/2; since >= time.Second || since >= 2*pollEvery && time.Since(d.start) < 5*time.Second {
		d.closeTick()
	}
	if danger := d.run.danger(); danger != "" {
		d.stopLoad()
		return danger
	}
	guard := d.run.guard
	if guard == nil {
		return ""
	}

	if guard.ramping() {
		d.fullAt = time.Now()
	}
	before := guard.shape()
	stopped := guard.check(d.reading(), d.run.active)
	if d.fullAt.Sub(d.start) > longestRamp {
		stopped = report.StopBacklog
	}
	switch {
	case stopped != "":
		d.stopLoad()
	case guard.shape() != before:
		d.run.load.Set(guard.shape())
	}
	return stopped
}

func (p Plan) danger() report.StopReason {
	if p.Danger == nil {
		return ""
	}
	return p.Danger()
}

func (d *driver) closeTick() {
	if d.leastBacklog == math.MaxInt64 || d.shape.Command {
		return
	}
	now := time.Now()
	stage := &d.run.record.Stages[d.stage]
	stage.Ticks = append(stage.Ticks, report.LoadTick{
		At: d.run.at(now), Backlog: d.leastBacklog,
		Due: d.latest.Due - d.ticked.Due, Answered: d.latest.Answered - d.ticked.Answered,
		Expired: d.latest.Expired - d.ticked.Expired, Failed: d.latest.Failed - d.ticked.Failed,
		Unaccepted: d.latest.Unaccepted - d.ticked.Unaccepted,
	})
	d.ticked, d.tickedAt, d.leastBacklog = d.latest, now, math.MaxInt64
}
