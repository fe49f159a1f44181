package launch

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var (
	errNoCommand  = errors.New("no command was given")
	errNotRunning = errors.New("the app is not running")
)

// App is a command that can be started again and again, one instance at a time.
// It is safe for concurrent use.
type App struct {
	command     []string
	environment Environment
	output      tail
	exited      chan string

	mu     sync.Mutex
	latest *instance
}

type instance struct {
	*tree
	stopped atomic.Bool
	gone    chan struct{}
	// end is set once gone is closed.
	end ending
}

// New checks that the command's program exists. It starts nothing.
func New(command []string, environment Environment) (*App, error) {
	if len(command) == 0 {
		return nil, errNoCommand
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return nil, fmt.Errorf("cannot start the app: %w", err)
	}
	return &App{command: slices.Clone(command), environment: environment, exited: make(chan string, 1)}, nil
}

// Outline names the program, and says how long Start may take to end an earlier instance.
func (a *App) Outline() (name string, longest time.Duration) { return a.command[0], time.Minute }

// Start ends any earlier instance, starts a new one and says when it began to
// run. The instance outlasts ctx, so that an interrupted run can still drain.
func (a *App) Start(ctx context.Context) (time.Time, error) { return a.start(ctx, false) }

// StartFirst is Start, with the app as PID 1 of a namespace where this machine allows that.
// As in a container, it then gets no signal that it has no handler for.
func (a *App) StartFirst(ctx context.Context) (time.Time, error) { return a.start(ctx, true) }

func (a *App) start(ctx context.Context, first bool) (time.Time, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopLatest()
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	select {
	case <-a.exited: // That was an earlier instance.
	default:
	}
	a.output.reset()
	running, err := startTree(order{Command: a.command, Environment: a.environment, First: first}, &a.output, &a.output)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot start the app: %w", err)
	}
	a.latest = &instance{tree: running, gone: make(chan struct{})}
	go a.watch(a.latest)
	return running.started, nil
}

func (a *App) watch(running *instance) {
	defer close(running.gone)
	end, err := running.wait()
	switch running.end = end; {
	case running.stopped.Load():
	case err != nil:
		a.exited <- err.Error()
	default:
		a.exited <- end.Clause
	}
}

// Exited delivers a clause such as "exit status 1" if the latest instance ends
// by itself. By then [App.Tail] has its last words.
func (a *App) Exited() <-chan string { return a.exited }

// Gone is closed once the latest instance has ended, for any reason. There must have been one.
func (a *App) Gone() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.latest.gone
}

// Tail is the last lines of the latest instance's standard output and error.
func (a *App) Tail() string { return a.output.lastLines() }

// Stop asks every process of the app to end, frozen or not, and kills those
// that are left two seconds later. It returns once they are gone.
func (a *App) Stop() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopLatest()
}

func (a *App) stopLatest() {
	if a.running() {
		a.latest.stopped.Store(true)
		a.latest.terminate()
		<-a.latest.gone
	}
}

func (a *App) running() bool {
	if a.latest == nil {
		return false
	}
	select {
	case <-a.latest.gone:
		return false
	default:
		return true
	}
}

// Freeze returns once every process of the app is seen to be stopped. If it
// fails, it leaves none of them frozen.
func (a *App) Freeze(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	err := errNotRunning
	if a.running() {
		err = a.latest.freeze(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot freeze the app: %w", err)
	}
	return nil
}

// Thaw resumes the app, if it is still there.
func (a *App) Thaw() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.running() {
		return nil
	}
	if err := a.latest.thaw(); err != nil {
		return fmt.Errorf("cannot thaw the app: %w", err)
	}
	return nil
}
