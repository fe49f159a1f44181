package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// unrecorded is the stage of samples that only ask whether the app is up yet.
const unrecorded = -1

// sampling runs the goroutines that send probes during one stage.
type sampling struct {
	run   *run
	stage int
	kind  report.StageKind
	// ctx is the run's, and sending ends when no more probes are to be sent.
	ctx, sending context.Context
	stop         context.CancelFunc
	running      sync.WaitGroup
}

func (r *run) newSampling(ctx context.Context, stage int, kind report.StageKind) *sampling {
	sending, stop := context.WithCancel(ctx)
	r.stagesBegun++
	return &sampling{run: r, ctx: ctx, stage: stage, kind: kind, sending: sending, stop: stop}
}

// begin adds a stage to the record, and returns its sampling.
func (r *run) begin(ctx context.Context, kind report.StageKind, start time.Time) *sampling {
	r.record.Stages = append(r.record.Stages, report.Stage{Kind: kind, Span: report.Span{Start: r.at(start), End: r.at(start)}})
	return r.newSampling(ctx, len(r.record.Stages)-1, kind)
}

// until lets the stage run until done says so, and then waits for its last probes.
func (g *sampling) until(status Status, done func() bool) {
	for start := time.Now(); ; {
		status.Elapsed = time.Since(start)
		g.report(status)
		if done() || !sleepUntil(g.sending, time.Now().Add(pollEvery)) {
			break
		}
	}
	g.stopSending()
	g.running.Wait()
}

func (g *sampling) stopSending() {
	g.stop()
	if g.stage != unrecorded {
		g.run.record.Stages[g.stage].End = g.run.now()
	}
}

// ended is closed once the sampling has been stopped and its last probe has ended.
func (g *sampling) ended() <-chan struct{} {
	ended := make(chan struct{})
	go func() {
		g.running.Wait()
		close(ended)
	}()
	return ended
}

// sample sends on a jittered schedule that does not wait for answers, unless the pace is serial.
func (g *sampling) sample(s *stream, paceOf func(*stream) pace) {
	g.running.Go(func() {
		slots := make(chan struct{}, mostInFlight)
		for {
			s.due = lo.Latest(s.due, s.quietUntil(), time.Now())
			if !sleepUntil(g.sending, s.due) {
				return
			}
			if s.quietUntil().After(s.due) {
				continue
			}
			select {
			case slots <- struct{}{}:
			case <-g.sending.Done():
				return
			}

			sent, p := time.Now(), paceOf(s)
			index := s.open(report.Sample{Stage: g.stage, Due: g.run.at(s.due), Sent: g.run.at(sent), Paced: p.exact && s.pace().exact})
			answered := make(chan struct{})
			g.running.Go(func() {
				defer close(answered)
				g.attempt(s, index, sent)
				<-slots
			})
			if p.serial {
				g.await(s, answered)
				p = paceOf(s) // the answer may have changed it
			}
			s.due = lo.Latest(s.due.Add(p.jitteredGap(s.random)), sent.Add(s.leastGap()))
		}
	})
}

// await waits for a serial sample. Once the app is up and has been probed idle, it
// waits no longer than the kubelet would, so that it never sends fewer probes.
func (g *sampling) await(s *stream, answered <-chan struct{}) {
	sent := time.Now()
	var kubeletSends <-chan time.Time
	if !g.beforeLoad() {
		kubeletSends = time.After(max(s.timeout(), s.kubeletGap()))
	}
	select {
	case <-answered:
	case <-kubeletSends:
	}
	if g.kind == report.StageIdle && time.Since(sent) >= s.sampleCap(g.kind) {
		// One sample that hangs ends the stage. The delay lets it end before another is sent.
		s.due = time.Now().Add(2 * pollEvery)
	}
}

func (g *sampling) beforeLoad() bool {
	return g.kind == report.StageIdle || g.kind == report.StageColdStart || g.stage == unrecorded
}

