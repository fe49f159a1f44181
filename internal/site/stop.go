package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const defaultSignal = "SIGTERM"

// command is an app on this machine, which probebench stops in the kubelet's place.
type command struct {
	*launch.App
	site *local
}

func (c command) signal(stop targets.Stop) string {
	return cmp.Or(c.site.stopSignal, stop.Signal, defaultSignal)
}

// CheckStop implements [bench.Stoppable].
func (c command) CheckStop(container targets.Container) error {
	stop := container.Stopping()
	if hook := lo.FromPtr(stop.PreStop); hook.Handler == targets.Exec && hook.SleepSeconds == nil && c.site.prober.Exec == nil {
		return errors.New("the preStop hook is a command, which runs on this machine only with --local-exec")
	}
	return launch.CheckSignal(c.signal(stop))
}

// StartToStop implements [bench.Stoppable].
func (c command) StartToStop(ctx context.Context, container targets.Container) (time.Time, error) {
	return lo.Ternary(container.Stopping().SharesProcesses, c.Start, c.StartFirst)(ctx)
}

// Reach implements [bench.Stoppable].
func (command) Reach(_ context.Context, config load.Config) (load.Config, time.Duration, error) {
	return config, 0, nil
}

// Stop implements [bench.Stoppable].
func (c command) Stop(ctx context.Context, container targets.Container, started time.Time, deleted func(time.Time)) (report.Stop, error) {
	app, err := c.BeginStop()
	if err != nil {
		return report.Stop{}, err
	}
	settings := container.Stopping()
	settings.Signal = c.signal(settings)
	return stopAsKubelet(ctx, c.site.prober, app, settings, started, deleted)
}

// process is the first process of an app on this machine.
type process interface {
	Exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error)
	Signal(name string) error
	Kill()
	Gone() <-chan struct{}
	// DiedOfSignal says that it ended as a container's first process would not have.
	DiedOfSignal() bool
}

func stopAsKubelet(ctx context.Context, kubeletProber prober.Prober, app process, settings targets.Stop, started time.Time, deleted func(time.Time)) (report.Stop, error) {
	now := func() report.Millis { return report.MillisOf(time.Since(started)) }
	stop := report.Stop{Deleted: now(), Signal: settings.Signal}
	deleted(time.Now())
	if settings.PreStop != nil {
		stop.HookFailure = runHook(ctx, kubeletProber, app, *settings.PreStop, settings.Grace())
	}
	stop.Signalled = now()
	if err := app.Signal(stop.Signal); err != nil {
		return stop, err
	}
	select {
	case <-app.Gone():
		stop.Exited, stop.NotFirstProcess = now(), app.DiedOfSignal() && !settings.SharesProcesses
	case <-time.After(kubelet.UntilKill(settings.Grace(), (stop.Signalled - stop.Deleted).Duration())):
		stop.Exited, stop.Killed = now(), true
		app.Kill()
	case <-ctx.Done():
	}
	return stop, ctx.Err()
}

const outlastsGrace = "it outlasts the grace period"

// runHook returns a clause on why the hook failed, if it did. A record holds none of its output.
func runHook(ctx context.Context, kubeletProber prober.Prober, app process, hook targets.Hook, grace time.Duration) (failure string) {
	switch {
	case hook.SleepSeconds != nil:
		length := time.Duration(*hook.SleepSeconds) * time.Second
		select {
		case <-time.After(min(length, grace)):
		case <-app.Gone():
		case <-ctx.Done():
		}
		return lo.Ternary(length > grace, outlastsGrace, "")
	case hook.Handler == targets.Exec:
		switch ran, err := app.Exec(ctx, hook.Command, grace); {
		case err != nil || ran.StartError != nil:
			return "it cannot be started: " + cmp.Or(err, ran.StartError).Error()
		case ran.TimedOut:
			return outlastsGrace
		case ran.ExitStatus != 0 && !hasEnded(app):
			return fmt.Sprintf("exit status %d", ran.ExitStatus)
		}
		return ""
	case hook.Handler == targets.HTTPGet && hook.Port != 0:
		if !slices.ContainsFunc(hook.Headers, func(h targets.Header) bool { return strings.EqualFold(h.Name, "User-Agent") }) {
			hook.Headers = append(slices.Clone(hook.Headers), targets.Header{Name: "User-Agent", Value: "kube-lifecycle/" + kubeletProber.KubeletVersion})
		}
		// The kubelet takes any status as done.
		result, err := kubeletProber.Sample(ctx, hook.Request, grace, grace)
		return lo.If(err == nil && result.Status != 0, "").ElseIf(result.TimedOut, outlastsGrace).Else("it gets no answer")
	}
	return "the kubelet cannot run it"
}

// hasEnded waits a moment, since a hook that ends the app is killed with it.
func hasEnded(app process) bool {
	select {
	case <-app.Gone():
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}

// CheckStop implements [bench.Stoppable].
func (c Clone) CheckStop(targets.Container) error {
	return lo.Ternary(c.site.AllowDisruption, nil, c.site.Pod.CheckHooks())
}

// StartToStop implements [bench.Stoppable].
func (c Clone) StartToStop(ctx context.Context, _ targets.Container) (time.Time, error) {
	return c.site.session.StartToStop(ctx)
}

// Reach implements [bench.Stoppable].
func (c Clone) Reach(ctx context.Context, config load.Config) (load.Config, time.Duration, error) {
	return c.site.session.Reach(ctx, config)
}

// Stop implements [bench.Stoppable].
func (c Clone) Stop(ctx context.Context, container targets.Container, started time.Time, deleted func(time.Time)) (report.Stop, error) {
	return c.site.session.Stop(ctx, container, started, deleted)
}
