//go:build cluster && linux

// App is what the cluster tests run in their pods: a server with a few workers
// and a choice of faults. As "app check DELAY STATUS" it is an exec probe.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	httpPort  = "8080"
	adminPort = "8081"
	grpcPort  = "9090"
	// fullPort never accepts, and its queue is full from the start.
	fullPort = 8083
)

func main() {
	if len(os.Args) == 4 && os.Args[1] == "check" {
		time.Sleep(must(time.ParseDuration(os.Args[2])))
		os.Exit(must(strconv.Atoi(os.Args[3])))
	}
	host := flag.String("host", "", "the address to listen on")
	workers := flag.Int("workers", 1000, "how many requests are served at once")
	startAfter := flag.Duration("start-after", 0, "how long it takes to listen")
	onlyFrom := flag.String("only-from", "", "hang up on all HTTP clients but this IP, as a mesh does on strangers")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatal("unexpected argument ", flag.Arg(0))
	}

	time.Sleep(*startAfter)
	fillAcceptQueue()
	listen := func(host, port string) net.Listener { return must(net.Listen("tcp", net.JoinHostPort(host, port))) }
	s := &server{workers: make(chan struct{}, *workers), onlyFrom: *onlyFrom}
	checks := grpc.NewServer()
	health.RegisterHealthServer(checks, healthServer{server: s})
	// The tests take the admin port to mean that all are open.
	grpcListener, httpListener := listen(*host, grpcPort), listen(*host, httpPort)
	go func() { log.Fatal(checks.Serve(grpcListener)) }()
	go func() { log.Fatal(http.Serve(listen("", adminPort), http.HandlerFunc(s.serveAdmin))) }()
	log.Fatal(http.Serve(httpListener, s))
}

type healthServer struct {
	health.UnimplementedHealthServer
	server *server
}

func (h healthServer) Check(context.Context, *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	h.server.occupy(func() {})
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, nil
}

func fillAcceptQueue() {
	socket := func() int { return must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)) }
	listener := socket()
	check(syscall.Bind(listener, &syscall.SockaddrInet4{Port: fullPort}))
	check(syscall.Listen(listener, 0))
	check(syscall.Connect(socket(), &syscall.SockaddrInet4{Port: fullPort, Addr: [4]byte{127, 0, 0, 1}}))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
