package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// HistoryOptions say how far back a history goes, and where the kubelet's counters come from.
type HistoryOptions struct {
	Since time.Duration
	// Prometheus is nil for the nodes themselves.
	Prometheus *Prometheus
}

// History reads what the cluster knows of the survey's workloads. It changes nothing, and names what it cannot read.
func (s *Survey) History(ctx context.Context, options HistoryOptions) *report.History {
	var pods []*corev1.Pod
	for _, w := range s.Workloads {
		pods = append(pods, w.current()...)
	}
	events, counts := map[containerKey][]corev1.Event{}, newCounts()
	if len(pods) > 0 {
		events = s.readEvents(ctx)
		if options.Prometheus != nil {
			s.noteUnread(report.EvidenceCounters, options.Prometheus.read(ctx, s.client.Namespace, options.Since, pods, counts))
		} else {
			s.noteUnread(report.EvidenceCounters, readNodes(ctx, s.client, pods, counts))
		}
	}

	history := &report.History{ReadAt: time.Now().UTC().Truncate(time.Second), SinceSeconds: int(options.Since.Seconds()), Unread: s.Unread}
	for _, w := range s.Workloads {
		known := slices.ContainsFunc(kinds, func(k kind) bool { return k.name == w.kind })
		workload := report.Workload{Name: w.String(), Namespace: w.client.Namespace, Unnamed: !known, Pods: len(w.current())}
		for _, pod := range w.current() {
			workload.Containers = append(workload.Containers, historyOf(&Pod{Workload: w, pod: pod}, events, counts)...)
		}
		history.Workloads = append(history.Workloads, workload)
	}
	return history
}

// current has the pods that have not ended, and are not being deleted.
func (w *Workload) current() (pods []*corev1.Pod) {
	for i := range w.pods {
		if !hasEnded(&w.pods[i]) {
			pods = append(pods, &w.pods[i])
		}
	}
	return pods
}

// containerKey names a container by its pod's UID.
type containerKey struct{ uid, name string }

// kubeletUID is the pod's UID as its kubelet knows it, which for a static pod is not the API server's.
func kubeletUID(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[corev1.MirrorPodAnnotationKey], string(pod.UID))
}

func (s *Survey) readEvents(ctx context.Context) map[containerKey][]corev1.Event {
	var all []corev1.Event
	for _, reason := range []string{reasonUnhealthy, reasonKilling} {
		events, err := kube.List[corev1.Event](ctx, s.client, kube.Events, kube.Selector{Fields: "reason=" + reason})
		s.noteUnread(report.EvidenceEvents, err)
		all = append(all, lo.Filter(events, func(e corev1.Event, _ int) bool { return e.Reason == reason })...)
	}
	return lo.GroupBy(all, func(e corev1.Event) containerKey { return containerKey{string(e.InvolvedObject.UID), containerOf(e)} })
}

func historyOf(p *Pod, events map[containerKey][]corev1.Event, counts *counts) (all []report.ContainerHistory) {
	pod, probes := p.pod, p.Probes()
	ready, _ := lo.Find(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.ContainersReady })
	for _, container := range containersOf(pod) {
		status, own := statusOf(pod, container.Name), events[containerKey{kubeletUID(pod), container.Name}]
		c := report.ContainerHistory{
			Pod: pod.Name, Container: container.Name, Node: pod.Spec.NodeName, PodStarted: lo.FromPtrOr(pod.Status.StartTime, pod.CreationTimestamp).UTC(),
			Restarts: int(status.RestartCount), RunningSince: lo.FromPtr(status.State.Running).StartedAt.UTC(), Waiting: lo.FromPtr(status.State.Waiting).Reason,
			Started: lo.FromPtr(status.Started), Ready: status.Ready, PodReady: ready.Status == corev1.ConditionTrue, ReadyChanged: ready.LastTransitionTime.UTC(),
			LastExit: lastExitOf(status), LastStop: lastStop(own), CountedAt: counts.at[pod.Spec.NodeName],
		}
		if limit, set := container.Resources.Limits[corev1.ResourceMemory]; set {
			c.MemoryLimit = limit.String()
		}
		for _, probe := range lo.Filter(probes, func(probe targets.Probe, _ int) bool { return probe.Container.Name == container.Name }) {
			history := report.ProbeHistory{Role: probe.Role, Settings: probe.Settings, GraceSeconds: graceSeconds(pod, probe), Counters: counts.of(pod, probe)}
			addEvents(&history, own, probes)
			c.Probes = append(c.Probes, history)
		}
		if hasFinished(pod, container, status) {
			continue
		}
		if len(c.Probes) > 0 || c.LastExit != nil {
			all = append(all, c)
		}
	}
	return all
}

// hasFinished holds for a container that has done its work and stays ended, as an init container does.
func hasFinished(pod *corev1.Pod, container corev1.Container, status corev1.ContainerStatus) bool {
	isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name && c.RestartPolicy == nil })
	ended := status.State.Terminated
	return ended != nil && ended.ExitCode == 0 && (isInit || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways)
}

func lastExitOf(status corev1.ContainerStatus) *report.Exit {
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if ended == nil {
		return nil
	}
	return &report.Exit{Reason: ended.Reason, Status: int(ended.ExitCode), StartedAt: ended.StartedAt.UTC(), FinishedAt: ended.FinishedAt.UTC()}
}
