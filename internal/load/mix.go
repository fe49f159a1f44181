package load

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/probebench/probebench/report"
)

// A transport is one protocol to one address. Endpoints that differ only in their
// path share a transport, and so its connections.
type transport interface {
	// add prepares a request, once. Requests are numbered from 0 in this order.
	add(ctx context.Context, endpoint Endpoint) error
	// open starts one client's use of the transport. When ctx ends, its request
	// is cut off. A long read that never blocks calls t.pass now and then, so that probes get to run.
	open(ctx context.Context, t *throttle) session
}

// A session is one client's use of a transport.
type session interface {
	// send makes one attempt and reads the whole answer. The deadline is on [clock].
	send(request int, deadline time.Duration) outcome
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

// A call says how to reach one endpoint.
type call struct{ endpoint, transport, request int }

// A mix shares the requests among the endpoints by weight.
type mix struct {
	transports []transport
	cycle      []call
	described  []report.LoadTarget
	// onlyTCP says that no endpoint takes requests.
	onlyTCP bool
}

func newMix(ctx context.Context, config Config) (*mix, error) {
	m := &mix{onlyTCP: !config.has(Endpoint.isHTTP) && !config.has(Endpoint.isGRPC)}
	calls := make([]call, len(config.Endpoints))
	weights := make([]int, len(config.Endpoints))
	latest := map[string]call{}
	for i, endpoint := range config.Endpoints {
		key := endpoint.Scheme + "://" + endpoint.address()
		c, shared := latest[key]
		if shared {
			c.request++
		} else {
			r, err := newTransport(ctx, config, endpoint)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", endpoint, err)
			}
			c.transport, m.transports = len(m.transports), append(m.transports, r)
		}
		if err := m.transports[c.transport].add(ctx, endpoint); err != nil {
			return nil, fmt.Errorf("%s: %w", endpoint, err)
		}
		c.endpoint = i
		latest[key], calls[i], weights[i] = c, c, endpoint.weight()

		described := report.LoadTarget{URL: endpoint.String(), Weight: endpoint.weight()}
		if endpoint.isHTTP() {
			described.Method = config.method()
		}
		m.described = append(m.described, described)
	}
	for _, i := range interleave(weights) {
		m.cycle = append(m.cycle, calls[i])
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
		return newHTTP2Transport(config, d), nil
	default:
		return newHTTP1Transport(config, d), nil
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
		next := 0
		for i, weight := range weights {
			credit[i] += weight
			if credit[i] > credit[next] {
				next = i
			}
		}
		credit[next] -= total
		order[turn] = next
	}
	return order
}
