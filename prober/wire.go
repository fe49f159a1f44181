package prober

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// greetingLimit is enough for the error page that a TLS port gives to plain HTTP.
	greetingLimit = 1 << 10
	// closeGrace lets a library say its own goodbye, such as TLS's close_notify.
	closeGrace = 50 * time.Millisecond
)

// A wire holds an attempt's connections, and what was observed on them.
type wire struct {
	// pending counts the dials under way and the connections that are open.
	pending sync.WaitGroup

	mu       sync.Mutex
	conns    []*watchedConn
	ending   bool
	observed evidence
}

// evidence is what the latest connections showed of the server.
type evidence struct {
	// greeting is the first bytes that it sent.
	greeting string
	// err is the latest failure to dial, shake hands, read or write.
	err error
}

func (w *wire) beginDial() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ending {
		w.pending.Add(1)
	}
	return !w.ending
}

func (w *wire) adopt(conn *watchedConn) {
	w.mu.Lock()
	w.pending.Add(1)
	w.conns = append(w.conns, conn)
	late := w.ending
	w.mu.Unlock()
	if late {
		conn.Close()
	}
}

// close returns once no dial is under way and no connection is open.
func (w *wire) close() {
	w.mu.Lock()
	w.ending = true
	conns := w.conns
	w.mu.Unlock()
	force := time.AfterFunc(closeGrace, func() {
		for _, conn := range conns {
			conn.Close()
		}
	})
	defer force.Stop()
	w.pending.Wait()
}

func (w *wire) evidence() evidence {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.observed
}

func (w *wire) forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observed = evidence{}
}

// noteError keeps the latest error that says something. Being given up says
// nothing, and neither does the broken pipe that follows a refusal or an alert.
func (w *wire) noteError(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	explained := isAny(w.observed.err, refusedErrors) || isAlert(w.observed.err)
	if w.ending || givenUp(err) || explained && hungUp(err) {
		return
	}
	w.observed.err = err
}

func (w *wire) noteGreeting(greeting []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observed.greeting = string(greeting)
	if isAny(w.observed.err, refusedErrors) {
		w.observed.err = nil
	}
}

// A watchedConn tells its attempt what happens on a connection.
type watchedConn struct {
	net.Conn
	attempt  *attempt
	address  string
	greeting []byte
	closed   atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if keep := min(n, greetingLimit-len(c.greeting)); keep > 0 {
		c.greeting = append(c.greeting, p[:keep]...)
		c.attempt.wire.noteGreeting(c.greeting)
	}
	return n, c.observe("read", err)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	return n, c.observe("write", err)
}

func (c *watchedConn) observe(op string, err error) error {
	if err == nil || c.closed.Load() {
		return err
	}
	return c.attempt.observe(op, c.address, err)
}

func (c *watchedConn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	defer c.attempt.wire.pending.Done()
	return c.Conn.Close()
}
