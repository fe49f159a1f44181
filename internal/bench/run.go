package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/selfwatch"
	"github.com/probebench/probebench/report"
)

const (
	pollEvery = 100 * time.Millisecond
	// drainGrace is how long probes and load in flight may go on once the run has ended.
	drainGrace   = 3 * time.Second
	leastSamples = 5
	// leastMisses is the fewest that fail a stage.
	leastMisses = 3
	// longestStretch bounds a stage that goes on to get enough samples.
	longestStretch = 10 * time.Minute
)

// run is the state of one experiment.
type run struct {
	Plan
	record  *report.Record
	origin  time.Time
	watch   *selfwatch.Watch
	streams []*stream
	load    Load
	guard   *guard
	// rate is that of the latest stage with load.
	rate float64
	// draining outlives the run's context by drainGrace. Probes in flight run on it.
	draining context.Context
	// phase counts the stages and waits, for Progress.
	phase int

	faultsMu sync.Mutex
	faults   []report.Fault
}

// appExit is the cause of a run's end when the app ends by itself.
type appExit string

func (e appExit) Error() string { return string(e) }

// Run carries out the plan, and adds what it measures to a record whose probes
// are those of the plan's targets. When ctx ends, it keeps what it has. An
// error means that some part could not be started, and the run is void.
func Run(ctx context.Context, plan Plan, record *report.Record) error {
	r := &run{Plan: plan, record: record, origin: time.Now(), streams: streamsOf(plan, record.Probes)}
	record.StartedAt = r.origin.UTC().Truncate(time.Millisecond)
	for i, target := range plan.Targets {
		record.Probes[i].SentWith = &target.Probe.Settings
	}
	if len(r.streams) == 0 {
		return nil
	}

	ctx, end := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer end(nil)
	draining, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	r.draining = draining

	endedAt := make(chan time.Time, 1)
	watchers.Go(func() {
		var exited <-chan string
		if plan.App != nil {
			exited = plan.App.Exited()
		}
		select {
		case clause := <-exited:
			end(appExit(clause))
		case <-ctx.Done():
		}
		endedAt <- time.Now()
		sleepUntil(draining, time.Now().Add(drainGrace))
		abandon()
	})

	r.watch = selfwatch.Start(r.origin)
	err := r.stages(ctx)
	generator := r.watch.Stop()
	r.snapshot(generator)
	if !isOver(ctx) {
		return err
	}
	record.Ended = &report.Ending{At: r.at(<-endedAt), Reason: report.EndInterrupted}
	if exit, ok := errors.AsType[appExit](context.Cause(ctx)); ok {
		record.Ended.Reason, record.Ended.Detail = report.EndAppExited, string(exit)
	}
	return nil
}

func (r *run) stages(ctx context.Context) error {
	ready, err := r.bringUp(ctx)
	if err != nil || isOver(ctx) {
		return err
	}
	streams := r.idle(ctx)
	if len(streams) == 0 {
		r.noteHopeless(ready)
		return nil
	}
	if isOver(ctx) {
		return nil
	}

	if r.NewLoad != nil {
		if r.load, err = r.NewLoad(ctx); err != nil {
			return fmt.Errorf("start the load: %w", err)
		}
	}
	if r.FindLimit {
		r.findLimit(ctx, streams)
	} else {
		r.measure(ctx, streams)
	}
	if err := r.sumLoad(); err != nil {
		return err
	}
	if r.HangTest > 0 && !isOver(ctx) {
		return r.hangTest(ctx, streams)
	}
	return nil
}

func (r *run) noteHopeless(ready bool) {
	if !slices.ContainsFunc(r.streams, func(s *stream) bool { return len(s.steady()) > 0 }) {
		return // only startup probes, whose measuring ends here anyway
	}
	r.record.Ended = &report.Ending{At: r.at(time.Now()), Reason: report.EndHopeless}
	if !ready {
		r.record.Ended.Reason = report.EndNeverReady
	}
}

