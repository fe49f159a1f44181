//go:build e2e && unix

package e2e

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// serve returns the address of a server that ends with the test.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	listener := listen(t, "127.0.0.1:0")
	serveOn(t, listener, handler)
	return listener.Addr().String()
}

func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func serveOn(t *testing.T, listener net.Listener, handler http.HandlerFunc) *http.Server {
	t.Helper()
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // a server that fails shows as refused probes
	t.Cleanup(func() { server.Close() })
	return server
}

func serveTLS(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

var lastPort = func() *atomic.Int32 {
	var port atomic.Int32
	port.Store(20_000 + rand.Int32N(10_000))
	return &port
}()

// vacantAddress is below the ports that the kernel hands out, so it stays free until it is needed.
func vacantAddress(t *testing.T) string {
	t.Helper()
	for range 100 {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(lastPort.Add(1)))); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

// daemon starts a server program, returns once it listens, and ends it with the test.
func daemon(t *testing.T, address string, p *process) {
	t.Helper()
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	p.start()
	t.Cleanup(func() {
		_ = p.Wait() // it was killed
		if t.Failed() {
			t.Logf("%s printed:\n%s%s", p.Path, &p.stdout, &p.stderr)
		}
	})
	eventually(t, p.Path+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func taking(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// routes answers 404 on any other path.
type routes map[string]http.HandlerFunc

func (rs routes) handle(w http.ResponseWriter, r *http.Request) {
	if handler, found := rs[r.URL.Path]; found {
		handler(w, r)
		return
	}
	http.NotFound(w, r)
}

// pool lets requests in by their order of arrival, whether or not their clients still wait.
type pool chan struct{}

func (p pool) around(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p <- struct{}{}
		defer func() { <-p }()
		handler(w, r)
	}
}

// workers serves /healthz at once and /orders in some time, on a few workers.
func workers(count int, orderTime time.Duration) http.HandlerFunc {
	return make(pool, count).around(routes{"/healthz": healthy, "/orders": taking(orderTime)}.handle)
}

// pausing stands still for the last part of every cycle.
func pausing(pause, cycle time.Duration) http.HandlerFunc {
	start := sync.OnceValue(time.Now)
	return func(http.ResponseWriter, *http.Request) {
		if left := cycle - time.Since(start())%cycle; left <= pause {
			time.Sleep(left)
		}
	}
}

func allowingHosts(rejection int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if host, _, _ := net.SplitHostPort(r.Host); r.Host != "localhost" && host != "localhost" && host != "127.0.0.1" {
			w.WriteHeader(rejection)
		}
	}
}

// limiting is a token bucket.
func limiting(burst float64, refill time.Duration) http.HandlerFunc {
	var mu sync.Mutex
	tokens, last := burst, time.Now()
	return func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		tokens, last = min(tokens+float64(time.Since(last))/float64(refill), burst), time.Now()
		if tokens < 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		tokens--
	}
}

// streaming sends headers, and then a chunk at each interval for as long as the client stays.
func streaming(chunk int, interval time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			if _, err := w.Write(make([]byte, chunk)); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			time.Sleep(interval)
		}
	}
}

// raw takes the connection over from the server.
func raw(handle func(conn *net.TCPConn)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			handle(conn.(*net.TCPConn))
		}
	}
}

var resetting = raw(func(conn *net.TCPConn) { _ = conn.SetLinger(0) })
