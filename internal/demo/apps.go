// Package demo holds small apps, each with a fault that real ones have, and
// the story of finding and mending it.
package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

const (
	workers        = 2
	orderTime      = 1900 * time.Millisecond
	quickOrderTime = 300 * time.Millisecond
	startTime      = 6 * time.Second
	pauseTime      = 2 * time.Second
	pauseEvery     = 8 * time.Second
	beatEvery      = 200 * time.Millisecond
)

func answer(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func sleep(ctx context.Context, d time.Duration) (slept bool) {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// busyWorkers serves one request at a time on each of a few workers, in the order of arrival.
func busyWorkers(ctx context.Context) http.Handler {
	pool := make(chan struct{}, workers)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pool <- struct{}{}
		defer func() { <-pool }()
		if r.URL.Path == "/orders" {
			sleep(ctx, orderTime)
		}
		answer(w, r)
	})
}

// stalls stops the world now and then, as a garbage collector can.
func stalls(ctx context.Context) http.Handler {
	var world sync.RWMutex
	go func() {
		for sleep(ctx, pauseEvery-pauseTime) {
			world.Lock()
			sleep(ctx, pauseTime)
			world.Unlock()
		}
	}()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		world.RLock()
		defer world.RUnlock()
		answer(w, r)
	})
}

// wrongHost has an allow-list of host names, as Django and Rails do.
func wrongHost(context.Context) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := r.Host
		if name, _, err := net.SplitHostPort(host); err == nil {
			host = name
		}
		if host != "localhost" && host != "127.0.0.1" {
			http.Error(w, "invalid host", http.StatusBadRequest)
			return
		}
		answer(w, r)
	})
}

func healthy(context.Context) http.Handler { return http.HandlerFunc(answer) }

// steadyOrders finishes the orders that it has begun, also once it is told to stop.
func steadyOrders(context.Context) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			time.Sleep(quickOrderTime)
		}
		answer(w, r)
	})
}

// serveHTTP returns once ctx has ended, and the requests in flight have had a second to finish.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer server.Close()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(draining) // Close ends what is left.
	return nil
}

// beat rewrites a file on each pass of its loop, as a queue consumer does.
func beat(ctx context.Context, path string) error {
	for {
		if err := os.WriteFile(path, []byte("alive\n"), 0o600); err != nil {
			return err
		}
		if !sleep(ctx, beatEvery) {
			return nil
		}
	}
}
