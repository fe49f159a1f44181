package bench

import (
	"math"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// driver sets a stage's load, records its counts as ticks, and stops it when the guard says so.
type driver struct {
	*sampling
	shape load.Shape
	start time.Time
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
	if r.driver = d; d.off {
		return d
	}
	d.initial = r.load.Counts()
	d.ticked, d.latest = d.initial, d.initial
	if r.guard == nil {
		r.guard = newGuard(r.Plan, d.reading().at)
	}
	if r.guard != nil {
		r.guard.setGoal(shape, d.reading())
		shape = r.guard.shape()
	}
	r.load.Set(shape)
	return d
}

// drive samples until the load has been on for some length. The load then stays on until the last probe has ended.
func (d *driver) drive(status Status, length func() time.Duration) {
	d.startStreams()
	probesEnded := d.ended()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for sending := true; ; {
		status.Elapsed, status.Length = time.Since(d.start), length()
		d.report(status)
		select {
		case <-poll.C:
		case <-probesEnded:
			if sending {
				d.stopSending()
			}
			d.closeTick()
			return
		}
		if isOver(d.ctx) {
			d.stopLoad()
		}
		stopped := d.poll()
		if stopped != "" {
			d.run.record.Stages[d.stage].Stopped = stopped
		}
		if sending && (stopped != "" || isOver(d.ctx) || time.Since(d.fullAt) >= status.Length && (d.kind != report.StageLimitStep || d.canTell())) {
			sending = false
			d.stopSending()
		}
	}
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

func (d *driver) closeTick() {
	if d.leastBacklog == math.MaxInt64 {
		return
	}
	now := time.Now()
	stage := &d.run.record.Stages[d.stage]
	stage.Ticks = append(stage.Ticks, report.LoadTick{
		At: d.run.at(now), Backlog: d.leastBacklog,
		Due: d.latest.Due - d.ticked.Due, Answered: d.latest.Answered - d.ticked.Answered,
		Expired: d.latest.Expired - d.ticked.Expired, Failed: d.latest.Failed - d.ticked.Failed,
	})
	d.ticked, d.tickedAt, d.leastBacklog = d.latest, now, math.MaxInt64
}
