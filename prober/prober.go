// Package prober sends probes as the kubelet does: the same bytes, clock and
// verdicts. A failing app is a [Result]; an error means that the prober itself
// could not do its work.
package prober

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/probebench/probebench/targets"
)

// DialFunc opens a TCP connection for a request that names address.
// It must return when ctx ends.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// ExecFunc runs a command without a shell, and ends it after timeout.
type ExecFunc func(ctx context.Context, command []string, timeout time.Duration) (Execution, error)

// Execution is what came of running a command.
type Execution struct {
	// StartError is set where the command could not be run at all.
	StartError error
	TimedOut   bool
	ExitStatus int
	// Output is all of standard output, then standard error.
	Output string
	// Elapsed leaves out the time that it took to reach the container.
	Elapsed time.Duration
	CPU     time.Duration
}

// Prober probes one pod. It is safe for concurrent use.
type Prober struct {
	// PodIP is the host that requests name, unless they have one of their own.
	PodIP string
	// KubeletVersion is "major.minor", or anything else that
	// [CheckKubeletVersion] accepts. Empty means [DefaultKubeletVersion].
	KubeletVersion string
	// Dial makes every connection, also after a redirect. Nil dials the named
	// address as the kubelet does.
	Dial DialFunc
	// Exec runs exec probes. Without it they are an error.
	Exec ExecFunc
}

const (
	// kubeletAttempts is how often the kubelet tries before it discards a probe.
	kubeletAttempts = 3
	// outputLimit is how much of a body or of a command's output the kubelet reads.
	outputLimit = 10 << 10
)

// Probe makes one pass of the kubelet: an attempt that is discarded is made
// again, three times in all, each with a fresh timeout. The result, and its
// timing, are the last attempt's.
func (p Prober) Probe(ctx context.Context, request targets.Request, timeout time.Duration) (Result, error) {
	for tries := 1; ; tries++ {
		a, err := p.newAttempt(request, timeout, timeout)
		if err != nil {
			return Result{}, err
		}
		result, err := a.run(ctx)
		if err != nil || result.Outcome != Discarded || tries == kubeletAttempts {
			return result, err
		}
	}
}

// Sample makes a single attempt that waits past timeout, up to limit, so that
// it can be judged under any timeout T: Timing.Answered > T is a failure, and
// Timing.Answered ≤ T < Timing.Finished a discard. Messages name timeout.
//
// Before 1.38, a gRPC dial that is refused, or meets another protocol, still ends at
// timeout, since waiting would not help. Where a server hangs up at once on a
// plaintext probe, Sample tries one TLS handshake to learn whether that is why.
func (p Prober) Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (Result, error) {
	a, err := p.newAttempt(request, timeout, max(limit, timeout))
	if err != nil {
		return Result{}, err
	}
	result, err := a.run(ctx)
	if result.Cause == CauseClosed && a.mayHaveMetTLS() && a.serverSpeaksTLS(ctx) {
		result.Cause = CauseServerTLS
	}
	return result, err
}

// Endpoint is the URL, address or program, as the kubelet's messages name it.
// It holds no password and no argument of a command.
func (p Prober) Endpoint(request targets.Request) string {
	switch request.Handler {
	case targets.Exec:
		return program(request.Command)
	case targets.HTTPGet:
		endpoint := probeURL(request, p.address(request))
		endpoint.User = nil
		return endpoint.String()
	default:
		return p.address(request)
	}
}

func (p Prober) address(request targets.Request) string {
	host, port := request.Host, strconv.Itoa(request.Port)
	if host == "" {
		host = p.PodIP
	}
	if request.Port == 0 && request.PortName != "" {
		port = request.PortName
	}
	return net.JoinHostPort(host, port)
}

func (p Prober) newAttempt(request targets.Request, timeout, limit time.Duration) (*attempt, error) {
	kubelet, err := parseRelease(p.KubeletVersion)
	handle, known := handlers[request.Handler]
	switch {
	case err != nil:
		return nil, err
	case !known:
		return nil, fmt.Errorf("unknown probe handler %q", request.Handler)
	case timeout <= 0:
		return nil, fmt.Errorf("the probe's timeout is %v, and must be above 0", timeout)
	case request.Handler == targets.Exec && p.Exec == nil:
		return nil, errors.New("an exec probe needs a Prober with an Exec function")
	case request.Handler != targets.Exec && request.Host == "" && p.PodIP == "":
		return nil, errors.New("a probe without a host needs a Prober with a PodIP")
	}
	return &attempt{
		prober:  p,
		kubelet: kubelet,
		request: kubelet.understood(request),
		address: p.address(request),
		handle:  handle,
		timeout: timeout,
		limit:   limit,
	}, nil
}
