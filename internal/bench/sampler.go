package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// unrecorded is the stage of samples that only ask whether the app is up yet.
const unrecorded = -1

// sampling is the probes of one stage.
type sampling struct {
	run   *run
	stage int
	kind  report.StageKind
	// sending ends when no more probes are to be sent.
	sending context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (r *run) newSampling(ctx context.Context, stage int, kind report.StageKind) *sampling {
	sending, stop := context.WithCancel(ctx)
	return &sampling{run: r, stage: stage, kind: kind, sending: sending, stop: stop}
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
			s.due = latest(s.due, s.quietUntil(), time.Now())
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

			sent, now := time.Now(), paceOf(s)
			index := s.open(report.Sample{Stage: g.stage, Due: g.run.at(s.due), Sent: g.run.at(sent), Paced: now.kubelets})
			attempt := func() {
				g.attempt(s, index, sent)
				<-slots
			}
			if now.serial {
				attempt()
				if g.kind == report.StageIdle && time.Since(sent) >= s.sampleCap(g.kind) {
					// One hang ends the stage. Another sample would only hold it open as long again.
					s.due = time.Now().Add(2 * pollEvery)
				}
				now = paceOf(s) // the answer may have changed it
			} else {
				g.running.Go(attempt)
			}
			s.due = latest(s.due.Add(now.jitteredGap()), sent.Add(s.leastGap))
		}
	})
}

// jitteredGap keeps the samples from falling in step with the app's own rhythms.
func (p pace) jitteredGap() time.Duration {
	if p.kubelets || p.gap == 0 {
		return p.gap
	}
	return p.gap/2 + rand.N(p.gap)
}

func (g *sampling) attempt(s *stream, index int, sent time.Time) {
	result, err := s.first().Prober.Sample(g.run.draining, s.currentRequest(), s.timeout(), s.sampleCap(g.kind))
	switch waited := time.Since(sent); {
	case err == nil:
		s.close(index, result, g.kind == report.StageIdle)
		if g.kind == report.StageIdle || g.kind == report.StageColdStart || g.stage == unrecorded {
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
		settings := m.Probe.Settings
		for sleepUntil(g.sending, m.nextTick) {
			if g.kind != report.StageHangTest && s.pace().serial {
				return
			}
			sent := time.Now()
			sample := report.Sample{Stage: g.stage, Due: g.run.at(m.nextTick), Sent: g.run.at(sent)}
			// As with a ticker, an overrun leaves one tick pending and the grid in place.
			m.nextTick = m.nextTick.Add((sent.Sub(m.nextTick)/settings.Period() + 1) * settings.Period())

			result, err := m.Prober.Probe(g.run.draining, s.currentRequest(), settings.Timeout())
			if err != nil {
				g.run.noteFault(err, sent)
				continue
			}
			s.closeKubelet(m.id, sample, result)
			if !goOn(result) {
				return
			}
		}
	})
}

// startStreams starts the sample stream and the kubelet streams of every request that is still measured.
func (g *sampling) startStreams(streams []*stream) {
	for _, s := range streams {
		g.sample(s, (*stream).pace)
		for _, m := range s.steady() {
			if m.nextTick.IsZero() {
				// Early enough that even a long period is seen once.
				m.nextTick = time.Now().Add(rand.N(min(m.Probe.Settings.Period(), 5*time.Second)))
			}
			g.probeAsKubelet(s, m, func(prober.Result) bool { return true })
		}
	}
}

// noteFault records that probebench's own means failed, one entry for each kind.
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
	now := r.at(time.Now())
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

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
