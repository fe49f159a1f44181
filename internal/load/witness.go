package load

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
)

// A witness knows why a lane's latest connection failed. grpc-go passes on only
// the text of such an error, and net/http at times not even that.
type witness struct{ failure atomic.Pointer[error] }

// lastError is nil if the server has been heard from since.
func (w *witness) lastError() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// note leaves out the errors that follow from closing on this side.
func (w *witness) note(err error) {
	if err != nil && !errors.Is(err, net.ErrClosed) && !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.failure.Store(new(err))
	}
}

func (w *witness) watch(conn net.Conn) net.Conn { return witnessedConn{conn, w} }

type witnessedConn struct {
	net.Conn
	witness *witness
}

func (c witnessedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.witness.failure.Store(nil)
	}
	c.witness.note(err)
	return n, err
}

func (c witnessedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.witness.note(err)
	return n, err
}
