package job

import (
	"bytes"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/cluster/kube"
)

// Bundle is a set of objects. The first is a Job, which will own the others.
type Bundle []Object

// Object is an object and the collection that it belongs in.
type Object struct {
	Resource kube.Resource
	metav1.Object
}

// Rules are the permissions that it takes to create the bundle, await it and remove it. Nobody may grant what they lack.
func (b Bundle) Rules() (rules []rbacv1.PolicyRule) {
	for _, object := range b {
		rules = append(rules, object.Resource.Rule("", "create", "delete"))
		switch object := object.Object.(type) {
		case *batchv1.Job:
			rules = append(rules, kube.Jobs.Rule("", "get"), kube.Pods.Rule("", "list"))
		case *rbacv1.Role:
			rules = append(rules, object.Rules...)
		}
	}
	return rules
}

// Trials are objects that admission treats as it would the bundle's, while none of them exists.
// Most policies act on pods, so each Job is followed by one of its pods.
func (b Bundle) Trials() (trials Bundle) {
	for _, object := range b {
		if object.Resource != kube.Roles && object.Resource != kube.RoleBindings {
			trials = append(trials, object)
		}
		if job, isJob := object.Object.(*batchv1.Job); isJob {
			template := job.Spec.Template.DeepCopy()
			pod := &corev1.Pod{TypeMeta: coreType("Pod"), ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Name, pod.Namespace = job.Name, job.Namespace
			if pod.Spec.ServiceAccountName == job.Name {
				pod.Spec.ServiceAccountName = "" // it is created with the Job
			}
			trials = append(trials, Object{kube.Pods, pod})
		}
	}
	return trials
}

// Describe names each object as kubectl would.
func (b Bundle) Describe() []string {
	var names []string
	for _, object := range b {
		name := object.Resource.String() + "/" + object.GetName()
		if job, isJob := object.Object.(*batchv1.Job); isJob && job.Spec.Parallelism != nil {
			name += fmt.Sprintf(", with parallelism %d", *job.Spec.Parallelism)
		}
		names = append(names, name)
	}
	return names
}

// YAML is the bundle for kubectl apply, with the first Job last so that all it needs is there.
func (b Bundle) YAML() ([]byte, error) {
	var documents [][]byte
	for i := range b {
		document, err := yaml.Marshal(b[(i+1)%len(b)].Object)
		if err != nil {
			return nil, err
		}
		documents = append(documents, bytes.TrimSuffix(document, []byte("status: {}\n")))
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
