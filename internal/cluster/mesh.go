package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const (
	// istioOriginals is the variable in which Istio hands its agent the probes
	// that it rewrote, by the path under which the agent serves each.
	istioOriginals = "ISTIO_KUBE_APP_PROBERS"
	// istioInjected is on a pod that has Istio's sidecar, and istioAmbient on one whose traffic goes through ztunnel.
	istioInjected = "sidecar.istio.io/status"
	istioAmbient  = "ambient.istio.io/redirection"
)

// originalOf returns the request that a probe had before Istio rewrote it.
func originalOf(pod *corev1.PodSpec, probe targets.Probe) (targets.Request, bool) {
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, variable := range container.Env {
			var originals map[string]*corev1.Probe
			if variable.Name != istioOriginals || json.Unmarshal([]byte(variable.Value), &originals) != nil {
				continue
			}
			if original := originals[probe.Request.Path]; original != nil {
				spec := &corev1.PodSpec{Containers: []corev1.Container{{Name: probe.Container.Name, LivenessProbe: original}}}
				if probes := targets.FromPodSpec(kindPod, "", "", spec); len(probes) == 1 {
					return probes[0].Request, true
				}
			}
		}
	}
	return targets.Request{}, false
}

// probesOf lists a pod's probes as the app gets them. Istio's agent applies a
// probe's timeout itself, so no sample of the rewritten one could show how long the app takes.
func (w *Workload) probesOf(pod *corev1.PodSpec) []targets.Probe {
	probes := targets.FromPodSpec(w.kind, w.client.Namespace, w.name, pod)
	for i, probe := range probes {
		if original, rewritten := originalOf(pod, probe); rewritten {
			probes[i].Request = original
		}
	}
	return probes
}

// WithoutMesh leaves out the probes of a mesh's own proxy.
func WithoutMesh(probes []targets.Probe) []targets.Probe {
	return slices.DeleteFunc(slices.Clone(probes), func(probe targets.Probe) bool { return targets.IsMeshProxy(probe.Container.Name) })
}

// rewrite is a probe as the kubelet sends it to Istio's agent, and the request that the agent then makes.
type rewrite struct {
	agent    targets.Probe
	original targets.Request
	// direct says that the original has passed from a Job, and blocked that only the agent's has.
	direct, blocked atomic.Bool
}

func (p *Pod) rewrites() (all []*rewrite) {
	for _, probe := range targets.FromPodSpec(p.kind, p.client.Namespace, p.name, &p.pod.Spec) {
		if original, rewritten := originalOf(&p.pod.Spec, probe); rewritten {
			all = append(all, &rewrite{agent: probe, original: original})
		}
	}
	return all
}

func (r *rewrite) isOf(container string, request targets.Request) bool {
	return r.agent.Container.Name == container && describe(r.original) == describe(request)
}

func (r *rewrite) note() string {
	return fmt.Sprintf("Istio rewrote the %s probe of %s from %s to %s. The kubelet asks Istio's agent, which sends the original with the same timeout. "+
		"probebench measures the original, unless the sidecar keeps a Job from it.", r.agent.Role, r.agent.Container.Name, describe(r.original), describe(r.agent.Request))
}

func describe(request targets.Request) string {
	return strings.TrimSpace(fmt.Sprintf("%s :%d%s %s", request.Handler, request.Port, request.Path, request.Service))
}

// throughSidecar sends a rewritten probe from a Job. The sidecar accepts every connection to the app's port,
// and may turn a stranger away. Then only the agent shows what the kubelet gets.
type throughSidecar struct {
	kubelet prober.Prober
	*rewrite
}

func (s throughSidecar) Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error) {
	return s.send(request, func(r targets.Request) (prober.Result, error) { return s.kubelet.Probe(ctx, r, timeout) })
}

func (s throughSidecar) Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (prober.Result, error) {
	return s.send(request, func(r targets.Request) (prober.Result, error) { return s.kubelet.Sample(ctx, r, timeout, limit) })
}

func (s throughSidecar) send(original targets.Request, attempt func(targets.Request) (prober.Result, error)) (prober.Result, error) {
	if original.Handler != targets.TCPSocket && !s.blocked.Load() {
		result, err := attempt(original)
		if result.Outcome.Passed() {
			s.direct.Store(true)
		}
		if err != nil || s.direct.Load() || result.TimedOut {
			return result, err
		}
	}
	result, err := attempt(s.agent.Request)
	if result.Outcome.Passed() {
		s.blocked.Store(true)
	}
	// The agent answers 500 once the timeout has run out.
	if result.Status == http.StatusInternalServerError && result.Timing.Finished >= s.agent.Settings.Timeout() {
		result.Cause, result.TimedOut = prober.CauseTimeout, true
	}
	return result, err
}

// acceptsForApp says that a mesh takes connections from other pods in the app's place, but not the kubelet's.
func (p *Pod) acceptsForApp(probe targets.Probe) bool {
	isProxy := func(c corev1.Container) bool { return targets.IsMeshProxy(c.Name) }
	rewritten := slices.ContainsFunc(p.rewrites(), func(r *rewrite) bool { return r.isOf(probe.Container.Name, probe.Request) })
	return !rewritten && (p.pod.Annotations[istioAmbient] == "enabled" || slices.ContainsFunc(containersOf(p.pod), isProxy))
}
