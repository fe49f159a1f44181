package kubelet

import (
	"iter"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// Action is what the kubelet does to a container. It is empty for nothing.
type Action string

// Only a readiness probe leads to Unready and Ready.
const (
	Restart Action = "restart"
	Unready Action = "unready"
	Ready   Action = "ready"
)

// Trips says that the failure threshold was reached.
func (a Action) Trips() bool { return a == Restart || a == Unready }

// Worker is the state that the kubelet keeps for one probe.
type Worker struct {
	role     targets.Role
	settings targets.Settings
	ready    bool
	// streak counts the latest results that are alike, and passing says what they are.
	streak  int
	passing bool
}

// NewWorker returns a worker for a container that is already up and ready.
func NewWorker(role targets.Role, settings targets.Settings) *Worker {
	return &Worker{role: role, settings: settings, ready: true, passing: true}
}

// Observe counts an outcome and returns what the kubelet does about it.
func (w *Worker) Observe(outcome prober.Outcome) Action {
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
		return Restart
	case w.role != targets.Readiness || w.ready == w.passing:
		return ""
	}
	if w.ready = w.passing; w.ready {
		return Ready
	}
	return Unready
}

// Result is one probe of a worker.
type Result struct {
	Start, End time.Duration
	Outcome    prober.Outcome
	Action     Action
	// Point indexes the timeline's point that gave the outcome. It is -1 where nothing is known of that moment.
	Point int
}

// answerFunc fills in End, Outcome and Point for an attempt that is sent at some time. It must be called in order of time.
type answerFunc func(at time.Duration) Result

// attemptsPerProbe is how often the kubelet tries before it discards a result.
const attemptsPerProbe = 3

// run probes on a grid that starts at firstTick, for as long as a probe would
// start before until. Probes never overlap: after an overrun one pending tick
// fires at once, and the grid keeps its phase.
func (w *Worker) run(answer answerFunc, firstTick, until time.Duration) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		grid, period := firstTick, w.settings.Period()
		for start := firstTick; start < until; {
			result := answer(start)
			for attempt := 1; attempt < attemptsPerProbe && result.Outcome == prober.Discarded; attempt++ {
				result = answer(result.End)
			}
			result.Start, result.Action = start, w.Observe(result.Outcome)
			if !yield(result) {
				return
			}
			if result.Action == Unready {
				// The pod sync that follows probes again and restarts the ticker.
				grid, start = result.End, result.End
			} else {
				start = max(NextTick(grid, period, start), result.End)
			}
		}
	}
}

// NextTick is the first tick after some time, on a grid that has an earlier tick at origin.
func NextTick(origin, period, after time.Duration) time.Duration {
	return origin + ((after-origin)/period+1)*period
}

// phases lists offsets that the grid can have, evenly spread over a period.
func phases(period time.Duration) []time.Duration {
	all := make([]time.Duration, min(max(period/(50*time.Millisecond), 20), 1200))
	for i := range all {
		all[i] = period / time.Duration(len(all)) * time.Duration(i)
	}
	return all
}

// ShortestTrip is the least time in which failures of some probes can restart
// a running container or turn it unready. It is 0 where a single failure does.
func ShortestTrip(probes ...targets.Probe) (shortest time.Duration, found bool) {
	for _, probe := range probes {
		trip := time.Duration(probe.Settings.FailureThreshold-1) * probe.Settings.Period()
		if probe.Role != targets.Startup && (!found || trip < shortest) {
			shortest, found = trip, true
		}
	}
	return shortest, found
}

// DetectSecondsWithChildren is the longest time to notice a hang for an exec probe whose command has
// started others. containerd ends only the first at the timeout, and the kubelet waits 2 minutes more for the rest.
func DetectSecondsWithChildren(s targets.Settings) int {
	s.TimeoutSeconds += 120
	return s.DetectSeconds()
}
