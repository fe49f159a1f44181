package cluster

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

// istioOriginals is the variable in which Istio hands its agent the probes
// that it rewrote, by the path under which the agent serves each.
const istioOriginals = "ISTIO_KUBE_APP_PROBERS"

var meshProxies = []string{"istio-proxy", "linkerd-proxy"}

// originalOf returns the request that a probe had before Istio rewrote it.
func originalOf(pod *corev1.Pod, probe targets.Probe) (targets.Request, bool) {
	for _, container := range containersOf(pod) {
		for _, variable := range container.Env {
			var originals map[string]*corev1.Probe
			if variable.Name != istioOriginals || json.Unmarshal([]byte(variable.Value), &originals) != nil {
				continue
			}
			if original := originals[probe.Request.Path]; original != nil {
				spec := &corev1.PodSpec{Containers: []corev1.Container{{Name: probe.Container.Name, LivenessProbe: original}}}
				if probes := targets.FromPodSpec(kindPod, pod.Namespace, pod.Name, spec); len(probes) == 1 {
					return probes[0].Request, true
				}
			}
		}
	}
	return targets.Request{}, false
}

func istioNote(probe targets.Probe, original targets.Request) string {
	return fmt.Sprintf("Istio rewrote the %s probe of %s from %s to %s. The rewritten one is what the kubelet sends, and what probebench measures.",
		probe.Role, probe.Container.Name, describe(original), describe(probe.Request))
}

func describe(request targets.Request) string {
	return strings.TrimSpace(fmt.Sprintf("%s :%d%s %s", request.Handler, request.Port, request.Path, request.Service))
}
