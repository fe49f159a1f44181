package cluster

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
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
	clone := cloneOf(pod, "api", time.Minute, false).Spec.Template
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

func TestACloneKeepsWhatItsAppReads(t *testing.T) {
	t.Parallel()
	pod := podOf(t, `
metadata: {labels: {app: api, tier: web}, annotations: {sidecar.istio.io/status: "{}"}}
spec:
  terminationGracePeriodSeconds: 40
  volumes: [{name: v, projected: {sources: [{downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}}]}}]
  containers:
  - name: app
    env: [{name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}]
    lifecycle: {preStop: {sleep: {seconds: 10}}, postStart: {sleep: {seconds: 1}}}`)
	clone, asked := cloneOf(pod, "api", time.Minute, false).Spec.Template, cloneOf(pod, "api", time.Minute, true).Spec.Template.Spec
	read := func(path string) string {
		return clone.Annotations[strings.Trim(strings.TrimPrefix(path, "metadata.annotations"), "[']")]
	}
	app := clone.Spec.Containers[0]
	for claim, holds := range map[string]bool{
		"reads one label":            read(app.Env[0].ValueFrom.FieldRef.FieldPath) == "web",
		"reads all labels":           read(clone.Spec.Volumes[0].Projected.Sources[0].DownwardAPI.Items[0].FieldRef.FieldPath) == "app=\"api\"\ntier=\"web\"",
		"runs no preStop hook":       app.Lifecycle.PreStop == nil && app.Lifecycle.PostStart != nil && pod.Spec.Containers[0].Lifecycle.PreStop != nil,
		"has time for one, if asked": asked.Containers[0].Lifecycle.PreStop != nil && *asked.TerminationGracePeriodSeconds == 40,
		"stays in Istio's mesh":      clone.Labels["sidecar.istio.io/inject"]+clone.Annotations["sidecar.istio.io/inject"] == "",
	} {
		if !holds {
			t.Errorf("it is not true that the clone %s", claim)
		}
	}
}

func TestEachContainerOfACloneHasItsOwnStart(t *testing.T) {
	t.Parallel()
	pod := podOf(t, `
spec:
  initContainers: [{name: proxy, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}}}]
  containers: [{name: unprobed}, {name: app, livenessProbe: {tcpSocket: {port: 2}}}]
status:
  initContainerStatuses: [{name: proxy, state: {running: {startedAt: "2030-01-01T00:00:05Z"}}}]
  containerStatuses:
  - {name: unprobed, state: {running: {startedAt: "2030-01-01T00:00:01Z"}}}
  - {name: app, state: {running: {startedAt: "2030-01-01T00:00:16Z"}}}`)
	s := &Session{options: Options{Probes: targetOf(pod).Probes()}, startsAfter: map[string][]report.Millis{}}
	if first := s.noteStarts(pod); first.Second() != 5 || s.startsAfter["proxy"][0] != 0 || s.startsAfter["app"][0] != 11_000 {
		t.Errorf("the start is %v, and the containers come %v later", first, s.startsAfter)
	}
}

func TestCheckClone(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{
		`{volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}`:                                          "PersistentVolumeClaim data",
		`{volumes: [{name: d, hostPath: {path: /d}}], containers: [{volumeMounts: [{name: d}]}]}`:                   "share volume d",
		`{volumes: [{name: d, hostPath: {path: /d}}], containers: [{volumeMounts: [{name: d, readOnly: true}]}]}`:   "",
		`{volumes: [{name: d, csi: {driver: gcsfuse}}], containers: [{volumeMounts: [{name: d}]}]}`:                 "share volume d",
		`{volumes: [{name: d, csi: {driver: secrets, readOnly: true}}], containers: [{volumeMounts: [{name: d}]}]}`: "",
		`{volumes: [{name: d, configMap: {name: c}}], containers: [{volumeMounts: [{name: d}]}]}`:                   "",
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
