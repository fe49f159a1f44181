package load

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/probebench/probebench/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const okResponse = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// server counts what it accepts and what it is asked.
type server struct {
	address               string
	conns, open, requests atomic.Int64
}

// serveConns hands each connection to handle, and closes it afterwards.
func serveConns(tb testing.TB, address string, handle func(*server, net.Conn)) *server {
	tb.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		tb.Skipf("cannot listen on %s: %v", address, err)
	}
	s := &server{address: listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.conns.Add(1)
			s.open.Add(1)
			running.Go(func() {
				handle(s, conn)
				conn.Close()
				s.open.Add(-1)
			})
		}
	})
	tb.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return s
}

// serveRaw calls answer for each request, until that returns false.
func serveRaw(t *testing.T, answer func(net.Conn) bool) *server {
	t.Helper()
	return serveConns(t, "127.0.0.1:0", eachRequest(answer))
}

func eachRequest(answer func(net.Conn) bool) func(*server, net.Conn) {
	return func(s *server, conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			request, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			discard(request.Body)
			s.requests.Add(1)
			if !answer(conn) {
				return
			}
		}
	}
}

func discard(r io.Reader) { _, _ = io.Copy(io.Discard, r) }

func write(w io.Writer, text string) bool {
	_, err := io.WriteString(w, text)
	return err == nil
}

func always(response string) func(net.Conn) bool {
	return func(conn net.Conn) bool { return write(conn, response) }
}

func once(response string) func(net.Conn) bool {
	return func(conn net.Conn) bool { write(conn, response); return false }
}

func hang(conn net.Conn) bool { discard(conn); return false }

// serveHTTP speaks both versions of HTTP.
func serveHTTP(t *testing.T, scheme string, handler http.HandlerFunc) *server {
	t.Helper()
	s := &server{}
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	web.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
		}
	}
	web.Config.ErrorLog = quiet
	web.Config.Protocols = new(http.Protocols)
	web.Config.Protocols.SetHTTP1(true)
	web.Config.Protocols.SetHTTP2(true)
	web.Config.Protocols.SetUnencryptedHTTP2(true)
	if scheme == "https" {
		web.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		web.StartTLS()
	} else {
		web.Start()
	}
	t.Cleanup(web.Close)
	s.address = web.Listener.Addr().String()
	return s
}

var quiet = log.New(io.Discard, "", 0)

// plainDial hides the TCP connection, as a tunnel does.
func plainDial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return struct{ net.Conn }{conn}, nil
}

// onBothWires runs a test over the network's own connections and over a dialer's.
func onBothWires(t *testing.T, name string, test func(*testing.T, Config)) {
	t.Helper()
	for wire, config := range map[string]Config{"direct": {}, "dialer": {Dial: plainDial}} {
		t.Run(name+"/"+wire, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

func withTargets(tb testing.TB, config Config, raw ...string) Config {
	tb.Helper()
	for _, r := range raw {
		target, err := ParseEndpoint(r)
		if err != nil {
			tb.Fatal(err)
		}
		config.Endpoints = append(config.Endpoints, target)
	}
	return config
}

func generate(tb testing.TB, config Config, raw ...string) *Generator {
	tb.Helper()
	g, err := New(tb.Context(), withTargets(tb, config, raw...))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(g.Close)
	return g
}

func eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// runUntil keeps the load on until n more requests have ended.
func runUntil(t *testing.T, g *Generator, shape Shape, n int64) report.Load {
	t.Helper()
	n += g.Counts().Due
	g.Set(shape)
	eventually(t, "enough requests have ended", func() bool { c := g.Counts(); return c.Due-c.Backlog() >= n })
	return finish(t, g)
}

// runOne sends exactly one request.
func runOne(t *testing.T, g *Generator) report.Load {
	t.Helper()
	return runUntil(t, g, Shape{Rate: 1e-6}, 1)
}

func finish(t *testing.T, g *Generator) report.Load {
	t.Helper()
	g.Drain(t.Context())
	if counts := g.Counts(); counts.Backlog() != 0 {
		t.Errorf("a backlog after Drain: %+v", counts)
	}
	return take(t, g)
}

func take(t *testing.T, g *Generator) report.Load {
	t.Helper()
	load, err := g.Take()
	if err != nil {
		t.Fatal(err)
	}
	return load
}

// wantAll checks that every request ended in one status or class of error.
func wantAll(t *testing.T, load report.Load, want string) {
	t.Helper()
	if n := load.Statuses[want] + load.ErrorClasses[report.LoadError(want)]; n == 0 || n != load.Answered+load.Errors {
		t.Errorf("statuses %v and errors %v, want only %s", load.Statuses, load.ErrorClasses, want)
	}
}

func wantSameCount(t *testing.T, load report.Load, s *server) {
	t.Helper()
	eventually(t, "the server has seen every request", func() bool { return s.requests.Load() >= load.Requests })
	if seen := s.requests.Load(); seen != load.Requests {
		t.Errorf("the server saw %d requests, and the load counts %d", seen, load.Requests)
	}
}
