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

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// finishTimeout bounds the last look at the pod.
const finishTimeout = 30 * time.Second

// Finish adds to a record what the cluster knows, also after the run's context
// has ended. No probe may follow it.
func (s *Session) Finish(ctx context.Context, record *report.Record) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	defer cancel()
	way := s.current()
	record.Route, record.Pod = s.route(way), s.target.Describe(ctx)
	record.Pod.Notes = append(record.Pod.Notes, s.notes...)
	if way == nil {
		return
	}
	if s.options.Clone {
		record.Pod.CloneOf, record.Pod.Name, record.Pod.Node = record.Pod.Name, way.pod.Name, way.pod.Spec.NodeName
		if len(record.Pod.Events) > 0 {
			record.Pod.Notes = append(record.Pod.Notes, "The events are those of the original pod.")
		}
		if neverPassed(record) {
			record.Pod.Notes = append(record.Pod.Notes, "A clone has none of the pod's labels, so a NetworkPolicy may have kept it from what it needs.")
		}
	}
	way.watch.stop()
	way.watch.look(ctx)
	if way.watch.lost != nil {
		cutOff(record, way.watch.seen, way.watch.lost)
		return
	}

	for i := range record.Pod.Containers {
		way.addCounters(ctx, &record.Pod.Containers[i])
	}
	if s.options.Inside {
		s.judgeJobRoute(record)
	} else if way.probeTunnel != nil {
		s.judgeTunnelRoute(ctx, way, record)
	}
	for i, fault := range record.Faults {
		if fault.ID == report.TunnelFault && fault.Remedy == "" && !s.options.Inside {
			record.Faults[i].Remedy = "Measure without a tunnel: " + s.options.InClusterCommand
		}
	}
}

func neverPassed(record *report.Record) bool {
	return slices.ContainsFunc(record.Streams, func(stream report.Stream) bool {
		return !slices.ContainsFunc(stream.Samples, func(sample report.Sample) bool { return sample.Outcome.Passed() })
	})
}

// cutOff drops what was measured after the pod was last seen. A pod that shuts
// down fails its probes, and that is no fault of theirs.
func cutOff(record *report.Record, seen time.Time, lost error) {
	at := max(report.MillisOf(seen.Sub(record.StartedAt)), 0)
	tooLate := func(sample report.Sample) bool { return sample.Sent+sample.Finished > at }
	for i := range record.Streams {
		stream := &record.Streams[i]
		stream.Samples = slices.DeleteFunc(stream.Samples, tooLate)
		for id, samples := range stream.Kubelet {
			stream.Kubelet[id] = slices.DeleteFunc(samples, tooLate)
		}
	}
	record.Faults = slices.DeleteFunc(record.Faults, func(fault report.Fault) bool { return fault.Start > at })
	record.Ended = &report.Ending{At: at, Reason: report.EndTargetLost, Detail: lost.Error()}
}

func (w *way) addCounters(ctx context.Context, facts *report.PodContainer) {
	facts.RestartsBefore = int(statusOf(w.pod, facts.Name).RestartCount)
	facts.RestartsAfter = int(statusOf(w.watch.pod, facts.Name).RestartCount)
	if slices.Contains(w.limitedContainers(), facts.Name) {
		if after, err := w.container(facts.Name).readThrottling(ctx); err == nil {
			facts.ThrottledShare = new(after.shareSince(w.throttling[facts.Name]))
		}
	}
}

// judgeJobRoute blames the network for a port that the Job never reached, unless the kubelet fails on it too.
func (s *Session) judgeJobRoute(record *report.Record) {
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		if history := s.ports[port]; !history.reached && !s.kubeletFails(record, port) {
			record.Faults = append(record.Faults, report.Fault{
				ID: report.UnreachableFromJob, Count: 1,
				Message: fmt.Sprintf("the Job cannot reach port %d (%s) although pod %s is Ready", port, history.blocked, s.target.PodName()),
				Remedy: "Let pods with the label app.kubernetes.io/managed-by=probebench through the NetworkPolicy or the mesh, " +
					"or run without --in-cluster.",
			})
		}
	}
}

// judgeTunnelRoute checks that the tunnel and the kubelet reach the same listeners.
func (s *Session) judgeTunnelRoute(ctx context.Context, way *way, record *report.Record) {
	if count := s.misses.InDoubt(); count > 0 {
		record.Faults = append(record.Faults, report.Fault{ID: report.TunnelFault, Count: count, Message: "a probe was late while the tunnel was slow"})
	}
	sockets, unseen := readListeners(ctx, way.client, way.watch.pod)
	if len(way.listeners) > 0 {
		sockets, unseen = append(sockets, way.listeners...), nil
	}
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		if slices.ContainsFunc(way.probes, func(p targets.Probe) bool { return p.Request.Port == port && isLoopback(p.Request.Host) }) {
			continue
		}
		history, bound := s.ports[port], sockets.binding(port, way.podIP())
		refused := !history.reached && history.blocked == prober.CauseRefused
		switch {
		case bound == binding{tunnel: true}:
			markLoopback(record.Pod, way.probes, port)
		case refused && (bound == binding{kubelet: true} || unseen != nil && !s.kubeletFails(record, port)):
			record.Faults = append(record.Faults, report.Fault{
				ID: report.TunnelFault, Count: 1,
				Message: fmt.Sprintf("port %d refuses the tunnel, which dials localhost, and may listen on the pod's IP only", port),
			})
		case history.reached && unseen != nil && !s.kubeletReaches(port):
			record.Pod.Doubts = append(record.Pod.Doubts, fmt.Sprintf(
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
		pod, seen := s.current().watch.pod, s.current().watch.seen
		if kubeletReaches(pod, s.target.Probes(), port, seen) {
			return true
		}
	}
	return kubeletReaches(s.target.pod, s.target.Probes(), port, s.opened)
}

// kubeletFails says whether the cluster shows that the kubelet gets nowhere on a port either.
func (s *Session) kubeletFails(record *report.Record, port int) bool {
	address := regexp.MustCompile(regexp.QuoteMeta(net.JoinHostPort(s.target.PodIP(), strconv.Itoa(port))) + `\b`)
	namesPort := func(event report.Event) bool { return address.MatchString(event.Message) }
	return !s.kubeletReaches(port) && (!isReady(s.target.pod) || slices.ContainsFunc(record.Pod.Events, namesPort))
}
