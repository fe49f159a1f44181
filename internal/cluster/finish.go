package cluster

import (
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/prober"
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
func (s *Session) Finish(ctx context.Context) (facts Facts) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	route := s.current()
	facts.Route, facts.Pod = s.describeRoute(route), s.chosen.Describe(ctx)
	facts.Pod.Notes = append(facts.Pod.Notes, s.notes...)
	if route == nil {
		return facts
	}
	if s.options.Clone {
		facts.Pod.CloneOf, facts.Pod.Name, facts.Pod.Node = facts.Pod.Name, route.pod.Name, route.pod.Spec.NodeName
		if len(facts.Pod.Events) > 0 {
			facts.Pod.Notes = append(facts.Pod.Notes, "The events are those of the original pod.")
		}
	}

	route.watch.stop()
	route.watch.look(ctx)
	if facts.Lost, facts.LastSeen = route.watch.lost, route.watch.lastSeen; facts.Lost != nil {
		return facts
	}
	for i := range facts.Pod.Containers {
		route.addCounters(ctx, &facts.Pod.Containers[i])
	}
	if s.options.Inside {
		s.checkJobRoute(&facts)
	} else if route.probeTunnel != nil {
		s.checkTunnelRoute(ctx, route, &facts)
	}
	return facts
}

func (r *route) addCounters(ctx context.Context, facts *report.PodContainer) {
	facts.RestartsBefore = int(statusOf(r.pod, facts.Name).RestartCount)
	facts.RestartsAfter = int(statusOf(r.watch.pod, facts.Name).RestartCount)
	if slices.Contains(r.limitedContainers(), facts.Name) {
		if after, err := r.container(facts.Name).readThrottling(ctx); err == nil {
			facts.ThrottledShare = new(after.shareSince(r.throttling[facts.Name]))
		}
	}
}

// checkJobRoute blames the network for a port that the Job never reached, unless the kubelet fails on it too.
func (s *Session) checkJobRoute(facts *Facts) {
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		if history := s.ports[port]; !history.reached && !s.kubeletFails(facts, port) {
			facts.Faults = append(facts.Faults, report.Fault{
				ID: report.UnreachableFromJob, Count: 1,
				Message: fmt.Sprintf("the Job cannot reach port %d (%s) although pod %s is Ready", port, history.blocked, s.chosen.Name()),
				Remedy: "Let pods with the label app.kubernetes.io/managed-by=probebench through the NetworkPolicy or the mesh, " +
					"or run without --in-cluster.",
			})
		}
	}
}

// checkTunnelRoute checks that the tunnel and the kubelet reach the same listeners.
func (s *Session) checkTunnelRoute(ctx context.Context, route *route, facts *Facts) {
	if count := s.misses.InDoubt(); count > 0 {
		facts.Faults = append(facts.Faults, report.Fault{ID: report.TunnelFault, Count: count, Message: "a probe was late while the tunnel was slow"})
	}
	sockets, unseen := readListeners(ctx, route.client, route.watch.pod)
	if len(route.listeners) > 0 {
		sockets, unseen = append(sockets, route.listeners...), nil
	}
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		if slices.ContainsFunc(route.probes, func(p targets.Probe) bool { return p.Request.Port == port && address.IsLoopback(p.Request.Host) }) {
			continue
		}
		history, bound := s.ports[port], sockets.binding(port, route.podIP())
		refused := !history.reached && history.blocked == prober.CauseRefused
		switch {
		case bound == binding{tunnel: true}:
			markLoopback(facts.Pod, route.probes, port)
		case refused && (bound == binding{kubelet: true} || unseen != nil && !s.kubeletFails(facts, port)):
			facts.Faults = append(facts.Faults, report.Fault{
				ID: report.TunnelFault, Count: 1,
				Message: fmt.Sprintf("port %d refuses the tunnel, which dials localhost, and may listen on the pod's IP only", port),
			})
		case history.reached && unseen != nil && !s.kubeletReaches(port):
			facts.Pod.Doubts = append(facts.Pod.Doubts, fmt.Sprintf(
				"a tunnel cannot show whether port %d listens on 127.0.0.1 only, and the pod's sockets cannot be read (%v); run %s",
				port, unseen, s.options.InClusterCommand))
		}
	}
}

func markLoopback(facts *report.Pod, probes []targets.Probe, port int) {
	for i, container := range facts.Containers {
		if slices.ContainsFunc(probes, func(p targets.Probe) bool { return p.Container.Name == container.Name && p.Request.Port == port }) {
			facts.Containers[i].LoopbackPorts = append(facts.Containers[i].LoopbackPorts, port)
		}
	}
}

// kubeletReaches goes by the original pod, since no kubelet probes a clone.
func (s *Session) kubeletReaches(port int) bool {
	if !s.options.Clone {
		pod, lastSeen := s.current().watch.pod, s.current().watch.lastSeen
		if kubeletReaches(pod, s.chosen.Probes(), port, lastSeen) {
			return true
		}
	}
	return kubeletReaches(s.chosen.pod, s.chosen.Probes(), port, s.opened)
}

// kubeletFails says whether the cluster shows that the kubelet gets nowhere on a port either.
func (s *Session) kubeletFails(facts *Facts, port int) bool {
	address := regexp.MustCompile(regexp.QuoteMeta(net.JoinHostPort(s.chosen.IP(), strconv.Itoa(port))) + `\b`)
	namesPort := func(event report.Event) bool { return address.MatchString(event.Message) }
	return !s.kubeletReaches(port) && (!isReady(s.chosen.pod) || slices.ContainsFunc(facts.Pod.Events, namesPort))
}
