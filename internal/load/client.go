package load

import (
	"net"
	"time"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
)

// wakeOnly is the number of a ticket that only wakes a client.
const wakeOnly = -1

// A client is a goroutine that sends one request at a time.
type client struct {
	g     *Generator
	pool  *pool
	shard *shard
	// sessions has one entry for each transport, made on first use.
	sessions []session
	draw     vary.Draw
	work     chan ticket
	below    *client
	// now is the latest reading of the clock. A closed loop reads it once a request.
	now time.Duration
	// pause is the wait after the next failure in a closed loop.
	pause time.Duration
}

// startClient starts a client, which waits for its first ticket.
func (g *Generator) startClient(pool *pool) *client {
	c := &client{
		g:        g,
		pool:     pool,
		shard:    g.tally.shard(pool.size.Add(1)),
		sessions: make([]session, len(g.mix.transports)),
		work:     make(chan ticket, 1),
	}
	pool.running.Go(c.run)
	return c
}

func (c *client) run() {
	for t, needed := c.await(), true; needed; t, needed = c.next() {
		if t.number != wakeOnly {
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
	p := c.g.setting.Load()
	if c.pool.leaveIfOver(p.limit()) {
		return ticket{}, false
	}
	if p.isClosed() {
		return ticket{number: c.g.closedDue.Add(1) - 1, due: c.now}, true
	}
	if t, ok := c.g.queue.claim(); ok {
		c.now = max(c.now, t.due)
		return t, true
	}
	c.pool.idle.push(c)
	if c.g.setting.Load() != p {
		// Set may have woken the idle clients just before the push, and missed this one.
		c.g.mu.Lock()
		c.pool.wakeIdle(c.g.setting.Load().Shape)
		c.g.mu.Unlock()
	}
	return c.await(), true
}

func (c *client) send(t ticket) {
	if c.g.throttle.pass() {
		if c.now = clock(); !t.paced {
			t.due = c.now
		}
	}
	call := c.g.mix.pick(t.number, &c.draw)
	s := c.sessions[call.transport]
	if s == nil {
		s = c.g.mix.transports[call.transport].open(c.pool.ctx, c.g.throttle)
		c.sessions[call.transport] = s
	}
	left := c.now
	out := s.send(call.request, &c.draw, left+c.g.timeout)
	c.now = clock()
	if out.failure != "" && c.pool.ctx.Err() != nil {
		out.failure = report.LoadAbandoned
	}
	c.shard.record(call.route, t, left, c.now, out)
	if c.g.observe != nil {
		c.g.observe(Request{epoch.Add(left), epoch.Add(c.now), int(out.status), out.failure, out.cause, out.reused})
	}

	if out.afterwards != nil {
		out.afterwards()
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

// hold keeps a connection open. In a closed loop that has only TCP endpoints,
// the client waits until the connection closes.
func (c *client) hold(conn net.Conn) {
	closed := make(chan struct{})
	c.pool.running.Go(func() {
		c.pool.holder.hold(conn)
		close(closed)
	})
	since := c.now
	for p := c.g.setting.Load(); p.isClosed() && c.g.mix.onlyTCP; p = c.g.setting.Load() {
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

// backOff keeps a closed loop from spinning on an endpoint that fails at once.
// One failure costs nothing; a run of them slows each client to 10 attempts a
// second, and the whole pool to 1,000.
func (c *client) backOff() {
	p := c.g.setting.Load()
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
