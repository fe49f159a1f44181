package load

import "time"

const (
	// round is the least time between two wakings of the pacer. Above 1,000 a
	// second, requests leave in batches.
	round = time.Millisecond
	// staffedRound is that of a closed loop which has its clients. One may yet
	// leave on the word of the phase before.
	staffedRound = 100 * time.Millisecond
	// hiresPerRound keeps a burst of new connections from holding up the probes.
	hiresPerRound = 32
	// suspension is the lateness beyond which the process cannot have been running.
	suspension = time.Second
	// tolerableWait is the wait for a client beyond which the load is behind.
	tolerableWait = 25 * time.Millisecond
)

// pace hands out work until the phase is over.
func (g *Generator) pace(crew *crew, p *phase) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-p.over:
			return
		case <-timer.C:
			timer.Reset(g.paceRound(crew, p))
		}
	}
}

// paceRound returns the time until the next round.
func (g *Generator) paceRound(crew *crew, p *phase) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.phase.Load() != p {
		return round
	}
	if p.isClosed() {
		return g.staff(crew, p)
	}
	now := clock()
	g.advance(now)
	if crew.size.Load() >= int64(min(smallCrew, p.limit())) {
		crew.strain.sample(g.turnstile.waiting())
	}
	g.dispatch(crew, p)
	sinceLast := now - crew.lastRound
	crew.lastRound = now
	if g.queue.waiting() > 0 {
		if crew.strain.high() && g.queue.longestWait(now) > tolerableWait {
			g.window.behind += min(sinceLast, g.queue.longestWait(now))
		}
		return round
	}
	return max(round, g.queue.nextDue()-now)
}

// staff brings a closed loop up to its number of clients.
func (g *Generator) staff(crew *crew, p *phase) time.Duration {
	for range hiresPerRound {
		if crew.size.Load() >= int64(p.limit()) {
			// The app does not have the clients that wait for this process.
			if g.turnstile.waiting() > max(int64(p.limit()/2), smallCrew) {
				g.window.behind += staffedRound
			}
			return staffedRound
		}
		g.hire(crew).work <- ticket{number: lookAgain}
	}
	return round
}

// dispatch gives the waiting requests to idle clients, and then to new ones.
// Those that find neither are claimed by the next clients to come free.
func (g *Generator) dispatch(crew *crew, p *phase) {
	for hires := 0; g.queue.waiting() > 0; {
		c := crew.idle.pop()
		if c == nil {
			if hires == hiresPerRound || !crew.mayGrow(p.limit()) {
				return
			}
			c = g.hire(crew)
			hires++
		}
		t, ok := g.queue.claim()
		if !ok {
			t.number = lookAgain
		}
		c.work <- t
	}
}
