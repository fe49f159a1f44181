package tunnel

import (
	"slices"
	"sync"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/probebench/probebench/report"
)

// keptPings covers some minutes, which is longer than a sample is waited for.
const keptPings = 1 << 13

// delays are the round trips of a tunnel's pings, which go out one at a time.
type delays struct {
	mu        sync.Mutex
	histogram *hdrhistogram.Histogram
	shortest  time.Duration
	recent    []ping
	// pending is when the ping that is still out was sent.
	pending time.Time
}

type ping struct{ sent, settled time.Time }

func newDelays() *delays { return &delays{histogram: report.NewHistogram()} }

func (d *delays) sent(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending = now
}

func (d *delays) settled(now time.Time, answered bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if took := now.Sub(d.pending); answered {
		// The watchdog keeps a ping far below the histogram's bound.
		_ = d.histogram.RecordValue(took.Microseconds())
		if d.shortest == 0 || took < d.shortest {
			d.shortest = took
		}
	}
	if len(d.recent) == 2*keptPings {
		d.recent = slices.Delete(d.recent, 0, keptPings)
	}
	d.recent = append(d.recent, ping{d.pending, now})
	d.pending = time.Time{}
}

// least is what the tunnel is sure to add to every round trip.
func (d *delays) least() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.shortest
}

// stall is the longest time, between from and now, for which a ping was overdue.
func (d *delays) stall(from, now time.Time) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	overdue := func(p ping) time.Duration {
		return min(p.settled.Sub(p.sent)-d.shortest, p.settled.Sub(from))
	}
	var longest time.Duration
	if !d.pending.IsZero() {
		longest = max(overdue(ping{d.pending, now}), 0)
	}
	for _, p := range slices.Backward(d.recent) {
		if p.settled.Before(from) {
			break
		}
		longest = max(longest, overdue(p))
	}
	return longest
}

func (d *delays) latency() report.Latency {
	d.mu.Lock()
	defer d.mu.Unlock()
	return report.LatencyOf(d.histogram)
}
