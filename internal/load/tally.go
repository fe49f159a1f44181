package load

import (
	"runtime"
	"slices"
	"sync"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/probebench/probebench/report"
)

// maxShards bounds memory: a histogram takes 230 KiB, so clients share them.
const maxShards = 8

// A tally counts outcomes, in a shard for each core.
type tally struct{ shards []*shard }

type shard struct {
	mu       sync.Mutex
	totals   Counts
	interval *interval
}

// An interval holds the outcomes between two calls of take.
type interval struct {
	// routes has nil for one that has had no request.
	routes                  []*figures
	sendDelay               *hdrhistogram.Histogram
	firstAnswer, lastAnswer time.Duration
}

type figures struct {
	sent     int64
	statuses [statusCount]int64
	failures map[report.LoadError]int64
	latency  *hdrhistogram.Histogram
	// gaveUp is the shortest wait of a request that was cut off, or 0.
	gaveUp time.Duration
}

func newTally(routes int) *tally {
	t := &tally{}
	for range min(runtime.GOMAXPROCS(0), maxShards) {
		t.shards = append(t.shards, &shard{interval: newInterval(routes)})
	}
	return t
}

func newInterval(routes int) *interval {
	return &interval{routes: make([]*figures, routes), sendDelay: report.NewHistogram()}
}

func newFigures() *figures {
	return &figures{failures: map[report.LoadError]int64{}, latency: report.NewHistogram()}
}

func (t *tally) shard(client int64) *shard { return t.shards[client%int64(len(t.shards))] }

func (s *shard) record(route int, t ticket, left, ended time.Duration, out outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.interval.figures(route)
	if out.sent {
		f.sent++
	}
	if t.paced {
		recordTime(s.interval.sendDelay, left-t.due)
	}
	if out.failure == "" {
		if s.totals.Answered++; !out.status.accepted() {
			s.totals.Unaccepted++
		}
		f.statuses[out.status]++
		recordTime(f.latency, ended-t.due)
		s.interval.firstAnswer = leastSet(s.interval.firstAnswer, ended)
		s.interval.lastAnswer = ended
		return
	}
	f.failures[out.failure]++
	if out.failure == report.LoadTimeout {
		s.totals.Expired++
	} else {
		s.totals.Failed++
	}
	if out.failure == report.LoadTimeout || out.failure == report.LoadAbandoned {
		// Leaving these out would make a slower app look faster.
		recordTime(f.latency, ended-t.due)
		f.gaveUp = leastSet(f.gaveUp, ended-t.due)
	}
}

func recordTime(h *hdrhistogram.Histogram, d time.Duration) {
	// Only a value out of range is an error.
	_ = h.RecordValue(min(max(d.Microseconds(), 0), h.HighestTrackableValue()))
}

// leastSet is the lesser of two times, of which 0 means none.
func leastSet[T time.Duration | report.Millis](a, b T) T {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (t *tally) counts() Counts {
	var sum Counts
	for _, s := range t.shards {
		s.mu.Lock()
		sum.Answered += s.totals.Answered
		sum.Unaccepted += s.totals.Unaccepted
		sum.Expired += s.totals.Expired
		sum.Failed += s.totals.Failed
		s.mu.Unlock()
	}
	return sum
}

// take gives each shard a new interval, and adds up the old ones.
func (t *tally) take() *interval {
	var intervals []*interval
	for _, s := range t.shards {
		s.mu.Lock()
		intervals = append(intervals, s.interval)
		s.interval = newInterval(len(s.interval.routes))
		s.mu.Unlock()
	}
	sum := intervals[0]
	for _, s := range intervals[1:] {
		for route, f := range s.routes {
			if f != nil {
				sum.figures(route).add(f)
			}
		}
		sum.sendDelay.Merge(s.sendDelay)
		sum.firstAnswer = leastSet(sum.firstAnswer, s.firstAnswer)
		sum.lastAnswer = max(sum.lastAnswer, s.lastAnswer)
	}
	return sum
}

func (s *interval) figures(route int) *figures {
	if s.routes[route] == nil {
		s.routes[route] = newFigures()
	}
	return s.routes[route]
}

// fill adds the interval's figures to load, whose Duration and OfferedRate must be set.
func (s *interval) fill(load *report.Load, described []report.LoadTarget) {
	all := newFigures()
	load.Targets = slices.Clone(described)
	for i := range load.Targets {
		all.add(s.figures(i))
		load.Targets[i].LoadFigures = s.figures(i).report()
	}
	load.LoadFigures = all.report()
	load.SendDelay = report.LatencyOf(s.sendDelay)
	load.AchievedRate = achievedRate(load.Answered, load.Duration.Duration(), s.lastAnswer-s.firstAnswer)
	if excess := (load.AchievedRate - load.OfferedRate) * load.Duration.Duration().Seconds(); load.OfferedRate > 0 && excess > 0 && excess < 1.001 {
		// A request is due at both ends of the time: 11 in a second at 10 a second.
		load.AchievedRate = load.OfferedRate
	}
}

// achievedRate is the answers a second while the load was on. An app that works
// off a long queue afterwards would seem to have kept up, so where the answers
// took clearly longer to come, it is the rate at which they came.
func achievedRate(answers int64, loadOn, answering time.Duration) float64 {
	if answering > loadOn+loadOn/10+time.Second {
		loadOn = answering
	}
	if loadOn <= 0 {
		return 0
	}
	return float64(answers) / loadOn.Seconds()
}

func (f *figures) add(other *figures) {
	f.sent += other.sent
	for s, n := range &other.statuses {
		f.statuses[s] += n
	}
	addCounts(f.failures, other.failures)
	f.latency.Merge(other.latency)
	f.gaveUp = leastSet(f.gaveUp, other.gaveUp)
}

func (f *figures) report() report.LoadFigures {
	r := report.LoadFigures{Requests: f.sent, Statuses: map[string]int64{}, Latency: report.LatencyOf(f.latency)}
	r.Latency.AtLeast = report.MillisOf(f.gaveUp)
	for i, n := range &f.statuses {
		if n == 0 {
			continue
		}
		r.Statuses[status(i).String()] = n
		r.Answered += n
		if status(i).accepted() {
			r.Accepted += n
		}
	}
	for _, n := range f.failures {
		r.Errors += n
		r.ErrorClasses = f.failures
	}
	return r
}
