package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/load"
)

// Receives says whether load for a host goes to the measured pod: localhost
// does, and for a clone so does the original's IP.
func (p *Pod) Receives(host string) bool { return host == p.IP() || address.IsLoopback(host) }

// BeforeLoad begins to watch what the load does to the pod.
func (s *Session) BeforeLoad(ctx context.Context) {
	s.current().markThrottling(ctx)
	if s.options.WatchMemory {
		s.WatchMemory(ctx)
	}
}

// Aim points the load at the measured pod. It notes the endpoints that go elsewhere.
func (s *Session) Aim(config load.Config) load.Config {
	route := s.current()
	config.Endpoints = slices.Clone(config.Endpoints)
	for i, endpoint := range config.Endpoints {
		if s.chosen.Receives(endpoint.Host) {
			config.Endpoints[i].Host = route.pod.Status.PodIP
		} else {
			s.notes = append(s.notes, fmt.Sprintf("The load on %s was sent as written, and may not have reached this pod.", endpoint))
		}
	}
	return config
}

// Generator makes the load in this process. Outside the cluster it gets a
// tunnel of its own, since probes would queue behind it in theirs.
func (s *Session) Generator(ctx context.Context, config load.Config) (*load.Generator, error) {
	route := s.current()
	config = s.Aim(config)
	if !s.options.Inside {
		tunnel, err := openTunnel(ctx, route.client, route.pod.Name, s.options.Runtime)
		if err != nil {
			return nil, err
		}
		s.closers, s.loadTunnel = append(s.closers, tunnel.Close), tunnel
		for _, endpoint := range config.Endpoints {
			if endpoint.Host == route.pod.Status.PodIP {
				// This spares the first requests the wait. They meet any error again.
				_ = tunnel.Knock(ctx, net.JoinHostPort(endpoint.Host, strconv.Itoa(endpoint.Port)))
			}
		}
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); host == route.pod.Status.PodIP {
				return tunnel.Dial(ctx, address)
			}
			return dialDirect(ctx, address)
		}
	}
	generator, err := load.New(ctx, config)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, generator.Close)
	return generator, nil
}

func dialDirect(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
