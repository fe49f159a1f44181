package cluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

func isRunning(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != ""
}

// hasEnded holds for a pod that is being deleted too.
func hasEnded(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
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

// kubeletPasses says whether the pod's status proves that the kubelet gets through with one of its probes.
func kubeletPasses(pod *corev1.Pod, probe targets.Probe, all []targets.Probe, now time.Time) bool {
	status := statusOf(pod, probe.Container.Name)
	switch started := lo.FromPtr(status.Started); {
	case status.State.Running == nil:
		return false
	case probe.Role == targets.Readiness:
		return status.Ready
	case probe.Role == targets.Startup:
		return started
	default:
		return started && now.Sub(status.State.Running.StartedAt.Time) > killedWithin(pod, probe, all)
	}
}

// graceSeconds is how long a container may take to exit once a probe has tripped.
func graceSeconds(pod *corev1.Pod, probe targets.Probe) int {
	container, _ := lo.Find(containersOf(pod), func(c corev1.Container) bool { return c.Name == probe.Container.Name })
	own := lo.FromPtr(lo.Ternary(probe.Role == targets.Startup, container.StartupProbe, container.LivenessProbe)).TerminationGracePeriodSeconds
	return int(lo.FromPtrOr(cmp.Or(own, pod.Spec.TerminationGracePeriodSeconds), corev1.DefaultTerminationGracePeriodSeconds))
}

// killedWithin is the longest that a container can run while its liveness probe is refused.
func killedWithin(pod *corev1.Pod, liveness targets.Probe, probes []targets.Probe) time.Duration {
	seconds := graceSeconds(pod, liveness)
	for _, probe := range probes {
		if probe.Container.Name == liveness.Container.Name && probe.Role != targets.Readiness {
			seconds += probe.Settings.InitialDelaySeconds + probe.Settings.DetectSeconds()
		}
	}
	return time.Duration(seconds) * time.Second
}
