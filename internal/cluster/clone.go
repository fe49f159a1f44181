package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
)

// CloneNotice is to be shown before a clone is made.
const CloneNotice = "A clone gets no traffic from Services, but it runs with the pod's configuration and credentials: " +
	"it talks to the same databases and takes from the same queues."

// CheckClone refuses a pod whose copy would share more than its configuration with it.
func (p *Pod) CheckClone() error {
	const anyway = "; pass --allow-disruption to clone it anyway"
	for _, volume := range p.pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			return fmt.Errorf("a clone of pod %s would mount PersistentVolumeClaim %s, and could write to its data%s", p.pod.Name, claim.ClaimName, anyway)
		}
		if (volume.HostPath != nil || volume.NFS != nil) && writesTo(p.pod, volume.Name) {
			return fmt.Errorf("a clone of pod %s would share volume %s with it, and could write to its data%s", p.pod.Name, volume.Name, anyway)
		}
	}
	if p.pod.Spec.HostNetwork {
		return fmt.Errorf("a clone of pod %s would listen on its node's own ports, and could get live traffic%s", p.pod.Name, anyway)
	}
	return nil
}

func writesTo(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(containersOf(pod), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}

// Start replaces any earlier clone with a new one, and says when its containers began to run.
func (s *Session) Start(ctx context.Context) (time.Time, error) {
	if err := s.leave(ctx); err != nil {
		return time.Time{}, err
	}
	client := s.chosen.client
	asked := time.Now()
	clone, err := job.Create(ctx, client, job.Bundle{{Resource: kube.Jobs, Object: cloneOf(s.chosen.pod, s.chosen.name, s.options.Deadline)}})
	if err != nil {
		return time.Time{}, fmt.Errorf("create the clone: %w", err)
	}
	clone.Lease(ctx)
	s.mu.Lock()
	s.clone = clone
	s.mu.Unlock()

	pods, err := job.Await(ctx, client, clone.Job.Name, 1)
	if err != nil {
		return time.Time{}, err
	}
	pod, lastSeen := &pods[0], time.Now()
	if !isRunning(pod) {
		return time.Time{}, errors.New("the clone ended at once: " + cmp.Or(exitOf(pod), "an init container failed"))
	}
	route, err := s.reach(ctx, pod)
	if err != nil {
		return time.Time{}, err
	}
	s.mu.Lock()
	s.route = route
	s.mu.Unlock()
	s.options.Say(fmt.Sprintf("Clone %s runs on node %s", pod.Name, pod.Spec.NodeName))
	return localStart(startOf(pod), clone.Job.CreationTimestamp.Time, asked, lastSeen), nil
}

// Exited delivers a clause if a container of the latest clone ends.
func (s *Session) Exited() <-chan string { return s.exited }

// startOf is when the first of a pod's containers started, sidecars aside.
func startOf(pod *corev1.Pod) time.Time {
	var first time.Time
	for _, status := range pod.Status.ContainerStatuses {
		if running := status.State.Running; running != nil && (first.IsZero() || running.StartedAt.Time.Before(first)) {
			first = running.StartedAt.Time
		}
	}
	return first
}

// localStart puts a container's start on this machine's clock. The cluster's
// clock read created at about asked, and the start lies between asked and lastSeen.
// Like the kubelet's own, it is rounded down to a second.
func localStart(started, created, asked, lastSeen time.Time) time.Time {
	if skew := created.Sub(asked); skew < -time.Second || skew > time.Second {
		started = started.Add(-skew - time.Second)
	}
	// Counting from asked keeps its monotonic reading.
	return asked.Add(min(max(started.Sub(asked), 0), lastSeen.Sub(asked)))
}

// cloneOf wraps the copy in a Job, which is what can expire. The copy has none
// of the pod's labels, so no Service selects it and no controller adopts it.
func cloneOf(pod *corev1.Pod, workload string, deadline time.Duration) *batchv1.Job {
	spec := pod.Spec.DeepCopy()
	spec.NodeName, spec.Hostname, spec.Subdomain = "", "", ""
	spec.EphemeralContainers, spec.ReadinessGates, spec.ActiveDeadlineSeconds = nil, nil, nil
	// Admission sets these again. A clone must not push another pod off its node.
	spec.Priority, spec.PriorityClassName, spec.PreemptionPolicy, spec.Overhead = nil, "", nil, nil
	// These spread replicas, which a clone is not.
	spec.TopologySpreadConstraints = nil
	if spec.Affinity != nil {
		spec.Affinity.PodAntiAffinity = nil
	}
	spec.TerminationGracePeriodSeconds = new(int64(cloneGraceSeconds))
	for i := range spec.Containers {
		disarm(&spec.Containers[i], spec.HostNetwork)
		spec.Containers[i].StartupProbe, spec.Containers[i].RestartPolicy, spec.Containers[i].RestartPolicyRules = nil, nil, nil
	}
	for i := range spec.InitContainers {
		disarm(&spec.InitContainers[i], spec.HostNetwork)
	}

	wrapper := job.Spec{Namespace: pod.Namespace, Deadline: deadline, Life: job.ShortLife}
	clone := wrapper.Job(job.UniqueName(workload), "clone", *spec)
	annotations := maps.Clone(pod.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(ownAnnotations, func(part string) bool { return strings.Contains(key, part) })
	})
	// The spec already holds any sidecar, so the Job's own annotations, which ask for none, prevail.
	for key, value := range annotations {
		if _, set := clone.Spec.Template.Annotations[key]; !set {
			clone.Spec.Template.Annotations[key] = value
		}
	}
	return clone
}

const cloneGraceSeconds = 5

// ownAnnotations are parts of the keys that hold a pod's own identity or
// addresses, or that invite a scraper.
var ownAnnotations = []string{
	"cni.projectcalico.org/", "k8s.v1.cni.cncf.io/network-status", "k8s.ovn.org/", "ovn.kubernetes.io/", "vpc.amazonaws.com/",
	"kubernetes.io/config.", "kubectl.kubernetes.io/last-applied-configuration", "prometheus.io/scrape",
}

// disarm leaves a container no probe that can kill it, and no port on its node.
func disarm(container *corev1.Container, hostNetwork bool) {
	container.LivenessProbe, container.ReadinessProbe = nil, nil
	// A sidecar's startup probe also holds back the containers after it.
	if container.StartupProbe != nil {
		container.StartupProbe.FailureThreshold = math.MaxInt32
	}
	// In-place resizing is for pods that can restart.
	container.ResizePolicy = nil
	for i := range container.Ports {
		if !hostNetwork {
			container.Ports[i].HostPort = 0
		}
	}
}
