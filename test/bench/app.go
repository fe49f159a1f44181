//go:build linux

package main

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

const checkCost = 20 * time.Millisecond

// An app serves what nginx cannot: the probes, gRPC, and faults.
type app struct {
	healthpb.UnimplementedHealthServer

	webAddress, grpcAddress string
	web                     http.Server
	grpc                    *grpc.Server
	serving                 sync.WaitGroup
	calls, faulty           atomic.Int64
}

func startApp() (*app, error) {
	web, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	rpc, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		web.Close()
		return nil, err
	}
	a := &app{webAddress: web.Addr().String(), grpcAddress: rpc.Addr().String(), grpc: grpc.NewServer(grpc.NumStreamWorkers(clients))}
	routes := http.NewServeMux()
	routes.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/slow", func(http.ResponseWriter, *http.Request) { time.Sleep(checkCost) })
	routes.HandleFunc("/faulty", a.misbehave)
	a.web.Handler = routes
	healthpb.RegisterHealthServer(a.grpc, a)
	reflection.Register(a.grpc)

	// A server that has stopped shows in the runs against it.
	a.serving.Go(func() { _ = a.web.Serve(web) })
	a.serving.Go(func() { _ = a.grpc.Serve(rpc) })
	return a, nil
}

func (a *app) stop() {
	a.web.Close()
	a.grpc.Stop()
	a.serving.Wait()
}

func (a *app) url(path string) string { return "http://" + a.webAddress + path }

func (a *app) Check(context.Context, *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	a.calls.Add(1)
	return &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVING}, nil
}

// misbehave resets the connection of one request in ten, and leaves another unanswered.
func (a *app) misbehave(w http.ResponseWriter, r *http.Request) {
	switch a.faulty.Add(1) % 10 {
	case 0:
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			// Without it the connection closes in order, which is a fault as well.
			_ = conn.(*net.TCPConn).SetLinger(0)
			conn.Close()
		}
	case 5:
		<-r.Context().Done()
	}
}