// jitteredGap randomises the gap, so that the samples do not line up with periodic work in the app.
func (p pace) jitteredGap(random *rand.Rand) time.Duration {
	if p.exact || p.gap == 0 {
		return p.gap
	}
	return p.gap/2 + time.Duration(random.Int64N(int64(p.gap)))
}

func (g *sampling) attempt(s *stream, index int, sent time.Time) {
	result, err := s.first().Prober.Sample(g.run.draining, s.currentRequest(), s.timeout(), s.sampleCap(g.kind))
	switch waited := time.Since(sent); {
	case err == nil:
		s.close(index, result, g.kind == report.StageIdle)
		if g.beforeLoad() {
			s.checkHost(g.sending, result, g.kind)
		}
	case g.run.draining.Err() != nil && waited > s.timeout():
		// The run ended first, but the sample had missed by then.
		s.close(index, prober.Result{
			Outcome: prober.Failure, Cause: prober.CauseTimeout, TimedOut: true, Timing: prober.Timing{Finished: waited},
		}, false)
	default:
		s.drop(index)
		g.run.noteFault(err, sent)
	}
}

// probeAsKubelet sends one probe with its real period and timeout, for as long as goOn says.
func (g *sampling) probeAsKubelet(s *stream, m *member, goOn func(prober.Result) bool) {
	g.running.Go(func() {
		settings := m.Settings
		for sleepUntil(g.sending, m.nextTick) {
			if g.kind != report.StageHangTest && g.kind != report.StageColdStart && s.pace().serial {
				return
			}
			sent := time.Now()
			sample := report.Sample{Stage: g.stage, Due: g.run.at(m.nextTick), Sent: g.run.at(sent)}
			// As with a ticker, an overrun leaves one tick pending and the grid in place.
			m.nextTick = m.nextTick.Add(kubelet.NextTick(0, settings.Period(), sent.Sub(m.nextTick)))

			result, err := m.Prober.Probe(g.run.draining, s.currentRequest(), settings.Timeout())
			if err != nil {
				g.run.noteFault(err, sent)
				continue
			}
			s.closeKubelet(m, sample, result)
			if !goOn(result) {
				return
			}
		}
	})
}

// startStreams starts the sample stream and the kubelet streams of every request that is still measured.
func (g *sampling) startStreams() {
	for _, s := range g.run.active {
		for _, m := range s.afterStart() {
			if m.nextTick.IsZero() {
				// The first tick comes early, so that even a probe with a long period is sent once.
				m.nextTick = time.Now().Add(time.Duration(s.random.Int64N(int64(min(m.Settings.Period(), 5*time.Second)))))
			}
			g.probeAsKubelet(s, m, func(prober.Result) bool { return true })
		}
		g.sample(s, (*stream).pace)
	}
}

// noteFault records that probebench itself, or its tunnel, failed, one entry for each kind.
func (r *run) noteFault(err error, since time.Time) {
	if r.draining.Err() != nil {
		return
	}
	fault := report.Fault{ID: report.GeneratorLimit, Message: "a probe could not be sent: " + err.Error()}
	if own, ok := errors.AsType[*prober.FaultError](err); ok && own.Tunnel {
		fault = report.Fault{ID: report.TunnelFault, Message: err.Error()}
	}
	r.addFault(fault, since)
}

func (r *run) addFault(fault report.Fault, since time.Time) {
	r.faultsMu.Lock()
	defer r.faultsMu.Unlock()
	now := r.now()
	for i := range r.faults {
		if known := &r.faults[i]; known.ID == fault.ID {
			known.Count, known.End = known.Count+1, now
			return
		}
	}
	fault.Span, fault.Count = report.Span{Start: r.at(since), End: now}, 1
	r.faults = append(r.faults, fault)
}

// sleepUntil reports whether it got there before ctx ended.
func sleepUntil(ctx context.Context, when time.Time) bool {
	timer := time.NewTimer(time.Until(when))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
