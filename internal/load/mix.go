package load

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
)

// A transport is one protocol to one address. Endpoints that differ only in their
// path share a transport, and so its connections.
type transport interface {
	// add prepares a request, once, and gives it a number.
	add(ctx context.Context, m *message) (request int, err error)
	// open starts one client's use of the transport. When ctx ends, its request
	// is cut off. A long read that never blocks calls t.pass now and then, so that probes get to run.
	open(ctx context.Context, t *throttle) session
}

// A session is one client's use of a transport.
type session interface {
	// send makes one attempt and reads the whole answer. The deadline is on [clock].
	send(request int, draw *vary.Draw, deadline time.Duration) outcome
	close()
}

// An outcome is what came of a request: a status, or else a failure.
type outcome struct {
	status  status
	failure report.LoadError
	// sent says that the request was written. It is always true where there is a status.
	sent bool
	// cause is the error behind a failure, and reused says that the connection had carried a request before.
	cause  error
	reused bool
	// held is a connection that is to stay open.
	held net.Conn
	// afterwards, if set, must be called before the session is used again. It is no part of the request's time.
	afterwards func()
}

func answered(s status) outcome { return outcome{status: s, sent: true} }

// A call says how to send one request, and whose figures it counts in.
type call struct{ route, transport, request int }

// A turn is an endpoint's place in the cycle. It is the endpoint's nth of so many there.
type turn struct {
	calls   []call
	nth, of int64
}

// A mix shares the requests among the endpoints by weight.
type mix struct {
	transports []transport
	cycle      []turn
	described  []report.LoadTarget
	seed       int64
	part       Part
	// onlyTCP says that no endpoint takes requests.
	onlyTCP bool
}

func newMix(ctx context.Context, config Config) (*mix, error) {
	m := &mix{seed: config.ValueSeed, part: config.Part, onlyTCP: !config.has(Endpoint.isHTTP) && !config.has(Endpoint.isGRPC)}
	m.part.Count = max(m.part.Count, 1)
	turns, indexes := make([]turn, len(config.Endpoints)), map[[3]string]int{}
	for i, endpoint := range config.Endpoints {
		key := [3]string{endpoint.Scheme, endpoint.address(), config.authority(endpoint)}
		if _, shared := indexes[key]; !shared {
			t, err := newTransport(ctx, config, endpoint)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", endpoint, err)
			}
			indexes[key], m.transports = len(m.transports), append(m.transports, t)
		}
		var calls []call
		routes := config.routesOf(endpoint)
		err := config.eachMessage(endpoint, routes, func(route int, message *message) error {
			request, err := m.transports[indexes[key]].add(ctx, message)
			calls = append(calls, call{len(m.described) + route, indexes[key], request})
			return err
		})
		if err != nil {
			return nil, err
		}
		// Each generator begins elsewhere in a file, or a cache would answer all but the first.
		start := (len(calls)*m.part.Index/m.part.Count + int(m.part.Before)) % len(calls)
		turns[i] = turn{calls: slices.Concat(calls[start:], calls[:start]), of: int64(endpoint.weight())}
		m.described = append(m.described, lo.Map(routes, func(r route, _ int) report.LoadTarget { return r.LoadTarget })...)
	}
	for _, i := range interleave(lo.Map(config.Endpoints, func(e Endpoint, _ int) int { return e.weight() })) {
		m.cycle = append(m.cycle, turns[i])
		turns[i].nth++
	}
	return m, nil
}

func newTransport(ctx context.Context, config Config, endpoint Endpoint) (transport, error) {
	d, err := newDialer(ctx, config, endpoint)
	if err != nil {
		return nil, err
	}
	switch {
	case endpoint.isGRPC():
		return newGRPCTransport(config, d, endpoint), nil
	case !endpoint.isHTTP():
		return &tcpTransport{dialer: d, hold: !config.NewConnections}, nil
	case config.Protocol == H2:
		return newHTTP2Transport(config, d, endpoint), nil
	default:
		return newHTTP1Transport(config, d), nil
	}
}

// pick gives the call of a request, and sets the draw of its values.
func (m *mix) pick(number int64, draw *vary.Draw) call {
	draw.Reset(m.seed, m.part.Before+number*int64(m.part.Count)+int64(m.part.Index))
	length := int64(len(m.cycle))
	t := &m.cycle[number%length]
	return t.calls[(number/length*t.of+t.nth)%int64(len(t.calls))]
}

// interleave lists each index as often as its count, spread evenly. Each comes
// once near the start, since a rare request is often the heavy one.
func interleave(counts []int) []int {
	type place struct {
		index int
		at    float64
	}
	var places []place
	total := float64(lo.Sum(counts))
	for i, count := range counts {
		for j := range count {
			places = append(places, place{i, (float64(j) + 0.5) / float64(count)})
		}
		first := &places[len(places)-count]
		first.at = min(first.at, 2*float64(i+1)/total)
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.at, b.at) })
	return lo.Map(places, func(p place, _ int) int { return p.index })
}
