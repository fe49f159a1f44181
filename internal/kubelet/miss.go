// Package kubelet is a model of how the kubelet probes a container. It has no
// clock and does no I/O.
//
// [MissOf] says what the kubelet makes of one answer under some timeout. A
// [Worker] is the loop that it runs for one probe: it sends on a grid of ticks,
// counts results in a row, and trips at the failure threshold, which restarts
// the container or marks the pod unready.
//
// A [Timeline] says how an app answered over a stretch of time. Running a worker
// against it is a replay. The grid begins before the container does, so its
// offset, called the phase, can be anything: a replay tries every phase, and
// gives the share of them at which the worker trips.
package kubelet

import (
	"cmp"
	"time"

	"github.com/probebench/probebench/prober"
)

// Miss says how an attempt fails under a given timeout, if it does.
type Miss int

const (
	// NoMiss is a success within the timeout.
	NoMiss Miss = iota
	// Late is a failure that a longer timeout might have turned into a success.
	Late
	// Failed is a failure under any timeout.
	Failed
	// Discarded counts neither as a success nor as a failure.
	Discarded
)

// bodyTolerance keeps an answer that came whole, right at the timeout, from
// being taken for a stall in the body.
const bodyTolerance = 20 * time.Millisecond

// MissOf judges an attempt that may have been waited for past the timeout.
func MissOf(result prober.Result, timeout time.Duration) Miss { return attemptOf(result).miss(timeout) }

type attempt struct {
	outcome            prober.Outcome
	timedOut           bool
	answered, finished time.Duration
}

func attemptOf(r prober.Result) attempt {
	return attempt{r.Outcome, r.TimedOut, cmp.Or(r.Timing.Answered, r.Timing.Finished), r.Timing.Finished}
}

func (a attempt) miss(timeout time.Duration) Miss {
	answered, finished := a.answered, a.finished
	switch {
	case a.outcome == prober.Failure && !a.timedOut:
		return Failed
	case answered > timeout, a.outcome == prober.Failure:
		return Late
	case finished > timeout && finished-answered > bodyTolerance, a.outcome == prober.Discarded:
		return Discarded
	case finished > timeout:
		return Late
	}
	return NoMiss
}
