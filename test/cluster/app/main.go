//go:build cluster && linux

// App is what the cluster tests run in their pods: a server with a few workers
// and a choice of faults. As "app check DELAY STATUS" it is an exec probe.
package main

import (
	"bufio"
	"context"
	"flag"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	health "google.golang.org/grpc/health/grpc_health_v1"
)

const (
	httpPort  = "8080"
	adminPort = "8081"
	grpcPort  = "9090"
	// syncPort has two workers that each take a connection and wait for its request, as gunicorn's do.
	syncPort = "8084"
	// v6Port listens on [::] for IPv6 only.
	v6Port = "8086"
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
	exitAfter := flag.Duration("exit-after", 0, "crash after this long")
	grow := flag.Int("grow", 0, "take this many more MiB each second")
	stall := flag.Duration("stall", 0, "answer nothing for this long, after each -calm")
	calm := flag.Duration("calm", 15*time.Second, "the time between two stalls")
	needs := flag.String("needs", "-", "exit at once if this is empty")
	flag.Parse()
	if *needs == "" {
		log.Fatal("a setting is missing")
	}
	if *exitAfter > 0 {
		time.AfterFunc(*exitAfter, func() { log.Fatal("crashing as asked") })
	}
	if flag.NArg() > 0 {
		log.Fatal("unexpected argument ", flag.Arg(0))
	}

	time.Sleep(*startAfter)
	fillAcceptQueue()
	listen := func(host, port string) net.Listener { return must(net.Listen("tcp", net.JoinHostPort(host, port))) }
	s := &server{workers: make(chan struct{}, *workers), onlyFrom: *onlyFrom, started: time.Now(), stall: *stall, calm: *calm}
	go func() {
		for range time.Tick(time.Second) {
			s.hold(*grow)
		}
	}()
	for range 2 {
		go serveSynchronously(syncListener())
	}
	checks := grpc.NewServer()
	health.RegisterHealthServer(checks, healthServer{server: s})
	// The tests take the admin port to mean that all are open.
	grpcListener, httpListener := listen(*host, grpcPort), listen(*host, httpPort)
	if v6, err := net.Listen("tcp6", "[::]:"+v6Port); err == nil {
		go func() { log.Fatal(http.Serve(v6, s)) }()
	}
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

var syncListener = sync.OnceValue(func() net.Listener { return must(net.Listen("tcp", ":"+syncPort)) })

func serveSynchronously(listener net.Listener) {
	for {
		conn := must(listener.Accept())
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")
		}
		conn.Close()
	}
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
