// Package load makes the background load.
//
// A [Generator] has a pool of clients, each a goroutine that sends one request
// at a time. In a closed loop, each client sends again as soon as it has its
// answer. In an open loop, a schedule says when each request is due, whether or
// not the app keeps up, and a pacer hands those that are due to idle clients or
// starts new ones. Latency counts from when a request was due.
//
// The mix picks each request's endpoint. A transport speaks one protocol to one
// address, and a session is one client's use of it. The probes run in the same
// process, so a throttle lets requests through in small batches between them.
package load

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/probebench/probebench/internal/words"
)

// The limits of a [Shape].
const (
	MaxRate        = 10_000_000
	MaxConcurrency = 100_000
	// DefaultMaxInFlight caps an open loop that has no Concurrency.
	DefaultMaxInFlight = 2048
)

// Shape is how much load to make. The zero Shape makes none.
type Shape struct {
	// Rate is the requests a second of an open loop, over all targets.
	Rate float64
	// Concurrency is the clients of a closed loop, or beside Rate the cap on requests in flight.
	Concurrency int
	// Command says that a command makes the load, at a pace of its own.
	Command bool
}

// Validate checks the shape against the limits.
func (s Shape) Validate() error {
	if !(s.Rate >= 0 && s.Rate <= MaxRate) {
		return fmt.Errorf("the rate %g is not between 0 and %d a second", s.Rate, MaxRate)
	}
	if s.Concurrency < 0 || s.Concurrency > MaxConcurrency {
		return fmt.Errorf("the concurrency %d is not between 0 and %d", s.Concurrency, MaxConcurrency)
	}
	return nil
}

// String is a phrase such as "at 50 requests/s".
func (s Shape) String() string {
	switch {
	case s.Command:
		return "under the load command"
	case s.isOpen():
		return "at " + strconv.FormatFloat(s.Rate, 'f', -1, 64) + " requests/s"
	case s.isClosed():
		return "with " + words.Count(s.Concurrency, "client")
	}
	return "without load"
}

func (s Shape) isOpen() bool   { return s.Rate > 0 }
func (s Shape) isClosed() bool { return !s.isOpen() && s.Concurrency > 0 }

// limit is the most requests that may be in flight.
func (s Shape) limit() int {
	if s.isOpen() {
		return cmp.Or(s.Concurrency, DefaultMaxInFlight)
	}
	return s.Concurrency
}

// Counts are running totals since the generator was made. In a closed loop a
// request is due when its client is free.
type Counts struct {
	Due      int64
	Answered int64
	// Unaccepted is the part of Answered that is not 2xx, OK or connected.
	Unaccepted int64
	// Expired requests timed out or were never sent; Failed ones met any other error.
	Expired int64
	Failed  int64
}

// Ended is the number of requests that are over, however they went.
func (c Counts) Ended() int64 { return c.Answered + c.Expired + c.Failed }

// Backlog is the number of requests that are due and still open.
func (c Counts) Backlog() int64 { return c.Due - c.Ended() }
