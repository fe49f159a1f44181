package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/job"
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

// Probes lists what the app in the pod is probed with, under the workload's name.
func (p *Pod) Probes() []targets.Probe { return p.probesOf(&p.pod.Spec) }

// Place gives the pods of a spec what this one needs to be pulled and scheduled.
func (p *Pod) Place(spec *job.Spec) {
	spec.PullSecrets, spec.Tolerations = p.pod.Spec.ImagePullSecrets, p.pod.Spec.Tolerations
}

// Node is what runs a pod. Its fields are empty where nodes cannot be read.
type Node struct {
	// KubeletVersion is "major.minor", and Runtime as in "containerd://1.7.3".
	KubeletVersion, Runtime string
}

// Node reads the pod's node.
func (p *Pod) Node(ctx context.Context) Node {
	node, err := kube.Get[corev1.Node](ctx, p.client, kube.Nodes, p.pod.Spec.NodeName)
	if err != nil {
		return Node{}
	}
	version, _ := prober.CheckKubeletVersion(cmp.Or(node.Status.NodeInfo.KubeletVersion, "unknown"))
	return Node{version, node.Status.NodeInfo.ContainerRuntimeVersion}
}

// Describe is what the cluster says of the pod now. An error means that it lacks the events.
func (p *Pod) Describe(ctx context.Context) (*report.Pod, error) {
	facts := &report.Pod{Name: p.pod.Name, Namespace: p.pod.Namespace, Node: p.pod.Spec.NodeName}
	for _, name := range lo.Uniq(lo.Map(p.Probes(), func(probe targets.Probe, _ int) string { return probe.Container.Name })) {
		restarts := int(statusOf(p.pod, name).RestartCount)
		facts.Containers = append(facts.Containers, report.PodContainer{Name: name, RestartsBefore: restarts, RestartsAfter: restarts})
	}
	facts.Notes = lo.Map(p.rewrites(), func(r *rewrite, _ int) string { return r.note() })
	events, err := kube.List[corev1.Event](ctx, p.client, kube.Events, kube.Selector{Fields: "reason=" + reasonUnhealthy + ",involvedObject.uid=" + kubeletUID(p.pod)})
	facts.Events = summarize(events, p.Probes())
	return facts, err
}

// History reads the pods of the workload again, and what the cluster knows of them.
func (p *Pod) History(ctx context.Context, since time.Duration) *report.History {
	now := *p.Workload
	now.readPods(ctx)
	return SurveyOf(p.client, []*Workload{&now}).History(ctx, HistoryOptions{Since: since})
}

// Snapshot is a chosen pod as a plain value, for a Job that may not read it.
type Snapshot struct {
	Kind, Workload string
	Pod            *corev1.Pod
}

// Snapshot is the pod as it was when it was chosen.
func (p *Pod) Snapshot() *Snapshot {
	pod := p.pod.DeepCopy()
	pod.ManagedFields = nil
	return &Snapshot{p.kind, p.name, pod}
}

// Restore gives the pod, with a client that reaches no cluster.
func (s *Snapshot) Restore() (*Pod, error) {
	client, err := kube.Offline(s.Pod.Namespace)
	return &Pod{Workload: &Workload{owner: owner{s.Kind, s.Workload}, client: client}, pod: s.Pod}, err
}
