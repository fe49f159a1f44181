package tunnel

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// Prober sends network probes through a tunnel, and returns what the kubelet
// would have seen without it.
type Prober struct {
	Tunnel *Tunnel
	// Kubelet names the pod and the kubelet's version. Its Dial is not used.
	Kubelet prober.Prober
	Misses  *Misses

	// endsByClose holds the fingerprints of requests whose body ends with the connection.
	endsByClose sync.Map
}

// Misses counts late attempts, by whether a stall of the tunnel could explain them.
type Misses struct{ certain, doubtful atomic.Int64 }

// InDoubt is the number of misses that the tunnel may have caused, or 0 where
// the app's own outnumber them.
func (m *Misses) InDoubt() int {
	if doubtful := m.doubtful.Load(); doubtful >= m.certain.Load() {
		return int(doubtful)
	}
	return 0
}

// Probe is one pass of the kubelet.
func (p *Prober) Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error) {
	_, endsByClose := p.endsByClose.Load(request.Fingerprint())
	if endsByClose {
		if result, inTime, err := p.outwaitLinger(ctx, request, timeout); inTime || err != nil {
			return result, err
		}
	}
	a := p.newAttempt(ctx, request, timeout)
	result, err := a.kubelet.Probe(ctx, request, timeout+a.allowance)
	if err != nil {
		return result, err
	}
	if result.TimedOut && request.Handler == targets.HTTPGet && !endsByClose && a.wasAnswered() {
		// The body may have been complete, with only its end held back.
		if second, inTime, err := p.outwaitLinger(ctx, request, timeout); inTime || err != nil {
			return second, err
		}
	}
	// The timing is that of the last of up to three tries, so no linger can be placed in it.
	a.forgetConnections()
	return a.correct(result)
}

// outwaitLinger makes an attempt that has time to see a connection's end.
func (p *Prober) outwaitLinger(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, bool, error) {
	// A redirect's body can end by close too.
	result, err := p.Sample(ctx, request, timeout, timeout+2*linger)
	inTime := err == nil && !result.TimedOut && result.Timing.Finished <= timeout
	if inTime {
		p.endsByClose.Store(request.Fingerprint(), true)
	}
	return result, inTime, err
}

// Sample is one attempt that waits past timeout, up to limit.
func (p *Prober) Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (prober.Result, error) {
	a := p.newAttempt(ctx, request, timeout)
	result, err := a.kubelet.Sample(ctx, request, timeout+a.allowance, limit+a.allowance)
	if err != nil {
		return result, err
	}
	return a.correct(result)
}

// An attempt follows the connections of one probe.
type attempt struct {
	*Prober
	kubelet prober.Prober
	tcp     bool
	started time.Time
	timeout time.Duration
	// delay is what the tunnel is sure to add, and allowance how much longer to wait for that.
	delay, allowance time.Duration

	mu    sync.Mutex
	conns []*conn
}

func (p *Prober) newAttempt(ctx context.Context, request targets.Request, timeout time.Duration) *attempt {
	if request.Handler != targets.TCPSocket {
		// This keeps the wait out of the timing. The attempt meets any error again.
		_ = p.Tunnel.Knock(ctx, net.JoinHostPort("", strconv.Itoa(request.Port)))
	}
	a := &attempt{Prober: p, kubelet: p.Kubelet, tcp: request.Handler == targets.TCPSocket, started: time.Now(), timeout: timeout}
	a.delay = roundTrips(request) * p.Tunnel.delays.least()
	a.allowance, a.kubelet.Dial = a.delay, a.dial
	if a.tcp {
		// A dropped SYN is sent again after a whole second, so the slack hides no miss.
		a.allowance, a.kubelet.Dial = a.delay+linger-lingerSlack, p.Tunnel.dialConfirmed
	}
	return a
}

// roundTrips is the fewest that a request needs.
func roundTrips(request targets.Request) time.Duration {
	trips := time.Duration(1)
	if request.Handler == targets.GRPC {
		trips++
	}
	if request.TLS {
		trips++
	}
	return trips
}

func (a *attempt) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := a.Tunnel.dialListening(ctx, address)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conns = append(a.conns, conn)
	return conn, nil
}

func (a *attempt) wasAnswered() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.conns) > 0 && a.conns[0].hasRead()
}

func (a *attempt) forgetConnections() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conns = nil
}

// correct takes the tunnel's share out of a result, or returns a fault where
// the tunnel was silent for so long that the result says nothing.
func (a *attempt) correct(result prober.Result) (prober.Result, error) {
	timing := &result.Timing
	if result.TimedOut {
		timing.Finished -= a.allowance
	} else {
		timing.Finished = a.appTime(timing.Finished)
	}
	timing.Answered = min(a.appTime(timing.Answered), timing.Finished)
	timing.Secured = min(timing.Secured, timing.Finished)
	timing.Connected = min(timing.Connected, timing.Finished)
	// gRPC's messages name the timeout.
	realTimeout := strings.NewReplacer("within "+(a.timeout+a.allowance).String(), "within "+a.timeout.String())
	result.Message, result.Summary = realTimeout.Replace(result.Message), realTimeout.Replace(result.Summary)

	if !result.TimedOut && timing.Finished <= a.timeout {
		return result, nil
	}
	switch stall := a.Tunnel.delays.stall(a.started, time.Now()); {
	case stall >= a.timeout*9/10 && timing.Finished-stall <= 2*a.timeout:
		return prober.Result{}, fault(fmt.Errorf("the tunnel to the pod stalled for %v or more", a.timeout*9/10))
	case stall >= a.timeout/10 && timing.Finished-stall <= a.timeout:
		a.Misses.doubtful.Add(1)
	default:
		a.Misses.certain.Add(1)
	}
	return result, nil
}

// appTime is a point of the attempt's timing as the kubelet would have it.
func (a *attempt) appTime(point time.Duration) time.Duration {
	if point == 0 {
		return 0
	}
	app := point
	if a.tcp {
		app = withoutLinger(point)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conn := range a.conns {
		app -= conn.lingerBefore(a.started.Add(point))
	}
	// 0 would mean that the point was not reached.
	return max(app-a.delay, time.Microsecond)
}
