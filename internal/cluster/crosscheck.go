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

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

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

// checkTunnelRoute finds where a tunnel may have shown something else than the kubelet gets.
func (s *Session) checkTunnelRoute(ctx context.Context, route *route, facts *Facts) {
	doubt := func(applies bool, text string) {
		if applies {
			facts.Pod.Doubts = append(facts.Pod.Doubts, text+"; run "+s.options.InClusterCommand)
		}
	}
	doubt(s.options.ClosedLoop && s.loadTunnel != nil && s.loadTunnel.HeldBack() >= leastHeldBack,
		"the tunnel holds back the end of an answer that ends by close, so the app got fewer requests at once than --concurrency")
	if route.probeTunnel == nil {
		return
	}
	if count := s.misses.InDoubt(); count > 0 {
		facts.addTunnelFault(count, "a probe was late while the tunnel was slow, or held a connection open in the app")
	}
	if route.dialsNothing {
		facts.addTunnelFault(1, "the port-forward of this pod's runtime class takes any port, and connects to none")
		return
	}
	doubt(s.misses.UnclearConnects() > 0, "a tunnel cannot tell a TCP connection that took a second from one that the app was slow to close")
	if slices.ContainsFunc(route.probes, func(p targets.Probe) bool { return route.tunneled.LeastGap(p.Request) > 0 }) {
		facts.Pod.Notes = append(facts.Pod.Notes, "Through a tunnel each TCP sample stays open in the app for 1 s. An app with one synchronous worker "+
			"serves nobody else meanwhile. To avoid that, run "+s.options.InClusterCommand+".")
	}
	isProof := func(p targets.Probe) bool {
		return p.Role == targets.Readiness && route.tunneled.MayHideReset(p.Request)
	}
	doubt(slices.ContainsFunc(route.probes, func(p targets.Probe) bool { return route.tunneled.MayHideReset(p.Request) }) && !s.kubeletPasses(isProof),
		"this containerd's port-forward does not report a reset, for which the kubelet would discard an answer that ends by close")

	table, unseen := readSockets(ctx, route.client, route.watch.pod)
	if len(route.sockets.Listeners) > 0 {
		table.Listeners, unseen = append(table.Listeners, route.sockets.Listeners...), nil
	}
	for _, port := range slices.Sorted(maps.Keys(s.ports)) {
		if !slices.ContainsFunc(route.probes, func(p targets.Probe) bool { return p.Request.Port == port && address.IsLoopback(p.Request.Host) }) {
			text := s.checkPort(route, port, table, unseen, facts)
			doubt(text != "", text)
		}
	}
}

// leastHeldBack keeps a few connections that broke from counting as the app's way to end an answer.
const leastHeldBack = 3

func (f *Facts) addTunnelFault(count int, message string) {
	f.Faults = append(f.Faults, report.Fault{ID: report.TunnelFault, Count: count, Message: message})
}

// checkPort holds what the tunnel met on a port against the pod's sockets and its status. It returns any doubt.
func (s *Session) checkPort(route *route, port int, table procfs.Sockets, unseen error, facts *Facts) (doubt string) {
	history, bound := s.ports[port], table.Binding(port, route.podIP())
	refused := !history.reached && history.blocked == prober.CauseRefused
	isDown := func(p targets.Probe) bool {
		return p.Request.Port == port && statusOf(route.pod, p.Container.Name).State.Running == nil
	}
	wasSent := func(p targets.Probe) bool {
		return p.Request.Port == port && slices.ContainsFunc(route.probes, func(sent targets.Probe) bool { return sent.ID() == p.ID() })
	}
	switch {
	case bound == procfs.Binding{Tunnel: true}:
		markLoopback(facts.Pod, route.probes, port)
	case !history.reached && (route.watch.anyExit.Load() || slices.ContainsFunc(route.probes, isDown)):
	case refused && (bound == procfs.Binding{Kubelet: true} || unseen != nil && !s.kubeletFails(facts, port)):
		facts.addTunnelFault(1, fmt.Sprintf("port %d refuses the tunnel, which dials localhost, and may listen on the pod's IP only", port))
	case !history.reached && (bound.Kubelet || unseen != nil) && s.kubeletPasses(wasSent):
		facts.addTunnelFault(1, fmt.Sprintf("port %d never answered the tunnel, though the real kubelet passes its probe; a sandbox such as Kata or gVisor does that", port))
	case !history.reached || s.kubeletReaches(port):
	case unseen != nil:
		return fmt.Sprintf("a tunnel cannot show whether port %d listens on 127.0.0.1 only, and the pod's sockets cannot be read (%v)", port, unseen)
	case bound == procfs.Binding{} && !route.watch.anyExit.Load():
		return fmt.Sprintf("port %d took the tunnel's connections, though the pod shows no socket that listens on it", port)
	case bound.Kubelet && table.MayRefuseIPv4(port, route.podIP()):
		return fmt.Sprintf("port %d listens on [::] and may take IPv6 only, which the tunnel falls back on and the kubelet does not", port)
	}
	return ""
}

// kubeletPasses says that the status of the pod proves that the real kubelet
// passes one of some probes. It goes by the original pod, since no kubelet probes a clone.
func (s *Session) kubeletPasses(among func(targets.Probe) bool) bool {
	all := s.chosen.Probes()
	passesOn := func(pod *corev1.Pod, at time.Time) bool {
		return slices.ContainsFunc(all, func(p targets.Probe) bool { return among(p) && kubeletPasses(pod, p, all, at) })
	}
	watch := s.current().watch
	return !s.options.Clone && passesOn(watch.pod, watch.lastSeen) || passesOn(s.chosen.pod, s.opened)
}

func (s *Session) kubeletReaches(port int) bool {
	return s.kubeletPasses(func(p targets.Probe) bool { return p.Request.Port == port })
}

// kubeletFails says whether the cluster shows that the kubelet gets nowhere on a port either.
func (s *Session) kubeletFails(facts *Facts, port int) bool {
	address := regexp.MustCompile(regexp.QuoteMeta(net.JoinHostPort(s.chosen.IP(), strconv.Itoa(port))) + `\b`)
	namesPort := func(event report.Event) bool { return address.MatchString(event.Message) }
	return !s.kubeletReaches(port) && (!isReady(s.chosen.pod) || slices.ContainsFunc(facts.Pod.Events, namesPort))
}

func markLoopback(facts *report.Pod, probes []targets.Probe, port int) {
	for i, container := range facts.Containers {
		if slices.ContainsFunc(probes, func(p targets.Probe) bool { return p.Container.Name == container.Name && p.Request.Port == port }) {
			facts.Containers[i].LoopbackPorts = append(facts.Containers[i].LoopbackPorts, port)
		}
	}
}
