// Package cluster talks to Kubernetes and returns facts. It finds workloads, reads
// their history, and reaches a live pod through tunnels or from a Job.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/targets"
)

// Query names live workloads, by TYPE/NAME or by a label selector.
type Query struct {
	Refs     []string
	Selector string
}

// Validate finds what is wrong with a query without asking a cluster.
func (q Query) Validate() error {
	for _, ref := range q.Refs {
		if _, _, err := parseRef(ref); err != nil {
			return err
		}
	}
	if _, err := labels.Parse(q.Selector); err != nil {
		return fmt.Errorf("-l: %w", err)
	}
	return nil
}

// Workload is a live workload and its pods.
type Workload struct {
	owner
	client *kube.Client
	// template is nil where only pods were read.
	template *corev1.PodTemplateSpec
	pods     []corev1.Pod
	// replicas is spec.replicas, or 0.
	replicas int
	// selector is what the pods were listed by.
	selector string
	// unlisted says why there are no pods, where they could not be listed.
	unlisted error
}

// Find looks workloads up. It finds at least one.
func Find(ctx context.Context, client *kube.Client, query Query) ([]*Workload, error) {
	var found []*Workload
	if query.Selector != "" {
		var err error
		if found, err = findByLabels(ctx, client, query.Selector); err != nil {
			return nil, err
		}
	}
	for _, ref := range query.Refs {
		more, err := findByRef(ctx, client, ref)
		if err != nil {
			return nil, err
		}
		for _, workload := range more {
			if !slices.ContainsFunc(found, func(w *Workload) bool { return w.owner == workload.owner }) {
				found = append(found, workload)
			}
		}
	}
	return found, nil
}

func findByRef(ctx context.Context, client *kube.Client, ref string) ([]*Workload, error) {
	kind, name, err := parseRef(ref)
	if err != nil {
		return nil, err
	}
	workload := &Workload{owner: owner{kind.name, name}, client: client}
	if kind.name == kindPod {
		if workload.readPods(ctx); workload.unlisted != nil {
			return nil, workload.unlisted
		}
		return []*Workload{workload}, nil
	}

	object, err := kube.Get[object](ctx, client, kind.resource, name)
	if err != nil {
		return nil, err
	}
	selector, err := object.selector()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the selector of %s: %w", ref, err)
	case kind.name == kindService && selector == "":
		return nil, fmt.Errorf("%s has no selector, so it leads to no pod", ref)
	case kind.name == kindService:
		return findByLabels(ctx, client, selector)
	}
	workload.template, workload.selector, workload.replicas = object.template(), selector, object.Spec.Replicas
	workload.readPods(ctx)
	if workload.template == nil && len(workload.pods) == 0 {
		return nil, cmp.Or(workload.unlisted, fmt.Errorf("%s has neither a pod template nor a pod", ref))
	}
	return []*Workload{workload}, nil
}

func (w *Workload) readPods(ctx context.Context) {
	if w.kind != kindPod {
		w.pods, w.unlisted = kube.List[corev1.Pod](ctx, w.client, kube.Pods, kube.Selector{Labels: w.selector})
		w.pods = slices.DeleteFunc(w.pods, func(pod corev1.Pod) bool { return !w.owns(&pod) })
		return
	}
	pod, err := kube.Get[corev1.Pod](ctx, w.client, kube.Pods, w.name)
	if w.pods, w.unlisted = nil, err; err == nil {
		w.pods = []corev1.Pod{*pod}
	}
}

func findByLabels(ctx context.Context, client *kube.Client, selector string) ([]*Workload, error) {
	pods, err := kube.List[corev1.Pod](ctx, client, kube.Pods, kube.Selector{Labels: selector})
	if err != nil {
		return nil, err
	}
	if len(pods) == 0 {
		return nil, fmt.Errorf("no pod matches %s in namespace %s", selector, client.Namespace)
	}
	var found []*Workload
	for _, pod := range pods {
		owner := ownerOf(&pod)
		i := slices.IndexFunc(found, func(w *Workload) bool { return w.owner == owner })
		if i < 0 {
			i, found = len(found), append(found, &Workload{owner: owner, client: client, selector: selector})
		}
		found[i].pods = append(found[i].pods, pod)
	}
	return found, nil
}

// next is what the workload's next pod would be like.
func (w *Workload) next() *corev1.PodTemplateSpec {
	if w.template != nil {
		return w.template
	}
	return &corev1.PodTemplateSpec{ObjectMeta: w.pods[0].ObjectMeta, Spec: w.pods[0].Spec}
}

// Declared lists the probes that the workload's next pod would have.
func (w *Workload) Declared() []targets.Probe { return w.probesOf(&w.next().Spec) }

// Choose picks the pod to measure: the named one, or else the newest running
// one, and a Ready one if there is any.
func (w *Workload) Choose(name string) (*Pod, error) {
	if w.unlisted != nil {
		return nil, w.unlisted
	}
	var running []corev1.Pod
	var others []string
	for _, pod := range w.pods {
		switch {
		case name != "" && pod.Name != name:
		case isRunning(&pod):
			running = append(running, pod)
		default:
			others = append(others, pod.Name+" is "+stateOf(&pod))
		}
	}
	switch {
	case len(running) > 0:
		pod := slices.MaxFunc(running, byFitness)
		return &Pod{Workload: w, pod: &pod}, nil
	case len(others) > 0:
		return nil, fmt.Errorf("%s has no running pod: %s", w, strings.Join(others[:min(len(others), 3)], ", "))
	case name != "":
		return nil, fmt.Errorf("%s has no pod %s", w, name)
	default:
		return nil, fmt.Errorf("%s has no pod in namespace %s", w, w.client.Namespace)
	}
}

func byFitness(a, b corev1.Pod) int {
	switch {
	case isReady(&a) == isReady(&b):
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(b.Name, a.Name))
	case isReady(&a):
		return 1
	default:
		return -1
	}
}
