package tunnel

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const (
	framed   = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	unframed = "HTTP/1.0 200 OK\r\n\r\nok"
	ms       = time.Millisecond
)

var (
	httpProbe = targets.Request{Handler: targets.HTTPGet, Port: 8080, Path: "/healthz"}
	tcpProbe  = targets.Request{Handler: targets.TCPSocket, Port: 8080}
)

// answering is an app that waits, answers, waits again and closes.
func answering(before time.Duration, response string, after time.Duration) *runtime {
	return serving(func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			time.Sleep(before)
			if response != "" {
				_, _ = io.WriteString(conn, response)
			}
			time.Sleep(after)
		}
	})
}

func failing(message string) *runtime {
	return &runtime{accept: func() (func(net.Conn), error) { return nil, errors.New(message) }}
}

// connectingAfter is an app whose accept queue is full for a time.
func connectingAfter(wait time.Duration) *runtime {
	return &runtime{accept: func() (func(net.Conn), error) {
		time.Sleep(wait)
		return func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }, nil
	}}
}

func (r *runtime) prober(t *testing.T) *Prober {
	t.Helper()
	return &Prober{Tunnel: r.start(t), Kubelet: prober.Prober{PodIP: "pod"}, Misses: new(Misses)}
}

func (r *runtime) as(version string) *runtime {
	r.version = version
	return r
}

func TestGivesTheKubeletsResult(t *testing.T) {
	t.Parallel()
	const refusal = "dial tcp4 127.0.0.1:8080: connect: connection refused"
	for name, c := range map[string]struct {
		app     func() *runtime
		request targets.Request
		outcome prober.Outcome
		// cause and took are those of a sample.
		cause prober.Cause
		took  time.Duration
	}{
		"just in time":           {func() *runtime { return answering(950*ms, framed, 0) }, httpProbe, prober.Success, "", 950 * ms},
		"just too late":          {func() *runtime { return answering(1050*ms, framed, 0) }, httpProbe, prober.Failure, "", 1050 * ms},
		"body ends by close":     {func() *runtime { return answering(300*ms, unframed, 0) }, httpProbe, prober.Success, "", 300 * ms},
		"close comes late":       {func() *runtime { return answering(0, unframed, 1200*ms) }, httpProbe, prober.Discarded, "", 1200 * ms},
		"HTTP refused":           {func() *runtime { return failing(refusal) }, httpProbe, prober.Failure, prober.CauseRefused, 0},
		"half a second's linger": {func() *runtime { return answering(600*ms, unframed, 0).as("docker://27.1") }, httpProbe, prober.Success, "", 600 * ms},
		"refused on Windows":     {func() *runtime { return failing("the target machine actively refused it") }, httpProbe, prober.Failure, prober.CauseRefused, 0},
		"TCP refused":            {func() *runtime { return failing(refusal) }, tcpProbe, prober.Failure, prober.CauseRefused, 0},
		"TCP accepted":           {func() *runtime { return connectingAfter(0) }, tcpProbe, prober.Success, "", 0},
		"TCP reset":              {func() *runtime { return failing("read: connection reset by peer") }, tcpProbe, prober.Success, "", 0},
		"TCP SYN dropped":        {func() *runtime { return connectingAfter(1001 * ms) }, tcpProbe, prober.Failure, "", 1001 * ms},
		"TCP queue full":         {func() *runtime { return connectingAfter(time.Minute) }, tcpProbe, prober.Failure, prober.CauseTimeout, 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				app := c.app()
				app.latency = 200 * ms
				p := app.prober(t)
				// The second pass goes by what the first has learnt.
				for range 2 {
					if got, err := p.Probe(t.Context(), c.request, time.Second); err != nil || got.Outcome != c.outcome {
						t.Errorf("Probe = %+v, %v; want %s", got, err, c.outcome)
					}
				}
				got, err := p.Sample(t.Context(), c.request, time.Second, 20*time.Second)
				if err != nil || got.Cause != c.cause || (got.Timing.Finished-c.took).Abs() > ms {
					t.Errorf("Sample = %+v, %v; want cause %q after %v", got, err, c.cause, c.took)
				}
				if delay := p.Tunnel.Delay().P50; delay < 199 || delay > 201 || p.Misses.InDoubt() != 0 {
					t.Errorf("delay = %v with %d misses in doubt, want 200 ms and none", delay, p.Misses.InDoubt())
				}
			})
		})
	}
}

func wantTunnelFault(t *testing.T, p *Prober) {
	t.Helper()
	result, err := p.Sample(t.Context(), httpProbe, time.Second, 20*time.Second)
	if fault, ok := errors.AsType[*prober.FaultError](err); !ok || !fault.Tunnel {
		t.Errorf("Sample = %+v, %v; want a fault of the tunnel", result, err)
	}
}

func wantSuccess(t *testing.T, p *Prober) {
	t.Helper()
	if result, err := p.Probe(t.Context(), httpProbe, time.Second); err != nil || result.Outcome != prober.Success {
		t.Errorf("Probe = %+v, %v; want a success", result, err)
	}
}

