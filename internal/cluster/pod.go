package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

func isRunning(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != ""
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// stateOf is the status that kubectl get shows, in short.
func stateOf(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "Terminating"
	}
	for _, status := range statusesOf(pod) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "" {
			return "in " + waiting.Reason
		}
	}
	return string(pod.Status.Phase)
}

func containersOf(pod *corev1.Pod) []corev1.Container {
	return slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
}

func statusesOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

// statusOf is the zero value for a container that has no status yet.
func statusOf(pod *corev1.Pod, container string) corev1.ContainerStatus {
	for _, status := range statusesOf(pod) {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// kubeletReaches says whether the pod's status proves that the kubelet's own
// probes get through to a port of the pod's IP.
func kubeletReaches(pod *corev1.Pod, probes []targets.Probe, port int, now time.Time) bool {
	return slices.ContainsFunc(probes, func(probe targets.Probe) bool {
		status := statusOf(pod, probe.Container.Name)
		if probe.Request.Port != port || status.State.Running == nil {
			return false
		}
		started := status.Started != nil && *status.Started
		switch probe.Role {
		case targets.Readiness:
			return status.Ready
		case targets.Startup:
			return started
		default:
			return started && now.Sub(status.State.Running.StartedAt.Time) > killedWithin(pod, probe, probes)
		}
	})
}

// killedWithin is the longest that a container can run while its liveness probe is refused.
func killedWithin(pod *corev1.Pod, liveness targets.Probe, probes []targets.Probe) time.Duration {
	seconds := corev1.DefaultTerminationGracePeriodSeconds
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		seconds = int(*grace)
	}
	for _, probe := range probes {
		if probe.Container.Name == liveness.Container.Name && probe.Role != targets.Readiness {
			seconds += probe.Settings.InitialDelaySeconds + probe.Settings.DetectSeconds()
		}
	}
	return time.Duration(seconds) * time.Second
}
