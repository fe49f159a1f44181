package load

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

var epoch = time.Now()

// clock is the time since epoch. It costs half of what time.Now does.
func clock() time.Duration { return time.Since(epoch) }

// A segment is a part of an open loop at one rate. Request first is due at start.
type segment struct {
	start time.Duration
	first int64
	rate  float64
	arrivals
}

// A schedule numbers the requests of an open loop, and says when each is due.
// It is never changed, so clients read it without a lock.
type schedule []segment

// dueBy is the number of requests that are due at or before t.
func (s schedule) dueBy(t time.Duration) int64 {
	next := int64(math.MaxInt64)
	for _, l := range slices.Backward(s) {
		if l.start <= t {
			return min(next, max(l.lastBy(l.at(l.first)+(t-l.start).Seconds()*l.rate), l.first)+1)
		}
		next = l.first
	}
	return next
}

// dueAt is when request n is due.
func (s schedule) dueAt(n int64) time.Duration {
	i := len(s) - 1
	for i > 0 && s[i].first > n {
		i--
	}
	const never = float64(math.MaxInt64 / 2)
	return s[i].start + time.Duration(min(never, math.Ceil((s[i].at(n)-s[i].at(s[i].first))/s[i].rate*float64(time.Second))))
}

// then adds a segment, and drops those that end before request oldest.
func (s schedule) then(next segment, oldest int64) schedule {
	for len(s) > 1 && s[1].first <= oldest {
		s = s[1:]
	}
	return append(s[:len(s):len(s)], next)
}

// A ticket is the right to send one request.
type ticket struct {
	number int64
	due    time.Duration
	// paced says that an open loop set the due time.
	paced bool
}

// A queue holds the requests of an open loop that are due and not yet sent.
// It is two counters, so a backlog of any length takes no memory. Clients call
// only claim; the other methods need the generator's lock.
type queue struct {
	arrivals arrivals
	schedule atomic.Pointer[schedule]
	released atomic.Int64
	claimed  atomic.Int64
}

// setRate makes a request due now, and more at rate.
func (q *queue) setRate(now time.Duration, rate float64) {
	var s schedule
	if old := q.schedule.Load(); old != nil {
		s = *old
	}
	s = s.then(segment{start: now, first: q.released.Load(), rate: rate, arrivals: q.arrivals}, q.claimed.Load())
	q.schedule.Store(&s)
}

// release lets clients claim the requests that are due by now.
func (q *queue) release(now time.Duration) { q.released.Store(q.schedule.Load().dueBy(now)) }

// nextDue is when the first request that has not been released is due.
func (q *queue) nextDue() time.Duration { return q.schedule.Load().dueAt(q.released.Load()) }

func (q *queue) waiting() int64 { return q.released.Load() - q.claimed.Load() }

func (q *queue) longestWait(now time.Duration) time.Duration {
	return now - q.schedule.Load().dueAt(q.claimed.Load())
}

// claim takes the request that has waited longest.
func (q *queue) claim() (ticket, bool) {
	for {
		n := q.claimed.Load()
		if n >= q.released.Load() {
			return ticket{}, false
		}
		s := q.schedule.Load()
		if q.claimed.CompareAndSwap(n, n+1) {
			return ticket{number: n, due: s.dueAt(n), paced: true}, true
		}
	}
}

// expire drops the waiting requests that were due by t, and counts them.
func (q *queue) expire(t time.Duration) int64 {
	for q.waiting() > 0 {
		n, end := q.claimed.Load(), min(q.schedule.Load().dueBy(t), q.released.Load())
		if n >= end {
			break
		}
		if q.claimed.CompareAndSwap(n, end) {
			return end - n
		}
	}
	return 0
}
