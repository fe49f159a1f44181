package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestKubeletPasses(t *testing.T) {
	t.Parallel()
	started := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		role  targets.Role
		ready bool
		age   time.Duration
		want  bool
	}{
		{targets.Readiness, true, time.Second, true},
		{targets.Readiness, false, time.Hour, false},
		{targets.Startup, false, time.Second, true},
		{targets.Liveness, true, time.Minute, false},
		{targets.Liveness, true, 62 * time.Second, true},
	} {
		pod := podOf(t, fmt.Sprintf(`
spec: {containers: [{name: app, %s: {tcpSocket: {port: 80}}}]}
status: {containerStatuses: [{name: app, ready: %t, started: true, state: {running: {startedAt: "2030-01-01T00:00:00Z"}}}]}`, c.role.Field(), c.ready))
		probes := targetOf(pod).Probes()
		if got := kubeletPasses(pod, probes[0], probes, started.Add(c.age)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestEventsHoldNothingThatAnAppSent(t *testing.T) {
	t.Parallel()
	const failed = "Liveness probe failed"
	probes := []targets.Probe{{Request: targets.Request{Path: "/healthz?deep"}}}
	for detail, want := range map[string]string{
		`Get "http://10.88.0.5:80/healthz?deep": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`: "",
		`Get "http://10.88.0.5:9/x": dial tcp 10.88.0.5:9: connect: connection refused`:                                      "",
		`dial tcp 10.88.0.5:8083: i/o timeout`:                                     "",
		`service unhealthy (responded with "NOT_SERVING")`:                         "",
		`timeout: health rpc did not complete within 1s`:                           "",
		"HTTP probe failed with statuscode: 500; user-supplied failure body: s3cr": ": HTTP probe failed with statuscode: 500",
		`Get "http://10.88.0.5:80/login?token=s3cr": EOF`:                          `: Get "http://10.88.0.5:80/login": EOF`,
		`command timed out: "psql -p s3cr" timed out after 1s`:                     ": command timed out",
		`Get "http://10.88.0.5:80/": malformed HTTP response "s3cr"`:               " (details withheld)",
		"sh: 1: s3cr: not found":                                                   ": the command cannot be started",
		"password s3cr is wrong":                                                   " (details withheld)",
	} {
		if want == "" {
			want = ": " + detail
		}
		if got := shareable(corev1.Event{Message: failed + ": " + detail}, probes); got != failed+want {
			t.Errorf("got %q, want %q", got, failed+want)
		}
	}
}

func TestIstioOriginal(t *testing.T) {
	t.Parallel()
	target := targetOf(podOf(t, `
spec:
  containers:
  - {name: app, livenessProbe: {httpGet: {path: /app-health/app/livez, port: 15020}}}
  initContainers:
  - name: istio-proxy
    env:
    - name: ISTIO_KUBE_APP_PROBERS
      value: '{"/app-health/app/livez":{"httpGet":{"path":"/healthz","port":8080,"scheme":"HTTP"},"timeoutSeconds":1}}'`))
	if got := describe(target.Probes()[0].Request); got != "httpGet :8080/healthz" {
		t.Errorf("the original is %s", got)
	}
}

func TestKillsOnlyWhatIsSureToBeItsOwn(t *testing.T) {
	t.Parallel()
	stat := func(pid, parent, terminal, start int) string {
		return fmt.Sprintf("%d (a) b) S %d %d %d %d -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0\n", pid, parent, pid, pid, terminal, start)
	}
	// The shell that lists them is pid 90, and started at 100 s.
	listing := "90\n" + stat(1, 0, 0, 8000) + stat(20, 0, 0, 8000) + stat(21, 20, 0, 8001) + stat(30, 0, 34816, 8000) +
		stat(40, 0, 0, 5000) + stat(41, 0, 0, 5010) + stat(50, 0, 0, 9900) + stat(60, 0, 0, 100) + stat(90, 0, 0, 10000)
	own := []entered{{age: 20100 * time.Millisecond, givenUp: true}, {age: 50 * time.Second, givenUp: true}, {age: time.Second}}
	if got := strays(parseEntered(listing), own); !slices.Equal(got, []int{20}) {
		t.Errorf("would kill %v, want only 20", got)
	}
}

// A sandbox's port-forward reaches nothing, or reports nothing.
func TestThePodsStatusOutranksTheTunnel(t *testing.T) {
	t.Parallel()
	listening := procfs.ParseSockets("0: 00000000:0050 00000000:0000 0A")
	for name, c := range map[string]struct {
		met          portHistory
		table        procfs.Sockets
		ready        bool
		fault, doubt bool
	}{
		"refused, and ready":            {portHistory{blocked: prober.CauseRefused}, listening, true, true, false},
		"closed, and ready":             {portHistory{blocked: prober.CauseClosed}, listening, true, true, false},
		"closed, and unready":           {portHistory{blocked: prober.CauseClosed}, listening, false, false, false},
		"refused, and nothing listens":  {portHistory{blocked: prober.CauseRefused}, procfs.Sockets{}, false, false, false},
		"accepted, and nothing listens": {portHistory{reached: true}, procfs.Sockets{}, false, false, true},
		"accepted":                      {portHistory{reached: true}, listening, false, false, false},
	} {
		pod := podOf(t, fmt.Sprintf(`{spec: {containers: [{name: app, readinessProbe: {tcpSocket: {port: 80}}}]},
			status: {podIP: 10.88.0.5, containerStatuses: [{name: app, ready: %t, state: {running: {}}}]}}`, c.ready))
		r := &route{pod: pod, probes: targetOf(pod).Probes(), watch: &watch{pod: pod}}
		s, facts := &Session{chosen: targetOf(pod), route: r, ports: map[int]*portHistory{80: &c.met}}, &Facts{Pod: &report.Pod{}}
		if doubt := s.checkPort(r, 80, c.table, nil, facts); doubt != "" != c.doubt || len(facts.Faults) > 0 != c.fault {
			t.Errorf("%s: doubt %q, and faults %+v", name, doubt, facts.Faults)
		}
	}
}

func TestAJobSendsNoTCPProbeThatAMeshWouldAccept(t *testing.T) {
	t.Parallel()
	for metadata, skipped := range map[string]bool{"{}": false, "{annotations: {ambient.istio.io/redirection: enabled}}": true} {
		pod := targetOf(podOf(t, "{metadata: "+metadata+", spec: {containers: [{name: app, livenessProbe: {tcpSocket: {port: 80}}}]}}"))
		for _, inside := range []bool{false, true} {
			if why := (&Session{chosen: pod, options: Options{Inside: inside}}).Skip(pod.Probes()[0]); why != "" != (skipped && inside) {
				t.Errorf("%s, in a Job %t: %q", metadata, inside, why)
			}
		}
	}
}

func TestAJobThatTheSidecarTurnsAwayAsksTheAgent(t *testing.T) {
	t.Parallel()
	original, agent := targets.Request{Handler: targets.HTTPGet, Port: 8080}, targets.Request{Handler: targets.HTTPGet, Port: 15020}
	s := throughSidecar{rewrite: &rewrite{agent: targets.Probe{Request: agent, Settings: targets.DefaultSettings()}}}
	var ports []int
	for _, answer := range []prober.Result{{Outcome: prober.Success}, {Outcome: prober.Failure, Status: 500, Timing: prober.Timing{Finished: time.Second}}} {
		got, _ := s.send(original, func(r targets.Request) (prober.Result, error) {
			ports = append(ports, r.Port)
			return lo.Ternary(r.Port == agent.Port, answer, prober.Result{Outcome: prober.Failure, Cause: prober.CauseClosed}), nil
		})
		if got.Outcome != answer.Outcome || got.TimedOut != (answer.Status == 500) {
			t.Errorf("the agent's %+v gives %+v", answer, got)
		}
	}
	if !slices.Equal(ports, []int{8080, 15020, 15020}) {
		t.Errorf("asked %v", ports)
	}
}

func TestAProbesOwnGracePeriodCounts(t *testing.T) {
	t.Parallel()
	pod := podOf(t, "spec: {containers: [{name: app, startupProbe: {tcpSocket: {port: 1}}, livenessProbe: {tcpSocket: {port: 1}, terminationGracePeriodSeconds: 600}}]}")
	if probes := targetOf(pod).Probes(); graceSeconds(pod, probes[0]) != 30 || graceSeconds(pod, probes[1]) != 600 {
		t.Errorf("startup has %d s, and liveness %d s", graceSeconds(pod, probes[0]), graceSeconds(pod, probes[1]))
	}
}

func TestEventsGoToTheirProbe(t *testing.T) {
	t.Parallel()
	history := report.ProbeHistory{Role: targets.Liveness}
	addEvents(&history, []corev1.Event{
		{Reason: "Killing", Count: 2, Message: "Container web failed liveness probe, will be restarted"},
		{Reason: "Killing", Count: 1, Message: "Init container web failed liveness probe"},
		{Reason: "Killing", Count: 9, Message: "Container web failed startup probe, will be restarted"},
		{Reason: "Killing", Count: 9, Message: "Stopping container web"},
		{Reason: "Unhealthy", Count: 9, Message: "Readiness probe failed: Liveness probe failed: EOF"},
		{Reason: "Unhealthy", Count: 4, Message: "Liveness probe failed: HTTP probe failed with statuscode: 503"},
		{Reason: "Unhealthy", Count: 9, Message: "(combined from similar events): Liveness probe failed: dial tcp 10.88.0.5:1: i/o timeout"},
		{Reason: "Unhealthy", Count: 5, Message: `Liveness probe errored: rpc error: exec: "s3cr": executable file not found in $PATH`},
		{Reason: "Unhealthy", Count: 6, Message: "Liveness probe failed: "},
	}, nil)
	got := lo.Map(history.Misses, func(m report.MissEvent, _ int) string {
		return fmt.Sprint(m.Cause, "/", m.Status, m.Count, m.Discarded)
	})
	if want := []string{"status/503 4 false", "timeout/0 1 false", "cannot-start/0 5 true", "/0 6 false"}; !slices.Equal(got, want) || history.Kills != 3 || strings.Contains(fmt.Sprint(history), "s3cr") {
		t.Errorf("got %q and %d kills: %+v", got, history.Kills, history)
	}
}

func TestWhichContainerAServiceLeadsTo(t *testing.T) {
	t.Parallel()
	const probe = "readinessProbe: {tcpSocket: {port: 1}}"
	service := &corev1.Service{Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "a"}, Ports: []corev1.ServicePort{{Port: 80}}}}
	for containers, want := range map[string]string{
		"{name: a}":                           "a",
		"{name: a, " + probe + "}":            "",
		"{name: a}, {name: b, " + probe + "}": "",
		"{name: a, ports: [{containerPort: 80}]}, {name: b, " + probe + "}": "a",
		"{name: a}, {name: b, ports: [{containerPort: 80}]}":                "b",
		"{name: a}, {name: istio-proxy, " + probe + "}":                     "a",
	} {
		pod := podOf(t, "{metadata: {labels: {app: a}}, spec: {containers: ["+containers+"]}}")
		if got := targets.UnguardedBy(service, &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}); got != want {
			t.Errorf("%s: %q", containers, got)
		}
	}
}

func TestAContainerThatWaitsForItsRestartIsNamed(t *testing.T) {
	t.Parallel()
	notes := notRunning(podOf(t, `status: {containerStatuses: [
		{name: web, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}},
		{name: proxy, state: {running: {}}, lastState: {terminated: {exitCode: 1}}}]}`))
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "Container web is not running") {
		t.Errorf("got %q", notes)
	}
}
