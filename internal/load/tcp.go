package load

import (
	"container/list"
	"context"
	"net"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/vary"
)

// A tcpTransport opens connections and sends nothing. A request is answered when
// its connection is made.
type tcpTransport struct {
	dialer *dialer
	hold   bool
}

func (*tcpTransport) add(context.Context, *message) (int, error) { return 0, nil }

func (t *tcpTransport) open(ctx context.Context, _ *throttle) session { return tcpSession{t, ctx} }

type tcpSession struct {
	transport *tcpTransport
	ctx       context.Context
}

func (s tcpSession) send(_ int, _ *vary.Draw, deadline time.Duration) outcome {
	ctx, cancel := context.WithDeadline(s.ctx, epoch.Add(deadline))
	defer cancel()
	conn, err := s.transport.dialer.connect(ctx)
	if err != nil {
		return notSent(err)
	}
	out := answered(statusConnected)
	if s.transport.hold {
		out.held = conn
	} else {
		conn.Close()
	}
	return out
}

func (tcpSession) close() {}

// A holder keeps connections open until the server closes them. Beyond its
// limit it closes the oldest.
type holder struct {
	mu    sync.Mutex
	limit int
	conns list.List
}

func (h *holder) setLimit(limit int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limit = limit
	h.trim()
}

func (h *holder) trim() {
	for h.conns.Len() > h.limit {
		h.conns.Remove(h.conns.Front()).(net.Conn).Close()
	}
}

// hold returns once conn is closed, by either side.
func (h *holder) hold(conn net.Conn) {
	h.mu.Lock()
	entry := h.conns.PushBack(conn)
	h.trim()
	h.mu.Unlock()

	var err error
	for greeting := make([]byte, 512); err == nil; {
		_, err = conn.Read(greeting)
	}
	conn.Close()

	h.mu.Lock()
	h.conns.Remove(entry)
	h.mu.Unlock()
}
