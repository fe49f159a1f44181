package load

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/probebench/probebench/internal/vary"
)

// An http2Transport uses net/http, since fasthttp has no HTTP/2. It sends a request
// again only where the server has said that it did not take it: by GOAWAY,
// REFUSED_STREAM or PROTOCOL_ERROR.
type http2Transport struct {
	sharedConns
	config   Config
	dialer   *dialer
	origin   url.URL
	messages []*message
}

func newHTTP2Transport(config Config, d *dialer, endpoint Endpoint) *http2Transport {
	r := &http2Transport{config: config, dialer: d, origin: url.URL{Scheme: endpoint.Scheme, Host: endpoint.address()}}
	r.newConn, r.singleUse = r.connect, config.NewConnections
	return r
}

func (t *http2Transport) add(_ context.Context, m *message) (int, error) {
	t.messages = append(t.messages, m)
	return len(t.messages) - 1, nil
}

func (t *http2Transport) request(m *message, draw *vary.Draw) *http.Request {
	target := t.origin
	if target.Opaque, target.RawQuery, _ = strings.Cut(m.path.Fill(draw), "?"); strings.HasPrefix(target.Opaque, "//") {
		// net/url reads an opaque path that starts with // as a host, so put the real host first.
		target.Opaque = "//" + m.host + target.Opaque
	}
	request := &http.Request{Method: m.method, URL: &target, Host: m.host, Header: make(http.Header, len(m.headers))}
	for _, header := range m.headers {
		request.Header.Add(header.name, header.value.Fill(draw))
	}
	if body := m.body.Fill(draw); body != "" {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
	return request
}

type http2Conn struct {
	transport *http2Transport
	client    *http.Transport
	connError
	// ctx ends when this http2Conn is closed, which closes its network connections.
	ctx    context.Context
	cancel context.CancelFunc
}

func (t *http2Transport) connect() sharedConn {
	l := &http2Conn{transport: t}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.client = &http.Transport{
		DialContext:            l.dial,
		DialTLSContext:         l.dial,
		Protocols:              new(http.Protocols),
		MaxConnsPerHost:        1,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderSize,
		// Unread data is buffered up to the window, so it is kept small.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 256 << 10},
	}
	l.client.Protocols.SetHTTP2(true)
	l.client.Protocols.SetUnencryptedHTTP2(true)
	return l
}

func (c *http2Conn) dial(context.Context, string, string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(c.ctx, c.transport.config.timeout())
	defer cancel()
	conn, err := c.transport.dialer.connect(ctx)
	if err != nil {
		return nil, err
	}
	return c.transport.dialer.secure(ctx, &boundConn{c.watch(conn), context.AfterFunc(c.ctx, func() { conn.Close() })})
}

// A boundConn closes when a context ends, if it has not been closed before.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

func (c *http2Conn) send(ctx context.Context, index int, draw *vary.Draw) outcome {
	var sent atomic.Bool
	request := c.transport.request(c.transport.messages[index], draw).WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sent.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { sent.Store(true) },
	}))
	response, err := c.client.RoundTrip(request)
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	if err != nil && classify(err, "") == "" {
		err = cmp.Or(c.lastError(), err)
	}
	switch {
	case err != nil && !sent.Load():
		return notSent(err)
	case err != nil:
		return unanswered(err)
	case response.StatusCode < 100 || response.StatusCode > 999:
		return unanswered(errBadStatus)
	}
	return answered(status(response.StatusCode))
}

func (c *http2Conn) close() {
	c.cancel()
	c.client.CloseIdleConnections()
}
