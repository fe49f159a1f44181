package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A pool holds the client and pacer goroutines that run from a Set until the next Drain.
type pool struct {
	// ctx ends when the requests in flight are abandoned.
	ctx     context.Context
	abandon context.CancelFunc
	running sync.WaitGroup
	size    atomic.Int64
	idle    idleStack
	holder  holder
	// These belong to the pacer.
	pressure  cpuPressure
	lastRound time.Duration
}

func newPool() *pool {
	c := &pool{}
	c.ctx, c.abandon = context.WithCancel(context.Background())
	return c
}

// smallPool is the size up to which more clients always help.
const smallPool = 64

// mayGrow says whether one more client would help. Where the process is short
// of CPU it would send no more requests, and only delay the probes.
func (p *pool) mayGrow(limit int) bool {
	size := p.size.Load()
	return size < int64(limit) && (size < smallPool || p.pressure.queued == 0 && !p.pressure.high())
}

// leaveIfOver takes one client off a pool that is larger than limit.
func (p *pool) leaveIfOver(limit int) bool {
	for {
		size := p.size.Load()
		if size <= int64(limit) {
			return false
		}
		if p.size.CompareAndSwap(size, size-1) {
			return true
		}
	}
}

// wakeIdle has the idle clients look at the new shape, unless they could
// only go on waiting. It needs the generator's lock.
func (p *pool) wakeIdle(shape Shape) {
	if shape.isOpen() && p.size.Load() <= int64(shape.limit()) {
		return
	}
	for next := p.idle.top.Swap(nil); next != nil; {
		idle := next
		next = idle.below
		idle.work <- ticket{number: wakeOnly}
	}
}

// An idleStack gives out the client that worked last, so that few connections
// stay in use. Anyone may push; pop needs the generator's lock, which rules out the
// ABA problem.
type idleStack struct{ top atomic.Pointer[client] }

func (s *idleStack) push(c *client) {
	for {
		c.below = s.top.Load()
		if s.top.CompareAndSwap(c.below, c) {
			return
		}
	}
}

func (s *idleStack) pop() *client {
	for {
		c := s.top.Load()
		if c == nil || s.top.CompareAndSwap(c, c.below) {
			return c
		}
	}
}
