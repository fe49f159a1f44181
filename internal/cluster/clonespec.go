package cluster

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
)

// CloneJob is what a start of a clone creates.
func (p *Pod) CloneJob(deadline time.Duration, keepHooks bool) job.Bundle {
	return job.Bundle{{Resource: kube.Jobs, Object: cloneOf(p.pod, p.name, deadline, keepHooks)}}
}

// CheckClone refuses a pod whose copy would share more than its configuration with it.
func (p *Pod) CheckClone() error {
	const anyway = "; pass --allow-disruption to clone it anyway"
	for _, volume := range p.pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			return fmt.Errorf("a clone of pod %s would mount PersistentVolumeClaim %s, and could write to its data%s", p.pod.Name, claim.ClaimName, anyway)
		}
		if !isOwn(volume.VolumeSource) && writesTo(p.pod, volume.Name) {
			return fmt.Errorf("a clone of pod %s would share volume %s with it, and could write to its data%s", p.pod.Name, volume.Name, anyway)
		}
	}
	if p.pod.Spec.HostNetwork {
		return fmt.Errorf("a clone of pod %s would listen on its node's own ports, and could get live traffic%s", p.pod.Name, anyway)
	}
	return nil
}

// isOwn holds for the volumes of which each pod gets its own, or that nobody can write to.
func isOwn(v corev1.VolumeSource) bool {
	return v.EmptyDir != nil || v.Ephemeral != nil || v.ConfigMap != nil || v.Secret != nil || v.DownwardAPI != nil || v.Projected != nil || v.Image != nil ||
		lo.FromPtr(lo.FromPtr(v.CSI).ReadOnly)
}

func writesTo(pod *corev1.Pod, volume string) bool {
	return slices.ContainsFunc(containersOf(pod), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}

// cloneOf wraps the copy in a Job, which is what can expire. The copy has none
// of the pod's labels, so no Service selects it and no controller adopts it.
func cloneOf(pod *corev1.Pod, workload string, deadline time.Duration, keepHooks bool) *batchv1.Job {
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
	// A preStop hook may deregister the real app, and needs the pod's own grace period.
	if !keepHooks {
		spec.TerminationGracePeriodSeconds = new(int64(cloneGraceSeconds))
		for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
			if container.Lifecycle != nil {
				container.Lifecycle.PreStop = nil
			}
		}
	}
	labelCopies := redirectLabels(spec, pod.Labels)
	for i := range spec.Containers {
		disarm(&spec.Containers[i], spec.HostNetwork)
		spec.Containers[i].StartupProbe, spec.Containers[i].RestartPolicy, spec.Containers[i].RestartPolicyRules = nil, nil, nil
	}
	for i := range spec.InitContainers {
		disarm(&spec.InitContainers[i], spec.HostNetwork)
	}

	wrapper := job.Spec{Namespace: pod.Namespace, Deadline: deadline, Life: job.ShortLife}
	clone := wrapper.Job(job.UniqueName(workload), "clone", *spec)
	if pod.Annotations[istioInjected] != "" {
		// Istio's CNI sets up no redirect for a pod that opts out, and the sidecar in the spec would not start.
		delete(clone.Spec.Template.Labels, "sidecar.istio.io/inject")
		delete(clone.Spec.Template.Annotations, "sidecar.istio.io/inject")
	}
	annotations := lo.Assign(pod.Annotations, labelCopies)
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

// redirectLabels has the Downward API read the pod's labels from annotations, which it returns, since a clone has none of the labels.
func redirectLabels(spec *corev1.PodSpec, labels map[string]string) map[string]string {
	var fields []*corev1.ObjectFieldSelector
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		fields = append(fields, lo.Map(container.Env, func(v corev1.EnvVar, _ int) *corev1.ObjectFieldSelector { return lo.FromPtr(v.ValueFrom).FieldRef })...)
	}
	for _, volume := range spec.Volumes {
		projected := lo.FlatMap(lo.FromPtr(volume.Projected).Sources, func(s corev1.VolumeProjection, _ int) []corev1.DownwardAPIVolumeFile {
			return lo.FromPtr(s.DownwardAPI).Items
		})
		for _, file := range slices.Concat(lo.FromPtr(volume.DownwardAPI).Items, projected) {
			fields = append(fields, file.FieldRef)
		}
	}
	all := lo.Map(slices.Sorted(maps.Keys(labels)), func(key string, _ int) string { return fmt.Sprintf("%s=%q", key, labels[key]) })
	annotations := map[string]string{}
	for _, field := range lo.Compact(fields) {
		if subscript, isLabel := strings.CutPrefix(field.FieldPath, "metadata.labels"); isLabel {
			name := fmt.Sprintf("probebench/label-%d", len(annotations))
			annotations[name] = lo.Ternary(subscript == "", strings.Join(all, "\n"), labels[strings.Trim(subscript, "[']")])
			field.FieldPath = "metadata.annotations['" + name + "']"
		}
	}
	return annotations
}

// ownAnnotations are parts of the keys that hold a pod's own identity or
// addresses, or that invite a scraper.
var ownAnnotations = []string{
	"cni.projectcalico.org/", "k8s.v1.cni.cncf.io/network-status", "k8s.ovn.org/", "ovn.kubernetes.io/", "vpc.amazonaws.com/",
	"kubernetes.io/config.", "kubectl.kubernetes.io/last-applied-configuration", "prometheus.io/scrape", istioAmbient,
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
