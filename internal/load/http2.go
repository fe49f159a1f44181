package load

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

// An http2Transport uses net/http, since fasthttp has no HTTP/2. It sends a request
// again only where the server has said that it did not take it: by GOAWAY,
// REFUSED_STREAM or PROTOCOL_ERROR.
type http2Transport struct {
	sharedConns
	config   Config
	dialer   *dialer
	requests []*http.Request
}

func newHTTP2Transport(config Config, d *dialer) *http2Transport {
	r := &http2Transport{config: config, dialer: d}
	r.newConn, r.singleUse = r.sharedConn, config.NewConnections
	return r
}

func (r *http2Transport) add(_ context.Context, endpoint Endpoint) error {
	host := r.config.authority(endpoint)
	path, query, _ := strings.Cut(endpoint.Path, "?")
	if strings.HasPrefix(path, "//") {
		// An opaque path that starts like a host is only kept behind the real one.
		path = "//" + host + path
	}
	request := &http.Request{
		Method: r.config.method(),
		URL:    &url.URL{Scheme: endpoint.Scheme, Host: endpoint.address(), Opaque: path, RawQuery: query},
		Host:   host,
		Header: http.Header{},
	}
	for _, header := range r.config.headers(endpoint) {
		request.Header.Add(header.Name, header.Value)
	}
	if body := r.config.Body; len(body) > 0 {
		request.ContentLength = int64(len(body))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	r.requests = append(r.requests, request)
	return nil
}

type http2Conn struct {
	transport *http2Transport
	client    *http.Transport
	connError
	// ctx ends when the sharedConn closes, and takes its connections with it.
	ctx    context.Context
	cancel context.CancelFunc
}

func (r *http2Transport) sharedConn() sharedConn {
	l := &http2Conn{transport: r}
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

func (l *http2Conn) dial(context.Context, string, string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, l.transport.config.timeout())
	defer cancel()
	conn, err := l.transport.dialer.connect(ctx)
	if err != nil {
		return nil, err
	}
	return l.transport.dialer.secure(ctx, &boundConn{l.watch(conn), context.AfterFunc(l.ctx, func() { conn.Close() })})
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

func (l *http2Conn) send(ctx context.Context, index int) outcome {
	var sent atomic.Bool
	request := l.transport.requests[index].WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sent.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { sent.Store(true) },
	}))
	if request.GetBody != nil {
		request.Body, _ = request.GetBody()
	}
	response, err := l.client.RoundTrip(request)
	if err == nil {
		_, err = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
	if err != nil && classify(err, "") == "" {
		err = cmp.Or(l.lastError(), err)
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

func (l *http2Conn) close() {
	l.cancel()
	l.client.CloseIdleConnections()
}
