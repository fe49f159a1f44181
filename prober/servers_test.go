package prober_test

import (
	"bufio"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// The comparison with the kubelet's own code is in test/conformance. These
// tests are of what probebench adds.

const (
	// ample is never reached, and brief is there to be reached.
	ample = 30 * time.Second
	brief = 500 * time.Millisecond
)

var (
	httpGet   = targets.Request{Handler: targets.HTTPGet, Port: 8080, Path: "/healthz"}
	httpsGet  = targets.Request{Handler: targets.HTTPGet, Port: 8080, Path: "/healthz", TLS: true}
	h2cGet    = targets.Request{Handler: targets.HTTPGet, Port: 8080, Path: "/healthz", H2C: true}
	tcpSocket = targets.Request{Handler: targets.TCPSocket, Port: 8080}
	grpcCheck = targets.Request{Handler: targets.GRPC, Port: 8080}
	grpcTLS   = targets.Request{Handler: targets.GRPC, Port: 8080, TLS: true}

	networkRequests = map[string]targets.Request{
		"http": httpGet, "https": httpsGet, "h2c": h2cGet, "tcp": tcpSocket, "grpc": grpcCheck, "grpc tls": grpcTLS,
	}
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func podWith(dial prober.DialFunc) prober.Prober {
	return prober.Prober{PodIP: "192.0.2.1", Dial: dial}
}

func podAt(listener net.Listener) prober.Prober {
	return podWith(func(ctx context.Context, _ string) (net.Conn, error) {
		return prober.Dial(ctx, listener.Addr().String())
	})
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// rawPod serves each connection once a request has come. The test cannot end
// while serve is waiting on a connection that the prober left open.
func rawPod(t *testing.T, serve func(net.Conn)) prober.Prober {
	t.Helper()
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	listener := listen(t)
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer conn.Close()
				if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					serve(conn)
				}
			})
		}
	})
	return podAt(listener)
}

func sendAndHold(text string) func(net.Conn) {
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, text)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func httpsServer(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

type checkFunc func(context.Context) error

type checker struct {
	grpc_health_v1.UnimplementedHealthServer
	check checkFunc
}

func (c checker) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	return &grpc_health_v1.HealthCheckResponse{Status: grpc_health_v1.HealthCheckResponse_SERVING}, c.check(ctx)
}

func serving(context.Context) error { return nil }

func grpcPod(t *testing.T, listener net.Listener, secure bool, check checkFunc) prober.Prober {
	t.Helper()
	var options []grpc.ServerOption
	if secure {
		options = append(options, grpc.Creds(credentials.NewServerTLSFromCert(&httpsServer(t, nil).TLS.Certificates[0])))
	}
	server := grpc.NewServer(options...)
	grpc_health_v1.RegisterHealthServer(server, checker{check: check})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return podAt(listener)
}

func sample(t *testing.T, pod prober.Prober, request targets.Request, timeout, limit time.Duration) prober.Result {
	t.Helper()
	result, err := pod.Sample(t.Context(), request, timeout, limit)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func want(t *testing.T, got prober.Result, outcome prober.Outcome, cause prober.Cause) {
	t.Helper()
	timedOut := cause == prober.CauseTimeout || cause == prober.CauseBodyTimeout
	if got.Outcome != outcome || got.Cause != cause || got.TimedOut != timedOut {
		t.Errorf("got %+v, want %s %s", got.Redacted(), outcome, cause)
	}
}

// together runs subtests that mostly wait, more at once than t.Parallel would.
func together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	t.Helper()
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}
