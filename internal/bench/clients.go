package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

const (
	// raceWindow is how soon a request on an idle connection must fail, for the app to have closed that before the request came.
	raceWindow = 25 * time.Millisecond
	// routingSlack ends new connections a little early, so that a sleep of exactly the lag is not beaten by a connection on its way.
	routingSlack = 100 * time.Millisecond
)

var (
	errRoutedAway = errors.New("new connections go to other pods")
	errExited     = errors.New("the app has ended")
)

// clients are the two kinds of client that a Service gives a pod. One opens a
// connection for each request. The other keeps its connections until the app closes them.
// Their arrivals are even, so that the stop meets the usual number of requests in flight.
type clients struct {
	started    time.Time
	generators []*load.Generator
	// usual counts the statuses of the measured load. A 4xx that is among them is no loss.
	usual      map[string]int64
	closeDelay time.Duration
	// routed has when the connections of each client stop arriving, once that is known.
	routed [2]atomic.Pointer[time.Time]
	exited atomic.Bool

	mu       sync.Mutex
	requests []report.RolloutRequest
	// lastAnswer and lastLoss are when such a request last ended.
	lastAnswer, lastLoss time.Time
}

func newClients(ctx context.Context, app Stoppable, traffic load.Config, started time.Time, usual map[string]int64) (*clients, error) {
	c := &clients{started: started, usual: usual}
	for i, keptAlive := range []bool{false, true} {
		config, closeDelay, err := app.Reach(ctx, traffic)
		if err != nil {
			return nil, err
		}
		c.closeDelay, config.Seed, config.NewConnections, config.Dial = closeDelay, nil, !keptAlive, c.untilRouted(&c.routed[i], config.Dial)
		config.Part.Index, config.Part.Count = i, 2
		config.Observe = func(r load.Request) { c.observe(r, keptAlive) }
		generator, err := load.New(ctx, config)
		if err != nil {
			return nil, err
		}
		c.generators = append(c.generators, generator)
	}
	return c, nil
}

type dialFunc = func(ctx context.Context, address string) (net.Conn, error)

// untilRouted holds back a client that has no connection once routing has moved on, so that the requests go to those that have one.
func (c *clients) untilRouted(until *atomic.Pointer[time.Time], dial dialFunc) dialFunc {
	return func(ctx context.Context, address string) (net.Conn, error) {
		switch routed := until.Load(); {
		case routed != nil && time.Now().After(*routed):
			<-ctx.Done()
			return nil, errRoutedAway
		case c.exited.Load():
			// Nothing listens there now, and the address may soon be another pod's.
			return nil, errExited
		case dial == nil:
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
		return dial(ctx, address)
	}
}

func (c *clients) start(rate float64) {
	for _, generator := range c.generators {
		generator.Set(load.Shape{Rate: rate / 2})
	}
}

// connectUntil ends the new connections. Through a tunnel the kept-alive client makes none from
// the signal on, since a refusal there would end its other connections, and hide what the app does to them.
func (c *clients) connectUntil(routed, signal time.Time) {
	c.routed[0].Store(new(routed.Add(-routingSlack)))
	c.routed[1].Store(new(lo.Ternary(c.closeDelay > 0, lo.Earliest(routed, signal), routed).Add(-routingSlack)))
}

func (c *clients) observe(r load.Request, keptAlive bool) {
	if errors.Is(r.Cause, errRoutedAway) {
		return
	}
	request := report.RolloutRequest{
		Sent: report.MillisOf(max(r.Left.Sub(c.started), 0)), Took: report.MillisOf(max(r.Ended.Sub(r.Left), 0)),
		KeptAlive: keptAlive, Reused: r.Reused, Result: c.resultOf(r),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requests = append(c.requests, request); request.IsLost() {
		c.lastLoss = r.Ended
	} else if request.Result == report.ResultAnswered {
		c.lastAnswer = r.Ended
	}
}

func (c *clients) resultOf(r load.Request) report.Result {
	switch r.Failure {
	case "":
		return lo.If(r.Status >= http.StatusInternalServerError, report.Result5xx).
			ElseIf(r.Status >= http.StatusBadRequest && c.usual[strconv.Itoa(r.Status)] == 0, report.Result4xx).Else(report.ResultAnswered)
	case report.LoadRefused:
		return lo.Ternary(r.Reused, report.ResultUnknown, report.ResultRefused)
	case report.LoadTimeout, report.LoadAbandoned:
		return report.ResultTimeout
	case report.LoadTunnel, report.LoadNoPorts, report.LoadNoFiles:
		return report.ResultUnknown
	}
	switch {
	case r.Reused && r.Ended.Sub(r.Left) < c.closeDelay+raceWindow:
		return report.ResultRaced
	case r.Reused, errors.Is(r.Cause, io.EOF), errors.Is(r.Cause, io.ErrUnexpectedEOF):
		return report.ResultCut
	}
	// The kernel resets a connection whose request nobody has read.
	return report.ResultReset
}

// areSteady says that requests are answered, and that none has been lost for a while.
func (c *clients) areSteady() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.lastAnswer) < leastCalm && time.Since(c.lastLoss) > leastCalm
}

// close waits for the news of the last connections, and returns the requests. Without a stop, it leaves out those that it cuts short.
func (c *clients) close(ctx context.Context, stop *report.Stop) []report.RolloutRequest {
	for _, generator := range c.generators {
		generator.Set(load.Shape{})
	}
	if stop != nil {
		sleepUntil(ctx, time.Now().Add(c.closeDelay+10*raceWindow))
	}
	closed := report.MillisOf(time.Since(c.started))
	for _, generator := range c.generators {
		generator.Close()
	}
	requests := lo.FilterMap(c.requests, func(r report.RolloutRequest, _ int) (report.RolloutRequest, bool) {
		if stop != nil && r.Result != report.ResultAnswered {
			r.Result = afterExit(r, *stop, c.closeDelay)
		}
		return r, stop != nil || r.Ended() < closed
	})
	slices.SortFunc(requests, func(a, b report.RolloutRequest) int { return cmp.Compare(a.Sent, b.Sent) })
	return requests
}

// afterExit corrects the result of a request that the app's end explains. A tunnel goes with its pod, and then cannot say more.
func afterExit(r report.RolloutRequest, stop report.Stop, closeDelay time.Duration) report.Result {
	switch {
	case r.Ended() < stop.Exited-report.MillisOf(closeDelay+10*raceWindow), r.Result == report.ResultRaced, r.Result == report.Result4xx, r.Result == report.Result5xx:
		return r.Result
	case r.Sent >= stop.Exited && !r.Reused && (r.Result != report.ResultCut || !stop.Killed):
		return report.ResultRefused
	case stop.Killed && r.Result != report.ResultRefused:
		return report.ResultKilled
	}
	return r.Result
}
