// Package load makes the background load.
package load

import (
	"cmp"
	"fmt"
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
	// Expired requests timed out or were never sent; Failed ones met any other error.
	Expired int64
	Failed  int64
}

// Backlog is the number of requests that are due and still open.
func (c Counts) Backlog() int64 { return c.Due - c.Answered - c.Expired - c.Failed }
