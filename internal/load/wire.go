package load

import (
	"errors"
	"net"
	"time"
)

var errUnasked = errors.New("the server sent bytes that were not asked for")

// A wire is a kept-alive connection that can tell, before a request is written
// to it, whether the server has closed it. That spares a retry, which could
// reach the app twice.
type wire interface {
	net.Conn
	// markIdle is called when a response has been read.
	markIdle()
	// resume sets the next request's deadline, which is on [clock]. It returns
	// false if the server has closed the connection or written to it since markIdle.
	resume(deadline time.Duration) bool
	// writeRequest is Write for a whole request. It may wait until the answer begins.
	writeRequest(request []byte) (int, error)
}

// A watchedWire makes a wire of any connection. Between requests, a goroutine reads from it to notice a close.
type watchedWire struct {
	net.Conn
	watching bool
	first    [1]byte
	arrived  chan error
}

func newWatchedWire(conn net.Conn) *watchedWire {
	return &watchedWire{Conn: conn, arrived: make(chan error, 1)}
}

func (w *watchedWire) markIdle() {
	w.watching = true
	// A connection that takes no deadline is broken, and the read will say so.
	_ = w.SetDeadline(time.Time{})
	go func() {
		n, err := w.Conn.Read(w.first[:])
		if n > 0 {
			err = nil
		} else if err == nil {
			err = errUnasked
		}
		w.arrived <- err
	}()
}

func (w *watchedWire) resume(deadline time.Duration) bool {
	return len(w.arrived) == 0 && w.SetDeadline(epoch.Add(deadline)) == nil
}

func (w *watchedWire) writeRequest(request []byte) (int, error) { return w.Write(request) }

func (w *watchedWire) Read(p []byte) (int, error) {
	if !w.watching {
		return w.Conn.Read(p)
	}
	w.watching = false
	if err := <-w.arrived; err != nil {
		return 0, err
	}
	return copy(p, w.first[:]), nil
}
