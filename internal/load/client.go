package load

import (
	"net"
	"time"

	"github.com/probebench/probebench/report"
)

// lookAgain is the number of a ticket that only wakes a client.
const lookAgain = -1

// A client is a goroutine that sends one request at a time.
type client struct {
	g     *Generator
	crew  *crew
	shard *shard
	// sessions has one entry for each route, made on first use.
	sessions []session
	work     chan ticket
	below    *client
	// now is the latest reading of the clock. A closed loop reads it once a request.
	now time.Duration
	// pause is the wait after the next failure in a closed loop.
	pause time.Duration
}

// hire starts a client, which waits for its first ticket.
func (g *Generator) hire(crew *crew) *client {
	c := &client{
		g:        g,
		crew:     crew,
		shard:    g.tally.shard(crew.size.Add(1)),
		sessions: make([]session, len(g.mix.routes)),
		work:     make(chan ticket, 1),
	}
	crew.running.Go(c.run)
	return c
}

func (c *client) run() {
	for t, employed := c.await(), true; employed; t, employed = c.next() {
		if t.number != lookAgain {
			c.send(t)
		}
	}
	for _, s := range c.sessions {
		if s != nil {
			s.close()
		}
	}
}

func (c *client) await() ticket {
	t := <-c.work
	c.now = clock()
	return t
}

// next waits for the client's next ticket, or says that it is no longer needed.
func (c *client) next() (ticket, bool) {
	p := c.g.phase.Load()
	if c.crew.leaveIfOver(p.limit()) {
		return ticket{}, false
	}
	if p.isClosed() {
		return ticket{number: c.g.closedDue.Add(1) - 1, due: c.now}, true
	}
	if t, ok := c.g.queue.claim(); ok {
		c.now = max(c.now, t.due)
		return t, true
	}
	c.crew.idle.push(c)
	if c.g.phase.Load() != p {
		// Set may have been through the idle clients just before the push.
		c.g.mu.Lock()
		c.crew.dismissIdle(c.g.phase.Load().Shape)
		c.g.mu.Unlock()
	}
	return c.await(), true
}

func (c *client) send(t ticket) {
	if c.g.turnstile.pass() {
		if c.now = clock(); !t.paced {
			t.due = c.now
		}
	}
	call := c.g.mix.pick(t.number)
	s := c.sessions[call.route]
	if s == nil {
		s = c.g.mix.routes[call.route].open(c.crew.ctx, c.g.turnstile)
		c.sessions[call.route] = s
	}
	left := c.now
	out := s.send(call.request, left+c.g.timeout)
	c.now = clock()
	if out.failure != "" && c.crew.ctx.Err() != nil {
		out.failure = report.LoadAbandoned
	}
	c.shard.record(call.target, t, left, c.now, out)

	if out.settle != nil {
		out.settle()
		c.now = clock()
	}
	switch {
	case out.held != nil:
		c.hold(out.held)
	case out.failure == "" || out.failure == report.LoadTimeout:
		c.pause = 0
	default:
		c.backOff()
	}
}

// hold keeps a connection open. In a closed loop with nothing else to send,
// that is the client's job for as long as the connection lasts.
func (c *client) hold(conn net.Conn) {
	closed := make(chan struct{})
	c.crew.running.Go(func() {
		c.crew.holder.hold(conn)
		close(closed)
	})
	since := c.now
	for p := c.g.phase.Load(); p.isClosed() && c.g.mix.onlyTCP; p = c.g.phase.Load() {
		select {
		case <-p.over:
		case <-closed:
			if c.now = clock(); c.now-since > time.Second {
				c.pause = 0
			}
			c.backOff()
			return
		}
	}
	c.now = clock()
}

// backOff keeps a closed loop from spinning on a target that fails at once.
// One failure costs nothing; a run of them slows each client to 10 attempts a
// second, and the whole crew to 1,000.
func (c *client) backOff() {
	p := c.g.phase.Load()
	if c.pause > 0 && p.isClosed() {
		select {
		case <-time.After(c.pause):
		case <-p.over:
		}
		c.now = clock()
	}
	longest := time.Duration(max(100, p.Concurrency)) * time.Millisecond
	c.pause = min(longest, 4*c.pause+time.Millisecond)
}
