package fleet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// Port is where a load pod waits for its prober.
const Port = 7420

// Silence is how long either end goes on without a word from the other.
const Silence = 5 * time.Second

// Serve makes load for the first prober that shows the key, until that one
// hangs up or falls silent. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, key []byte) error {
	conn, err := awaitProber(ctx, listener, key)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	w := &worker{ctx: ctx}
	defer w.close()
	server := rpc.NewServer()
	if err := server.RegisterName(service, w); err != nil {
		return err
	}
	server.ServeCodec(jsonrpc.NewServerCodec(impatientConn{conn, cancel}))
	return nil
}

func awaitProber(ctx context.Context, listener net.Listener, key []byte) (net.Conn, error) {
	defer listener.Close()
	config, err := tlsConfig(key)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		raw, err := listener.Accept()
		if err != nil {
			return nil, fmt.Errorf("no prober came: %w", errors.Join(ctx.Err(), err))
		}
		conn := tls.Server(raw, config)
		handshake, cancel := context.WithTimeout(ctx, Silence)
		err = conn.HandshakeContext(handshake)
		cancel()
		if err == nil {
			return conn, nil
		}
		_ = raw.Close()
	}
}

// impatientConn gives up on a peer that is silent, and then calls lost.
type impatientConn struct {
	net.Conn
	lost func()
}

func (c impatientConn) Read(p []byte) (int, error) {
	// A connection that takes no deadline is closed, and the read says so.
	_ = c.SetReadDeadline(time.Now().Add(Silence))
	n, err := c.Conn.Read(p)
	if err != nil {
		c.lost()
	}
	return n, err
}

const service = "Load"

// order is a shape, and how long to wait before taking it on.
type order = struct {
	Shape load.Shape
	After time.Duration
}

type nothing = struct{}

// worker is a load pod's generator, as the prober calls it.
type worker struct {
	ctx context.Context

	// steering keeps apart the calls that must not overlap.
	steering sync.Mutex
	orders   int

	mu        sync.Mutex
	generator *load.Generator
	// abandon ends the latest Drain.
	abandon context.CancelFunc
}

var errUnconfigured = errors.New("the load pod has not been told what to send")

func (w *worker) current() *load.Generator {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.generator
}

// Configure comes once, before all other calls but Counts.
func (w *worker) Configure(config load.Config, _ *nothing) error {
	generator, err := load.New(w.ctx, config)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.generator = generator
	return nil
}

// Counts is the heartbeat too.
func (w *worker) Counts(_ nothing, counts *load.Counts) error {
	if generator := w.current(); generator != nil {
		*counts = generator.Counts()
	}
	return nil
}

// Set replaces any order that is still waiting.
func (w *worker) Set(next order, _ *nothing) error {
	return w.steer(func(generator *load.Generator) {
		if next.After == 0 {
			generator.Set(next.Shape)
			return
		}
		number := w.orders
		time.AfterFunc(next.After, func() {
			w.steering.Lock()
			defer w.steering.Unlock()
			if w.orders == number {
				generator.Set(next.Shape)
			}
		})
	})
}

// Drain waits for the requests in flight, or for Abandon.
func (w *worker) Drain(nothing, *nothing) error {
	return w.steer(func(generator *load.Generator) {
		draining, abandon := context.WithCancel(w.ctx)
		defer abandon()
		w.mu.Lock()
		w.abandon = abandon
		w.mu.Unlock()
		generator.Drain(draining)
	})
}

// Abandon ends the Drain that is under way, if there is one.
func (w *worker) Abandon(nothing, *nothing) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.abandon != nil {
		w.abandon()
	}
	return nil
}

// Take returns the figures since the last Take.
func (w *worker) Take(_ nothing, figures *report.Load) (err error) {
	generator := w.current()
	if generator == nil {
		return errUnconfigured
	}
	*figures, err = generator.Take()
	return err
}

func (w *worker) steer(act func(*load.Generator)) error {
	generator := w.current()
	if generator == nil {
		return errUnconfigured
	}
	w.steering.Lock()
	defer w.steering.Unlock()
	w.orders++
	act(generator)
	return nil
}

func (w *worker) close() { _ = w.steer((*load.Generator).Close) }
