package cluster

import (
	"context"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/cluster/tunnel"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// way is everything that leads to one pod. A clone gets a new one with each start.
type way struct {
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

	// These are from before the run, and empty where they could not be read.
	listeners  listeners
	throttling map[string]throttling
}

func (s *Session) reach(ctx context.Context, pod *corev1.Pod) (*way, error) {
	w := &way{
		client: s.target.client, pod: pod, probes: s.options.Probes, inside: s.options.Inside,
		kubelet:   prober.Prober{PodIP: pod.Status.PodIP, KubeletVersion: s.options.KubeletVersion},
		executors: map[string]*executor{}, throttling: map[string]throttling{},
	}
	var err error
	for _, probe := range w.probes {
		if name := probe.Container.Name; probe.Request.Handler == targets.Exec && w.executors[name] == nil {
			if w.executors[name], err = newExecutor(ctx, w.container(name)); err != nil {
				return nil, err
			}
		}
	}
	if !w.inside && len(w.ports()) > 0 {
		if w.probeTunnel, err = openTunnel(ctx, w.client, pod.Name); err != nil {
			return nil, err
		}
		w.tunneled = &tunnel.Prober{Tunnel: w.probeTunnel, Kubelet: w.kubelet, Misses: &s.misses}
	}
	w.watch = startWatch(ctx, w.client, pod, s.exited, s.cancel)
	return w, nil
}

func openTunnel(ctx context.Context, client *kube.Client, pod string) (*tunnel.Tunnel, error) {
	return tunnel.Open(ctx, func(ctx context.Context) (net.Conn, error) { return client.PortForward(ctx, pod) })
}

// survey reads what the run will be compared with. Finish says what cannot be read.
func (w *way) survey(ctx context.Context) {
	if w.probeTunnel != nil {
		w.listeners, _ = readListeners(ctx, w.client, w.pod)
	}
	w.markThrottling(ctx)
}

// markThrottling takes the reading from which throttling is counted.
func (w *way) markThrottling(ctx context.Context) {
	for _, name := range w.limitedContainers() {
		if before, err := w.container(name).readThrottling(ctx); err == nil {
			w.throttling[name] = before
		}
	}
}

func (w *way) container(name string) container { return container{w.client, w.pod.Name, name} }

// ports lists those of the network probes.
func (w *way) ports() []int {
	var ports []int
	for _, probe := range w.probes {
		if port := probe.Request.Port; probe.Request.Handler != targets.Exec && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

func (w *way) limitedContainers() []string {
	var names []string
	for _, probe := range w.probes {
		if name := probe.Container.Name; probe.Container.CPULimit != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (w *way) podIP() netip.Addr {
	// The API server has checked it.
	address, _ := netip.ParseAddr(w.pod.Status.PodIP)
	return address
}

func (w *way) binding(port int) binding { return w.listeners.binding(port, w.podIP()) }

// close returns how many exec commands could not be ended.
func (w *way) close(ctx context.Context) int {
	w.watch.stop()
	if w.probeTunnel != nil {
		w.probeTunnel.Close()
	}
	left := 0
	for _, executor := range w.executors {
		left += executor.close(ctx)
	}
	return left
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
