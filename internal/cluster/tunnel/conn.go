package tunnel

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/moby/spdystream"
)

// conn is a connection to a port in the pod. A pipe stands between its user
// and the stream, since a stream has no deadlines of its own.
type conn struct {
	net.Conn
	tunnel   *Tunnel
	remote   net.Addr
	data     *spdystream.Stream
	sentData atomic.Bool

	// ended is closed once ending holds what Read returns after the last byte.
	ended  chan struct{}
	ending error

	mu       sync.Mutex
	read     bool
	lastRead time.Time
	// heldBack is when the end was read, if it came after a silence that can hold the linger.
	heldBack time.Time
}

func newConn(link *link, address string, port int, data, status *spdystream.Stream) *conn {
	near, far := net.Pipe()
	// An address that is a name leaves the zero value, which only messages show.
	remote, _ := netip.ParseAddrPort(address)
	c := &conn{Conn: near, tunnel: link.tunnel, remote: net.TCPAddrFromAddrPort(remote), data: data, ended: make(chan struct{}), lastRead: time.Now()}
	// The errors of the copies are those that the ending explains.
	go func() {
		c.ending = link.ending(status, port, &c.sentData)
		close(c.ended)
		// Where the runtime could not even connect, it may leave the data stream open.
		if !errors.Is(c.ending, io.EOF) && !errors.Is(c.ending, syscall.ECONNRESET) {
			_ = data.Reset()
		}
	}()
	go func() {
		_, _ = io.CopyBuffer(far, data, make([]byte, 16<<10))
		<-c.ended
		_ = far.Close()
	}()
	go func() {
		_, _ = io.CopyBuffer(data, far, make([]byte, 4<<10))
		// A reset, unlike a close, drops what still comes, which would block the link.
		_ = data.Reset()
		_ = status.Reset()
	}()
	return c
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case n > 0:
		c.read, c.lastRead = true, time.Now()
	case errors.Is(err, io.EOF):
		if c.heldBack.IsZero() && time.Since(c.lastRead) >= c.tunnel.runtime.leastLinger() {
			if c.heldBack = time.Now(); c.read {
				c.tunnel.heldBack.Add(1)
			}
		}
		return 0, c.explain("read")
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.sentData.Store(true)
	n, err := c.Conn.Write(p)
	if !errors.Is(err, io.ErrClosedPipe) {
		return n, err
	}
	select {
	case <-c.ended:
		if !errors.Is(c.ending, io.EOF) {
			return n, c.explain("write")
		}
	default:
	}
	return n, c.opError("write", syscall.EPIPE)
}

// explain words the ending as the net package would.
func (c *conn) explain(op string) error {
	errno, ok := errors.AsType[syscall.Errno](c.ending)
	switch {
	case errno == syscall.ECONNREFUSED:
		return &net.OpError{Op: "dial", Net: "tcp", Addr: c.remote, Err: os.NewSyscallError("connect", errno)}
	case ok:
		return c.opError(op, errno)
	default:
		return c.ending
	}
}

func (c *conn) opError(op string, errno syscall.Errno) error {
	return &net.OpError{Op: op, Net: "tcp", Addr: c.remote, Err: os.NewSyscallError(op, errno)}
}

func (c *conn) hasRead() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.read
}

// lingerBefore is how much of the time up to t went on the runtime's linger.
func (c *conn) lingerBefore(t time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	linger := c.tunnel.runtime.linger
	if c.heldBack.IsZero() || t.Before(c.heldBack.Add(-linger/2)) {
		return 0
	}
	return min(linger, c.heldBack.Sub(c.lastRead))
}

func (c *conn) RemoteAddr() net.Addr { return c.remote }

// A pipe refuses deadlines once its other end is closed. A socket does not,
// and the next Read has the better error.

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.Conn.SetDeadline(t)
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	_ = c.Conn.SetReadDeadline(t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	_ = c.Conn.SetWriteDeadline(t)
	return nil
}
