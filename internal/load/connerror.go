package load

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
)

// A connError remembers why a shared connection last failed. grpc-go passes on only
// the text of such an error, and net/http at times not even that.
type connError struct{ failure atomic.Pointer[error] }

// lastError is nil if the server has been heard from since.
func (e *connError) lastError() error {
	if err := e.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// note stores err, unless it comes from closing the connection on this side or from a deadline.
func (e *connError) note(err error) {
	if err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, os.ErrDeadlineExceeded) {
		e.failure.Store(new(err))
	}
}

func (e *connError) watch(conn net.Conn) net.Conn { return errorNotingConn{conn, e} }

type errorNotingConn struct {
	net.Conn
	connError *connError
}

func (c errorNotingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.connError.failure.Store(nil)
	}
	c.connError.note(err)
	return n, err
}

func (c errorNotingConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.connError.note(err)
	return n, err
}
