package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestResponses(t *testing.T) {
	t.Parallel()
	const head = "HTTP/1.1 200 OK\r\n"
	const chunks = head + "Transfer-Encoding: chunked\r\n\r\n"
	long := strings.Repeat("x", 200_000)
	endless := func(start, more string) func(net.Conn) bool {
		return func(conn net.Conn) bool {
			for ok := write(conn, start); ok; ok = write(conn, more) {
				time.Sleep(time.Millisecond)
			}
			return false
		}
	}
	var turn atomic.Int64
	for name, tc := range map[string]struct {
		answer    func(net.Conn) bool
		method    string
		want      string
		keptAlive bool
	}{
		"plain":           {answer: always(okResponse), want: "200", keptAlive: true},
		"server error":    {answer: always("HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n"), want: "503", keptAlive: true},
		"redirect":        {answer: always("HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"), want: "302", keptAlive: true},
		"no content":      {answer: always("HTTP/1.1 204 No Content\r\n\r\n"), want: "204", keptAlive: true},
		"not modified":    {answer: always("HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"), want: "304", keptAlive: true},
		"HEAD":            {answer: always(head + "Content-Length: 9\r\n\r\n"), method: "HEAD", want: "200", keptAlive: true},
		"early hints":     {answer: always("HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + okResponse), want: "200", keptAlive: true},
		"chunks":          {answer: always(chunks + "2;a=b\r\nok\r\nA\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n"), want: "200", keptAlive: true},
		"long chunk":      {answer: always(fmt.Sprintf("%s%x\r\n%s\r\n0\r\n\r\n", chunks, len(long), long)), want: "200", keptAlive: true},
		"long body":       {answer: always(head + "Content-Length: 200000\r\n\r\n" + long), want: "200", keptAlive: true},
		"long header":     {answer: always(head + "A: " + long[:40_000] + "\r\nContent-Length: 0\r\n\r\n"), want: "200", keptAlive: true},
		"in pieces":       {answer: func(c net.Conn) bool { return writeInPieces(c, okResponse) }, want: "200", keptAlive: true},
		"changing length": {answer: func(c net.Conn) bool { return write(c, sized(turn.Add(1)/3)) }, want: "200", keptAlive: true},
		"bare LF":         {answer: always("HTTP/1.1 200 OK\nContent-Length: 2\n\nok"), want: "200", keptAlive: true},
		"bare LF, chunks": {answer: always("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n2\r\nok\r\n0\r\n\r\n"), want: "200", keptAlive: true},
		"bare LF, closes": {answer: once("HTTP/1.0 200 OK\n\nok"), want: "200"},
		"length twice":    {answer: always(head + "Content-Length: 2\r\nContent-Length: 2\r\n\r\nok"), want: "200", keptAlive: true},
		"two lengths":     {answer: always(head + "Content-Length: 2\r\nContent-Length: 3\r\n\r\nok"), want: "protocol"},
		"closes":          {answer: once(head + "Connection: close\r\nContent-Length: 0\r\n\r\n"), want: "200"},
		"HTTP/1.0":        {answer: once("HTTP/1.0 200 OK\r\n\r\n" + long), want: "200"},
		"upgrade":         {answer: always("HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\n\r\n"), want: "101"},
		"surplus bytes":   {answer: always(okResponse + "more"), want: "200"},
		"no answer":       {answer: once(""), want: "reset"},
		"reset":           {answer: func(c net.Conn) bool { return c.(*net.TCPConn).SetLinger(0) != nil }, want: "reset"},
		"cut in header":   {answer: once(head + "Content-"), want: "reset"},
		"cut in body":     {answer: once(head + "Content-Length: 9\r\n\r\nok"), want: "reset"},
		"not HTTP":        {answer: always("SSH-2.0-OpenSSH x\r\n\r\n"), want: "protocol"},
		"bad chunk":       {answer: always(chunks + "zz\r\n"), want: "protocol"},
		"endless header":  {answer: endless(head+"A: ", long), want: "protocol"},
		"hangs":           {answer: hang, want: "timeout"},
		"trickles":        {answer: endless(head+"A: ", "x"), want: "timeout"},
		"endless body":    {answer: endless(head+"\r\n", long), want: "timeout"},
		"endless chunks":  {answer: endless(chunks, "1\r\nx\r\n"), want: "timeout"},
	} {
		onBothWires(t, name, func(t *testing.T, config Config) {
			t.Helper()
			s := serveRaw(t, tc.answer)
			config.Method = tc.method
			n := int64(8)
			if tc.want == "timeout" {
				config.Timeout, n = 100*time.Millisecond, 1
			}
			load := runUntil(t, generate(t, config, "http://"+s.address), Shape{Concurrency: 2}, n)
			wantAll(t, load, tc.want)
			wantSameCount(t, load, s)
			if conns := s.conns.Load(); tc.keptAlive && conns > 2 || !tc.keptAlive && conns < load.Requests {
				t.Errorf("%d connections for %d requests", conns, load.Requests)
			}
		})
	}
}

func sized(n int64) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", n, strings.Repeat("x", int(n)))
}

func writeInPieces(conn net.Conn, response string) bool {
	write(conn, response[:20])
	time.Sleep(time.Millisecond)
	return write(conn, response[20:])
}

func TestRequest(t *testing.T) {
	t.Parallel()
	type seen struct {
		Proto, Method, Host, URI, Body string
		Header                         http.Header
	}
	for _, scheme := range []string{"http", "https"} {
		for protocol, proto := range map[Protocol]string{HTTP1: "HTTP/1.1", H2: "HTTP/2.0"} {
			for _, body := range []string{"{}", `"` + strings.Repeat("x", 1<<20) + `"`} {
				onBothWires(t, fmt.Sprint(scheme, "/", protocol, "/", len(body)), func(t *testing.T, config Config) {
					t.Helper()
					got := make(chan seen, 1)
					s := serveHTTP(t, scheme, func(_ http.ResponseWriter, r *http.Request) {
						content, _ := io.ReadAll(r.Body)
						got <- seen{r.Proto, r.Method, r.Host, r.RequestURI, string(content), r.Header}
					})
					config.Protocol, config.Body = protocol, []byte(body)
					config.Headers = []targets.Header{{Name: "host", Value: "shop.test"}, {Name: "X-A", Value: "1"}, {Name: "X-A", Value: "2"}}
					load := runOne(t, generate(t, config, scheme+"://ann:p%40ss@"+s.address+"//a/../%2f b?q=1"))
					wantAll(t, load, "200")
					want := seen{proto, "POST", "shop.test", "//a/../%2f%20b?q=1", body, http.Header{
						"Authorization": {"Basic YW5uOnBAc3M="}, "Content-Length": {fmt.Sprint(len(body))},
						"Content-Type": {"application/json"}, "User-Agent": {"probebench"}, "X-A": {"1", "2"},
					}}
					if diff := cmp.Diff(want, <-got); diff != "" {
						t.Error(diff)
					}
					if url := load.Targets[0].URL; url != scheme+"://"+s.address+"//a/../%2f%20b" {
						t.Errorf("the record names %s", url)
					}
				})
			}
		}
	}
}

func TestConnections(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		for protocol, most := range map[Protocol]int64{HTTP1: 8, H2: leastConns} {
			onBothWires(t, fmt.Sprint(scheme, "/", protocol), func(t *testing.T, config Config) {
				t.Helper()
				config.Protocol = protocol
				s := serveHTTP(t, scheme, func(http.ResponseWriter, *http.Request) {})
				load := runUntil(t, generate(t, config, scheme+"://"+s.address), Shape{Concurrency: 8}, 100)
				wantAll(t, load, "200")
				wantSameCount(t, load, s)
				if conns := s.conns.Swap(0); conns > most {
					t.Errorf("%d connections, want at most %d", conns, most)
				}

				config.NewConnections = true
				load = runUntil(t, generate(t, config, scheme+"://"+s.address), Shape{Concurrency: 2}, 4)
				wantAll(t, load, "200")
				if conns := s.conns.Load(); conns != load.Requests {
					t.Errorf("%d new connections for %d requests", conns, load.Requests)
				}
			})
		}
	}
}

