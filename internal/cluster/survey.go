package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Survey is some live workloads, and what could not be read of them.
type Survey struct {
	Workloads []*Workload
	Unread    []report.Unread
	// client spans the namespaces of all the workloads.
	client *kube.Client
}

// SurveyOf is the survey of workloads that were found by name.
func SurveyOf(client *kube.Client, workloads []*Workload) *Survey {
	s := &Survey{Workloads: workloads, client: client}
	for _, w := range workloads {
		s.noteUnread(report.EvidencePods, w.unlisted)
	}
	return s
}

func (s *Survey) noteUnread(source report.Evidence, err error) {
	if err == nil {
		return
	}
	if unread := (report.Unread{Evidence: source, Reason: err.Error()}); !slices.Contains(s.Unread, unread) {
		s.Unread = append(s.Unread, unread)
	}
}

type workloadKey struct {
	namespace string
	owner
}

// SurveyAll lists the workloads of the client's namespace, or of all if it has none. A selector
// keeps those whose own labels, template or pods match it. It fails only if nothing can be listed.
func SurveyAll(ctx context.Context, client *kube.Client, selector string) (*Survey, error) {
	wanted, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	var pods []*corev1.Pod
	podsErr := kube.Each(ctx, client, kube.Pods, kube.Selector{}, func(pod *corev1.Pod) {
		if !job.Owns(pod) && (!hasEnded(pod) || mayBeKilledForGood(pod)) {
			pods = append(pods, slim(pod))
		}
	})
	if podsErr != nil && !kube.IsDenied(podsErr) {
		return nil, podsErr
	}
	s, found, matched := &Survey{client: client}, map[workloadKey]*Workload{}, map[*Workload]bool{}
	s.noteUnread(report.EvidencePods, podsErr)
	workloadOf := func(key workloadKey) *Workload {
		if found[key] == nil {
			found[key] = &Workload{owner: key.owner, client: client.In(key.namespace)}
			s.Workloads = append(s.Workloads, found[key])
		}
		return found[key]
	}
	for _, k := range lo.Filter(kinds, func(k kind, _ int) bool { return k.listed != never }) {
		objects, err := kube.List[object](ctx, client, k.resource, kube.Selector{})
		s.noteUnread(report.EvidenceWorkloads, lo.Ternary(k.listed == ifPossible && (kube.IsDenied(err) || kube.IsNotFound(err)), nil, err))
		for _, o := range objects {
			if template := o.template(); template != nil {
				w := workloadOf(workloadKey{o.Namespace, owner{k.name, o.Name}})
				w.template, w.replicas = template, o.Spec.Replicas
				matched[w] = wanted.Matches(labels.Set(o.Labels)) || wanted.Matches(labels.Set(template.Labels))
			}
		}
	}
	for _, pod := range pods {
		key := workloadKey{pod.Namespace, cronJobOf(pod)}
		if found[key] == nil {
			key.owner = ownerOf(pod)
		}
		w := workloadOf(key)
		w.pods, matched[w] = append(w.pods, *pod), matched[w] || wanted.Matches(labels.Set(pod.Labels))
	}
	if len(s.Workloads) == 0 && len(s.Unread) > 0 {
		return nil, errors.Join(lo.Map(s.Unread, func(u report.Unread, _ int) error { return errors.New(u.Reason) })...)
	}
	s.Workloads = slices.DeleteFunc(s.Workloads, func(w *Workload) bool { return !matched[w] })
	return s, nil
}

// slim drops the bulk of a pod, which no rule reads.
func slim(pod *corev1.Pod) *corev1.Pod {
	pod.ManagedFields, pod.Annotations = nil, lo.PickByKeys(pod.Annotations, []string{corev1.MirrorPodAnnotationKey})
	pod.Spec.Volumes, pod.Spec.Affinity, pod.Spec.Tolerations = nil, nil, nil
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i, c := range containers {
			originals, _ := lo.Find(c.Env, func(v corev1.EnvVar) bool { return v.Name == istioOriginals })
			containers[i].Env, containers[i].VolumeMounts, containers[i].Args, containers[i].Command = []corev1.EnvVar{originals}, nil, nil, nil
		}
	}
	return pod
}

// Unguarded lists the containers that get a Service's traffic and have no readiness probe.
func (s *Survey) Unguarded(ctx context.Context) (all []targets.Unguarded) {
	services, err := kube.List[corev1.Service](ctx, s.client, kube.Services, kube.Selector{})
	s.noteUnread(report.EvidenceServices, err)
	byNamespace := lo.GroupBy(services, func(service corev1.Service) string { return service.Namespace })
	for _, w := range s.Workloads {
		template := w.next()
		kind, name, _ := strings.Cut(w.String(), "/")
		for i := range byNamespace[w.client.Namespace] {
			service := &byNamespace[w.client.Namespace][i]
			if container := targets.UnguardedBy(service, template); container != "" {
				all = append(all, targets.Unguarded{Namespace: w.client.Namespace, Kind: kind, Workload: name, Container: container, Service: service.Name})
			}
		}
	}
	return lo.UniqBy(all, func(u targets.Unguarded) targets.Unguarded { u.Service = ""; return u })
}
