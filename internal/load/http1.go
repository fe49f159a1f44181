package load

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/internal/vary"
)

// An http1Transport uses only fasthttp's header parser, not its client, and writes its requests
// itself. So there is no retry, no pool and no path normalising to switch off, and a reply's body is never held.
type http1Transport struct {
	dialer         *dialer
	newConnections bool
	requests       []http1Request
	// keepsAlive says that the server has answered twice on one connection.
	keepsAlive atomic.Bool
}

const (
	// shortBody is the size up to which a body shares one write with its head.
	shortBody = 16 << 10
	// closingTime is how long a server gets to close a connection that it has not said it would.
	closingTime = 25 * time.Millisecond
)

func newHTTP1Transport(config Config, d *dialer) *http1Transport {
	return &http1Transport{dialer: d, newConnections: config.NewConnections}
}

func (t *http1Transport) add(_ context.Context, m *message) (int, error) {
	t.requests = append(t.requests, newHTTP1Request(m, t.newConnections))
	return len(t.requests) - 1, nil
}

func (t *http1Transport) open(ctx context.Context, throttle *throttle) session {
	s := &http1Session{transport: t, ctx: ctx}
	s.response.source.throttle = throttle
	return s
}

// An http1Session has at most one connection, with at most one request on it.
type http1Session struct {
	transport *http1Transport
	ctx       context.Context
	// wire is nil between connections, and conn is the wire or TLS over it.
	wire     wire
	conn     net.Conn
	unwatch  func() bool
	response responseReader
	buffers  requestBuffers
}

func (s *http1Session) send(index int, draw *vary.Draw, deadline time.Duration) (out outcome) {
	if s.wire != nil && !s.wire.resume(deadline) {
		s.close()
	}
	fresh := s.wire == nil
	defer func() { out.reused = !fresh }()
	if fresh {
		if err := s.connect(deadline); err != nil {
			return notSent(err)
		}
	}

	request := &s.transport.requests[index]
	s.response.headOnly = request.headOnly
	n, writeErr := s.write(request.bytes(&s.buffers, draw))
	if n == 0 {
		s.close()
		return notSent(writeErr)
	}
	// A server may answer, as with a 413, and close before it has read the body.
	status, reusable, err := s.response.read()
	if err != nil {
		s.close()
		return unanswered(err)
	}
	out = answered(status)
	switch {
	case !reusable || writeErr != nil || request.closes:
		s.close()
	case s.transport.keepsAlive.Load():
		s.wire.markIdle()
	case fresh:
		out.afterwards = s.awaitClosing
	default:
		s.transport.keepsAlive.Store(true)
		s.wire.markIdle()
	}
	return out
}

// awaitClosing is for servers that close after each answer without saying so.
// A request written just as they close would count as sent and reset, and the
// app would never see it.
func (s *http1Session) awaitClosing() {
	err := s.wire.SetDeadline(time.Now().Add(closingTime))
	if err == nil {
		_, err = s.response.in.Peek(1)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.wire.markIdle()
	} else {
		s.close()
	}
}

func (s *http1Session) write(head, body []byte) (int, error) {
	if s.transport.dialer.tls == nil && body == nil {
		return s.wire.writeRequest(head)
	}
	n, err := s.conn.Write(head)
	if err == nil && body != nil {
		_, err = s.conn.Write(body)
	}
	return n, err
}

func (s *http1Session) connect(deadline time.Duration) error {
	ctx, cancel := context.WithDeadline(s.ctx, epoch.Add(deadline))
	defer cancel()
	plain, err := s.transport.dialer.connect(ctx)
	if err != nil {
		return err
	}
	w := newWire(plain)
	if s.conn, err = s.transport.dialer.secure(ctx, w); err != nil {
		return err
	}
	s.wire = w
	s.unwatch = context.AfterFunc(s.ctx, func() { w.Close() })
	if s.response.in == nil {
		s.response.in = bufio.NewReaderSize(nil, usualHeaderSize)
	}
	s.response.reset(s.conn)
	if err := w.SetDeadline(epoch.Add(deadline)); err != nil {
		s.close()
		return err
	}
	return nil
}

// close leaves out TLS's closing alert, whose write could block.
func (s *http1Session) close() {
	if s.wire != nil {
		s.unwatch()
		s.wire.Close()
		s.wire, s.conn = nil, nil
	}
}
