package bench

import (
	"math"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// driver holds a stage's load to its shape, follows it, and takes it off a pod in danger.
type driver struct {
	run     *run
	stage   int
	streams []*stream
	start   time.Time
	// full is when the load reached its shape, and off that it has been taken off again.
	full time.Time
	off  bool
	// firstEnd is how long it took for a request to end.
	firstEnd time.Duration

	initial, ticked, latest load.Counts
	tickedAt                time.Time
	leastBacklog            int64
}

func (r *run) newDriver(stage int, shape load.Shape, streams []*stream) *driver {
	now := time.Now()
	d := &driver{run: r, stage: stage, streams: streams, start: now, full: now, tickedAt: now, leastBacklog: math.MaxInt64, off: r.load == nil}
	if d.off {
		return d
	}
	d.initial = r.load.Counts()
	d.ticked, d.latest = d.initial, d.initial
	if r.guard == nil {
		r.guard = newGuard(r.Plan, d.reading().at)
	}
	if r.guard != nil {
		r.guard.aim(shape, d.reading())
		shape = r.guard.shape()
	}
	r.load.Set(shape)
	return d
}

func (d *driver) reading() reading { return reading{time.Since(d.run.origin), d.latest} }

func (d *driver) answered() int64 { return d.latest.Answered - d.initial.Answered }

func (d *driver) fullFor() time.Duration { return time.Since(d.full) }

func (d *driver) takeOff() {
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
	if d.firstEnd == 0 && d.latest.Due-d.latest.Backlog() > d.initial.Due-d.initial.Backlog() {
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
		d.full = time.Now()
	}
	before := guard.shape()
	stopped := guard.check(d.reading(), d.streams)
	switch {
	case stopped != "":
		d.takeOff()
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
