package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/report"
)

// Generator makes load in this process. Set, Drain and Close must not overlap;
// Counts and Take may be called at any time.
type Generator struct {
	mix      *mix
	timeout  time.Duration
	observe  func(Request)
	tally    *tally
	queue    queue
	throttle *throttle
	// closedDue numbers the requests of closed loops.
	closedDue atomic.Int64
	setting   atomic.Pointer[setting]

	mu     sync.Mutex
	pool   *pool // nil until Set, and after Drain
	unsent int64
	window window
}

// A setting is the shape from one Set to the next. The next Set closes the channel over.
type setting struct {
	Shape
	over chan struct{}
}

// New resolves the endpoints' names and looks up gRPC methods. It makes no load
// until Set is called.
func New(ctx context.Context, config Config) (*Generator, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	mix, err := newMix(ctx, config)
	if err != nil {
		return nil, err
	}
	g := &Generator{mix: mix, timeout: config.timeout(), observe: config.Observe, tally: newTally(len(mix.described)), throttle: newThrottle()}
	if config.Seed != nil {
		g.queue.arrivals = randomArrivals(*config.Seed)
	}
	g.setting.Store(&setting{over: make(chan struct{})})
	return g, nil
}

// Set changes the shape at once. Connections stay open, and requests in flight
// go on. Requests that wait for a client keep their place if the new shape is
// an open loop too, and are unsent otherwise. The same rate keeps its schedule.
func (g *Generator) Set(shape Shape) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := clock()
	g.advance(now)
	last := g.setting.Load()
	if last.isOpen() {
		// What fell due since the pacer's last round still goes out.
		g.dispatch(g.pool, last)
	}
	switch {
	case !shape.isOpen():
		g.unsent += g.queue.expire(now)
	case shape.Rate != last.Rate:
		g.queue.setRate(now, shape.Rate)
	}
	g.window.setShape(now, shape)
	next := &setting{Shape: shape, over: make(chan struct{})}
	close(g.setting.Swap(next).over)

	if g.pool == nil {
		g.pool = newPool()
	}
	pool := g.pool
	pool.wakeIdle(shape)
	pool.holder.setLimit(shape.limit())
	if shape.limit() > 0 {
		pool.running.Go(func() { g.pace(pool, next) })
	}
}

// Drain stops the load, waits for the requests in flight and closes the
// connections. Requests left when ctx ends are abandoned. Set may follow.
func (g *Generator) Drain(ctx context.Context) {
	g.Set(Shape{})
	pool := g.pool
	stop := context.AfterFunc(ctx, pool.abandon)
	pool.running.Wait()
	stop()
	pool.abandon()

	g.mu.Lock()
	g.pool = nil
	g.mu.Unlock()
}

// Close abandons the requests in flight. Only Counts and Take may follow.
func (g *Generator) Close() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	g.Drain(ctx)
	g.throttle.close()
}

// Counts returns the totals since New.
func (g *Generator) Counts() Counts {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.advance(clock())
	// Outcomes are read first, so that the backlog is never negative.
	counts := g.tally.counts()
	counts.Expired += g.unsent
	counts.Due = g.queue.released.Load() + g.closedDue.Load()
	return counts
}

// Take returns the figures since the last Take. A request is in the figures of
// the time in which it ended. The error is always nil.
func (g *Generator) Take() (report.Load, error) {
	g.mu.Lock()
	now := clock()
	g.advance(now)
	load := g.window.take(now, g.unsent)
	g.mu.Unlock()

	g.tally.take().fill(&load, g.mix.described)
	return load, nil
}

// advance brings an open loop's queue up to now.
func (g *Generator) advance(now time.Duration) {
	if !g.setting.Load().isOpen() {
		return
	}
	longestWait := g.timeout
	if missed := now - g.queue.nextDue(); missed > suspension {
		// Catching up would hit the app with a burst that nobody asked for.
		longestWait = round
		g.window.behind += missed
	}
	g.queue.release(now)
	g.unsent += g.queue.expire(now - longestWait)
}
