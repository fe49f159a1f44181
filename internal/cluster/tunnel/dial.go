package tunnel

import (
	"context"
	"errors"
	"net"
	"strconv"
	"syscall"
	"time"
)

// refusalWait is how long the runtime gets to report a refusal. A busy node takes longer.
func (t *Tunnel) refusalWait() time.Duration {
	const shortest, longest = 400 * time.Millisecond, 2 * time.Second
	return t.delays.least() + min(max(4*time.Duration(t.slowestRefusal.Load()), shortest), longest)
}

// Dial connects to the port of address inside the pod. Once the port is known
// to listen it does not wait for the pod, so that the tunnel adds one round
// trip and no more. A refusal then comes from Read.
func (t *Tunnel) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := t.dialListening(ctx, address)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (t *Tunnel) dialListening(ctx context.Context, address string) (*conn, error) {
	if err := t.Knock(ctx, address); err != nil {
		return nil, err
	}
	return t.dial(ctx, address)
}

// Knock tries a port that is not known to listen, with a connection that sends
// nothing. Data for a connection that was refused is never read in the node,
// and blocks the link for good.
func (t *Tunnel) Knock(ctx context.Context, address string) error {
	port, err := portOf(address)
	if _, listens := t.listening.Load(port); listens || err != nil {
		return err
	}
	conn, err := t.dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	knocked := time.Now()
	select {
	case <-conn.ended:
		if errors.Is(conn.ending, syscall.ECONNREFUSED) {
			t.slowestRefusal.Store(max(t.slowestRefusal.Load(), int64(time.Since(knocked))))
			return conn.explain("dial")
		}
	case <-time.After(t.refusalWait()):
	case <-ctx.Done():
		return ctx.Err()
	}
	t.listening.Store(port, true)
	return nil
}

func (t *Tunnel) dial(ctx context.Context, address string) (*conn, error) {
	port, err := portOf(address)
	if err != nil {
		return nil, err
	}
	link := t.latest()
	// A link that was closed for a refusal is no outage, and its successor is on its way.
	if link.refusedPort.Load() != 0 {
		select {
		case <-link.succeeded:
			link = t.latest()
		case <-ctx.Done():
			return nil, fault(errLost)
		}
	}
	return link.dial(address, port)
}

func portOf(address string) (int, error) {
	_, text, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, &net.AddrError{Err: "invalid port", Addr: text}
	}
	return int(port), nil
}
