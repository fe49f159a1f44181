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
	var pods, failed []*corev1.Pod
	for _, w := range s.Workloads {
		pods, failed = append(pods, w.podsWhere(isCurrent)...), append(failed, w.podsWhere(mayBeKilledForGood)...)
	}
	events, counts := map[containerKey][]corev1.Event{}, newCounts()
	if len(pods)+len(failed) > 0 {
		events = s.readEvents(ctx)
	}
	if len(pods) > 0 {
		if options.Prometheus != nil {
			s.noteUnread(report.EvidenceCounters, options.Prometheus.read(ctx, s.client.Namespace, options.Since, pods, counts))
		} else {
			s.noteUnread(report.EvidenceCounters, readNodes(ctx, s.client, pods, counts))
		}
	}

	history := &report.History{ReadAt: time.Now().UTC().Truncate(time.Second), SinceSeconds: int(options.Since.Seconds()), Unread: s.Unread}
	for _, w := range s.Workloads {
		known := slices.ContainsFunc(kinds, func(k kind) bool { return k.name == w.kind })
		workload := report.Workload{Name: w.String(), Namespace: w.client.Namespace, Replicas: w.replicas, Unnamed: !known}
		for _, pod := range slices.Concat(w.podsWhere(isCurrent), w.podsWhere(mayBeKilledForGood)) {
			if containers := historyOf(&Pod{Workload: w, pod: pod}, events, counts); isCurrent(pod) || slices.ContainsFunc(containers, wasKilled) {
				workload.Pods, workload.Containers = workload.Pods+1, append(workload.Containers, containers...)
			}
		}
		history.Workloads = append(history.Workloads, workload)
	}
	return history
}

func (w *Workload) podsWhere(keep func(*corev1.Pod) bool) []*corev1.Pod {
	return slices.DeleteFunc(lo.ToSlicePtr(w.pods), func(pod *corev1.Pod) bool { return !keep(pod) })
}

func isCurrent(pod *corev1.Pod) bool { return !hasEnded(pod) }

// mayBeKilledForGood holds for a pod that failed with a probe that can kill, as a Job's does. One that its node ended has a reason.
func mayBeKilledForGood(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed && pod.Status.Reason == "" && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.LivenessProbe != nil || c.StartupProbe != nil })
}

// wasKilled allows for a pod's last container, whose kill is recorded as a plain stop if it will not be restarted.
func wasKilled(c report.ContainerHistory) bool {
	return slices.ContainsFunc(c.Probes, func(p report.ProbeHistory) bool {
		return p.Kills > 0 || p.Role != targets.Readiness && len(p.Misses) > 0 && !c.LastStop.IsZero()
	})
}

// containerKey names a container by its pod's UID.
type containerKey struct{ uid, name string }

// kubeletUID is the pod's UID as its kubelet knows it, which for a static pod is not the API server's.
func kubeletUID(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[corev1.MirrorPodAnnotationKey], string(pod.UID))
}

func (s *Survey) readEvents(ctx context.Context) map[containerKey][]corev1.Event {
	var all []corev1.Event
	for _, reason := range []string{reasonUnhealthy, reasonStarted, reasonKilling} {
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
			LastExit: lastExitOf(status), LastStart: lastOf(own, reasonStarted), LastStop: lastOf(own, reasonKilling), CountedAt: counts.at[pod.Spec.NodeName],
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
		if len(c.Probes) > 0 || c.LastExit != nil || c.RunningSince.IsZero() {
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
