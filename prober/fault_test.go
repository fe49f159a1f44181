package prober_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

var errTunnel = &prober.FaultError{Tunnel: true, Err: errors.New("the tunnel dropped")}

// A brokenConn fails its reads once broken is set.
type brokenConn struct {
	net.Conn
	broken *atomic.Bool
	err    error
}

func (c brokenConn) Read(p []byte) (int, error) {
	if c.broken.Load() {
		return 0, c.err
	}
	n, err := c.Conn.Read(p)
	if c.broken.Load() {
		return 0, c.err
	}
	return n, err
}

func breakable(pod prober.Prober, broken *atomic.Bool, failure error) prober.Prober {
	return podWith(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := pod.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		return brokenConn{conn, broken, failure}, nil
	})
}

func failsFirstRead(t *testing.T, failure error) prober.Prober {
	t.Helper()
	var broken atomic.Bool
	broken.Store(true)
	return breakable(podAt(listen(t)), &broken, failure)
}

func failsDial(failure error) prober.Prober {
	return podWith(func(context.Context, string) (net.Conn, error) { return nil, failure })
}

func socketError(errno syscall.Errno) error {
	return &net.OpError{Op: "dial", Net: "tcp", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}, Err: os.NewSyscallError("connect", errno)}
}

func wantFault(t *testing.T, pod prober.Prober, request targets.Request, limit time.Duration, cause error) {
	t.Helper()
	got, err := pod.Probe(t.Context(), request, limit)
	if fault := new(prober.FaultError); !errors.As(err, &fault) || !errors.Is(err, cause) || got != (prober.Result{}) {
		t.Errorf("got %+v, %v, want a FaultError of %v", got, err, cause)
	}
}

func TestAFaultIsNeverAResult(t *testing.T) {
	t.Parallel()
	together(t, networkRequests, func(t *testing.T, request targets.Request) {
		t.Helper()
		wantFault(t, failsDial(errTunnel), request, ample, errTunnel)
		wantFault(t, failsFirstRead(t, errTunnel), request, ample, errTunnel)
		for _, errno := range []syscall.Errno{syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.ENOBUFS} {
			wantFault(t, failsDial(socketError(errno)), request, ample, errno)
		}
		wedged := podWith(func(ctx context.Context, _ string) (net.Conn, error) { <-ctx.Done(); return nil, errTunnel })
		wantFault(t, wedged, request, brief, errTunnel)
	})
}

type unwritable struct{ net.Conn }

func (unwritable) Write([]byte) (int, error) { return 0, errTunnel }

func TestAFaultInAWrite(t *testing.T) {
	t.Parallel()
	direct := podAt(listen(t))
	pod := podWith(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := direct.Dial(ctx, address)
		return unwritable{conn}, err
	})
	for _, request := range []targets.Request{httpGet, httpsGet, h2cGet, grpcCheck, grpcTLS} {
		wantFault(t, pod, request, ample, errTunnel)
	}
}

func TestAFaultAfterTheHandshake(t *testing.T) {
	t.Parallel()
	var inHTTP2, inGRPC atomic.Bool
	server := httpsServer(t, func(http.ResponseWriter, *http.Request) { inHTTP2.Store(true) })
	wantFault(t, breakable(podAt(server.Listener), &inHTTP2, errTunnel), httpsGet, ample, errTunnel)
	pod := grpcPod(t, listen(t), true, func(context.Context) error { inGRPC.Store(true); return nil })
	wantFault(t, breakable(pod, &inGRPC, errTunnel), grpcTLS, ample, errTunnel)
}

func TestAFaultInExec(t *testing.T) {
	t.Parallel()
	pod := prober.Prober{Exec: func(context.Context, []string, time.Duration) (prober.Execution, error) {
		return prober.Execution{}, errTunnel
	}}
	wantFault(t, pod, command("true"), ample, errTunnel)
	wantFault(t, executes(prober.Execution{StartError: syscall.EMFILE}), command("true"), ample, syscall.EMFILE)
}

func TestAnEndedContextIsAnError(t *testing.T) {
	t.Parallel()
	together(t, networkRequests, func(t *testing.T, request targets.Request) {
		t.Helper()
		ctx, cancel := context.WithCancel(t.Context())
		pod := podWith(func(dialing context.Context, _ string) (net.Conn, error) {
			cancel()
			<-dialing.Done()
			return nil, dialing.Err()
		})
		if got, err := pod.Probe(ctx, request, ample); !errors.Is(err, context.Canceled) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

func TestARefusalNamesThePod(t *testing.T) {
	t.Parallel()
	together(t, networkRequests, func(t *testing.T, request targets.Request) {
		t.Helper()
		message, timeout := "dial tcp 192.0.2.1:8080: connect: connection refused", ample
		if request.Handler == targets.GRPC {
			message, timeout = `timeout: failed to connect service "192.0.2.1:8080" within 1s: context deadline exceeded`, time.Second
		}
		together(t, map[string]prober.Prober{
			"at the dial":       failsDial(socketError(syscall.ECONNREFUSED)),
			"at the first read": failsFirstRead(t, fmt.Errorf("forward: %w", syscall.ECONNREFUSED)),
		}, func(t *testing.T, pod prober.Prober) {
			t.Helper()
			got := sample(t, pod, request, timeout, ample)
			want(t, got, prober.Failure, prober.CauseRefused)
			if !strings.HasSuffix(got.Message, message) || got.Summary != got.Message || got.Timing.Answered != got.Timing.Finished {
				t.Errorf("got %+v", got)
			}
		})
	})
}

func TestAnUnreachablePod(t *testing.T) {
	t.Parallel()
	got := sample(t, failsDial(socketError(syscall.EHOSTUNREACH)), tcpSocket, ample, ample)
	want(t, got, prober.Failure, prober.CauseUnreachable)
	if !strings.HasPrefix(got.Message, "dial tcp 192.0.2.1:8080: connect: ") {
		t.Errorf("got %q", got.Message)
	}
}

func TestTCPPassesThroughASilentTunnel(t *testing.T) {
	t.Parallel()
	got := sample(t, breakable(podAt(listen(t)), new(atomic.Bool), nil), tcpSocket, ample, ample)
	want(t, got, prober.Success, "")
}

func TestMisuseIsAnError(t *testing.T) {
	t.Parallel()
	never := failsDial(errTunnel)
	for cause, test := range map[string]struct {
		pod     prober.Prober
		request targets.Request
		timeout time.Duration
	}{
		"handler":         {never, targets.Request{}, ample},
		"timeout":         {never, httpGet, 0},
		"Exec":            {never, command("true"), ample},
		"PodIP":           {prober.Prober{Dial: never.Dial}, httpGet, ample},
		"kubelet version": {prober.Prober{Dial: never.Dial, KubeletVersion: "latest"}, httpGet, ample},
	} {
		if _, err := test.pod.Probe(t.Context(), test.request, test.timeout); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}
