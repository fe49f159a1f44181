package load

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/probebench/probebench/report"
)

// A route is one protocol to one address. Targets that differ only in their
// path share a route, and so its connections.
type route interface {
	// add prepares a request, once. Requests are numbered from 0 in this order.
	add(ctx context.Context, target Target) error
	// open starts one client's use of the route. When ctx ends, its request
	// is cut off. Work that never waits for the network passes the turnstile now and then.
	open(ctx context.Context, t *turnstile) session
}

// A session is one client's use of a route.
type session interface {
	// send makes one attempt and reads the whole answer. The deadline is on [clock].
	send(request int, deadline time.Duration) outcome
	close()
}

// An outcome is what came of a request: a status, or else a failure.
type outcome struct {
	status  status
	failure report.LoadError
	// sent says that the request left for the app, as it has where there is a status.
	sent bool
	// held is a connection that is to stay open.
	held net.Conn
	// settle, if set, must be called before the session is used again. It is no part of the request's time.
	settle func()
}

func answered(s status) outcome { return outcome{status: s, sent: true} }

// A call says how to reach one target.
type call struct{ target, route, request int }

// A mix shares the requests among the targets by weight.
type mix struct {
	routes    []route
	cycle     []call
	described []report.LoadTarget
	// onlyTCP says that no target takes requests.
	onlyTCP bool
}

func newMix(ctx context.Context, config Config) (*mix, error) {
	m := &mix{onlyTCP: !config.has(Target.isHTTP) && !config.has(Target.isGRPC)}
	calls := make([]call, len(config.Targets))
	weights := make([]int, len(config.Targets))
	latest := map[string]call{}
	for i, target := range config.Targets {
		key := target.Scheme + "://" + target.address()
		c, shared := latest[key]
		if shared {
			c.request++
		} else {
			r, err := newRoute(ctx, config, target)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", target, err)
			}
			c.route, m.routes = len(m.routes), append(m.routes, r)
		}
		if err := m.routes[c.route].add(ctx, target); err != nil {
			return nil, fmt.Errorf("%s: %w", target, err)
		}
		c.target = i
		latest[key], calls[i], weights[i] = c, c, target.weight()

		described := report.LoadTarget{URL: target.String(), Weight: target.weight()}
		if target.isHTTP() {
			described.Method = config.method()
		}
		m.described = append(m.described, described)
	}
	for _, i := range interleave(weights) {
		m.cycle = append(m.cycle, calls[i])
	}
	return m, nil
}

func newRoute(ctx context.Context, config Config, target Target) (route, error) {
	d, err := newDialer(ctx, config, target)
	if err != nil {
		return nil, err
	}
	switch {
	case target.isGRPC():
		return newGRPCRoute(config, d, target), nil
	case !target.isHTTP():
		return &tcpRoute{dialer: d, hold: !config.NewConnections}, nil
	case config.Protocol == H2:
		return newHTTP2Route(config, d), nil
	default:
		return newHTTP1Route(config, d), nil
	}
}

func (m *mix) pick(number int64) call { return m.cycle[number%int64(len(m.cycle))] }

// interleave lists each index as often as its weight, spread as evenly as can be.
func interleave(weights []int) []int {
	total := 0
	for _, weight := range weights {
		total += weight
	}
	order := make([]int, total)
	credit := make([]int, len(weights))
	for turn := range order {
		richest := 0
		for i, weight := range weights {
			credit[i] += weight
			if credit[i] > credit[richest] {
				richest = i
			}
		}
		credit[richest] -= total
		order[turn] = richest
	}
	return order
}
