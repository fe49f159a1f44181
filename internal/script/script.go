// Package script runs the user's commands that make the load, or its headers.
package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const headerTimeout = time.Minute

// Headers runs a shell command that prints "Name: value" lines. No error holds any of its output, which is a secret.
func Headers(ctx context.Context, line string, environment launch.Environment) (headers []targets.Header, err error) {
	output, err := environment.Output(ctx, launch.Shell(line), headerTimeout)
	if err != nil {
		return nil, err
	}
	for i, printed := range strings.Split(strings.TrimPrefix(string(output), "\ufeff"), "\n") {
		name, value, _ := strings.Cut(strings.TrimSpace(printed), ":")
		switch header := (targets.Header{Name: name, Value: strings.TrimSpace(value)}); {
		case strings.TrimSpace(printed) == "":
		case strings.EqualFold(header.Value, "Bearer"):
			return nil, fmt.Errorf("line %d of its output has no token after Bearer", i+1)
		case header.Value == "" || header.Validate() != nil:
			return nil, fmt.Errorf(`line %d of its output is not "Name: value"`, i+1)
		default:
			headers = append(headers, header)
		}
	}
	return headers, lo.Ternary(len(headers) == 0, errors.New("it printed no header"), nil)
}

// Load is a shell command as the load of a run. It runs while the load is on, and its requests are not counted.
type Load struct {
	app  *launch.App
	warn func(string)
	// stop is set while the load is on, and returns once the command is gone.
	stop func()

	mu      sync.Mutex
	since   time.Time
	figures report.Load
}

// NewLoad starts nothing yet. If the command fails, warn gets its last output.
func NewLoad(line string, environment launch.Environment, warn func(string)) (*Load, error) {
	app, err := launch.New(launch.Shell(line), environment)
	return &Load{app: app, warn: warn, figures: report.Load{Command: &report.LoadCommand{}}}, err
}

// Set starts or ends the command.
func (l *Load) Set(shape load.Shape) {
	switch on := l.stop != nil; {
	case on && !shape.Command:
		l.account(time.Time{})
		l.stop()
		l.stop = nil
	case !on && shape.Command:
		l.account(time.Now())
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { l.run(ctx) })
		l.stop = func() { cancel(); running.Wait() }
	}
}

func (l *Load) run(ctx context.Context) {
	defer l.app.Stop()
	var exit string
	started, err := l.app.Start(ctx)
	if err == nil {
		select {
		case exit = <-l.app.Exited():
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil && exit == "" {
		return
	}
	ended := report.LoadCommand{Exit: "it could not be started", Failed: exit != "exit status 0"}
	if err == nil {
		ended.Exit, ended.RanFor = exit, report.MillisOf(time.Since(started))
	}
	l.mu.Lock()
	l.figures.Command = &ended
	l.mu.Unlock()
	if tail := l.app.Tail(); ended.Failed {
		l.warn("the load command failed (" + ended.Exit + ")" + lo.Ternary(tail == "", "", ". Its last output:\n"+tail))
	}
}

// account adds up the time for which the load has been on. It is on from since, unless that is zero.
func (l *Load) account(since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.since.IsZero() {
		l.figures.Duration += report.MillisOf(time.Since(l.since))
	}
	l.since = since
}

// Counts are always zero.
func (*Load) Counts() load.Counts { return load.Counts{} }

// Drain ends the command.
func (l *Load) Drain(context.Context) { l.Set(load.Shape{}) }

// Take says for how long the load was on since the last Take, and how the command ended if it has.
func (l *Load) Take() (report.Load, error) {
	l.account(lo.Ternary(l.stop != nil, time.Now(), time.Time{}))
	l.mu.Lock()
	defer l.mu.Unlock()
	figures := l.figures
	l.figures = report.Load{Command: &report.LoadCommand{}}
	if l.stop != nil && figures.Command.Exit != "" {
		// The next stage gets none of its load either.
		l.figures.Command = &report.LoadCommand{Exit: figures.Command.Exit, Failed: figures.Command.Failed}
	}
	return figures, nil
}
