package prober_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

func TestSampleTimesEachPhase(t *testing.T) {
	t.Parallel()
	const pause = 100 * time.Millisecond
	server := httpsServer(t, func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(pause)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(pause)
	})
	got := sample(t, podAt(server.Listener), httpsGet, time.Millisecond, ample)
	want(t, got, prober.Success, "")
	if at := got.Timing; at.Connected <= 0 || at.Secured <= at.Connected || at.Answered < at.Secured || at.Answered < pause ||
		at.Finished <= at.Answered || at.Finished < 2*pause || got.Status != http.StatusOK {
		t.Errorf("got %+v", got)
	}
}

// slowListener is a gRPC server's, that is frozen for a while.
type slowListener struct{ net.Listener }

func (l slowListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		time.Sleep(brief)
	}
	return conn, err
}

func TestSampleWaitsForASilentGRPCServer(t *testing.T) {
	t.Parallel()
	together(t, map[string]targets.Request{"plain": grpcCheck, "tls": grpcTLS}, func(t *testing.T, request targets.Request) {
		t.Helper()
		got := sample(t, grpcPod(t, slowListener{listen(t)}, request.TLS, serving), request, brief/5, ample)
		want(t, got, prober.Success, "")
		if got.Timing.Answered < brief || got.Timing.Answered != got.Timing.Finished || request.TLS == (got.Timing.Secured == 0) {
			t.Errorf("got %+v", got.Timing)
		}
	})
}

func TestSampleEndsAtItsLimit(t *testing.T) {
	t.Parallel()
	together(t, networkRequests, func(t *testing.T, request targets.Request) {
		t.Helper()
		pod := podAt(listen(t))
		if request.Handler == targets.TCPSocket {
			pod = podWith(func(ctx context.Context, _ string) (net.Conn, error) { <-ctx.Done(); return nil, ctx.Err() })
		}
		got := sample(t, pod, request, brief/5, brief)
		want(t, got, prober.Failure, prober.CauseTimeout)
		if got.Timing.Answered != 0 || got.Timing.Finished < brief {
			t.Errorf("got %+v", got.Timing)
		}
	})
}

func TestSampleOutlastsAFaultyServer(t *testing.T) {
	t.Parallel()
	repeat := func(start, again string, gap time.Duration) func(net.Conn) {
		return func(conn net.Conn) {
			for _, err := io.WriteString(conn, start); err == nil; _, err = io.WriteString(conn, again) {
				time.Sleep(gap)
			}
		}
	}
	const status, drip = "HTTP/1.1 200 OK\r\n", 50 * time.Millisecond
	page := strings.Repeat("x", 1<<16)
	type fault struct {
		serve   func(net.Conn)
		limit   time.Duration
		outcome prober.Outcome
		cause   prober.Cause
	}
	together(t, map[string]fault{
		"reset":                {func(conn net.Conn) { _ = conn.(*net.TCPConn).SetLinger(0) }, ample, prober.Failure, prober.CauseClosed},
		"headers trickle":      {repeat(status+"X: ", "x", drip), brief, prober.Failure, prober.CauseTimeout},
		"body trickles":        {repeat(status+"\r\n", "x", drip), 4 * brief, prober.Discarded, prober.CauseBodyTimeout},
		"body without end":     {repeat(status+"\r\n", page, 0), ample, prober.Success, ""},
		"header without end":   {repeat(status+"X: ", page, 0), ample, prober.Failure, prober.CauseMalformed},
		"1xx without end":      {repeat("", "HTTP/1.1 102 Processing\r\n\r\n", drip), brief, prober.Failure, prober.CauseTimeout},
		"redirect that stalls": {sendAndHold("HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 9\r\n\r\n"), brief, prober.Failure, prober.CauseTimeout},
		"101 held open":        {sendAndHold("HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n"), ample, prober.Failure, prober.CauseStatus},
	}, func(t *testing.T, test fault) {
		t.Helper()
		got := sample(t, rawPod(t, test.serve), httpGet, brief, test.limit)
		want(t, got, test.outcome, test.cause)
		if len(got.Message) > 10240 {
			t.Errorf("the message has %d bytes", len(got.Message))
		}
	})
}

func TestSampleNamesATLSPortThatHangsUp(t *testing.T) {
	t.Parallel()
	together(t, map[string]bool{"TLS": true, "no TLS": false}, func(t *testing.T, secure bool) {
		t.Helper()
		pod := grpcPod(t, listen(t), true, serving)
		cause := prober.CauseServerTLS
		if !secure {
			pod, cause = rawPod(t, func(net.Conn) {}), prober.CauseClosed
		}
		got := sample(t, pod, grpcCheck, 3*brief, ample)
		want(t, got, prober.Failure, cause)
		if got.Timing.Answered != 3*brief || got.Timing.Finished != 3*brief {
			t.Errorf("got %+v, want the timeout", got.Timing)
		}
	})
}

func TestSampleNamesARedirectToTLSThatGetsNoReply(t *testing.T) {
	t.Parallel()
	type ending struct {
		port     string
		silent   bool
		cause    prober.Cause
		timedOut bool
	}
	together(t, map[string]ending{
		"own port hangs up":    {port: "8080", cause: prober.CauseRedirectToTLS},
		"own port is silent":   {port: "8080", silent: true, cause: prober.CauseRedirectToTLS, timedOut: true},
		"other port is silent": {port: "8443", silent: true, cause: prober.CauseTimeout, timedOut: true},
	}, func(t *testing.T, test ending) {
		t.Helper()
		first := rawPod(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "HTTP/1.1 301 Moved\r\nLocation: https://192.0.2.1:"+test.port+"/\r\n\r\n")
			time.Sleep(brief / 10)
			_, _ = io.WriteString(conn, "A late body is no reply to the handshake.")
		})
		var redirected atomic.Bool
		pod := podWith(func(ctx context.Context, address string) (net.Conn, error) {
			if !redirected.Swap(true) {
				return first.Dial(ctx, address)
			}
			client, server := net.Pipe()
			if !test.silent {
				server.Close()
			}
			return client, nil
		})
		if got := sample(t, pod, httpGet, brief, 4*brief); got.Outcome != prober.Failure || got.Cause != test.cause || got.TimedOut != test.timedOut {
			t.Errorf("got %+v, want %+v", got, test)
		}
	})
}

func TestOnlyProbeRetries(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	pod := rawPod(t, func(conn net.Conn) {
		requests.Add(1)
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
	})
	want(t, sample(t, pod, httpGet, ample, ample), prober.Discarded, prober.CauseBodyBroken)
	sampled := requests.Swap(0)
	if _, err := pod.Probe(t.Context(), httpGet, ample); err != nil || sampled != 1 || requests.Load() != 3 {
		t.Errorf("Sample sent %d requests and Probe %d, %v", sampled, requests.Load(), err)
	}
}
