package fleet

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/load"
)

const (
	pollEvery = 100 * time.Millisecond
	// joinTimeout allows for a pod that runs and does not listen yet.
	joinTimeout = 20 * time.Second
)

// Pod is a load pod, and the way to its control port.
type Pod struct {
	Name string
	Dial func(ctx context.Context) (net.Conn, error)
}

// member is the prober's end of one pod's control channel.
type member struct {
	name   string
	client *rpc.Client
	// polling is closed when the channel is.
	polling chan struct{}

	mu     sync.Mutex
	counts load.Counts
	lost   bool
}

func join(ctx context.Context, pod Pod, config *tls.Config) (*member, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	for {
		conn, err := handshake(ctx, pod, config)
		if err == nil {
			client := jsonrpc.NewClient(impatientConn{conn, func() { _ = conn.NetConn().Close() }})
			m := &member{name: pod.Name, client: client, polling: make(chan struct{})}
			go m.poll()
			return m, nil
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return nil, fmt.Errorf("cannot reach load pod %s on port %d: %w", pod.Name, Port, err)
		}
	}
}

func handshake(ctx context.Context, pod Pod, config *tls.Config) (*tls.Conn, error) {
	raw, err := pod.Dial(ctx)
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

// poll keeps the counts fresh, and tells the pod that its prober lives.
func (m *member) poll() {
	defer close(m.polling)
	for m.refresh() {
		time.Sleep(pollEvery)
	}
}

func (m *member) refresh() bool {
	var counts load.Counts
	err := m.client.Call(service+".Counts", nothing{}, &counts)
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		// What a lost pod had open will never be answered.
		m.counts.Failed += m.counts.Backlog()
		m.lost = true
	} else if counts.Due >= m.counts.Due && counts.Ended() >= m.counts.Ended() {
		m.counts = counts
	}
	return !m.lost
}

func (m *member) latest() load.Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.counts
}

// set drops a pod that does not obey, which stops its load. Take then reports it.
func (m *member) set(next order) {
	if m.client.Call(service+".Set", next, new(nothing)) != nil {
		_ = m.client.Close()
	}
}

func (m *member) drain(ctx context.Context) {
	defer m.refresh()
	drained := m.client.Go(service+".Drain", nothing{}, new(nothing), nil).Done
	select {
	case <-drained:
		return
	case <-ctx.Done():
	}
	// An Abandon can overtake its Drain. On a dead channel the Drain ends too.
	for {
		_ = m.client.Call(service+".Abandon", nothing{}, new(nothing))
		select {
		case <-drained:
			return
		case <-time.After(pollEvery):
		}
	}
}

func (m *member) close() {
	_ = m.client.Close()
	<-m.polling
}
