package cluster

import (
	"context"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/cluster/tunnel"
	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// route is everything that leads to one pod. A clone gets a new one with each start.
type route struct {
	client *kube.Client
	pod    *corev1.Pod
	probes []targets.Probe
	inside bool
	watch  *watch
	// probeTunnel is nil inside the cluster, and where all probes are exec probes.
	probeTunnel *tunnel.Tunnel
	tunneled    *tunnel.Prober
	kubelet     prober.Prober
	executors   map[string]*executor
	rewrites    []*rewrite
	// dialsNothing says that the runtime's port-forward takes any port, and connects to none.
	dialsNothing bool

	// These are from before the run, and empty where they could not be read.
	sockets    procfs.Sockets
	throttling map[string]procfs.Throttling
}

func (s *Session) reach(ctx context.Context, pod *corev1.Pod) (*route, error) {
	r := &route{
		client: s.chosen.client, pod: pod, probes: s.options.Probes, inside: s.options.Inside,
		kubelet:   prober.Prober{PodIP: pod.Status.PodIP, KubeletVersion: s.options.KubeletVersion},
		executors: map[string]*executor{}, throttling: map[string]procfs.Throttling{}, rewrites: s.chosen.rewrites(),
	}
	var err error
	for _, probe := range r.probes {
		if name := probe.Container.Name; probe.Request.Handler == targets.Exec && r.executors[name] == nil {
			if r.executors[name], err = newExecutor(ctx, r.container(name)); err != nil {
				return nil, err
			}
		}
	}
	if !r.inside && len(r.ports()) > 0 {
		if r.probeTunnel, err = openTunnel(ctx, r.client, pod.Name, s.options.Runtime); err != nil {
			return nil, err
		}
		r.tunneled = &tunnel.Prober{Tunnel: r.probeTunnel, Kubelet: r.kubelet, Misses: &s.misses}
		r.dialsNothing = pod.Spec.RuntimeClassName != nil && r.probeTunnel.TakesAnyPort(ctx)
	}
	r.watch = startWatch(ctx, r.client, pod, s.exited, s.cancel)
	return r, nil
}

func openTunnel(ctx context.Context, client *kube.Client, pod, runtime string) (*tunnel.Tunnel, error) {
	return tunnel.Open(ctx, tunnel.RuntimeOf(runtime), func(ctx context.Context) (net.Conn, error) { return client.PortForward(ctx, pod) })
}

// survey reads what the run will be compared with. Finish says what cannot be read.
func (r *route) survey(ctx context.Context) {
	if r.probeTunnel != nil {
		r.sockets, _ = readSockets(ctx, r.client, r.pod)
	}
	r.markThrottling(ctx)
}

// markThrottling takes the reading from which throttling is counted.
func (r *route) markThrottling(ctx context.Context) {
	for _, name := range r.limitedContainers() {
		if before, err := r.container(name).readThrottling(ctx); err == nil {
			r.throttling[name] = before
		}
	}
}

func (r *route) container(name string) container { return container{r.client, r.pod.Name, name} }

// ports lists those of the network probes.
func (r *route) ports() []int {
	var ports []int
	for _, probe := range r.probes {
		if port := probe.Request.Port; probe.Request.Handler != targets.Exec && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

func (r *route) limitedContainers() []string {
	var names []string
	for _, probe := range r.probes {
		if name := probe.Container.Name; probe.Container.CPULimit != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *route) podIP() netip.Addr {
	// The API server has checked it.
	address, _ := netip.ParseAddr(r.pod.Status.PodIP)
	return address
}

func (r *route) binding(port int) procfs.Binding { return r.sockets.Binding(port, r.podIP()) }

// close returns how many exec commands could not be ended.
func (r *route) close(ctx context.Context) int {
	r.watch.stop()
	if r.probeTunnel != nil {
		r.probeTunnel.Close()
	}
	left := 0
	for _, executor := range r.executors {
		left += executor.close(ctx)
	}
	return left
}
