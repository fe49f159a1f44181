package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Target is the one pod of a workload that probes and load go to.
type Target struct {
	*Workload
	pod *corev1.Pod
}

// PodName is the name of the chosen pod.
func (t *Target) PodName() string { return t.pod.Name }

// PodIP is the address that the kubelet probes.
func (t *Target) PodIP() string { return t.pod.Status.PodIP }

// PullSecrets are what the pod pulls its images with.
func (t *Target) PullSecrets() []corev1.LocalObjectReference { return t.pod.Spec.ImagePullSecrets }

// Probes lists what the kubelet sends to the pod, under the workload's name.
func (t *Target) Probes() []targets.Probe {
	return targets.FromPodSpec(t.kind, t.client.Namespace, t.name, &t.pod.Spec)
}

// BehindMesh is the probes as the app gets them, without those of a mesh's own proxy.
func (t *Target) BehindMesh(probes []targets.Probe) []targets.Probe {
	probes = slices.DeleteFunc(slices.Clone(probes), func(p targets.Probe) bool { return slices.Contains(meshProxies, p.Container.Name) })
	for i, probe := range probes {
		if original, rewritten := originalOf(t.pod, probe); rewritten {
			probes[i].Request = original
		}
	}
	return probes
}

// KubeletVersion is the "major.minor" of the pod's node, or empty where that cannot be read.
func (t *Target) KubeletVersion(ctx context.Context) string {
	node, err := kube.Get[corev1.Node](ctx, t.client, kube.Nodes, t.pod.Spec.NodeName)
	if err != nil {
		return ""
	}
	version, err := prober.CheckKubeletVersion(node.Status.NodeInfo.KubeletVersion)
	if err != nil {
		return ""
	}
	return version
}

// Describe is what the cluster says of the pod now.
func (t *Target) Describe(ctx context.Context) *report.Pod {
	facts := &report.Pod{Name: t.pod.Name, Namespace: t.pod.Namespace, Node: t.pod.Spec.NodeName}
	for _, probe := range t.Probes() {
		name := probe.Container.Name
		if !slices.ContainsFunc(facts.Containers, func(c report.PodContainer) bool { return c.Name == name }) {
			restarts := int(statusOf(t.pod, name).RestartCount)
			facts.Containers = append(facts.Containers, report.PodContainer{Name: name, RestartsBefore: restarts, RestartsAfter: restarts})
		}
		if original, rewritten := originalOf(t.pod, probe); rewritten {
			facts.Notes = append(facts.Notes, istioNote(probe, original))
		}
	}
	events, err := kube.List[corev1.Event](ctx, t.client, kube.Events,
		kube.Selector{Fields: "reason=Unhealthy,involvedObject.uid=" + string(t.pod.UID)})
	if err != nil {
		facts.Notes = append(facts.Notes, fmt.Sprintf("The pod's events were not read: %v.", err))
	}
	facts.Events = summarize(events, t.Probes())
	return facts
}
