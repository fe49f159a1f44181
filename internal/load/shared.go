package load

import (
	"context"
	"slices"
	"sync"
	"time"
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
	send(ctx context.Context, request int) outcome
	close()
}

// sharedConns opens the sessions of a transport whose connections are shared.
type sharedConns struct {
	newConn func() sharedConn
	// singleUse gives every request a sharedConn of its own.
	singleUse bool

	mu    sync.Mutex
	inUse []*countedConn
}

type countedConn struct {
	sharedConn
	clients int
}

func (l *sharedConns) open(ctx context.Context, _ *throttle) session {
	// A context of its own keeps the client's requests off the lock of the pool's.
	s := &sharedSession{sharedConns: l}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if !l.singleUse {
		s.shared = l.join()
	}
	return s
}

func (l *sharedConns) join() *countedConn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inUse) >= leastConns {
		emptiest := slices.MinFunc(l.inUse, func(a, b *countedConn) int { return a.clients - b.clients })
		if emptiest.clients < clientsPerConn {
			emptiest.clients++
			return emptiest
		}
	}
	shared := &countedConn{sharedConn: l.newConn(), clients: 1}
	l.inUse = append(l.inUse, shared)
	return shared
}

// leave reports whether the sharedConn has lost its last client.
func (l *sharedConns) leave(shared *countedConn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if shared.clients--; shared.clients > 0 {
		return false
	}
	l.inUse = slices.DeleteFunc(l.inUse, func(other *countedConn) bool { return other == shared })
	return true
}

type sharedSession struct {
	sharedConns *sharedConns
	shared      *countedConn
	ctx         context.Context
	cancel      context.CancelFunc
}

func (s *sharedSession) send(request int, deadline time.Duration) outcome {
	ctx, cancel := context.WithDeadline(s.ctx, epoch.Add(deadline))
	defer cancel()
	if s.shared != nil {
		return s.shared.send(ctx, request)
	}
	own := s.sharedConns.newConn()
	defer own.close()
	return own.send(ctx, request)
}

func (s *sharedSession) close() {
	s.cancel()
	if s.shared != nil && s.sharedConns.leave(s.shared) {
		s.shared.close()
	}
}
