// Package tunnel reaches a pod's ports through the API server, and corrects
// for the ways in which such a tunnel differs from the kubelet's own path.
//
// It speaks the port-forward protocol itself. client-go's forwarder listens on
// a local port, which accepts whatever the pod does, and it ends the whole
// tunnel when one connection is refused.
package tunnel

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

const (
	// pingEvery is short enough to see any pause that could explain a miss.
	pingEvery = 100 * time.Millisecond
	// wedgedAfter is the silence after which a link is given up.
	wedgedAfter = 10 * time.Second
	reopenEvery = 250 * time.Millisecond
	openTimeout = 30 * time.Second
)

// OpenFunc opens a connection that speaks the port-forward protocol over SPDY.
type OpenFunc func(ctx context.Context) (net.Conn, error)

// Tunnel is a way to one pod that reopens itself. It is safe for concurrent use.
type Tunnel struct {
	runtime Runtime
	delays  *delays
	stop    context.CancelFunc
	done    chan struct{}

	// listening holds the ports that did not refuse their latest connection.
	listening sync.Map
	heldBack  atomic.Int64

	mu sync.Mutex
	// link is the latest, and may be closed.
	link *link
}

// Open returns once the pod's container runtime has answered.
func Open(ctx context.Context, runtime Runtime, open OpenFunc) (*Tunnel, error) {
	t := &Tunnel{runtime: runtime, delays: newDelays(), done: make(chan struct{})}
	first, err := t.connect(ctx, open)
	if err != nil {
		return nil, err
	}
	t.link = first
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	go t.maintain(ctx, first, open)
	return t, nil
}

// Close ends the tunnel and all of its connections.
func (t *Tunnel) Close() {
	t.stop()
	<-t.done
}

// Delay is the round trip to the pod's container runtime, over the tunnel's life.
func (t *Tunnel) Delay() report.Latency { return t.delays.latency() }

// HeldBack counts the answers whose end the runtime delayed by its linger.
func (t *Tunnel) HeldBack() int { return int(t.heldBack.Load()) }

func (t *Tunnel) connect(ctx context.Context, open OpenFunc) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	transport, err := open(ctx)
	if err != nil {
		return nil, err
	}
	link, err := newLink(transport, t)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { link.close(errLost) })()
	if err := t.ping(link); err != nil {
		return nil, err
	}
	return link, nil
}

// maintain pings the link, and replaces it when it dies.
func (t *Tunnel) maintain(ctx context.Context, link *link, open OpenFunc) {
	defer close(t.done)
	for {
		t.keepAlive(ctx, link)
		next, err := t.connect(ctx, open)
		if err == nil {
			t.set(next)
		}
		close(link.succeeded)
		for err != nil {
			if !pause(ctx, reopenEvery) {
				return
			}
			next, err = t.connect(ctx, open)
		}
		t.set(next)
		link = next
	}
}

// keepAlive returns when the link has ended.
func (t *Tunnel) keepAlive(ctx context.Context, link *link) {
	defer context.AfterFunc(ctx, func() { link.close(errLost) })()
	for t.ping(link) == nil {
		select {
		case <-time.After(pingEvery):
		case <-link.session.CloseChan():
		}
	}
}

func (t *Tunnel) ping(link *link) error {
	watchdog := time.AfterFunc(wedgedAfter, func() { link.close(errWedged) })
	defer watchdog.Stop()
	t.delays.sent(time.Now())
	_, err := link.session.Ping()
	t.delays.settled(time.Now(), err == nil)
	if err != nil {
		return link.close(errLost)
	}
	return nil
}

func (t *Tunnel) set(link *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.link = link
}

func (t *Tunnel) latest() *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.link
}

var (
	errLost   = errors.New("the tunnel to the pod was lost")
	errWedged = errors.New("the tunnel to the pod stopped carrying data")
)

func fault(err error) error { return &prober.FaultError{Tunnel: true, Err: err} }

// pause says whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
