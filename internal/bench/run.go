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
	// leastMisses is the fewest misses that fail a stage.
	leastMisses = 3
	// longestStretch is the longest that a stage is extended to in order to get enough samples.
	longestStretch = 10 * time.Minute
)

// run is the state of one run.
type run struct {
	Plan
	record *report.Record
	origin time.Time
	watch  *selfwatch.Watch
	// active has the streams that are still sampled.
	streams, active []*stream
	// neverAnswered says that the app was started and gave no answer in time.
	neverAnswered bool
	load          Load
	guard         *guard
	// driver is that of the latest stage with load, until its figures have been taken.
	driver *driver
	// draining outlives the run's context by drainGrace. Probes in flight run on it.
	draining context.Context
	// stagesBegun numbers the stages for Progress. It also counts WaitReady, which is not in the record.
	stagesBegun int

	faultsMu sync.Mutex
	faults   []report.Fault
}

// appExit is the cause of a run's end when the app ends by itself.
type appExit string

func (e appExit) Error() string { return string(e) }

// Run carries out the plan, and adds what it measures to a record whose probes
// are those of the plan. When ctx ends, it keeps what it has. An
// error means that some part could not be started, and the run is void.
func Run(ctx context.Context, plan Plan, record *report.Record) error {
	r := &run{Plan: plan, record: record, origin: time.Now(), streams: streamsOf(plan)}
	record.StartedAt = r.origin.UTC().Truncate(time.Millisecond)
	r.active = slices.Clone(r.streams)
	for _, s := range r.streams {
		for _, m := range s.members {
			if !m.GuardOnly {
				recorded := &record.Probes[m.index]
				m.id = recorded.ID
				recorded.Stream, recorded.SentWith = s.first().id, new(m.Settings)
			}
		}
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

	if plan.Watch != nil {
		r.watch = plan.Watch(r.origin)
		defer r.watch.Stop()
	}
	err := r.stages(ctx)
	r.snapshot()
	if !isOver(ctx) {
		return err
	}
	record.Ended = &report.Ending{At: r.at(<-endedAt), Reason: report.EndInterrupted}
	if exit, ok := errors.AsType[appExit](context.Cause(ctx)); ok {
		record.Ended.Reason, record.Ended.Detail = report.EndAppExited, string(exit)
	}
	return nil
}

// SendOnce sends each probe once, as the kubelet would, and ignores the plan's stages.
func SendOnce(ctx context.Context, plan Plan, record *report.Record) error {
	record.StartedAt = time.Now().UTC().Truncate(time.Millisecond)
	for i, probe := range plan.Probes {
		if probe.Skip != "" {
			continue
		}
		recorded := &record.Probes[i]
		if result, err := probe.Prober.Probe(ctx, probe.Request, probe.Settings.Timeout()); err != nil {
			recorded.Skipped = new("it could not be sent: " + err.Error())
		} else {
			recorded.Result, recorded.Message, recorded.Took = result.Outcome, result.Message, report.MillisOf(result.Timing.Finished)
		}
	}
	return nil
}

func (r *run) stages(ctx context.Context) error {
	for _, stage := range r.Stages {
		if isOver(ctx) || len(r.active) == 0 {
			break
		}
		if err := stage.run(ctx, r); err != nil {
			return err
		}
	}
	r.endLoad()
	return r.sumLoad()
}

func (r *run) now() report.Millis { return r.at(time.Now()) }

func (r *run) at(moment time.Time) report.Millis {
	return report.MillisOf(max(moment.Sub(r.origin), 0))
}

// progressWindow keeps the cost of a status from growing with the stage.
const progressWindow report.Millis = 60_000

func (g *sampling) report(status Status) {
	r := g.run
	if r.Progress == nil {
		return
	}
	status.Stage, status.Kind = r.stagesBegun, g.kind
	now := r.now()
	for _, s := range r.active {
		entries := s.inStageSince(g.stage, now-progressWindow)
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

// snapshot brings the record up to date.
func (r *run) snapshot() {
	if r.watch != nil {
		r.record.Generator = new(r.watch.Snapshot())
	}
	r.faultsMu.Lock()
	defer r.faultsMu.Unlock()
	r.record.Faults, r.record.Streams = slices.Clone(r.faults), nil
	for _, s := range r.streams {
		if !s.first().GuardOnly {
			r.record.Streams = append(r.record.Streams, s.record(r.now()))
		}
	}
}

func (r *run) sumLoad() error {
	var loads []report.Load
	for _, stage := range r.record.Stages {
		if stage.Load != nil && !slices.Contains([]report.StageKind{report.StageWarmup, report.StagePaceTest, report.StageSilence, report.StageLostReplica}, stage.CountsAs()) {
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

// isOver says that the run was ended early, which is no error: what it has is kept.
func isOver(ctx context.Context) bool { return ctx.Err() != nil }
