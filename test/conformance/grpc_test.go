//go:build unix

package conformance

import (
	"context"
	"crypto/tls"
	"net"
	"regexp"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// grpcServer has no health service if checker is nil.
func grpcServer(config *tls.Config, checker healthpb.HealthServer) server {
	return func(s *scene) int {
		listener, port := s.listen(config)
		serveGRPC(s, listener, checker)
		return port
	}
}

func serveGRPC(s *scene, listener net.Listener, checker healthpb.HealthServer) {
	server := grpc.NewServer()
	if checker != nil {
		healthpb.RegisterHealthServer(server, checker)
	}
	s.t.Cleanup(server.Stop)
	go func() { _ = server.Serve(listener) }()
}

func reports(service string, state healthpb.HealthCheckResponse_ServingStatus) healthpb.HealthServer {
	checker := health.NewServer()
	checker.SetServingStatus(service, state)
	return checker
}

// A failingChecker returns its code at once, or without one never answers.
type failingChecker struct {
	healthpb.UnimplementedHealthServer
	code codes.Code
}

func (c failingChecker) Check(ctx context.Context, _ *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	if c.code == codes.OK {
		<-ctx.Done()
		return nil, status.Error(codes.DeadlineExceeded, "too slow")
	}
	return nil, status.Error(c.code, "the database is down")
}

func dropsFirstConnection(s *scene) int {
	listener, port := s.listen(nil)
	serveGRPC(s, &dropFirst{Listener: listener}, health.NewServer())
	return port
}

type dropFirst struct {
	net.Listener
	dropped bool
}

func (d *dropFirst) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	if err != nil || d.dropped {
		return conn, err
	}
	d.dropped = true
	conn.Close()
	return d.Accept()
}

// howItBroke depends on whether the client writes or reads first.
var howItBroke = regexp.MustCompile(`(connection error: desc = |write tcp ).*$`)

func grpcBehaviours() []behaviour {
	plain, tlsOn := targets.Request{Handler: targets.GRPC}, targets.Request{Handler: targets.GRPC, TLS: true}
	named := targets.Request{Handler: targets.GRPC, Service: "shop.Orders"}
	healthy := health.NewServer()
	serves := func(checker healthpb.HealthServer) server { return grpcServer(nil, checker) }
	unconnected := func(name string, request targets.Request, server server, cause prober.Cause) behaviour {
		return behaviour{name: name, request: request, server: server, timeout: time.Second, openingOnly: true, want: fails(cause)}
	}
	afterADrop := passes
	if !redials {
		afterADrop = fails(prober.CauseClosed)
	}
	return []behaviour{
		{name: "gRPC SERVING", request: plain, server: serves(healthy), want: passes},
		{name: "gRPC over IPv6", request: plain, podIP: "::1", server: serves(healthy), want: passes},
		{name: "gRPC over TLS", request: tlsOn, server: grpcServer(secure("h2"), healthy), want: passes},
		{name: "gRPC named service", request: named, server: serves(reports(named.Service, healthpb.HealthCheckResponse_SERVING)), want: passes},
		{name: "gRPC first connection dropped", request: plain, server: dropsFirstConnection, openingOnly: !redials, racy: howItBroke, want: afterADrop},
		{name: "gRPC NOT_SERVING", request: plain, server: serves(reports("", healthpb.HealthCheckResponse_NOT_SERVING)), want: fails(prober.CauseNotServing)},
		{name: "gRPC UNKNOWN", request: plain, server: serves(reports("", healthpb.HealthCheckResponse_UNKNOWN)), want: fails(prober.CauseNotServing)},
		{name: "gRPC SERVICE_UNKNOWN", request: plain, server: serves(reports("", healthpb.HealthCheckResponse_SERVICE_UNKNOWN)), want: fails(prober.CauseUnknownService)},
		{name: "gRPC unknown service", request: named, server: serves(healthy), want: fails(prober.CauseUnknownService)},
		{name: "gRPC without the health service", request: plain, server: serves(nil), want: fails(prober.CauseNoHealthService)},
		{name: "gRPC Unavailable", request: plain, server: serves(failingChecker{code: codes.Unavailable}), want: fails(prober.CauseRPC)},
		{name: "gRPC Unauthenticated", request: plain, server: serves(failingChecker{code: codes.Unauthenticated}), want: fails(prober.CauseRPC)},
		{name: "gRPC DeadlineExceeded at once", request: plain, server: serves(failingChecker{code: codes.DeadlineExceeded}), want: fails(prober.CauseRPC)},
		{name: "gRPC slow handler", request: plain, server: serves(failingChecker{}), timeout: time.Second, want: fails(prober.CauseTimeout)},
		unconnected("gRPC port closed", plain, closedPort, prober.CauseRefused),
		unconnected("gRPC never accepts", plain, neverAccepts, prober.CauseTimeout),
		unconnected("gRPC accept queue full", plain, fullQueue, prober.CauseTimeout),
		unconnected("gRPC to HTTP 1.1", plain, plainHTTP, prober.CauseMalformed),
		unconnected("gRPC to a TLS port that hangs up", plain, grpcServer(secure("h2"), healthy), prober.CauseClosed),
		unconnected("gRPC to a TLS port that alerts", plain, script(send("\x15\x03\x03\x00\x02\x02\x32\x00\x00"), hold), prober.CauseServerTLS),
		unconnected("gRPC TLS to a plain port", tlsOn, serves(healthy), prober.CauseServerPlain),
		unconnected("gRPC TLS without ALPN", tlsOn, grpcServer(secure(), healthy), prober.CauseTLS),
		unconnected("gRPC TLS wants a client certificate", tlsOn, https(mutual("h2")), prober.CauseTLS),
	}
}
