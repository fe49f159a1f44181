package prober

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/probebench/probebench/targets"
)

// A handler makes one attempt, and returns soon after ctx ends. It reports a
// fault of the prober's own through [attempt.abort].
type handler func(ctx context.Context, a *attempt) Result

var handlers = map[targets.Handler]handler{
	targets.HTTPGet:   overNetwork(probeHTTP),
	targets.TCPSocket: overNetwork(probeTCP),
	targets.GRPC:      overNetwork(probeGRPC),
	targets.Exec:      probeExec,
}

// An attempt is one try of one request: its clock, and what it has seen.
type attempt struct {
	prober  Prober
	kubelet release
	request targets.Request
	address string
	handle  handler
	// timeout is the probe's own, and limit is how long the attempt waits.
	timeout, limit time.Duration

	started time.Time
	cancel  context.CancelFunc
	wire    wire

	mu     sync.Mutex
	timing Timing
	fault  error
}

func (a *attempt) run(ctx context.Context) (Result, error) {
	if err := ended(ctx); err != nil {
		return Result{}, err
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	a.started, a.cancel = time.Now(), cancel

	result := a.handle(running, a)

	if err := ended(ctx); err != nil {
		return Result{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fault != nil {
		return Result{}, a.fault
	}
	result.Timing = a.timing
	return result, nil
}

// ended is ctx.Err, but does not lag behind a socket that has the same deadline.
func ended(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return nil
}

// overNetwork gives a handler a valid port and a deadline, and closes whatever
// it leaves open.
func overNetwork(handle handler) handler {
	return func(ctx context.Context, a *attempt) Result {
		if port := a.request.Port; port < 1 || port > 65535 {
			a.finish(true)
			if a.request.PortName != "" {
				return plainResult(Discarded, CauseUnknownPort, a.kubelet.unknownPort(a.request.PortName))
			}
			return plainResult(Discarded, CauseBadRequest, fmt.Sprintf("invalid port number: %d", port))
		}
		ctx, cancel := context.WithDeadline(ctx, a.started.Add(a.limit))
		defer a.wire.close()
		defer cancel()
		result := handle(ctx, a)
		a.finish(!result.TimedOut)
		return result
	}
}

// abort ends the attempt with an error in place of a result.
func (a *attempt) abort(fault error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fault == nil {
		a.fault = fault
	}
	a.cancel()
}

// elapsed is never 0, which in a Timing means "not reached".
func (a *attempt) elapsed() time.Duration { return max(time.Since(a.started), 1) }

// reach notes the first time that the attempt gets to a point of a.timing.
func (a *attempt) reach(point *time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if *point == 0 && a.timing.Finished == 0 {
		*point = a.elapsed()
	}
}

// finish stops the clock, unless it has been stopped.
func (a *attempt) finish(answered bool) { a.finishAt(a.elapsed(), answered) }

func (a *attempt) finishAt(at time.Duration, answered bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.timing.Finished != 0 {
		return
	}
	a.timing.Finished = at
	if answered && a.timing.Answered == 0 {
		a.timing.Answered = at
	}
}

// plainResult is a result whose message has nothing to withhold.
func plainResult(outcome Outcome, cause Cause, message string) Result {
	return redactedResult(outcome, cause, message, message)
}

func redactedResult(outcome Outcome, cause Cause, message, summary string) Result {
	return Result{
		Outcome:  outcome,
		Cause:    cause,
		Message:  message,
		Summary:  summary,
		TimedOut: cause == CauseTimeout || cause == CauseBodyTimeout,
	}
}
