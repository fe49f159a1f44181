package job

import (
	"encoding/json"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

// Overrides is a strategic merge patch of a Job, as JSON. Empty changes nothing.
type Overrides []byte

// ParseOverrides reads a patch of the pod, as kubectl run --overrides takes it, or one of the whole Job.
func ParseOverrides(text []byte) (Overrides, error) {
	patch, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	var parts struct {
		Metadata json.RawMessage `json:"metadata,omitempty"`
		Spec     json.RawMessage `json:"spec,omitempty"`
	}
	var spec struct{ Template json.RawMessage }
	switch {
	case json.Unmarshal(patch, &parts) != nil || parts.Metadata == nil && parts.Spec == nil:
		return nil, errors.New("want a part of a pod, under metadata or spec, as in {spec: {nodeSelector: {pool: tools}}}")
	case json.Unmarshal(parts.Spec, &spec) != nil || spec.Template == nil:
		pod, _ := json.Marshal(parts) // Its parts are JSON already.
		patch = fmt.Appendf(nil, `{"spec":{"template":%s}}`, pod)
	}
	_, err = Overrides(patch).apply(Spec{}.Job("trial", "", Spec{}.pod(nil, nil)))
	return patch, err
}

func (o Overrides) apply(job *batchv1.Job) (*batchv1.Job, error) {
	if len(o) == 0 {
		return job, nil
	}
	before, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	after, err := strategicpatch.StrategicMergePatch(before, o, job)
	if err != nil {
		return nil, err
	}
	patched := &batchv1.Job{}
	if err := yaml.UnmarshalStrict(after, patched); err != nil {
		return nil, err
	}
	if containers := patched.Spec.Template.Spec.Containers; len(containers) != 1 || containers[0].Name != containerName {
		return nil, errors.New("the pod has one container, named " + containerName)
	}
	// A run finds its Job by name, and its pod must end.
	patched.Name, patched.Namespace, patched.Spec.Template.Spec.RestartPolicy = job.Name, job.Namespace, corev1.RestartPolicyNever
	return patched, nil
}
