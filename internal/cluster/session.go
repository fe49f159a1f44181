package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/tunnel"
	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Options say how to measure a [Pod].
type Options struct {
	// Probes are those that will be sent.
	Probes []targets.Probe
	Node
	// Inside says that this process runs in the cluster, and needs no tunnel.
	Inside bool
	// Clone measures a copy of the pod, which [Session.Start] creates.
	Clone bool
	// KeepHooks leaves a clone its preStop hooks.
	KeepHooks bool
	// WatchMemory has [Session.Aim] call [Session.WatchMemory].
	WatchMemory bool
	// ClosedLoop says that the load's clients each wait for their answer.
	ClosedLoop bool
	// Deadline is a time within which the run ends.
	Deadline time.Duration
	// InClusterCommand is the command line that makes the same run as a Job.
	InClusterCommand string
	// Say shows the user a line of progress.
	Say func(line string)
}

// Session reaches a pod for the length of one run.
type Session struct {
	chosen  *Pod
	options Options
	opened  time.Time
	// cancel ends the run when its pod is lost.
	cancel context.CancelCauseFunc
	misses tunnel.Misses
	// closers undo what the load needed, last first.
	closers []func()
	// exited gets a clause when a container of a clone ends.
	exited chan string
	// notes are for the record.
	notes []string
	// finished has the facts on the measured clone, once another has taken its place.
	finished   *Facts
	loadTunnel *tunnel.Tunnel
	memoryNear atomic.Bool
	// startsAfter has, by container, how long after the first it started in each clone.
	startsAfter map[string][]report.Millis

	mu sync.Mutex
	// route is nil until a clone has started.
	route *route
	clone *job.Created
	// ports holds what the probes have met, by port.
	ports map[int]*portHistory
}

// Open reaches the pod. The context that it returns ends if the pod is lost.
func (p *Pod) Open(ctx context.Context, options Options) (*Session, context.Context, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &Session{chosen: p, options: options, opened: time.Now(), cancel: cancel, exited: make(chan string, 1), ports: map[int]*portHistory{}, startsAfter: map[string][]report.Millis{}}
	if options.Clone {
		return s, ctx, nil
	}
	route, err := s.reach(ctx, p.pod)
	if err != nil {
		cancel(nil)
		return nil, nil, err
	}
	route.survey(ctx)
	s.route = route
	return s, ctx, nil
}

func (s *Session) current() *route {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.route
}

// Skip is the reason why a probe cannot be sent on this route, or empty.
func (s *Session) Skip(probe targets.Probe) string {
	request, pod := probe.Request, s.chosen.pod
	switch {
	case request.Handler == targets.Exec:
		return ""
	case request.Handler == targets.TCPSocket && s.options.Inside && s.chosen.acceptsForApp(probe):
		return "the pod's mesh accepts a Job's connection whether or not the app listens; run without --in-cluster"
	case request.Host == "" || request.Host == pod.Status.PodIP:
	case address.IsLoopback(request.Host) && pod.Spec.HostNetwork && s.options.Inside:
		return "the kubelet sends it to the node's loopback address, which a Job cannot reach; run without --in-cluster"
	case address.IsLoopback(request.Host) && pod.Spec.HostNetwork:
		return ""
	default:
		return fmt.Sprintf("the kubelet sends it from the node to %s, not to the pod", request.Host)
	}
	if route := s.current(); route != nil && route.binding(request.Port) == (procfs.Binding{Kubelet: true}) {
		return fmt.Sprintf("port %d listens on the pod's IP only, which a tunnel cannot reach; run %s", request.Port, s.options.InClusterCommand)
	}
	return ""
}

// Close removes all that the session created, also after the run's context has ended.
func (s *Session) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	defer s.cancel(nil)
	for _, end := range slices.Backward(s.closers) {
		end()
	}
	return s.leave(ctx)
}

// leave closes the route to the pod, and removes the pod if it is a clone.
func (s *Session) leave(ctx context.Context) error {
	s.mu.Lock()
	route, clone := s.route, s.clone
	s.route, s.clone = nil, nil
	s.mu.Unlock()
	if route != nil {
		if left := route.close(ctx); left > 0 && clone == nil {
			s.options.Say(fmt.Sprintf("warning: %d timed-out probe commands still run in pod %s; ending them takes a shell in its image", left, route.pod.Name))
		}
	}
	if clone == nil {
		return nil
	}
	return clone.Remove(ctx)
}

// describeRoute says how the pod is reached.
func (s *Session) describeRoute(route *route) *report.Route {
	described := &report.Route{Via: report.ViaJob, KubeletVersion: s.options.KubeletVersion}
	if !s.options.Inside {
		described.Via = report.ViaPortForward
	}
	if route != nil {
		described.Address = route.pod.Status.PodIP
		if route.probeTunnel != nil {
			described.TunnelDelay = new(route.probeTunnel.Delay())
		}
	}
	return described
}