func TestIdleConnectionClosedByServer(t *testing.T) {
	t.Parallel()
	for name, farewell := range map[string]string{"silently": "", "with a 408": "HTTP/1.1 408 Timeout\r\n\r\n"} {
		onBothWires(t, name, func(t *testing.T, config Config) {
			t.Helper()
			idle := make(chan struct{})
			s := serveRaw(t, func(conn net.Conn) bool {
				write(conn, okResponse)
				<-idle
				return once(farewell)(conn)
			})
			defer close(idle)
			g := generate(t, config, "http://"+s.address)
			for n := range int64(3) {
				g.Set(Shape{Rate: 1e-6 * float64(n+1), Concurrency: 1})
				eventually(t, "the request has ended", func() bool { c := g.Counts(); return c.Due == n+1 && c.Backlog() == 0 })
				idle <- struct{}{}
				eventually(t, "the server has closed", func() bool { return s.open.Load() == 0 })
				time.Sleep(50 * time.Millisecond)
			}
			load := finish(t, g)
			wantAll(t, load, "200")
			wantSameCount(t, load, s)
		})
	}
}

func TestAnswerBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	s := serveHTTP(t, "http", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) })
	wantAll(t, runOne(t, generate(t, Config{Body: make([]byte, 16<<20)}, "http://"+s.address)), "413")
}

