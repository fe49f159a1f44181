package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

// confirm makes a connection inside the pod, sends nothing, and returns nil
// once it is known to have been accepted. That can take the runtime's linger.
//
// The runtime never says that it has connected. But it reads the client's
// close only after connecting, so a connection that ends was made.
func (t *Tunnel) confirm(ctx context.Context, address string) error {
	conn, err := t.dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// If this fails the link is dead, and the read says so.
	_ = conn.data.Close()
	_, err = io.Copy(io.Discard, conn)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, syscall.ECONNRESET):
		return nil
	default:
		return err
	}
}

// dialConfirmed is the dial of a TCP probe. Its connection is already over.
func (p *Prober) dialConfirmed(ctx context.Context, address string) (net.Conn, error) {
	defer p.holdApp()()
	if err := p.Tunnel.confirm(ctx, address); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	return near, far.Close()
}

// lingeringGap keeps TCP samples apart. The runtime holds each open for its linger, and a
// synchronous worker of the app waits that long for a request. The kubelet closes at once.
const lingeringGap = 3 * time.Second

// tcpPort is what the TCP probes of one port have shown.
type tcpPort struct {
	// lingered says that a connection took as long as the linger, and prompt that one ended sooner, as it does if the app closes first.
	lingered, prompt atomic.Bool
}

func (p *Prober) tcpPort(port int) *tcpPort {
	known, _ := p.tcpPorts.LoadOrStore(port, &tcpPort{})
	return known.(*tcpPort)
}

// LeastGap is 0 unless samples of the request would tie up the app's workers.
func (p *Prober) LeastGap(request targets.Request) time.Duration {
	port := p.tcpPort(request.Port)
	return lo.Ternary(request.Handler == targets.TCPSocket && port.lingered.Load() && !port.prompt.Load(), lingeringGap, 0)
}

// noteConnect learns from a connection that was made. One that took a second either
// lingered, or had its SYN sent again, which the kubelet would not have waited for.
func (a *attempt) noteConnect(ctx context.Context, request targets.Request, took time.Duration) {
	address := net.JoinHostPort("", strconv.Itoa(request.Port))
	port, runtime := a.tcpPort(request.Port), a.Tunnel.runtime
	if took -= a.delay; took < runtime.leastLinger() || runtime.passesClose {
		port.prompt.Store(true)
		return
	}
	if !port.lingered.Swap(true) && !port.prompt.Load() {
		// A second connection shows whether that is usual.
		ctx, cancel := context.WithTimeout(ctx, a.delay+2*runtime.linger)
		defer cancel()
		defer a.holdApp()()
		if again := time.Now(); a.Tunnel.confirm(ctx, address) == nil && time.Since(again)-a.delay < runtime.leastLinger() {
			port.prompt.Store(true)
		}
	}
	if port.prompt.Load() && took > a.timeout && took-runtime.linger <= a.timeout {
		a.Misses.unclearConnects.Add(1)
	}
}

// holdApp notes that a connection may be holding up the app, until its result is called.
func (p *Prober) holdApp() (release func()) {
	p.holding.Add(1)
	return func() { p.holding.Add(-1) }
}
