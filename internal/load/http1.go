package load

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"
)

// An http1Transport uses only fasthttp's header types, not its client: it serialises each request
// once and parses the responses' headers. So there is no retry, no pool and no
// path normalising to switch off, and a body is never held.
type http1Transport struct {
	config Config
	dialer *dialer
	// heads are the requests up to their body. A short body is part of them.
	heads [][]byte
	body  []byte
	// reuse says that a connection may carry more than one request.
	reuse bool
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
	connection, _ := config.header("Connection")
	asksToClose := httpguts.HeaderValuesContainsToken([]string{connection}, "close")
	r := &http1Transport{config: config, dialer: d, reuse: !config.NewConnections && !asksToClose}
	if len(config.Body) > shortBody {
		r.body = config.Body
	}
	return r
}

func (t *http1Transport) add(_ context.Context, endpoint Endpoint) error {
	method := t.config.method()
	var h fasthttp.RequestHeader
	h.DisableSpecialHeader()
	h.DisableNormalizing()
	h.SetMethod(method)
	h.SetRequestURI(endpoint.Path)
	h.Add("Host", t.config.authority(endpoint))
	for _, header := range t.config.headers(endpoint) {
		h.Add(header.Name, header.Value)
	}
	if len(t.config.Body) > 0 || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch {
		h.Add("Content-Length", strconv.Itoa(len(t.config.Body)))
	}
	if _, given := t.config.header("Connection"); !given && !t.reuse {
		h.Add("Connection", "close")
	}
	head := h.AppendBytes(nil)
	if t.body == nil {
		head = append(head, t.config.Body...)
	}
	t.heads = append(t.heads, head)
	return nil
}

func (t *http1Transport) open(ctx context.Context, throttle *throttle) session {
	s := &http1Session{transport: t, ctx: ctx}
	s.response.source.throttle = throttle
	s.response.headOnly = t.config.method() == http.MethodHead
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
}

func (s *http1Session) send(request int, deadline time.Duration) (out outcome) {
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

	n, writeErr := s.write(s.transport.heads[request])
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
	case !reusable || writeErr != nil || !s.transport.reuse:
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

func (s *http1Session) write(head []byte) (int, error) {
	if s.transport.dialer.tls == nil && s.transport.body == nil {
		return s.wire.writeRequest(head)
	}
	n, err := s.conn.Write(head)
	if err == nil && s.transport.body != nil {
		_, err = s.conn.Write(s.transport.body)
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
