// Package prober sends probes as the kubelet does: the same bytes, clock and
// verdicts. A failing app is a [Result]; an error means that the prober itself
// could not do its work.
package prober

import (
	"context"
	"net"
	"time"
)

// DialFunc opens a TCP connection for a request that names address.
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
	// KubeletVersion is "major.minor". Empty means the newest that is known.
	KubeletVersion string
	// Dial makes every connection, also after a redirect. Nil dials the named
	// address as the kubelet does.
	Dial DialFunc
	// Exec runs exec probes. Without it they are an error.
	Exec ExecFunc
}
