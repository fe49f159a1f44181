package cluster

import (
	"math"
	"strings"
	"testing"
	"time"
)

func TestACloneIsCutOffFromLiveTraffic(t *testing.T) {
	t.Parallel()
	pod := podOf(t, `
metadata:
  labels: {app: api}
  annotations: {vault/role: api, cni.projectcalico.org/podIP: ip, linkerd.io/inject: enabled}
spec:
  nodeName: a
  subdomain: api
  priorityClassName: high
  initContainers:
  - {name: proxy, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}}, livenessProbe: {tcpSocket: {port: 1}}}
  containers:
  - name: app
    ports: [{containerPort: 80, hostPort: 80}]
    resources: {limits: {cpu: 200m}}
    startupProbe: {tcpSocket: {port: 80}}
    livenessProbe: {tcpSocket: {port: 80}}`)
	clone := cloneOf(pod, "api", time.Minute).Spec.Template
	app, proxy := clone.Spec.Containers[0], clone.Spec.InitContainers[0]
	for claim, holds := range map[string]bool{
		"has no label of the pod":      clone.Labels["app"] == "" && clone.Spec.Subdomain == "",
		"keeps the app's annotations":  clone.Annotations["vault/role"] == "api",
		"claims no address":            clone.Annotations["cni.projectcalico.org/podIP"] == "" && app.Ports[0].HostPort == 0,
		"gets no second sidecar":       clone.Annotations["linkerd.io/inject"] == "disabled",
		"is scheduled like any pod":    clone.Spec.NodeName == "" && clone.Spec.PriorityClassName == "",
		"is killed by no probe":        app.StartupProbe == nil && app.LivenessProbe == nil && proxy.LivenessProbe == nil,
		"waits for its sidecar":        proxy.StartupProbe.FailureThreshold == math.MaxInt32,
		"keeps its limits":             app.Resources.Limits.Cpu().String() == "200m",
		"leaves the original as it is": pod.Spec.Containers[0].LivenessProbe != nil,
	} {
		if !holds {
			t.Errorf("it is not true that the clone %s", claim)
		}
	}
}

func TestCheckClone(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{
		`{volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}`:                                        "PersistentVolumeClaim data",
		`{volumes: [{name: d, hostPath: {path: /d}}], containers: [{volumeMounts: [{name: d}]}]}`:                 "share volume d",
		`{volumes: [{name: d, hostPath: {path: /d}}], containers: [{volumeMounts: [{name: d, readOnly: true}]}]}`: "",
		`{hostNetwork: true}`:                  "node's own ports",
		`{volumes: [{name: d, emptyDir: {}}]}`: "",
	} {
		if err := targetOf(podOf(t, "spec: "+spec)).CheckClone(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestLocalStart(t *testing.T) {
	t.Parallel()
	asked := time.Date(2030, time.January, 1, 0, 0, 0, 5e8, time.UTC)
	for _, skew := range []time.Duration{0, time.Hour, -time.Minute} {
		cluster := func(d time.Duration) time.Time { return asked.Add(d + skew).Truncate(time.Second) }
		got := localStart(cluster(8*time.Second), cluster(0), asked, asked.Add(10*time.Second)).Sub(asked)
		if got > 8*time.Second || got < 6*time.Second {
			t.Errorf("with a skew of %v, a start after 8 s is put at %v", skew, got)
		}
	}
}
