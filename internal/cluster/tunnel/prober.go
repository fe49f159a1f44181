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
	// tcpPorts holds a *tcpPort for each port.
	tcpPorts sync.Map
	// holding counts the connections of TCP probes that are open.
	holding atomic.Int64
}

// Misses counts late attempts, by what could explain them.
type Misses struct {
	// A doubtful one met a stall of the tunnel, and a crowded one may have waited behind a TCP probe's connection.
	certain, doubtful, crowded atomic.Int64
	unclearConnects            atomic.Int64
}

// UnclearConnects counts the TCP probes that were taken for passes, and may have been late.
func (m *Misses) UnclearConnects() int { return int(m.unclearConnects.Load()) }

// InDoubt is the number of misses that the tunnel may have caused, or 0 where
// the app's own outnumber them.
func (m *Misses) InDoubt() int {
	switch certain, doubtful := m.certain.Load(), m.doubtful.Load(); {
	case certain == 0:
		return int(doubtful + m.crowded.Load())
	case doubtful >= certain:
		return int(doubtful)
	}
	return 0
}

// MayHideReset says that the request's answers end by close, on a runtime that would not tell if they ended by a reset.
func (p *Prober) MayHideReset(request targets.Request) bool {
	_, endsByClose := p.endsByClose.Load(request.Fingerprint())
	return endsByClose && p.Tunnel.runtime.hidesResets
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
	return a.correct(ctx, request, result)
}

// outwaitLinger makes an attempt that has time to see a connection's end.
func (p *Prober) outwaitLinger(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, bool, error) {
	// A redirect's body can end by close too.
	result, err := p.Sample(ctx, request, timeout, timeout+2*p.Tunnel.runtime.linger)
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
	if request.Handler == targets.HTTPGet && result.Outcome.Passed() && a.lingerBefore(result.Timing.Finished) > 0 {
		p.endsByClose.Store(request.Fingerprint(), true)
	}
	return a.correct(ctx, request, result)
}

// An attempt follows the connections of one probe.
type attempt struct {
	*Prober
	kubelet prober.Prober
	tcp     bool
	// crowded says that a TCP probe's connection was open when it began.
	crowded bool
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
	a.crowded = !a.tcp && p.holding.Load() > 0
	if a.tcp {
		a.kubelet.Dial = p.dialConfirmed
	}
	if a.tcp && !p.Tunnel.runtime.passesClose {
		// A dropped SYN is sent again after a whole second, so this hides no miss.
		a.allowance += p.Tunnel.runtime.leastLinger()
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
func (a *attempt) correct(ctx context.Context, request targets.Request, result prober.Result) (prober.Result, error) {
	timing, ended := &result.Timing, time.Now()
	if a.tcp && result.Outcome.Passed() {
		defer a.noteConnect(ctx, request, timing.Finished)
	}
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
	switch stall := a.Tunnel.delays.stall(a.started, ended); {
	case stall >= a.timeout*9/10 && timing.Finished-stall <= 2*a.timeout:
		return prober.Result{}, fault(fmt.Errorf("the tunnel to the pod stalled for %v or more", a.timeout*9/10))
	case stall >= a.timeout/10 && timing.Finished-stall <= a.timeout:
		a.Misses.doubtful.Add(1)
	case a.crowded && timing.Finished-a.Tunnel.runtime.linger <= a.timeout:
		a.Misses.crowded.Add(1)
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
	// 0 would mean that the point was not reached.
	return max(point-a.lingerBefore(point)-a.delay, time.Microsecond)
}

// lingerBefore is how much of the time up to a point went on the runtime's linger.
func (a *attempt) lingerBefore(point time.Duration) (total time.Duration) {
	if runtime := a.Tunnel.runtime; a.tcp && !runtime.passesClose && point > runtime.linger {
		return runtime.linger
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conn := range a.conns {
		total += conn.lingerBefore(a.started.Add(point))
	}
	return total
}
