package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/targets"
)

const (
	// DefaultRoutingLag covers kube-proxy and an ingress controller, but no cloud load balancer.
	DefaultRoutingLag = 5 * time.Second
	// mostRolloutRate bounds the record, which has each request of a rollout.
	mostRolloutRate = 500
)

// Rollout describes a start and a stop of the app under load.
type Rollout struct {
	Rehearse   bool
	RoutingLag *time.Duration
}

func (s Spec) validateRollout() error {
	config, _ := s.Load.config()
	switch needless := (flags{"--routing-lag": s.Rollout.RoutingLag != nil, "--stop-signal": s.Site.StopSignal != ""}).first(); {
	case !s.Rollout.Rehearse && needless != "":
		return errors.New(needless + " needs --rollout")
	case !s.Rollout.Rehearse:
		return nil
	case !s.startsTheApp():
		return errors.New("--rollout stops the app, so it never takes a live pod; put a command after --, or use --run-image or --clone")
	case s.Load.Rate == nil || s.Load.FindLimit:
		return errors.New("--rollout needs --load and --rate, with one pod's usual share of the traffic, and cannot go with --find-limit")
	case slices.ContainsFunc(config.Endpoints, func(e load.Endpoint) bool { return e.Host != "" }):
		return errors.New("--rollout sends its load to the app that it stops, so write --load as /path or :8080/path")
	case s.Site.Clone && s.Site.StopSignal != "":
		return errors.New("--stop-signal is for a command; a clone gets the signal that its runtime sends")
	}
	return checkLength("--routing-lag", lo.FromPtr(s.Rollout.RoutingLag), 0)
}

// checkRollout finds what only the probes and their site can show.
func (e *prepared) checkRollout() error {
	if !e.Rollout.Rehearse {
		return nil
	}
	container := e.plan.StoppedContainer()
	var err error
	switch stop := container.Stopping(); {
	case !e.load.IsHTTP1():
		err = errors.New("the load must be HTTP/1.1")
	case slices.ContainsFunc(e.siblings, func(p targets.Probe) bool { return p.Role != targets.Liveness && p.Container.Name == container.Name }):
		err = errors.New("the readiness and startup probes decide when traffic begins, so leave out --role")
	case stop.IsRejected():
		err = fmt.Errorf("the API server would reject a preStop sleep of %d s, with a grace period of %d s", stop.SleepSeconds(), stop.GraceSeconds)
	}
	if err = cmp.Or(err, e.plan.App.(bench.Stoppable).CheckStop(container)); err != nil {
		return fmt.Errorf("--rollout: %w", err)
	}
	return nil
}

func (r Rollout) stage(app bench.App, rate float64, wait time.Duration) bench.Rollout {
	stoppable, _ := app.(bench.Stoppable)
	return bench.Rollout{App: stoppable, Rate: min(rate, mostRolloutRate), Wait: wait, RoutingLag: lo.FromPtrOr(r.RoutingLag, DefaultRoutingLag)}
}
