// Package load makes the background load.
package load

// Shape is how much load to make. The zero Shape makes none.
type Shape struct {
	// Rate is the requests a second of an open loop, over all targets.
	Rate float64
	// Concurrency is the clients of a closed loop, or beside Rate the cap on requests in flight.
	Concurrency int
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
