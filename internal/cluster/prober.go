package cluster

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// Prober sends one container's probes to the session's pod, or to its latest clone.
type Prober struct {
	session   *Session
	container string
}

// Prober returns the prober of a container.
func (s *Session) Prober(container string) Prober { return Prober{s, container} }

type sender interface {
	Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error)
	Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (prober.Result, error)
}

// Probe is one pass of the kubelet.
func (p Prober) Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error) {
	return p.send(request, func(s sender) (prober.Result, error) { return s.Probe(ctx, request, timeout) })
}

// Sample is one attempt that waits past timeout, up to limit.
func (p Prober) Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (prober.Result, error) {
	return p.send(request, func(s sender) (prober.Result, error) { return s.Sample(ctx, request, timeout, limit) })
}

// Endpoint is the URL, address or program, as the kubelet's messages name it.
func (p Prober) Endpoint(request targets.Request) string {
	if route := p.session.current(); route != nil {
		return route.kubelet.Endpoint(request)
	}
	return prober.Prober{PodIP: p.session.chosen.IP()}.Endpoint(request)
}

// LeastGap is how far apart the samples of a request must be, so that they do not hold up the app.
func (p Prober) LeastGap(request targets.Request) time.Duration {
	if route := p.session.current(); route != nil && route.tunneled != nil {
		return route.tunneled.LeastGap(request)
	}
	return 0
}

func (p Prober) send(request targets.Request, attempt func(sender) (prober.Result, error)) (prober.Result, error) {
	route := p.session.current()
	if route == nil {
		return prober.Result{}, &prober.FaultError{Tunnel: true, Err: errors.New("the clone is not running")}
	}
	result, err := attempt(route.sender(p.container, request))
	if err == nil && request.Handler != targets.Exec {
		p.session.note(request.Port, result)
	}
	return result, err
}

func (r *route) sender(container string, request targets.Request) sender {
	kubelet := r.kubelet
	switch {
	case request.Handler == targets.Exec:
		kubelet.Exec = r.executors[container].exec
	case r.inside:
		if rewrite, found := lo.Find(r.rewrites, func(r *rewrite) bool { return r.isOf(container, request) }); found {
			return throughSidecar{kubelet, rewrite}
		}
	case !address.IsLoopback(request.Host) && r.binding(request.Port) == procfs.Binding{Tunnel: true}:
		// The tunnel would get an answer that the kubelet never sees.
		kubelet.Dial = func(context.Context, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
	default:
		return r.tunneled
	}
	return kubelet
}

// portHistory is what the probes of one port have met.
type portHistory struct {
	// reached says that an attempt got as far as the app.
	reached bool
	// blocked is how the latest other attempt ended.
	blocked prober.Cause
}

func (s *Session) note(port int, result prober.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ports[port] == nil {
		s.ports[port] = &portHistory{}
	}
	switch cause := result.Cause; {
	// A mesh hangs up on a client without its certificate, and a NetworkPolicy drops a Job's packets.
	case cause == prober.CauseRefused, cause == prober.CauseUnreachable, cause == prober.CauseClosed,
		s.options.Inside && result.TimedOut && result.Timing.Connected == 0:
		s.ports[port].blocked = cause
	default:
		s.ports[port].reached = true
	}
}
