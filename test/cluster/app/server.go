//go:build cluster && linux

package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// server queues requests for its workers in the order of their arrival, and
// like a synchronous server works on them even if their client has left.
type server struct {
	workers  chan struct{}
	onlyFrom string
	// From started on, calm and stall take turns.
	started     time.Time
	stall, calm time.Duration

	mu   sync.Mutex
	held [][]byte
	seen seen
}

type seen struct {
	// Requests counts those to /work, and Peers the same by client address.
	Requests int
	Peers    map[string]int
	// Token and Body are those of the latest.
	Token, Body string
}

func (s *server) occupy(work func()) {
	s.workers <- struct{}{}
	defer func() { <-s.workers }()
	if into := time.Since(s.started) % (s.calm + s.stall); into > s.calm {
		time.Sleep(s.calm + s.stall - into)
	}
	work()
}

// hold takes memory, and never gives it back.
func (s *server) hold(mebibytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = append(s.held, bytes.Repeat([]byte{1}, mebibytes<<20))
}

// ServeHTTP waits for the query's "delay", and then does what the path says.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.onlyFrom != "" && !strings.HasPrefix(r.RemoteAddr, s.onlyFrom+":") {
		hangUp(w, func(*net.TCPConn) {})
		return
	}
	if r.URL.Path == "/work" {
		s.count(r)
	}
	delay, _ := time.ParseDuration(r.URL.Query().Get("delay"))
	s.occupy(func() {
		if r.URL.Path != "/burn" && r.URL.Path != "/compute" {
			time.Sleep(delay)
			return
		}
		// A CPU limit makes /compute take longer, since it counts the time that it ran.
		clock := map[string]func() time.Duration{"/burn": func() time.Duration { return time.Since(s.started) }, "/compute": cpuTime}[r.URL.Path]
		for end := clock() + delay; clock() < end; {
			continue
		}
	})

	const unframed = "HTTP/1.0 200 OK\r\n\r\nok\n"
	switch r.URL.Path {
	case "/broken":
		w.WriteHeader(http.StatusInternalServerError)
	case "/leak":
		size, _ := strconv.Atoi(r.URL.Query().Get("MiB"))
		s.hold(size)
	case "/agent":
		// As Istio's agent does at the probe's timeout of 1 s.
		time.Sleep(time.Second)
		w.WriteHeader(http.StatusInternalServerError)
	case "/large":
		size, _ := strconv.Atoi(r.URL.Query().Get("kB"))
		for chunk := make([]byte, 1000); size > 0; size-- {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	case "/ends-by-close":
		hangUp(w, func(conn *net.TCPConn) { _, _ = io.WriteString(conn, unframed) })
	case "/closes-late":
		hangUp(w, func(conn *net.TCPConn) {
			_, _ = io.WriteString(conn, unframed)
			time.Sleep(1500 * time.Millisecond)
		})
	case "/drop":
		hangUp(w, func(*net.TCPConn) {})
	case "/reset":
		hangUp(w, func(conn *net.TCPConn) { _ = conn.SetLinger(0) })
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func hangUp(w http.ResponseWriter, before func(*net.TCPConn)) {
	conn, _, err := http.NewResponseController(w).Hijack()
	check(err)
	defer conn.Close()
	before(conn.(*net.TCPConn))
}

func (s *server) count(r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen.Peers == nil {
		s.seen.Peers = map[string]int{}
	}
	s.seen.Requests++
	s.seen.Peers[peer]++
	s.seen.Token, s.seen.Body = r.Header.Get("X-Token"), string(body)
}

func (s *server) serveAdmin(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.URL.Path {
	case "/exit":
		defer os.Exit(1)
	case "/forget":
		s.seen = seen{}
	}
	_ = json.NewEncoder(w).Encode(s.seen)
}
