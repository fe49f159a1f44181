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
	minLanes = 4
	// clientsPerLane stays well below the 100 streams that servers commonly allow.
	clientsPerLane = 32
)

// A lane is an HTTP/2 or gRPC connection that several clients use at once. It
// reconnects by itself.
type lane interface {
	send(ctx context.Context, request int) outcome
	close()
}

// lanes opens the sessions of a route whose connections are shared.
type lanes struct {
	newLane func() lane
	// singleUse gives every request a lane of its own.
	singleUse bool

	mu    sync.Mutex
	inUse []*sharedLane
}

type sharedLane struct {
	lane
	clients int
}

func (l *lanes) open(ctx context.Context, _ *turnstile) session {
	// A context of its own keeps the client's requests off the lock of the crew's.
	s := &laneSession{lanes: l}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if !l.singleUse {
		s.shared = l.join()
	}
	return s
}

func (l *lanes) join() *sharedLane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inUse) >= minLanes {
		emptiest := slices.MinFunc(l.inUse, func(a, b *sharedLane) int { return a.clients - b.clients })
		if emptiest.clients < clientsPerLane {
			emptiest.clients++
			return emptiest
		}
	}
	shared := &sharedLane{lane: l.newLane(), clients: 1}
	l.inUse = append(l.inUse, shared)
	return shared
}

// leave reports whether the lane has lost its last client.
func (l *lanes) leave(shared *sharedLane) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if shared.clients--; shared.clients > 0 {
		return false
	}
	l.inUse = slices.DeleteFunc(l.inUse, func(other *sharedLane) bool { return other == shared })
	return true
}

type laneSession struct {
	lanes  *lanes
	shared *sharedLane
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *laneSession) send(request int, deadline time.Duration) outcome {
	ctx, cancel := context.WithDeadline(s.ctx, epoch.Add(deadline))
	defer cancel()
	if s.shared != nil {
		return s.shared.send(ctx, request)
	}
	own := s.lanes.newLane()
	defer own.close()
	return own.send(ctx, request)
}

func (s *laneSession) close() {
	s.cancel()
	if s.shared != nil && s.lanes.leave(s.shared) {
		s.shared.close()
	}
}
