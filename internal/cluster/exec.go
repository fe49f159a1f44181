package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/prober"
)

// executor runs one container's exec probes.
type executor struct {
	container
	// overhead is the least that the way to the container and back adds to a command.
	overhead time.Duration

	mu sync.Mutex
	// running holds the commands that have not ended, and for each whether it was given up.
	running map[*kube.Process]bool
	sweeps  sync.WaitGroup
}

// newExecutor times a command that does nothing. Where the image lacks it, the
// runtime does nearly all of the same work before it finds that out.
func newExecutor(ctx context.Context, c container) (*executor, error) {
	e := &executor{container: c, running: map[*kube.Process]bool{}}
	for range 3 {
		exit, started, err := c.run(ctx, "true")
		if kube.IsDenied(err) || ctx.Err() != nil {
			return nil, err
		}
		// A container that is not running now may be later, and its probes will say so.
		if took := exit.At.Sub(started); err == nil && (e.overhead == 0 || took < e.overhead) {
			e.overhead = took
		}
	}
	return e, nil
}

// exec is a [prober.ExecFunc].
func (e *executor) exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
	process, err := e.start(ctx, command)
	if err != nil {
		return prober.Execution{}, &prober.FaultError{Tunnel: true, Err: err}
	}
	waiting, cancel := context.WithDeadline(ctx, process.Started.Add(e.overhead+timeout))
	defer cancel()
	exit, err := process.Wait(waiting)
	if err != nil && waiting.Err() != nil {
		e.giveUp(context.WithoutCancel(ctx), process)
		return prober.Execution{TimedOut: true, Elapsed: timeout}, ctx.Err()
	}
	e.forget(process)
	if err != nil {
		return prober.Execution{}, &prober.FaultError{Tunnel: true, Err: err}
	}

	execution := prober.Execution{
		ExitStatus: exit.Status,
		Output:     exit.Stdout + exit.Stderr,
		Elapsed:    max(exit.At.Sub(process.Started)-e.overhead, time.Microsecond),
	}
	switch {
	case cannotStart(exit.RuntimeError):
		execution.StartError = errors.New(exit.RuntimeError)
	case exit.RuntimeError != "":
		// The message can repeat the command.
		return prober.Execution{}, &prober.FaultError{Tunnel: true, Err: fmt.Errorf("container %s took no command: it may be restarting", e.name)}
	}
	return execution, nil
}

// cannotStart tells a runtime's message about the command from one about the container.
func cannotStart(message string) bool {
	return strings.Contains(message, "exec: \"") || strings.Contains(message, "executable file")
}

func (e *executor) start(ctx context.Context, command []string) (*kube.Process, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	process, err := e.client.Exec(ctx, e.pod, e.name, command)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[process] = false
	return process, nil
}

func (e *executor) forget(process *kube.Process) {
	_ = process.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.running, process)
}

// giveUp ends a command in the background. Its connection stays open until
// then, as the proof that it still runs.
func (e *executor) giveUp(ctx context.Context, process *kube.Process) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running[process] = true
	e.sweeps.Go(func() { e.sweep(ctx) })
}

// close returns how many commands could not be ended.
func (e *executor) close(ctx context.Context) int {
	e.sweeps.Wait()
	// The kubelet's own command may have been in the route, until its timeout.
	for tries := 0; len(e.stillRunning()) > 0 && tries < 3; tries++ {
		time.Sleep(time.Second)
		e.sweep(ctx)
	}
	left := e.stillRunning()
	for process := range left {
		e.forget(process)
	}
	return len(left)
}

// stillRunning is a copy of e.running without the commands that have since ended.
func (e *executor) stillRunning() map[*kube.Process]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	still := map[*kube.Process]bool{}
	for process, givenUp := range e.running {
		select {
		case <-process.Done():
			_ = process.Close()
			delete(e.running, process)
		default:
			still[process] = givenUp
		}
	}
	return still
}
