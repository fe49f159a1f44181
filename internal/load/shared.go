package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/vary"
)

const (
	// The first few clients get a connection each, so that load does not
	// depend on one reader goroutine or one backend.
	leastConns = 4
	// clientsPerConn stays well below the 100 streams that servers commonly allow.
	clientsPerConn = 32
)

// A sharedConn is an HTTP/2 or gRPC connection that several clients use at once. It
// reconnects by itself.
type sharedConn interface {
	send(ctx context.Context, request int, draw *vary.Draw) outcome
	close()
}

// sharedConns opens the sessions of a transport whose connections are shared.
type sharedConns struct {
	newConn func() sharedConn
	// singleUse gives every request a new connection.
	singleUse bool

	mu    sync.Mutex
	inUse []*countedConn
}

type countedConn struct {
	sharedConn
	clients int
}

func (c *sharedConns) open(ctx context.Context, _ *throttle) session {
	// Each client gets its own context, so that its requests do not contend for the lock in the pool's context.
	s := &sharedSession{sharedConns: c}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if !c.singleUse {
		s.shared = c.join()
	}
	return s
}

func (c *sharedConns) join() *countedConn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.inUse) >= leastConns {
		emptiest := slices.MinFunc(c.inUse, func(a, b *countedConn) int { return a.clients - b.clients })
		if emptiest.clients < clientsPerConn {
			emptiest.clients++
			return emptiest
		}
	}
	shared := &countedConn{sharedConn: c.newConn(), clients: 1}
	c.inUse = append(c.inUse, shared)
	return shared
}

// leave reports whether the sharedConn has lost its last client.
func (c *sharedConns) leave(shared *countedConn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if shared.clients--; shared.clients > 0 {
		return false
	}
	c.inUse = slices.DeleteFunc(c.inUse, func(other *countedConn) bool { return other == shared })
	return true
}

type sharedSession struct {
	sharedConns *sharedConns
	shared      *countedConn
	ctx         context.Context
	cancel      context.CancelFunc
}

func (s *sharedSession) send(request int, draw *vary.Draw, deadline time.Duration) outcome {
	ctx, cancel := context.WithDeadline(s.ctx, epoch.Add(deadline))
	defer cancel()
	if s.shared != nil {
		return s.shared.send(ctx, request, draw)
	}
	own := s.sharedConns.newConn()
	defer own.close()
	return own.send(ctx, request, draw)
}

func (s *sharedSession) close() {
	s.cancel()
	if s.shared != nil && s.sharedConns.leave(s.shared) {
		s.shared.close()
	}
}
