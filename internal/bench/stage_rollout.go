package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// A new instance gets traffic for leastUp, and up to longestUp until it has served steadily for leastCalm.
	leastUp   = 8 * time.Second
	longestUp = time.Minute
	// readyPoll is how often the probes that hold traffic back are sent.
	readyPoll = 50 * time.Millisecond
	// longestExit is how long an app may take to be seen to have ended, after SIGKILL.
	longestExit = 30 * time.Second
)

// Rollout starts the app once more, sends it traffic from the moment at which it could be Ready, and stops it under that traffic.
type Rollout struct {
	App  Stoppable
	Rate float64
	// Wait is how long the app may take to be ready.
	Wait, RoutingLag time.Duration
}

// StoppedContainer is the container whose stop a rollout follows: the one that is probed on the load's port, or else the first.
func (p Plan) StoppedContainer() targets.Container {
	port := lo.FirstOrEmpty(lo.FromPtr(p.Traffic).Endpoints).Port
	return lo.FindOrElse(p.Probes, lo.FirstOrEmpty(p.Probes), func(probe Probe) bool { return probe.Request.Port == port }).Container
}

// Outline implements [Stage].
func (stage Rollout) Outline(plan Plan) Outline {
	_, launch := plan.App.Outline()
	grace := plan.StoppedContainer().Stopping().Grace()
	return Outline{
		fmt.Sprintf("Starting it again under load, and stopping it with a grace period of %s and a routing lag of %s", grace, stage.RoutingLag),
		leastUp + stage.RoutingLag, launch + stage.Wait + longestUp + grace + kubelet.LeastDrain + longestExit + stage.RoutingLag + drainGrace,
	}
}

// run records why it could not finish, so that the earlier stages are kept.
func (stage Rollout) run(ctx context.Context, r *run) error {
	container := r.StoppedContainer()
	stop := container.Stopping()
	r.record.Rollout = &report.Rollout{
		Container: container.Name, Rate: stage.Rate, RoutingLag: report.MillisOf(stage.RoutingLag), Requests: []report.RolloutRequest{},
		Hook: lo.FromPtr(stop.PreStop).Handler, Settings: report.StopSettings{SleepSeconds: stop.SleepSeconds(), GraceSeconds: stop.GraceSeconds},
	}
	if err := stage.rehearse(ctx, r, container, r.record.Rollout); err != nil && !isOver(ctx) {
		r.record.Rollout.Unfinished = err.Error()
	}
	return nil
}

func (stage Rollout) rehearse(ctx context.Context, r *run, container targets.Container, record *report.Rollout) error {
	r.announce("Rollout: starting the app")
	started, err := stage.App.StartToStop(ctx, container)
	if err != nil {
		return fmt.Errorf("the app could not be started again: %w", err)
	}
	measured, _ := lo.Find(r.record.Stages, func(s report.Stage) bool { return s.Kind == report.StageMeasured })
	traffic := *r.Traffic
	// Load pods number their requests in turns, and one may be ahead of the others.
	traffic.Part.Before = 2 * r.load.Counts().Due
	clients, err := newClients(ctx, stage.App, traffic, started, lo.FromPtr(measured.Load).Statuses)
	if err != nil {
		return fmt.Errorf("the app could not be reached: %w", err)
	}
	defer func() { record.Requests = clients.close(r.draining, record.Stop) }()
	if err := r.awaitReady(ctx, started, stage.Wait, record); err != nil {
		return err
	}
	ready := time.Now()
	record.Ready = report.MillisOf(ready.Sub(started))
	record.LatestReady = max(record.LatestReady, record.Ready)
	clients.start(stage.Rate)
	for r.announce("Rollout: serving traffic"); time.Since(ready) < leastUp || time.Since(ready) < longestUp && !clients.areSteady(); {
		if !sleepUntil(ctx, time.Now().Add(pollEvery)) {
			return ctx.Err()
		}
	}

	r.announce("Rollout: stopping the app")
	stopping, cancel := context.WithTimeout(ctx, container.Stopping().Grace()+kubelet.LeastDrain+longestExit)
	defer cancel()
	var routed time.Time
	stop, err := stage.App.Stop(stopping, container, started, func(deleted time.Time) {
		routed = deleted.Add(stage.RoutingLag)
		clients.connectUntil(routed, deleted.Add(time.Duration(container.Stopping().SleepSeconds())*time.Second))
	})
	if err != nil {
		return fmt.Errorf("the app could not be stopped: %w", err)
	}
	if clients.exited.Store(true); sleepUntil(ctx, routed) {
		record.Stop = &stop
	}
	return nil
}

// announce is the progress of a part that has no samples.
func (r *run) announce(title string) {
	if r.stagesBegun++; r.Progress != nil {
		r.Progress(Status{Stage: r.stagesBegun, Title: title})
	}
}

// awaitReady returns at the earliest moment at which the kubelet could mark the pod Ready.
func (r *run) awaitReady(ctx context.Context, started time.Time, wait time.Duration, record *report.Rollout) error {
	ctx, cancel := context.WithDeadline(ctx, started.Add(wait))
	defer cancel()
	var earliest, latest time.Duration
	for _, role := range []targets.Role{targets.Startup, targets.Readiness} {
		notBefore, notAfter := earliest, latest
		for _, p := range slices.DeleteFunc(slices.Clone(r.Probes), func(p Probe) bool { return p.Role != role }) {
			if p.Skip != "" {
				return fmt.Errorf("the %s probe, which decides when traffic begins, was skipped", role)
			}
			if !pollUntilPass(ctx, p) {
				return fmt.Errorf("the %s probe had not passed %s after the start", role, wait)
			}
			passed := time.Since(started)
			earliest = max(earliest, kubelet.EarliestPass(p.Settings, max(passed, notBefore)))
			latest = max(latest, kubelet.LatestPass(p.Settings, max(passed, notAfter)))
			record.Serving, record.HasReadiness = report.MillisOf(passed), record.HasReadiness || role == targets.Readiness
		}
	}
	record.LatestReady = report.MillisOf(latest)
	sleepUntil(ctx, started.Add(earliest))
	return ctx.Err()
}

func pollUntilPass(ctx context.Context, p Probe) bool {
	for {
		if result, err := p.Prober.Probe(ctx, p.Request, p.Settings.Timeout()); err == nil && result.Outcome.Passed() {
			return true
		}
		if !sleepUntil(ctx, time.Now().Add(readyPoll)) {
			return false
		}
	}
}
