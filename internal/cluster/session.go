package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/tunnel"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Options say how to measure a [Target].
type Options struct {
	// Probes are those that will be sent.
	Probes         []targets.Probe
	KubeletVersion string
	// Inside says that this process runs in the cluster, and needs no tunnel.
	Inside bool
	// Clone measures a copy of the pod, which [Session.Start] creates.
	Clone bool
	// Deadline is a time within which the run is sure to end.
	Deadline time.Duration
	// InClusterCommand is the command line that makes the same run as a Job.
	InClusterCommand string
	// Say shows the user a line of progress.
	Say func(line string)
}

// Session is the way to a target for the length of one run.
type Session struct {
	target  *Target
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

	mu sync.Mutex
	// way is nil until a clone has started.
	way   *way
	clone *job.Created
	// ports holds what the probes have met, by port.
	ports map[int]*portHistory
}

// Open reaches the target. The context that it returns ends if the pod is lost.
func (t *Target) Open(ctx context.Context, options Options) (*Session, context.Context, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &Session{target: t, options: options, opened: time.Now(), cancel: cancel, exited: make(chan string, 1), ports: map[int]*portHistory{}}
	if options.Clone {
		return s, ctx, nil
	}
	way, err := s.reach(ctx, t.pod)
	if err != nil {
		cancel(nil)
		return nil, nil, err
	}
	way.survey(ctx)
	s.way = way
	return s, ctx, nil
}

func (s *Session) current() *way {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.way
}

// Skip is the reason why a probe cannot be sent on this route, or empty.
func (s *Session) Skip(probe targets.Probe) string {
	request, pod := probe.Request, s.target.pod
	switch {
	case request.Handler == targets.Exec:
		return ""
	case request.Host == "" || request.Host == pod.Status.PodIP:
	case isLoopback(request.Host) && pod.Spec.HostNetwork && s.options.Inside:
		return "the kubelet sends it to the node's loopback address, which a Job cannot reach; run without --in-cluster"
	case isLoopback(request.Host) && pod.Spec.HostNetwork:
		return ""
	default:
		return fmt.Sprintf("the kubelet sends it from the node to %s, not to the pod", request.Host)
	}
	if way := s.current(); way != nil && way.binding(request.Port) == (binding{kubelet: true}) {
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

// leave closes the way to the pod, and removes the pod if it is a clone.
func (s *Session) leave(ctx context.Context) error {
	s.mu.Lock()
	way, clone := s.way, s.clone
	s.way, s.clone = nil, nil
	s.mu.Unlock()
	if way != nil {
		if left := way.close(ctx); left > 0 && clone == nil {
			s.options.Say(fmt.Sprintf("warning: %d timed-out probe commands still run in pod %s; ending them takes a shell in its image", left, way.pod.Name))
		}
	}
	if clone == nil {
		return nil
	}
	return clone.Remove(ctx)
}

// route says how the pod is reached.
func (s *Session) route(way *way) *report.Route {
	route := &report.Route{Via: report.ViaJob, KubeletVersion: s.options.KubeletVersion}
	if !s.options.Inside {
		route.Via = report.ViaPortForward
	}
	if way != nil {
		route.Address = way.pod.Status.PodIP
		if way.probeTunnel != nil {
			route.TunnelDelay = new(way.probeTunnel.Delay())
		}
	}
	return route
}
