package load

import (
	"context"
	"crypto/tls"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	oldreflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

const check = "/grpc.health.v1.Health/Check"

// scriptedHealth does what the request's service field says.
type scriptedHealth struct {
	healthpb.UnimplementedHealthServer
	*server
	stop func()
}

func (h scriptedHealth) Check(ctx context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	h.requests.Add(1)
	what, afterHeaders := strings.CutSuffix(request.GetService(), " after headers")
	if afterHeaders {
		_ = grpc.SendHeader(ctx, nil)
	}
	switch what {
	case "shed":
		return nil, grpcstatus.Error(codes.Unavailable, "too busy")
	case "die":
		go h.stop()
		fallthrough
	case "hang":
		<-ctx.Done()
		return nil, grpcstatus.FromContextError(ctx.Err()).Err()
	case "login":
		md, _ := metadata.FromIncomingContext(ctx)
		if strings.Join(append(md.Get("token"), md.Get(":authority")...), " ") != "secret shop.test" {
			return nil, grpcstatus.Error(codes.Unauthenticated, "no")
		}
	}
	return &healthpb.HealthCheckResponse{}, nil
}

func (h scriptedHealth) Watch(_ *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	h.requests.Add(1)
	for range 3 {
		if err := stream.Send(&healthpb.HealthCheckResponse{}); err != nil {
			return err
		}
	}
	return grpcstatus.Error(codes.OutOfRange, "no more")
}

type countingListener struct {
	net.Listener
	*server
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	l.conns.Add(1)
	return conn, err
}

func withReflection(s *grpc.Server) { reflection.RegisterV1(s) }

func serveGRPC(t *testing.T, register func(*grpc.Server), options ...grpc.ServerOption) *server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, rpc := &server{address: listener.Addr().String()}, grpc.NewServer(options...)
	healthpb.RegisterHealthServer(rpc, scriptedHealth{server: s, stop: rpc.Stop})
	register(rpc)
	go func() { _ = rpc.Serve(countingListener{listener, s}) }()
	t.Cleanup(rpc.Stop)
	return s
}

func healthProtoset(t *testing.T) []byte {
	t.Helper()
	set, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(healthpb.File_grpc_health_v1_health_proto),
	}})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestGRPCOutcomes(t *testing.T) {
	t.Parallel()
	for service, want := range map[string]string{
		"": "OK", "login": "OK", "shed": "Unavailable", "shed after headers": "Unavailable",
		"hang": "timeout", "die": "reset", "die after headers": "reset",
	} {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			s := serveGRPC(t, func(*grpc.Server) {})
			config := Config{
				Body:     []byte(`{"service": "` + service + `"}`),
				Headers:  []targets.Header{{Name: "Token", Value: "secret"}, {Name: "Host", Value: "shop.test"}},
				Protoset: healthProtoset(t),
			}
			if want == "timeout" {
				config.Timeout = 500 * time.Millisecond
			}
			load := runOne(t, generate(t, config, "grpc://"+s.address+check))
			wantAll(t, load, want)
			wantSameCount(t, load, s)
			if (load.Accepted == 1) != (want == "OK") {
				t.Errorf("%d accepted", load.Accepted)
			}
		})
	}
}

func TestGRPCValuesVary(t *testing.T) {
	t.Parallel()
	config := Config{
		Body: []byte(`{"service": "{{line f}}"}`), Lines: vary.Lines{"f": {"login", "shed"}, "tokens": {"secret"}},
		Headers: []targets.Header{{Name: "Token", Value: "{{line tokens}}"}, {Name: "Host", Value: "shop.test"}},
	}
	load := runUntil(t, generate(t, config, "grpc://"+serveGRPC(t, withReflection).address+check), Shape{Concurrency: 2}, 60)
	if load.Statuses["OK"] == 0 || load.Statuses["Unavailable"] == 0 || len(load.Statuses) != 2 {
		t.Errorf("got %v", load.Statuses)
	}
}

func TestGRPCUsesSeveralConnectionsWithTLS(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil)
	web.Close()
	s := serveGRPC(t, withReflection, grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: web.TLS.Certificates})))
	g := generate(t, Config{}, "grpcs://"+s.address+check)
	s.conns.Store(0)
	load := runUntil(t, g, Shape{Concurrency: 16}, 200)
	wantAll(t, load, "OK")
	wantSameCount(t, load, s)
	if conns := s.conns.Load(); conns != leastConns {
		t.Errorf("%d connections, want %d", conns, leastConns)
	}
}

func TestGRPCStreamByOldReflection(t *testing.T) {
	t.Parallel()
	s := serveGRPC(t, func(s *grpc.Server) {
		oldreflectionpb.RegisterServerReflectionServer(s, reflection.NewServer(reflection.ServerOptions{Services: s}))
	})
	wantAll(t, runOne(t, generate(t, Config{}, "grpc://"+s.address+"/grpc.health.v1.Health/Watch")), "OutOfRange")
}

func TestGRPCHealthNeedsNoDescription(t *testing.T) {
	t.Parallel()
	s := serveGRPC(t, func(*grpc.Server) {})
	wantAll(t, runOne(t, generate(t, Config{}, "grpc://"+s.address+check)), "OK")
}

func TestGRPCBadInput(t *testing.T) {
	t.Parallel()
	open, mute := serveGRPC(t, withReflection).address, serveGRPC(t, func(*grpc.Server) {}).address
	for _, tc := range []struct{ target, body, want string }{
		{mute + "/shop.Cart/Get", "", "--protoset"},
		{serveRaw(t, once(okResponse)).address + check, "", "no gRPC server answered"},
		{open + "/shop.Cart/Get", "", "no service shop.Cart among [grpc.health.v1.Health,"},
		{open + "/grpc.health.v1.Health/Ping", "", "no method Ping among [Check,"},
		{open + check, `{"name": "secret"}`, `fields are [service] (line 1:2): unknown field "name"`},
		{open + check, `{"service": 12345678}`, "invalid value for string field service"},
	} {
		_, err := New(t.Context(), withTargets(t, Config{Body: []byte(tc.body)}, "grpc://"+tc.target))
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "12345678") {
			t.Errorf("%s %s: got %v, want %q and no value of the body", tc.target, tc.body, err, tc.want)
		}
	}
}
