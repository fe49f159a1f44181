package tunnel

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"
)

// link is one SPDY session with the pod's container runtime.
type link struct {
	transport net.Conn
	session   *spdystream.Connection
	requests  atomic.Int64
	tunnel    *Tunnel
	// refusedPort is set if the link was closed because data met a refusal there.
	refusedPort atomic.Int32
	// succeeded is closed after the first try to replace the link.
	succeeded chan struct{}

	closing sync.Once
	cause   error
}

func newLink(transport net.Conn, tunnel *Tunnel) (*link, error) {
	session, err := spdystream.NewConnection(transport, false)
	if err != nil {
		return nil, errors.Join(err, transport.Close())
	}
	go session.Serve(spdystream.NoOpStreamHandler)
	return &link{transport: transport, session: session, tunnel: tunnel, succeeded: make(chan struct{})}, nil
}

// close returns the first cause that it was given.
func (l *link) close(cause error) error {
	l.closing.Do(func() {
		l.cause = cause
		_ = l.transport.Close()
	})
	return l.cause
}

// dial opens the two streams of a connection: one for its data, and one on
// which the runtime says how it ended.
func (l *link) dial(address string, port int) (*conn, error) {
	id := strconv.FormatInt(l.requests.Add(1), 10)
	open := func(kind string) (*spdystream.Stream, error) {
		return l.session.CreateStream(http.Header{
			corev1.StreamType:                 {kind},
			corev1.PortHeader:                 {strconv.Itoa(port)},
			corev1.PortForwardRequestIDHeader: {id},
		}, nil, false)
	}
	status, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, l.broken(port)
	}
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, l.broken(port)
	}
	return newConn(l, address, port, data, status), nil
}

// broken is the error of a connection to port whose link has ended.
func (l *link) broken(port int) error {
	// Its listener is gone, so the kubelet's connection would not have lived either.
	if int(l.refusedPort.Load()) == port {
		return syscall.ECONNRESET
	}
	return fault(l.close(errLost))
}

// ending waits for a connection's end, and returns what a Read should.
func (l *link) ending(status io.Reader, port int, sentData *atomic.Bool) error {
	// A stream has no error but EOF.
	message, _ := io.ReadAll(status)
	select {
	case <-l.session.CloseChan():
		if len(message) == 0 {
			return l.broken(port)
		}
	default:
	}
	ending := endingOf(string(message))
	if errors.Is(ending, syscall.ECONNREFUSED) {
		l.tunnel.listening.Delete(port)
		if sentData.Load() && l.refusedPort.CompareAndSwap(0, int32(port)) {
			l.close(errLost)
		}
	}
	return ending
}

// endingOf reads a container runtime's message, in the words of Linux or of Windows.
func endingOf(message string) error {
	lower := strings.ToLower(message)
	switch {
	case message == "":
		return io.EOF
	case strings.Contains(lower, "connection refused"), strings.Contains(lower, "actively refused"):
		return syscall.ECONNREFUSED
	case strings.Contains(lower, "connection reset"), strings.Contains(lower, "broken pipe"), strings.Contains(lower, "forcibly closed"):
		return syscall.ECONNRESET
	default:
		return fault(fmt.Errorf("the tunnel failed inside the node: %s", message))
	}
}
