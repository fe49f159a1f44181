package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A crew is the clients and pacers from one Drain to the next.
type crew struct {
	// ctx ends when the requests in flight are abandoned.
	ctx     context.Context
	abandon context.CancelFunc
	running sync.WaitGroup
	size    atomic.Int64
	idle    idleStack
	holder  holder
	// These belong to the pacer.
	strain    strain
	lastRound time.Duration
}

func newCrew() *crew {
	c := &crew{}
	c.ctx, c.abandon = context.WithCancel(context.Background())
	return c
}

// smallCrew is the size up to which more clients always help.
const smallCrew = 64

// mayGrow says whether one more client would help. Where the process is short
// of CPU it would send no more requests, and only stand between a probe and the core.
func (c *crew) mayGrow(limit int) bool {
	size := c.size.Load()
	return size < int64(limit) && (size < smallCrew || c.strain.queued == 0 && !c.strain.high())
}

// leaveIfOver takes one client off a crew that is larger than limit.
func (c *crew) leaveIfOver(limit int) bool {
	for {
		size := c.size.Load()
		if size <= int64(limit) {
			return false
		}
		if c.size.CompareAndSwap(size, size-1) {
			return true
		}
	}
}

// dismissIdle has the idle clients look at the new shape, unless they could
// only go on waiting. It needs the generator's lock.
func (c *crew) dismissIdle(shape Shape) {
	if shape.isOpen() && c.size.Load() <= int64(shape.limit()) {
		return
	}
	for next := c.idle.top.Swap(nil); next != nil; {
		idle := next
		next = idle.below
		idle.work <- ticket{number: lookAgain}
	}
}

// An idleStack gives out the client that worked last, whose connection is the
// warmest. Anyone may push; pop needs the generator's lock, which rules out the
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
