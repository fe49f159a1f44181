package targets_test

import (
	"strings"
	"testing"

	"github.com/probebench/probebench/targets"
)

func TestReplicas(t *testing.T) {
	t.Parallel()
	const pod = "template: {spec: {containers: [{name: web, livenessProbe: {tcpSocket: {port: 80}}}]}}"
	workload := func(kind, fields string) string {
		return "{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: api}, spec: {" + fields + pod + "}}\n"
	}
	autoscaler := func(name string) string {
		return "---\n{kind: HorizontalPodAutoscaler, spec: {minReplicas: 2, scaleTargetRef: {kind: Deployment, name: " + name + "}}}\n"
	}
	for text, want := range map[string]int{
		workload("Deployment", ""):                                    1,
		workload("Deployment", "replicas: 5, "):                       5,
		workload("Deployment", "replicas: 5, ") + autoscaler("api"):   2,
		workload("Deployment", "replicas: 5, ") + autoscaler("other"): 5,
		workload("DaemonSet", ""):                                     0,
	} {
		if probes, err := targets.Load([]string{"-"}, strings.NewReader(text)); err != nil || probes[0].Replicas != want {
			t.Errorf("%s: %+v, %v; want %d replicas", text, probes, err, want)
		}
	}
}
