package launch

import (
	"context"
	"time"

	"github.com/probebench/probebench/prober"
)

// Stopping is the latest instance of an app, which its owner stops step by step. Its end is no longer an exit by itself.
type Stopping struct {
	instance    *instance
	environment Environment
}

// BeginStop fails if the app has already ended.
func (a *App) BeginStop() (Stopping, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.running() {
		return Stopping{}, errNotRunning
	}
	a.latest.stopped.Store(true)
	return Stopping{a.latest, a.environment}, nil
}

// Exec runs a command in the app's PID namespace, if it has one.
func (s Stopping) Exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
	return s.environment.Exec(ctx, s.instance.beside(command), timeout)
}

// Signal goes to the app's first process alone, as a runtime sends it.
func (s Stopping) Signal(name string) error {
	select {
	case <-s.instance.gone:
		return nil
	default:
		return s.instance.signalFirst(name)
	}
}

// Kill ends every process of the app.
func (s Stopping) Kill() { s.instance.kill() }

// Gone is closed once the app has ended.
func (s Stopping) Gone() <-chan struct{} { return s.instance.gone }

// DiedOfSignal says, once the app is gone, that it ended as PID 1 would not have: by a signal that it has no handler for.
func (s Stopping) DiedOfSignal() bool { return s.instance.end.Signalled && !s.instance.isFirst() }
