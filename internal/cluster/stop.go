package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const stopPoll = 100 * time.Millisecond

// CheckHooks refuses a pod whose preStop hook may act beyond it, as one does that deregisters the app.
func (p *Pod) CheckHooks() error {
	for _, container := range containersOf(p.pod) {
		if hook := targets.StopOf(&container, &p.pod.Spec).PreStop; hook != nil && hook.SleepSeconds == nil {
			return fmt.Errorf("the clone would run the preStop hook of container %s, with the pod's credentials; pass --allow-disruption if that cannot harm the real app", container.Name)
		}
	}
	return nil
}

// StartToStop replaces the measured clone with one that has the pod's own hooks and grace period.
func (s *Session) StartToStop(ctx context.Context) (time.Time, error) {
	s.finished, s.options.KeepHooks = new(s.Finish(ctx, s.opened)), true
	return s.Start(ctx)
}

// Reach gives a client a tunnel of its own, since one refusal ends all the connections of a tunnel.
func (s *Session) Reach(ctx context.Context, config load.Config) (_ load.Config, closeDelay time.Duration, _ error) {
	route := s.current()
	config.Endpoints = lo.Map(config.Endpoints, func(endpoint load.Endpoint, _ int) load.Endpoint {
		endpoint.Host = route.pod.Status.PodIP
		return endpoint
	})
	if s.options.Inside {
		return config, 0, nil
	}
	tunnel, err := openTunnel(ctx, route.client, route.pod.Name, s.options.Runtime)
	if err != nil {
		return config, 0, err
	}
	for _, endpoint := range config.Endpoints {
		tunnel.Expect(endpoint.Port)
	}
	s.closers, config.Dial = append(s.closers, tunnel.Close), tunnel.Dial
	return config, tunnel.CloseDelay(), nil
}

// Stop deletes the clone, and follows what the real kubelet does to one of its containers.
func (s *Session) Stop(ctx context.Context, container targets.Container, started time.Time, deleted func(time.Time)) (stop report.Stop, err error) {
	route := s.current()
	route.watch.stop()
	since := func(moment time.Time) report.Millis { return report.MillisOf(moment.Sub(started)) }
	// The deletion counts from the last look that did not show it, so that no connection comes later than it would.
	before := time.Now()
	if err := route.client.Delete(ctx, kube.Jobs, s.clone.Job.Name); err != nil {
		return stop, err
	}
	var ended *corev1.ContainerStateTerminated
	for gone := false; ended == nil && !gone; time.Sleep(stopPoll) {
		asked := time.Now()
		pod, err := kube.Get[corev1.Pod](ctx, route.client, kube.Pods, route.pod.Name)
		switch gone = kube.IsNotFound(err); {
		case err != nil && !gone:
			return stop, err
		case !gone && pod.DeletionTimestamp == nil:
			before = asked
			continue
		case stop.Deleted == 0:
			stop.Deleted = since(before)
			deleted(before)
		}
		if stop.Exited = since(asked); !gone {
			ended = statusOf(pod, container.Name).State.Terminated
		}
	}
	events, _ := kube.List[corev1.Event](ctx, route.client, kube.Events, kube.Selector{Fields: "reason=FailedPreStopHook,involvedObject.name=" + route.pod.Name})
	hookFailed := slices.ContainsFunc(events, func(e corev1.Event) bool { return containerOf(e) == container.Name })
	return explainStop(stop, container.Stopping(), ended, hookFailed), nil
}

// explainStop adds what follows from the kubelet's rules. The container's state is nil if the pod went before it was seen.
func explainStop(stop report.Stop, settings targets.Stop, ended *corev1.ContainerStateTerminated, hookFailed bool) report.Stop {
	const killedStatus = 128 + 9
	hook := min(time.Duration(settings.SleepSeconds())*time.Second, settings.Grace())
	if stop.Signal = settings.Signal; hookFailed {
		stop.HookFailure, hook = "the kubelet recorded FailedPreStopHook", 0
	} else if settings.PreStop == nil || settings.PreStop.SleepSeconds != nil {
		stop.Signalled = stop.Deleted + report.MillisOf(hook)
	}
	kill := stop.Deleted + report.MillisOf(hook+kubelet.UntilKill(settings.Grace(), hook))
	if stop.Killed = stop.Exited >= kill && (ended == nil || ended.ExitCode == killedStatus); stop.Killed && stop.Signalled != 0 {
		stop.Exited = kill
	}
	return stop
}
