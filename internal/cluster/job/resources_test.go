package job

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"
)

func TestResourcesFitANamespace(t *testing.T) {
	t.Parallel()
	limits := func(item string) string { return "ranges: [{spec: {limits: [" + item + "]}}]" }
	for name, c := range map[string]struct{ policy, given, want string }{
		"no policy":            {"", "", "cpu 200m/0, memory 128Mi/1Gi"},
		"a maximum":            {limits("{max: {cpu: 100m, memory: 256Mi}}"), "", "cpu 100m/100m, memory 128Mi/256Mi"},
		"a minimum":            {limits("{min: {cpu: 500m, memory: 2Gi}}"), "", "cpu 500m/0, memory 2Gi/2Gi"},
		"a default CPU limit":  {limits("{default: {cpu: 100m}}"), "", "cpu 200m/2, memory 128Mi/1Gi"},
		"a ratio":              {limits("{maxLimitRequestRatio: {cpu: 2, memory: 2}}"), "", "cpu 200m/400m, memory 128Mi/256Mi"},
		"a quota on limits":    {"quotas: [{spec: {hard: {limits.cpu: 4}}, status: {used: {limits.cpu: 1}}}]", "", "cpu 200m/750m, memory 128Mi/1Gi"},
		"a quota on requests":  {"quotas: [{spec: {hard: {cpu: 1}}, status: {used: {cpu: 900m}}}]", "", "cpu 50m/0, memory 128Mi/1Gi"},
		"another pod's quota":  {"quotas: [{spec: {hard: {limits.cpu: 0}, scopes: [Terminating]}}]", "", "cpu 200m/0, memory 128Mi/1Gi"},
		"a quota that is full": {"quotas: [{metadata: {name: q}, spec: {hard: {requests.memory: 1Mi}}}]", "", "quota q has 1Mi of requests.memory left, and the run needs 2 pods of 48Mi"},
		"what was given":       {limits("{max: {cpu: 1}}"), "limits.cpu=3, memory=64Mi", "cpu 200m/3, memory 64Mi/64Mi"},
		"a limit and a ratio":  {limits("{maxLimitRequestRatio: {cpu: 2}}"), "limits.cpu=3", "cpu 1500m/3, memory 128Mi/1Gi"},
	} {
		var policy Policy
		if err := yaml.Unmarshal([]byte(c.policy), &policy); err != nil {
			t.Fatal(err)
		}
		r, refusals := policy.Fit(lo.Must(ParseResources(c.given)), 2)
		if got := lo.FirstOr(refusals, fmt.Sprintf("cpu %s/%s, memory %s/%s", r.Requests.Cpu(), r.Limits.Cpu(), r.Requests.Memory(), r.Limits.Memory())); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	for _, text := range []string{"cpu", "cpu=much", "gpu=1", "cpu=-1", "requests.limits.cpu=1", "memory=100"} {
		if _, err := ParseResources(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestOverrides(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{spec: {nodeSelector: {pool: tools}}}`:                                                     "",
		`{"apiVersion": "v1", "kind": "Pod", "spec": {"nodeSelector": {"pool": "tools"}}}`:          "",
		`{kind: Job, metadata: {name: x}, spec: {template: {spec: {nodeSelector: {pool: tools}}}}}`: "",
		`{spec: {nodeSelector: {pool: tools}, containers: [{name: probebench, env: [{name: A}]}]}}`: "",
		`{spec: {nodeSelectr: {pool: tools}}}`:                                                      "nodeSelectr",
		`{spec: {containers: [{name: main}]}}`:                                                      "named probebench",
		`{nodeSelector: {pool: tools}}`:                                                             "under metadata or spec",
		``:                                                                                          "under metadata or spec",
	} {
		overrides, err := ParseOverrides([]byte(text))
		if want != "" || err != nil {
			if err == nil || want == "" || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v, want %q", text, err, want)
			}
			continue
		}
		job := lo.Must(Prober(Spec{Name: "p", Image: "i", Overrides: overrides}))[0].Object.(*batchv1.Job)
		if pod := job.Spec.Template.Spec; job.Name != "p" || pod.NodeSelector["pool"] != "tools" || len(pod.NodeSelector) != 2 || pod.Containers[0].Image != "i" {
			t.Errorf("%s: %+v", text, job)
		}
	}
}
