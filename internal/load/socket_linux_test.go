package load

import (
	"testing"
	"time"
)

func TestRequestsAllocateNothing(t *testing.T) {
	g := generate(t, Config{}, "http://"+serveConns(t, "127.0.0.1:0", answerBlindly).address)
	c := &client{g: g, pool: newPool(), shard: g.tally.shard(0), sessions: make([]session, 1), now: clock()}
	allocations := testing.AllocsPerRun(500, func() { c.send(ticket{due: c.now - time.Millisecond, paced: true}) })
	c.sessions[0].close()
	if answered := g.Counts().Answered; allocations != 0 || answered != 501 {
		t.Errorf("%v allocations for each of %d requests", allocations, answered)
	}
}