// idle keeps a wrong path or port from being blamed on load. It returns the
// streams that are worth loading.
func (r *run) idle(ctx context.Context) []*stream {
	stage := r.begin(report.StageIdle, time.Now())
	g := r.newSampling(ctx, stage, report.StageIdle)
	for _, s := range r.streams {
		s.due = earliest(s.due, time.Now().Add(s.leastGap))
		g.sample(s, func(s *stream) pace {
			p := s.pace()
			if !s.quietUntil().IsZero() {
				return p
			}
			if hurried := max(r.Idle/leastSamples, shortestGap/5); hurried < p.gap {
				return pace{gap: hurried, serial: true}
			}
			p.kubelets = false
			return p
		})
	}
	start := time.Now()
	r.until(g, r.streams, Status{Length: r.Idle}, func() bool {
		wanting := slices.ContainsFunc(r.streams, func(s *stream) bool { return r.needsIdleSamples(s, stage) })
		return time.Since(start) >= r.Idle && (!wanting || time.Since(start) >= longestStretch)
	})

	waived := slices.ContainsFunc(r.record.Gate.Waivers, func(w report.Waiver) bool { return w.ID == report.HostRejected })
	return slices.DeleteFunc(slices.Clone(r.streams), func(s *stream) bool {
		return len(s.steady()) == 0 || s.rejected() && !waived || !slices.ContainsFunc(s.since(stage, 0), entry.hopeful)
	})
}

func (r *run) needsIdleSamples(s *stream, stage int) bool {
	sent := s.since(stage, 0)
	done := slices.DeleteFunc(slices.Clone(sent), func(e entry) bool { return !e.done })
	hung := len(done) > 0 && done[0].CutOff
	// A prober that cannot send would keep the stage open for ever.
	r.faultsMu.Lock()
	defer r.faultsMu.Unlock()
	cannotSend := slices.ContainsFunc(r.faults, func(f report.Fault) bool { return f.Count >= leastSamples })
	return len(sent) < leastSamples && !hung && !cannotSend
}

// hopeful says that some timeout, or a slower pace, could make a pass of the entry.
func (e entry) hopeful() bool { return e.Outcome.Passed() || isRateLimited(e.Cause, e.Status) }

func (r *run) at(moment time.Time) report.Millis {
	return report.MillisOf(max(moment.Sub(r.origin), 0))
}

func (r *run) begin(kind report.StageKind, start time.Time) (stage int) {
	r.record.Stages = append(r.record.Stages, report.Stage{Kind: kind, Span: report.Span{Start: r.at(start), End: r.at(start)}})
	return len(r.record.Stages) - 1
}

// until lets a stage run until done says so, and then waits for its last probes.
func (r *run) until(g *sampling, streams []*stream, status Status, done func() bool) {
	r.phase++
	start := time.Now()
	for {
		status.Elapsed = time.Since(start)
		r.report(g, streams, status)
		if done() || !sleepUntil(g.sending, time.Now().Add(pollEvery)) {
			break
		}
	}
	r.stopSending(g)
	g.running.Wait()
}

func (r *run) stopSending(g *sampling) {
	g.stop()
	if g.stage != unrecorded {
		r.record.Stages[g.stage].End = r.at(time.Now())
	}
}

// progressWindow keeps the cost of a status from growing with the stage.
const progressWindow report.Millis = 60_000

func (r *run) report(g *sampling, streams []*stream, status Status) {
	if r.Progress == nil {
		return
	}
	status.Stage, status.Kind = r.phase, g.kind
	now := r.at(time.Now())
	for _, s := range streams {
		entries := s.since(g.stage, now-progressWindow)
		for _, e := range entries {
			status.Samples++
			status.Slowest = max(status.Slowest, e.waited(now))
			if e.misses(now, s.timeout()) {
				status.Misses++
			}
		}
		if n := len(entries); n > 0 && entries[n-1].done && !entries[n-1].Outcome.Passed() {
			status.Failure = entries[n-1].Message
		}
	}
	r.Progress(status)
}

// snapshot brings the record up to date. No probe may be in flight.
func (r *run) snapshot(generator report.Generator) {
	r.record.Generator, r.record.Faults, r.record.Streams = &generator, slices.Clone(r.faults), nil
	for _, s := range r.streams {
		r.record.Streams = append(r.record.Streams, s.record())
	}
}

func (r *run) sumLoad() error {
	var loads []report.Load
	for _, stage := range r.record.Stages {
		if stage.Load != nil && stage.Kind != report.StageWarmup {
			loads = append(loads, *stage.Load)
		}
	}
	if len(loads) == 0 {
		return nil
	}
	sum, err := load.MergeStages(loads...)
	if err != nil {
		return fmt.Errorf("add up the load: %w", err)
	}
	r.record.Load = &sum
	return nil
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// isOver says that the run was ended early, which is no error: what it has is kept.
func isOver(ctx context.Context) bool { return ctx.Err() != nil }