func TestReopensAndTakesTheBlame(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		app := answering(500*ms, framed, 0)
		p := app.prober(t)
		time.AfterFunc(100*ms, func() { app.setDown(true) })
		wantTunnelFault(t, p)
		time.Sleep(time.Second)
		wantTunnelFault(t, p)
		app.setDown(false)
		time.Sleep(time.Second)
		wantSuccess(t, p)

		for _, stall := range []time.Duration{3 * time.Second, wedgedAfter + time.Second} {
			app.pause(stall)
			wantTunnelFault(t, p)
			time.Sleep(2 * time.Second)
			wantSuccess(t, p)
		}
	})
}

func TestOutlivesAnAppThatRestarts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		up, refusing := answering(0, framed, 0), failing("connection refused")
		p := (&runtime{accept: func() (func(net.Conn), error) {
			if down.Load() {
				return refusing.accept()
			}
			return up.accept()
		}}).prober(t)
		wantSuccess(t, p)
		down.Store(true)
		for range 20 {
			if result, err := p.Probe(t.Context(), httpProbe, time.Second); err != nil || result.Cause != prober.CauseRefused {
				t.Fatalf("Probe = %+v, %v; want a refusal", result, err)
			}
		}
		down.Store(false)
		for range 10 {
			wantSuccess(t, p)
		}
	})
}

func TestAnErrorOfTheNodeIsNotTheApps(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		wantTunnelFault(t, failing("failed to find sandbox").prober(t))
	})
}

func TestAShortStallPutsAMissInDoubt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		app := answering(800*ms, framed, 0)
		p := app.prober(t)
		wantSuccess(t, p)
		app.pause(400 * ms)
		result, err := p.Sample(t.Context(), httpProbe, time.Second, 20*time.Second)
		if err != nil || result.Timing.Finished <= time.Second || p.Misses.InDoubt() != 1 {
			t.Errorf("Sample = %+v, %v, with %d in doubt; want one doubtful miss", result, err, p.Misses.InDoubt())
		}
	})
}

func TestTCPSamplesAreFarApartOnlyWhereTheyLinger(t *testing.T) {
	t.Parallel()
	for want, app := range map[time.Duration]*runtime{lingeringGap: connectingAfter(0), 0: serving(func(net.Conn) {})} {
		synctest.Test(t, func(t *testing.T) {
			p := app.prober(t)
			if _, err := p.Probe(t.Context(), tcpProbe, time.Second); err != nil || p.LeastGap(tcpProbe) != want || p.LeastGap(httpProbe) != 0 || p.Misses.UnclearConnects() != 0 {
				t.Errorf("the gap is %v, want %v (%v)", p.LeastGap(tcpProbe), want, err)
			}
		})
	}
}

func TestADroppedSYNIsNotTakenForALinger(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var connections atomic.Int64
		p := (&runtime{accept: func() (func(net.Conn), error) {
			if connections.Add(1) == 1 {
				time.Sleep(1010 * ms)
			}
			return func(net.Conn) {}, nil
		}}).prober(t)
		if _, err := p.Probe(t.Context(), tcpProbe, time.Second); err != nil || p.Misses.UnclearConnects() != 1 {
			t.Errorf("%d unclear connections, want 1 (%v)", p.Misses.UnclearConnects(), err)
		}
	})
}

func TestAProbeBehindALingeringConnectionIsInDoubt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		worker := make(chan struct{}, 1)
		p := serving(func(conn net.Conn) {
			worker <- struct{}{}
			defer func() { <-worker }()
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				time.Sleep(400 * ms)
				_, _ = io.WriteString(conn, framed)
			}
		}).prober(t)
		// The knock before the first probe must have left the only worker.
		wantSuccess(t, p)
		go func() { _, _ = p.Probe(t.Context(), tcpProbe, time.Second) }()
		time.Sleep(100 * ms)
		if result, err := p.Sample(t.Context(), httpProbe, time.Second, 20*time.Second); err != nil || result.Timing.Finished <= time.Second || p.Misses.InDoubt() != 1 {
			t.Errorf("Sample = %+v, %v, with %d in doubt; want one doubtful miss", result, err, p.Misses.InDoubt())
		}
	})
}

func TestKnowsWhatARuntimeHides(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"containerd://1.6.20": false, "containerd://1.6.22": true, "containerd://1.7.27-k3s1": true, "containerd://2.1.0": false, "cri-o://1.7.9": false, "": false} {
		synctest.Test(t, func(t *testing.T) {
			p := answering(0, unframed, 0).as(version).prober(t)
			if _, err := p.Sample(t.Context(), httpProbe, time.Second, 20*time.Second); err != nil || p.MayHideReset(httpProbe) != want || p.Tunnel.HeldBack() != 1 {
				t.Errorf("%q may hide a reset: %t, with %d held back (%v)", version, !want, p.Tunnel.HeldBack(), err)
			}
		})
	}
	synctest.Test(t, func(t *testing.T) {
		if !serving(func(net.Conn) {}).start(t).TakesAnyPort(t.Context()) || failing("connection refused").start(t).TakesAnyPort(t.Context()) {
			t.Error("a runtime that dials nothing is not told from one that does")
		}
	})
}