func TestHTTP2(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"GOAWAY":       {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") }, "200"},
		"stream reset": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "reset"},
		"hangs":        {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveHTTP(t, "http", tc.handler)
			config, n := Config{Protocol: H2}, int64(20)
			if tc.want == "timeout" {
				config.Timeout, n = 500*time.Millisecond, 1
			}
			load := runUntil(t, generate(t, config, "http://"+s.address), Shape{Concurrency: 4}, n)
			wantAll(t, load, tc.want)
			wantSameCount(t, load, s)
		})
	}
}

func TestTLSFailures(t *testing.T) {
	t.Parallel()
	for _, protocol := range []Protocol{HTTP1, H2} {
		plain := serveHTTP(t, "http", func(http.ResponseWriter, *http.Request) {})
		wantAll(t, runOne(t, generate(t, Config{Protocol: protocol}, "https://"+plain.address)), "tls")

		silent := serveConns(t, "127.0.0.1:0", func(_ *server, conn net.Conn) { discard(conn) })
		load := runOne(t, generate(t, Config{Protocol: protocol, Timeout: 100 * time.Millisecond}, "https://"+silent.address))
		wantAll(t, load, "timeout")
		if load.Requests != 0 {
			t.Errorf("%s: %d requests count as sent without a handshake", protocol, load.Requests)
		}
	}
}

func TestLocalhostFindsEitherFamily(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			s := serveConns(t, address, eachRequest(always(okResponse)))
			_, port, _ := net.SplitHostPort(s.address)
			g := generate(t, Config{}, "http://localhost:"+port, "http://"+s.address)
			wantAll(t, runUntil(t, g, Shape{Concurrency: 1}, 4), "200")
		})
	}
}

// brokenConn fails as a tunnel's connection does, only when it is used.
type brokenConn struct {
	net.Conn
	err error
}

func (c brokenConn) Read([]byte) (int, error)    { return 0, c.err }
func (c brokenConn) Write(p []byte) (int, error) { return len(p), nil }

func TestDialFailures(t *testing.T) {
	t.Parallel()
	lost := &prober.FaultError{Tunnel: true, Err: io.EOF}
	failures := map[report.LoadError]error{report.LoadTunnel: lost, report.LoadOther: errors.New("no transport")}
	for errno, class := range errnoClasses {
		failures[class] = &net.OpError{Op: "dial", Err: os.NewSyscallError("connect", errno)}
	}
	for name, config := range map[string]Config{
		"http1": withTargets(t, Config{}, "http://app:1"),
		"h2":    withTargets(t, Config{Protocol: H2}, "http://app:1"),
		"grpc":  withTargets(t, Config{Protoset: healthProtoset(t)}, "grpc://app:1"+check),
		"tcp":   withTargets(t, Config{}, "tcp://app:1"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for class, err := range failures {
				config.Dial = func(context.Context, string) (net.Conn, error) { return nil, err }
				load := runOne(t, generate(t, config))
				wantAll(t, load, string(class))
				if load.Requests != 0 {
					t.Errorf("%s: %d requests count as sent", class, load.Requests)
				}
			}
			if name == "tcp" {
				return
			}
			for _, class := range []report.LoadError{report.LoadTunnel, report.LoadRefused} {
				config.Dial = func(context.Context, string) (net.Conn, error) {
					near, _ := net.Pipe()
					return brokenConn{near, failures[class]}, nil
				}
				wantAll(t, runOne(t, generate(t, config)), string(class))
			}
		})
	}
}
