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

// Pod is the one pod of a workload that probes and load go to.
type Pod struct {
	*Workload
	pod *corev1.Pod
}

// Name is the name of the chosen pod.
func (p *Pod) Name() string { return p.pod.Name }

// IP is the address that the kubelet probes.
func (p *Pod) IP() string { return p.pod.Status.PodIP }

// PullSecrets are what the pod pulls its images with.
func (p *Pod) PullSecrets() []corev1.LocalObjectReference { return p.pod.Spec.ImagePullSecrets }

// Probes lists what the kubelet sends to the pod, under the workload's name.
func (p *Pod) Probes() []targets.Probe {
	return targets.FromPodSpec(p.kind, p.client.Namespace, p.name, &p.pod.Spec)
}

// BehindMesh is the probes as the app gets them, without those of a mesh's own proxy.
func (p *Pod) BehindMesh(probes []targets.Probe) []targets.Probe {
	probes = slices.DeleteFunc(slices.Clone(probes), func(probe targets.Probe) bool { return slices.Contains(meshProxies, probe.Container.Name) })
	for i, probe := range probes {
		if original, rewritten := originalOf(p.pod, probe); rewritten {
			probes[i].Request = original
		}
	}
	return probes
}

// KubeletVersion is the "major.minor" of the pod's node, or empty where that cannot be read.
func (p *Pod) KubeletVersion(ctx context.Context) string {
	node, err := kube.Get[corev1.Node](ctx, p.client, kube.Nodes, p.pod.Spec.NodeName)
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
func (p *Pod) Describe(ctx context.Context) *report.Pod {
	facts := &report.Pod{Name: p.pod.Name, Namespace: p.pod.Namespace, Node: p.pod.Spec.NodeName}
	for _, probe := range p.Probes() {
		name := probe.Container.Name
		if !slices.ContainsFunc(facts.Containers, func(c report.PodContainer) bool { return c.Name == name }) {
			restarts := int(statusOf(p.pod, name).RestartCount)
			facts.Containers = append(facts.Containers, report.PodContainer{Name: name, RestartsBefore: restarts, RestartsAfter: restarts})
		}
		if original, rewritten := originalOf(p.pod, probe); rewritten {
			facts.Notes = append(facts.Notes, istioNote(probe, original))
		}
	}
	events, err := kube.List[corev1.Event](ctx, p.client, kube.Events,
		kube.Selector{Fields: "reason=Unhealthy,involvedObject.uid=" + string(p.pod.UID)})
	if err != nil {
		facts.Notes = append(facts.Notes, fmt.Sprintf("The pod's events were not read: %v.", err))
	}
	facts.Events = summarize(events, p.Probes())
	return facts
}
