package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"syscall"

	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/prober"
)

// Dial connects to a published port, and is refused where the kubelet would be. An engine's
// proxy accepts connections before the app listens, and closes them at once.
// Only a probe that does no more than connect would not notice that.
func (c *Container) Dial(ctx context.Context, published string, port int, onlyConnects bool) (net.Conn, error) {
	running := c.latest.Load()
	if running == nil || running.process.Load() == nil {
		conn, err := prober.Dial(ctx, published)
		if err == nil && onlyConnects {
			conn = proxied{conn}
		}
		return conn, err
	}
	if _, seen := running.listening.Load(port); !seen {
		reachable, onLoopback := listens(*running.process.Load(), port)
		if running.loopback.Store(port, onLoopback && !reachable); !reachable {
			return nil, refusal
		}
		running.listening.Store(port, true)
	}
	return prober.Dial(ctx, published)
}

// SeesSockets says that [Container.Dial] need not wait on a connection to know that the app took it.
func (c *Container) SeesSockets() bool {
	running := c.latest.Load()
	return running != nil && running.process.Load() != nil
}

var refusal = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

// forgetClosedPorts is kept out of the probes, since reading the sockets takes many milliseconds.
func (i *instance) forgetClosedPorts(process string) {
	for port := range i.listening.Range {
		if reachable, _ := listens(process, port.(int)); !reachable {
			i.listening.Delete(port)
		}
	}
}

// listens tells loopback addresses apart, since the kubelet does not reach those.
func listens(process string, port int) (reachable, onLoopback bool) {
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := fs.ReadFile(root, "proc/"+process+"/net/"+name)
		for _, l := range procfs.ParseSockets(string(table)).Listeners {
			if int(l.Port()) == port {
				reachable, onLoopback = reachable || !l.Addr().IsLoopback(), onLoopback || l.Addr().IsLoopback()
			}
		}
	}
	return reachable, onLoopback
}

// proxied is a connection whose end before any byte counts as a refusal. A TCP probe waits a moment for that.
type proxied struct{ net.Conn }

func (c proxied) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return 0, refusal
	}
	return n, err
}
