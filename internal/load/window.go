package load

import (
	"time"

	"github.com/probebench/probebench/report"
)

// A Take that comes within takeGrace of a Set gives the figures of the shape before that Set.
const takeGrace = 250 * time.Millisecond

// A window adds up the load that was offered from one Take to the next.
type window struct {
	shape Shape
	since time.Duration
	// ended adds up the shapes that are over.
	ended  offer
	behind time.Duration
	// unsentBefore is the generator's total at the last Take.
	unsentBefore int64
}

func (w *window) setShape(now time.Duration, shape Shape) {
	if w.shape.limit() > 0 {
		w.ended.add(now-w.since, w.shape.Rate, w.shape.limit())
	}
	w.shape, w.since = shape, now
}

// take returns what was offered, and starts the next window.
func (w *window) take(now time.Duration, unsent int64) report.Load {
	if w.ended.duration == 0 || now-w.since > takeGrace {
		w.setShape(now, w.shape)
	}
	load := report.Load{
		OfferedRate: w.ended.rate,
		Concurrency: w.ended.concurrency,
		Duration:    report.MillisOf(w.ended.duration),
		Behind:      report.MillisOf(w.behind),
		Unsent:      unsent - w.unsentBefore,
	}
	w.ended, w.behind, w.unsentBefore = offer{}, 0, unsent
	return load
}

// An offer sums up stretches of load that follow each other: their mean rate,
// and their greatest concurrency.
type offer struct {
	duration    time.Duration
	rate        float64
	concurrency int
}

func (o *offer) add(d time.Duration, rate float64, concurrency int) {
	o.duration += d
	if o.duration > 0 {
		// A running mean keeps a steady rate exact.
		o.rate += (rate - o.rate) * (float64(d) / float64(o.duration))
	}
	o.concurrency = max(o.concurrency, concurrency)
}
