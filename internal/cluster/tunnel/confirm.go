package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"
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
func (t *Tunnel) dialConfirmed(ctx context.Context, address string) (net.Conn, error) {
	if err := t.confirm(ctx, address); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	return near, far.Close()
}

// withoutLinger is the time that a confirmed connection took. An app that
// closes first ends it early.
func withoutLinger(took time.Duration) time.Duration {
	if took > linger {
		return took - linger
	}
	return took
}
