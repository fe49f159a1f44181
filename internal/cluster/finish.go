package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// finishTimeout bounds the last look at the pod.
const finishTimeout = 30 * time.Second

// Facts are what the cluster knows of a run.
type Facts struct {
	Route *report.Route
	Pod   *report.Pod
	// Faults are times at which the route did not show what the kubelet would see.
	Faults []report.Fault
	// Lost says why the pod went away in mid-run, at some time after LastSeen.
	Lost     error
	LastSeen time.Time
}

// Finish takes a last look at the pod, also after the run's context has ended. No probe may follow it.
func (s *Session) Finish(ctx context.Context, startedAt time.Time) (facts Facts) {
	if s.finished != nil {
		return *s.finished
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	route := s.current()
	facts.Route = s.describeRoute(route)
	facts.Pod, _ = s.chosen.Describe(ctx) // The history names what cannot be read.
	facts.Pod.Notes = append(facts.Pod.Notes, s.notes...)
	if route == nil {
		return facts
	}
	route.watch.stop()
	route.watch.look(ctx)
	if s.options.Clone {
		s.describeClone(ctx, route.watch.pod, facts.Pod)
	} else {
		facts.Pod.Notes = append(facts.Pod.Notes, notRunning(route.watch.pod)...)
	}
	if facts.Lost, facts.LastSeen = route.watch.lost, route.watch.lastSeen; facts.Lost != nil {
		return facts
	}
	for i := range facts.Pod.Containers {
		container := &facts.Pod.Containers[i]
		route.addCounters(ctx, container)
		if !s.options.Clone {
			container.Exited = s.exitSpan(route.watch.exits, container.Name, startedAt)
		}
	}
	if s.options.Inside {
		s.checkJobRoute(&facts)
	} else {
		s.checkTunnelRoute(ctx, route, &facts)
	}
	return facts
}

// notRunning has a note for each container that waits to be restarted.
func notRunning(pod *corev1.Pod) []string {
	return lo.FilterMap(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus, _ int) (string, bool) {
		return fmt.Sprintf("Container %s is not running, so no probe of it can pass now. The real events show what its probes got while it ran.", status.Name),
			status.State.Running == nil && lastExitOf(status) != nil
	})
}

// exitSpan reaches back from the moment at which a container's exit was noticed, to before it can have got its signal.
func (s *Session) exitSpan(exits map[string]time.Time, container string, startedAt time.Time) *report.Span {
	const statusLag = 5 * time.Second
	noticed, exited := exits[container]
	if !exited {
		return nil
	}
	grace := time.Duration(graceSeconds(s.chosen.pod, targets.Probe{Container: targets.Container{Name: container}})) * time.Second
	at := noticed.Sub(startedAt)
	return &report.Span{Start: report.MillisOf(max(at-grace-statusLag, 0)), End: report.MillisOf(max(at, 0))}
}

func (r *route) addCounters(ctx context.Context, facts *report.PodContainer) {
	facts.RestartsBefore = int(statusOf(r.pod, facts.Name).RestartCount)
	facts.RestartsAfter = int(statusOf(r.watch.pod, facts.Name).RestartCount)
	if slices.Contains(r.limitedContainers(), facts.Name) {
		if after, err := r.container(facts.Name).readThrottling(ctx); err == nil {
			facts.ThrottledShare = new(after.ShareSince(r.throttling[facts.Name]))
		}
	}
}
