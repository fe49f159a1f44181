package fleet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/rpc/jsonrpc"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testPod is a load pod in this process.
type testPod struct {
	Pod
	kill   context.CancelFunc
	exited chan struct{}
}

func startPod(t *testing.T, name string, key []byte) testPod {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, kill := context.WithCancel(t.Context())
	pod := testPod{kill: kill, exited: make(chan struct{})}
	pod.Pod = Pod{name, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	}}
	go func() {
		defer close(pod.exited)
		_ = Serve(ctx, listener, key)
	}()
	t.Cleanup(func() { <-pod.exited })
	return pod
}

func startApp(t *testing.T, handle http.HandlerFunc) load.Config {
	t.Helper()
	app := httptest.NewServer(handle)
	t.Cleanup(app.Close)
	return load.Config{Endpoints: []load.Endpoint{must(load.ParseEndpoint(app.URL))}}
}

func startFleet(t *testing.T, size int, handle http.HandlerFunc) (*Fleet, []testPod) {
	t.Helper()
	config, key := startApp(t, handle), must(NewKey())
	var started []testPod
	var pods []Pod
	for i := range size {
		started = append(started, startPod(t, fmt.Sprint("load-", i), key))
		pods = append(pods, started[i].Pod)
	}
	fleet := must(Join(t.Context(), key, pods))
	t.Cleanup(fleet.Close)
	if err := fleet.Configure(config); err != nil {
		t.Fatal(err)
	}
	return fleet, started
}

func await(t *testing.T, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}

func TestCountsWhatTheServerDoes(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	fleet, _ := startFleet(t, 3, func(http.ResponseWriter, *http.Request) { served.Add(1) })
	fleet.Set(load.Shape{Rate: 300})
	await(t, func() bool { return fleet.Counts().Answered >= 60 })
	fleet.Drain(t.Context())

	got := must(fleet.Take())
	if got.Requests != served.Load() || got.Pods != 3 || fleet.Counts().Answered != served.Load() {
		t.Errorf("%d requests from %d pods and %+v; the server saw %d", got.Requests, got.Pods, fleet.Counts(), served.Load())
	}
	if merged := must(got.Latency.Histogram()).TotalCount(); merged != served.Load() {
		t.Errorf("the merged histogram holds %d of %d requests", merged, served.Load())
	}
}

func TestAbandonsWhatIsLeftOfADrain(t *testing.T) {
	t.Parallel()
	var held atomic.Int64
	fleet, _ := startFleet(t, 2, func(_ http.ResponseWriter, r *http.Request) {
		held.Add(1)
		<-r.Context().Done()
	})
	fleet.Set(load.Shape{Concurrency: 3})
	await(t, func() bool { return held.Load() == 3 })
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	fleet.Drain(ended)
	if got := must(fleet.Take()).ErrorClasses[report.LoadAbandoned]; got != 3 {
		t.Errorf("%d requests were abandoned, want 3", got)
	}
}

func TestNamesALostPod(t *testing.T) {
	t.Parallel()
	fleet, pods := startFleet(t, 2, func(http.ResponseWriter, *http.Request) {})
	fleet.Set(load.Shape{Rate: 200})
	await(t, func() bool { return fleet.members[0].latest().Answered > 0 })
	pods[1].kill()
	<-pods[1].exited
	fleet.Drain(t.Context())
	got, err := fleet.Take()
	if err == nil || !strings.Contains(err.Error(), "1 of 2 load pods were lost: load-1") || got.Requests == 0 {
		t.Errorf("Take = %d requests, %v", got.Requests, err)
	}
}

func TestAPodStopsWhenItsProberFallsSilent(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	config, key := startApp(t, func(http.ResponseWriter, *http.Request) { served.Add(1) }), must(NewKey())
	pod := startPod(t, "load-0", key)
	client := jsonrpc.NewClient(must(handshake(t.Context(), pod.Pod, must(tlsConfig(key)))))
	defer client.Close()
	if err := client.Call(service+".Configure", config, new(nothing)); err != nil {
		t.Fatal(err)
	}
	if err := client.Call(service+".Set", order{Shape: load.Shape{Rate: 20}}, new(nothing)); err != nil {
		t.Fatal(err)
	}
	select {
	case <-pod.exited:
	case <-time.After(10 * Silence):
		t.Fatal("the pod goes on")
	}
	if served.Load() == 0 {
		t.Error("the pod never made load")
	}
}

func TestAPodObeysOnlyItsOwnProber(t *testing.T) {
	t.Parallel()
	key := must(NewKey())
	pod := startPod(t, "load-0", key)
	for _, certificates := range [][]tls.Certificate{nil, must(tlsConfig(must(NewKey()))).Certificates} {
		stranger := must(tlsConfig(key))
		stranger.Certificates = certificates
		// In TLS 1.3 a client learns of its refusal only after the handshake.
		client := jsonrpc.NewClient(must(handshake(t.Context(), pod.Pod, stranger)))
		if err := client.Call(service+".Counts", nothing{}, new(load.Counts)); err == nil {
			t.Error("a prober without the key was answered")
		}
		_ = client.Close()
	}
	must(Join(t.Context(), key, []Pod{pod.Pod})).Close()
}

func TestShare(t *testing.T) {
	t.Parallel()
	part := func(rate float64, concurrency int, after time.Duration) order {
		return order{load.Shape{Rate: rate, Concurrency: concurrency}, after}
	}
	for shape, want := range map[load.Shape][]order{
		{}:                        {{}, {}, {}},
		{Concurrency: 4}:          {part(0, 2, 0), part(0, 1, 0), part(0, 1, 0)},
		{Rate: 1.5}:               {part(0.5, 0, 0), part(0.5, 0, 666666666), part(0.5, 0, 1333333333)},
		{Rate: 3, Concurrency: 2}: {part(1, 1, 0), part(1, 1, 333333333), part(1, 1, 666666666)},
		{Concurrency: 2}:          {part(0, 1, 0), part(0, 1, 0), {}},
	} {
		if diff := cmp.Diff(want, share(shape, 3)); diff != "" {
			t.Errorf("share(%+v):\n%s", shape, diff)
		}
	}
}
