package cluster

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/cluster/kube"
)

func podOf(t *testing.T, manifest string) *corev1.Pod {
	t.Helper()
	pod := new(corev1.Pod)
	if err := yaml.UnmarshalStrict([]byte(manifest), pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

func targetOf(pod *corev1.Pod) *Pod {
	return &Pod{Workload: &Workload{owner: ownerOf(pod), client: &kube.Client{Namespace: "shop"}}, pod: pod}
}

func TestParseRef(t *testing.T) {
	t.Parallel()
	for ref, want := range map[string]string{
		"deploy/api": "Deployment", "Deployment/api": "Deployment", "deployments.apps/api": "Deployment",
		"deployment.v1.apps/api": "Deployment", "po/api": "Pod", "sts/api": "StatefulSet", "svc/api": "Service",
		"api": "", "deploy/": "", "deploy/a/b": "", "deploy/..": "", "cm/api": "", "services.serving.knative.dev/api": "",
	} {
		if kind, _, err := parseRef(ref); kind.name != want || (err == nil) != (want != "") {
			t.Errorf("parseRef(%q) = %q, %v; want %q", ref, kind.name, err, want)
		}
	}
}

func TestSelector(t *testing.T) {
	t.Parallel()
	for selector, want := range map[string]string{
		`null`: "", `{"app":"api"}`: "app=api", `{"matchLabels":{"app":"api"}}`: "app=api",
		`{"matchExpressions":[{"key":"tier","operator":"In","values":["a","b"]}]}`: "tier in (a,b)",
	} {
		var o object
		o.Spec.Selector = json.RawMessage(selector)
		if got, err := o.selector(); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", selector, got, err, want)
		}
	}
}

func TestOwns(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		workload   owner
		kind, name string
		want       bool
	}{
		{owner{"Deployment", "api"}, "ReplicaSet", "api-5d4f", true},
		{owner{"ReplicaSet", "api-5d4f"}, "ReplicaSet", "api-5d4f", true},
		{owner{"Deployment", "api"}, "ReplicaSet", "api-canary-5d4f", false},
		{owner{"StatefulSet", "api"}, "StatefulSet", "api", true},
		{owner{"CronJob", "sync"}, "Job", "sync-29012345", true},
		{owner{"CronJob", "sync"}, "Job", "sync-all-29012345", false},
	} {
		pod := podOf(t, fmt.Sprintf(`metadata: {labels: {pod-template-hash: 5d4f}, ownerReferences: [{kind: %s, name: %s, controller: true}]}`, c.kind, c.name))
		if got := c.workload.owns(pod); got != c.want {
			t.Errorf("%s owns the pod of %s %s: %t", c.workload, c.kind, c.name, got)
		}
	}
}

func TestChoose(t *testing.T) {
	t.Parallel()
	pod := func(name string, year int, phase, ready, more string) corev1.Pod {
		return *podOf(t, fmt.Sprintf(`{metadata: {name: %s, creationTimestamp: "%d-01-01T00:00:00Z", %s},
			status: {phase: %s, podIP: ip, conditions: [{type: Ready, status: %q}]}}`, name, year, more, phase, ready))
	}
	w := &Workload{owner: owner{"Deployment", "api"}, client: &kube.Client{}, pods: []corev1.Pod{
		pod("old", 2020, "Running", "True", ""),
		pod("new", 2021, "Running", "True", ""),
		pod("unready", 2022, "Running", "False", ""),
		pod("leaving", 2023, "Running", "True", `deletionTimestamp: "2024-01-01T00:00:00Z"`),
		pod("waiting", 2024, "Pending", "False", ""),
	}}
	for name, want := range map[string]string{
		"": "new", "unready": "unready", "leaving": "no running pod: leaving is Terminating", "other": "deployment/api has no pod other",
	} {
		target, err := w.Choose(name)
		if err == nil && target.Name() != want || err != nil && !strings.HasSuffix(err.Error(), want) {
			t.Errorf("Choose(%q) = %v, %v; want %s", name, target, err, want)
		}
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	deployment := Query{Refs: []string{"deploy/api"}}
	for want, needs := range map[string]Needs{
		"":                                       {},
		"[get] [pods] [api]; [list] [events] []": {Query: Query{Refs: []string{"pod/api"}}},
		"[get] [deployments] [api]; [list] [pods] []; [get] [pods] []; [list] [events] []":                                                         {Query: deployment},
		"[list] [pods] []; [get] [pods] [api-1]; [list] [events] []; [create] [pods/exec] [api-1]":                                                 {Query: Query{Selector: "a=b"}, Pod: "api-1", Exec: true},
		"[create get patch delete] [jobs] []; [get] [pods/log] []; [list] [pods] []; [get] [pods] []; [list] [events] []; [create] [pods/exec] []": {Query: Query{Selector: "a=b"}, Pod: "api-1", Clone: true},
	} {
		rules, err := needs.Rules()
		var got []string
		for _, rule := range rules {
			got = append(got, fmt.Sprint(rule.Verbs, rule.Resources, rule.ResourceNames))
		}
		if strings.Join(got, "; ") != want || err != nil {
			t.Errorf("%+v needs %q, %v; want %s", needs, got, err, want)
		}
	}
}
