package advice

import (
	"iter"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// worker is the kubelet's memory of one probe: a streak and the published result.
type worker struct {
	role     targets.Role
	settings targets.Settings
	ready    bool
	passing  bool
	streak   int
}

// observe counts an outcome and returns what the kubelet does about it, if anything.
func (w *worker) observe(outcome prober.Outcome) report.MarkKind {
	if outcome == prober.Discarded {
		return ""
	}
	if outcome.Passed() != w.passing {
		w.passing, w.streak = outcome.Passed(), 0
	}
	w.streak++

	switch {
	case w.passing && w.streak < w.settings.SuccessThreshold, !w.passing && w.streak < w.settings.FailureThreshold:
		return ""
	case w.role != targets.Readiness && !w.passing:
		w.streak = 0
		return report.MarkRestart
	case w.role != targets.Readiness || w.ready == w.passing:
		return ""
	}
	w.ready = w.passing
	if w.ready {
		return report.MarkReady
	}
	return report.MarkUnready
}

// attempt is what an app does with one request under some timeout.
type attempt struct {
	outcome prober.Outcome
	took    time.Duration
	// from is the sample behind it. It is nil where nothing is known of that
	// moment, and the attempt then counts for nothing.
	from *point
}

// app answers an attempt that is sent at some time. Times never go back.
type app func(at time.Duration) attempt

// step is one pass of the worker's loop.
type step struct {
	attempt
	start, end time.Duration
	mark       report.MarkKind
}

func (s step) trips() bool { return s.mark == report.MarkRestart || s.mark == report.MarkUnready }

const attemptsPerPass = 3

// run probes on a grid that starts at firstTick, until a pass would start at
// or after until. Passes never overlap: after an overrun one pending tick
// fires at once, and the grid keeps its phase.
func (w *worker) run(answer app, firstTick, until time.Duration) iter.Seq[step] {
	return func(yield func(step) bool) {
		period := w.settings.Period()
		grid := firstTick
		for start := firstTick; start < until; {
			s := step{start: start, end: start}
			for range attemptsPerPass {
				s.attempt = answer(s.end)
				s.end += s.took
				if s.outcome != prober.Discarded {
					break
				}
			}
			s.mark = w.observe(s.outcome)
			if !yield(s) {
				return
			}

			if s.mark == report.MarkUnready {
				// The pod sync that follows probes again and restarts the ticker.
				grid, start = s.end, s.end
				continue
			}
			nextTick := grid + ((start-grid)/period+1)*period
			start = max(nextTick, s.end)
		}
	}
}

// firstTickFrom is the first tick of the grid phase + n × period that is not before earliest.
func firstTickFrom(phase, period, earliest time.Duration) time.Duration {
	if earliest <= phase {
		return phase
	}
	return phase + (earliest-phase+period-1)/period*period
}

// phasesOf yields the offsets at which the kubelet's grid can lie. It starts
// before the container does, so each is as likely as the next.
func phasesOf(period time.Duration) iter.Seq[time.Duration] {
	count := min(max(period/(50*time.Millisecond), 20), 1200)
	return func(yield func(time.Duration) bool) {
		for i := range count {
			if !yield(period / count * i) {
				return
			}
		}
	}
}
