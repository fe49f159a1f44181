package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/targets"
)

func TestBinding(t *testing.T) {
	t.Parallel()
	sockets := parseListeners(`  sl  local_address rem_address   st tx_queue rx_queue
   0: 00000000:0001 00000000:0000 0A 00000000:00000000
   1: 0100007F:0002 00000000:0000 0A 00000000:00000000
   2: 0500580A:0003 00000000:0000 0A 00000000:00000000
   3: 0500580A:0004 0100580A:9C40 01 00000000:00000000
   0: 00000000000000000000000000000000:0005 00000000000000000000000000000000:0000 0A 00000000:00000000
   1: 00000000000000000000000001000000:0006 00000000000000000000000000000000:0000 0A 00000000:00000000
   2: 0000000000000000FFFF00000100007F:0007 00000000000000000000000000000000:0000 0A 00000000:00000000
`)
	both, loopback := binding{kubelet: true, tunnel: true}, binding{tunnel: true}
	for port, want := range map[int]binding{1: both, 2: loopback, 3: {kubelet: true}, 4: {}, 5: both, 6: loopback, 7: loopback} {
		if got := sockets.binding(port, netip.MustParseAddr("10.88.0.5")); got != want {
			t.Errorf("port %d: %+v, want %+v", port, got, want)
		}
	}
	if got := sockets.binding(1, netip.MustParseAddr("fd00::5")); got != loopback {
		t.Errorf("0.0.0.0 in an IPv6 pod: %+v", got)
	}
}

func TestKubeletReaches(t *testing.T) {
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
		if got := kubeletReaches(pod, probes, 80, started.Add(c.age)); got != c.want || kubeletReaches(pod, probes, 81, started.Add(c.age)) {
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
	if got := describe(target.BehindMesh(target.Probes())[0].Request); got != "httpGet :8080/healthz" {
		t.Errorf("the original is %s", got)
	}
}

func TestThrottledShare(t *testing.T) {
	t.Parallel()
	after, err := parseThrottling("usage_usec 9\nnr_periods 300\nnr_throttled 60\nthrottled_usec 7\n")
	if err != nil || after.shareSince(throttling{200, 10}) != 0.5 || after.shareSince(throttling{900, 0}) != 0.2 {
		t.Errorf("got %+v, %v", after, err)
	}
	if _, err := parseThrottling("usage_usec 9\n"); err == nil {
		t.Error("a root cgroup was read as a container's")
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
