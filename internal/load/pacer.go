package load

import "time"

const (
	// round is the least time between two wakings of the pacer. Above 1,000 a
	// second, requests leave in batches.
	round = time.Millisecond
	// fullPoolRound is the round of a closed loop that has all of its clients. A client can
	// still exit after a change of shape, so the pool's size is checked again.
	fullPoolRound = 100 * time.Millisecond
	// clientsPerRound keeps a burst of new connections from holding up the probes.
	clientsPerRound = 32
	// suspension is the delay of the pacer beyond which the process is taken to have been suspended.
	suspension = time.Second
	// tolerableWait is the wait for a client beyond which the load is behind.
	tolerableWait = 25 * time.Millisecond
)

// pace hands out work until the setting is over.
func (g *Generator) pace(pool *pool, p *setting) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-p.over:
			return
		case <-timer.C:
			timer.Reset(g.paceRound(pool, p))
		}
	}
}

// paceRound returns the time until the next round.
func (g *Generator) paceRound(pool *pool, p *setting) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.setting.Load() != p {
		return round
	}
	if p.isClosed() {
		return g.growPool(pool, p)
	}
	now := clock()
	g.advance(now)
	if pool.size.Load() >= int64(min(smallPool, p.limit())) {
		pool.pressure.sample(g.throttle.waiting())
	}
	g.dispatch(pool, p)
	sinceLast := now - pool.lastRound
	pool.lastRound = now
	if g.queue.waiting() > 0 {
		if pool.pressure.high() && g.queue.longestWait(now) > tolerableWait {
			g.window.behind += min(sinceLast, g.queue.longestWait(now))
		}
		return round
	}
	return max(round, g.queue.nextDue()-now)
}

// growPool brings a closed loop up to its number of clients.
func (g *Generator) growPool(pool *pool, p *setting) time.Duration {
	for range clientsPerRound {
		if pool.size.Load() >= int64(p.limit()) {
			// Clients that wait at the throttle put no load on the app.
			if g.throttle.waiting() > max(int64(p.limit()/2), smallPool) {
				g.window.behind += fullPoolRound
			}
			return fullPoolRound
		}
		g.startClient(pool).work <- ticket{number: wakeOnly}
	}
	return round
}

// dispatch gives the waiting requests to idle clients, and then to new ones.
// Those that find neither are claimed by the next clients to come free.
func (g *Generator) dispatch(pool *pool, p *setting) {
	for started := 0; g.queue.waiting() > 0; {
		c := pool.idle.pop()
		if c == nil {
			if started == clientsPerRound || !pool.mayGrow(p.limit()) {
				return
			}
			c = g.startClient(pool)
			started++
		}
		t, ok := g.queue.claim()
		if !ok {
			t.number = wakeOnly
		}
		c.work <- t
	}
}
