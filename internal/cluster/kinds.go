package cluster

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/targets"
)

// kind is a type of object that leads to pods.
type kind struct {
	name     string
	short    string
	resource kube.Resource
	listed   listing
}

// listing says whether a survey lists a kind. It finds the other workloads by their pods.
type listing int

const (
	never listing = iota
	always
	// ifPossible is for a kind that most clusters lack. RBAC refuses a list before that shows.
	ifPossible
)

const (
	kindPod        = "Pod"
	kindService    = "Service"
	kindDeployment = "Deployment"
	kindRollout    = "Rollout"
	kindCronJob    = "CronJob"
	kindOpenShift  = "DeploymentConfig"
)

var kinds = []kind{
	{kindPod, "po", kube.Pods, never},
	{kindDeployment, "deploy", kube.Resource{Group: "apps", Version: "v1", Name: "deployments"}, always},
	{"StatefulSet", "sts", kube.Resource{Group: "apps", Version: "v1", Name: "statefulsets"}, always},
	{"DaemonSet", "ds", kube.Resource{Group: "apps", Version: "v1", Name: "daemonsets"}, always},
	{"ReplicaSet", "rs", kube.Resource{Group: "apps", Version: "v1", Name: "replicasets"}, never},
	{"ReplicationController", "rc", kube.Resource{Version: "v1", Name: "replicationcontrollers"}, never},
	{"Job", "job", kube.Jobs, never},
	{kindCronJob, "cj", kube.Resource{Group: "batch", Version: "v1", Name: "cronjobs"}, ifPossible},
	{kindService, "svc", kube.Services, never},
	{kindRollout, "ro", kube.Resource{Group: "argoproj.io", Version: "v1alpha1", Name: "rollouts"}, ifPossible},
	{kindOpenShift, "dc", kube.Resource{Group: "apps.openshift.io", Version: "v1", Name: "deploymentconfigs"}, ifPossible},
}

// parseRef reads TYPE/NAME, with a type in any of kubectl's spellings.
func parseRef(ref string) (kind, string, error) {
	typed, name, _ := strings.Cut(ref, "/")
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/%") {
		return kind{}, "", fmt.Errorf("%q is not TYPE/NAME, such as deploy/api", ref)
	}
	word, group, _ := strings.Cut(strings.ToLower(typed), ".")
	var known []string
	for _, k := range kinds {
		if k.isCalled(word) && slices.Contains([]string{"", k.resource.Group, k.resource.Version, k.resource.Version + "." + k.resource.Group}, group) {
			return k, name, nil
		}
		known = append(known, strings.ToLower(k.name))
	}
	return kind{}, "", fmt.Errorf("unknown type %q in %q: use %s, or pick pods with -l", typed, ref, strings.Join(known, ", "))
}

func (k kind) isCalled(word string) bool {
	return slices.Contains([]string{strings.ToLower(k.name), k.short, k.resource.Name}, word)
}

// Names says whether TYPE/NAME, spelled in any of kubectl's ways, is the workload of a manifest's probe.
func Names(ref string, probe targets.Probe) bool {
	typed, name, _ := strings.Cut(ref, "/")
	word, _, _ := strings.Cut(strings.ToLower(typed), ".")
	// A manifest can be of any kind. Its Service with probes is Knative's.
	own, _ := lo.Find(kinds, func(k kind) bool { return k.name == probe.Kind && k.name != kindService })
	own = cmp.Or(own, kind{probe.Kind, lo.Ternary(probe.Kind == kindService, "ksvc", ""), kube.Resource{Name: strings.ToLower(probe.Kind) + "s"}, never})
	return name == probe.Workload && own.isCalled(word)
}

// object is the part that all workloads share.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas    int
		Selector    json.RawMessage
		Template    *corev1.PodTemplateSpec
		JobTemplate struct {
			Spec struct{ Template *corev1.PodTemplateSpec }
		}
	}
}

// template is nil for a Service, and for a Rollout that refers to a Deployment's.
func (o *object) template() *corev1.PodTemplateSpec {
	if o.Spec.Template != nil && len(o.Spec.Template.Spec.Containers) > 0 {
		return o.Spec.Template
	}
	return o.Spec.JobTemplate.Spec.Template
}

// selector is in kubectl's syntax, and empty where the object has none.
func (o *object) selector() (string, error) {
	var plain labels.Set
	if len(o.Spec.Selector) == 0 || json.Unmarshal(o.Spec.Selector, &plain) == nil {
		return plain.String(), nil
	}
	var structured metav1.LabelSelector
	if err := json.Unmarshal(o.Spec.Selector, &structured); err != nil {
		return "", err
	}
	selector, err := metav1.LabelSelectorAsSelector(&structured)
	if err != nil {
		return "", err
	}
	return selector.String(), nil
}

// owner is the workload that a pod belongs to.
type owner struct{ kind, name string }

func (o owner) String() string { return strings.ToLower(o.kind) + "/" + o.name }

// ownerOf goes by the names and labels that controllers give, which takes no
// permission to read the objects in between.
func ownerOf(pod *corev1.Pod) owner {
	controller := metav1.GetControllerOf(pod)
	if controller == nil || controller.Kind == "Node" {
		return owner{kindPod, pod.Name}
	}
	for label, kind := range map[string]string{"pod-template-hash": kindDeployment, "rollouts-pod-template-hash": kindRollout} {
		if name, ok := strings.CutSuffix(controller.Name, "-"+pod.Labels[label]); ok && controller.Kind == "ReplicaSet" {
			return owner{kind, name}
		}
	}
	if name := pod.Labels["deploymentconfig"]; name != "" && controller.Kind == "ReplicationController" {
		return owner{kindOpenShift, name}
	}
	return owner{controller.Kind, controller.Name}
}

// cronJobOf is the CronJob that the pod would belong to, by the name of its Job. It is zero where there can be none.
func cronJobOf(pod *corev1.Pod) owner {
	job := ownerOf(pod)
	if name, numbered := strings.CutSuffix(strings.TrimRight(job.name, "0123456789"), "-"); numbered && job.kind == "Job" {
		return owner{kindCronJob, name}
	}
	return owner{}
}

// owns tells a workload's pods from others that its selector happens to match.
func (o owner) owns(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOf(pod)
	switch {
	case controller == nil:
		return false
	case o.kind == kindCronJob:
		return cronJobOf(pod) == o
	default:
		return ownerOf(pod) == o || owner{controller.Kind, controller.Name} == o
	}
}
