package tunnel

import (
	"context"
	"net"
	"strconv"
	"time"
)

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
// and blocks the link for good. It waits for that connection's end, which may have held the app's only worker.
func (t *Tunnel) Knock(ctx context.Context, address string) error {
	port, err := portOf(address)
	if _, listens := t.listening.Load(port); listens || err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, t.delays.least()+t.runtime.linger+time.Second)
	defer cancel()
	// A port whose accept queue is full gives no answer, and listens all the same.
	if err := t.confirm(waiting, address); err != nil && (waiting.Err() == nil || ctx.Err() != nil) {
		return err
	}
	t.listening.Store(port, true)
	return nil
}

// Expect spares a port that probably listens the wait of [Tunnel.Knock]. If it does not, the connections that are open at its first refusal are lost.
func (t *Tunnel) Expect(port int) { t.listening.Store(port, true) }

// CloseDelay is the longest that the app's closing of a connection takes to show at this end.
func (t *Tunnel) CloseDelay() time.Duration { return t.runtime.linger + 2*t.delays.least() }

// TakesAnyPort says that a connection to a port on which nothing listens is not refused, as under CRI-O with Kata.
func (t *Tunnel) TakesAnyPort(ctx context.Context) bool { return t.Knock(ctx, ":1") == nil }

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
