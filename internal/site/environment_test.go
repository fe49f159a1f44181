package site

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

func TestEnvironmentOfAManifest(t *testing.T) {
	t.Setenv("PASSWORD", "s3cr3t")
	probes := lo.Must(targets.Parse("pod.yaml", []byte(`
kind: Pod
metadata: {name: api}
spec:
  containers:
    - name: web
      livenessProbe: {tcpSocket: {port: 80}}
      resources: {limits: {cpu: 1500m, memory: 64Mi}}
      envFrom: [{configMapRef: {name: settings}}]
      env:
        - {name: USER, value: shop}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: api, key: key}}}
        - {name: DSN, value: "$(USER):$(PASSWORD)"}
        - {name: TEXT, value: "$(USER) $(LATER) $$(USER)"}
        - {name: LATER, value: old}
        - {name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        - {name: HEAP, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
`)))
	got, err := environmentOf(*probes[0].Container.Process, []string{"PASSWORD", "EXTRA=a=b"})
	want := environment{
		literal: map[string]string{"USER": "shop", "TEXT": "shop $(LATER) $(USER)", "LATER": "old", "GOMAXPROCS": "2", "HEAP": "64"},
		given:   map[string]string{"PASSWORD": "s3cr3t", "DSN": "shop:s3cr3t", "EXTRA": "a=b"},
		missing: []string{"KEY from Secret api", "IP from the pod", "the variables of ConfigMap settings"},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(environment{})); diff != "" || err != nil {
		t.Error(err, diff)
	}
}
