package prober_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// The request names the pod's IP, and the connection goes to a local server.
func ExampleProber_Probe() {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.UserAgent(), "asks", r.Host, "for", r.URL)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer app.Close()

	pod := prober.Prober{
		PodIP: "192.0.2.1",
		Dial: func(ctx context.Context, _ string) (net.Conn, error) {
			return prober.Dial(ctx, app.Listener.Addr().String())
		},
	}
	request := targets.Request{Handler: targets.HTTPGet, Port: 8080, Path: "/healthz"}
	result, err := pod.Probe(context.Background(), request, 5*time.Second)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(result.Event(targets.Readiness, pod.KubeletVersion))
	// Output:
	// kube-probe/1.37 asks 192.0.2.1:8080 for /healthz
	// Unhealthy Readiness probe failed: HTTP probe failed with statuscode: 503
}

// One sample says which timeouts the answer would have met.
func ExampleProber_Sample() {
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(100 * time.Millisecond)
	}))
	defer app.Close()

	const timeout = 50 * time.Millisecond
	request := targets.Request{Handler: targets.HTTPGet, Port: app.Listener.Addr().(*net.TCPAddr).Port}
	result, err := prober.Prober{PodIP: "127.0.0.1"}.Sample(context.Background(), request, timeout, 20*time.Second)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(result.Outcome, "but late:", result.Timing.Answered > timeout)
	// Output: success but late: true
}

func ExampleCheckKubeletVersion() {
	fmt.Println(prober.CheckKubeletVersion("v1.34.3-eks-113cf36"))
	// Output: 1.34 <nil>
}
