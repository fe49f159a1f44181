package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"
)

// runtime is a container runtime's end of a port-forward, in memory, so that
// tests can run on a synthetic clock. The cluster tests use the real one.
type runtime struct {
	// accept plays the app. Its error is what the runtime says on the error stream.
	accept func() (serve func(net.Conn), err error)
	// version is the one that its node reports.
	version string
	// latency is that of the way back.
	latency time.Duration

	mu          sync.Mutex
	transport   net.Conn
	down        bool
	pausedUntil time.Time
}

func serving(serve func(net.Conn)) *runtime {
	return &runtime{accept: func() (func(net.Conn), error) { return serve, nil }}
}

func (r *runtime) start(t *testing.T) *Tunnel {
	t.Helper()
	tunnel, err := Open(t.Context(), RuntimeOf(r.version), r.open)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		tunnel.Close()
		// The apps and the runtime's lingers run out.
		time.Sleep(time.Hour)
	})
	return tunnel
}

func (r *runtime) open(context.Context) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		return nil, errors.New("the API server is down")
	}
	client, clientSide := net.Pipe()
	server, serverSide := net.Pipe()
	go r.carry(serverSide, clientSide, 0)
	go r.carry(clientSide, serverSide, r.latency)
	session, err := spdystream.NewConnection(server, true)
	if err != nil {
		return nil, err
	}
	var statuses sync.Map
	status := func(stream *spdystream.Stream) chan *spdystream.Stream {
		pair, _ := statuses.LoadOrStore(stream.Headers().Get(corev1.PortForwardRequestIDHeader), make(chan *spdystream.Stream, 1))
		return pair.(chan *spdystream.Stream)
	}
	go session.Serve(func(stream *spdystream.Stream) {
		// Until then, data that nobody reads blocks the session, as in a real runtime.
		time.AfterFunc(10*time.Minute, func() { _ = stream.Reset() })
		if stream.SendReply(nil, false) != nil {
			return
		}
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			status(stream) <- stream
		} else {
			go func() {
				select {
				case errors := <-status(stream):
					r.forward(stream, errors)
				case <-session.CloseChan():
				}
			}()
		}
	})
	r.transport = server
	return client, nil
}

// carry is a network: it buffers, so that no writer waits under a lock.
func (r *runtime) carry(to, from net.Conn, latency time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1<<12)
	go func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			r.mu.Lock()
			until := r.pausedUntil
			r.mu.Unlock()
			time.Sleep(time.Until(until))
			_, _ = to.Write(p.data)
		}
	}()
	defer close(packets)
	for buffer := make([]byte, 4096); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(latency)}
	}
}

func (r *runtime) forward(data, status *spdystream.Stream) {
	defer status.Close()
	defer data.Close()
	serve, err := r.accept()
	if err != nil {
		_, _ = io.WriteString(status, err.Error())
		return
	}
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		defer far.Close()
		serve(far)
	}()
	ended := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(data, near); ended <- struct{}{} }()
	go func() { _, _ = io.Copy(near, data); ended <- struct{}{} }()
	<-ended
	select {
	case <-ended:
	case <-time.After(RuntimeOf(r.version).linger):
	}
}

func (r *runtime) pause(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pausedUntil = time.Now().Add(d)
}

func (r *runtime) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down = down; down {
		_ = r.transport.Close()
	}
}
