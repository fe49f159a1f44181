//go:build truth

package truth

import (
	"math"
	"math/rand/v2"
	"slices"
)

// server is one life of an app. It has no clock: each request says when it
// arrives, in order, and learns at once when it will be answered.
type server struct {
	app
	random *rand.Rand
	born   float64
	// free is when each worker has done all that it was given.
	free []float64
	// stallAt lists the starts of the stalls so far drawn.
	stallAt             []float64
	requests, unchecked int
	cachedAt, lastSeen  float64
}

// newServer has been running for a while at the time given, unless the app is one that is started.
func newServer(a app, random *rand.Rand, now float64) *server {
	s := &server{app: a, random: random, born: now, free: make([]float64, a.workers), cachedAt: math.Inf(-1), lastSeen: math.Inf(-1)}
	s.stallAt = []float64{now + random.Float64()*a.stallEvery}
	return s
}

func (s *server) listens(now float64) bool { return now >= s.born+s.boot }

// resumesAt is the end of the stall that a time falls in, or that time itself.
func (s *server) resumesAt(t float64) float64 {
	if s.stall == 0 {
		return t
	}
	for last := s.stallAt[len(s.stallAt)-1]; last <= t; s.stallAt = append(s.stallAt, last) {
		if s.randomStalls {
			last += s.stall + s.random.ExpFloat64()*(s.stallEvery-s.stall)
		} else {
			last += s.stallEvery
		}
	}
	if next, _ := slices.BinarySearch(s.stallAt, t); next > 0 {
		return max(t, s.stallAt[next-1]+s.stall)
	}
	return t
}

// serve gives a request to the first free worker, and says when that is done with it.
func (s *server) serve(now, work float64) float64 {
	if s.requests++; s.requests <= s.coldRequests {
		work += s.coldFor
	}
	if s.workers == 0 {
		return s.resumesAt(now) + work
	}
	worker := slices.Index(s.free, slices.Min(s.free))
	s.free[worker] = s.resumesAt(max(now, s.free[worker])) + work
	return s.free[worker]
}

// request is one of the load's.
func (s *server) request(now float64) (answeredAt float64) {
	s.unchecked++
	work := s.work
	switch s.spread {
	case exponential:
		work *= s.random.ExpFloat64()
	case lognormal:
		work *= math.Exp(s.random.NormFloat64() - 0.5)
	case constant:
	}
	return s.serve(now, work)
}

// health is one probe. The check waits for something else, so it holds no worker meanwhile.
func (s *server) health(now float64) (answeredAt float64, healthy bool) {
	at := s.serve(now, 0) + s.perRequest*float64(s.unchecked)
	s.unchecked = 0
	if s.idleAfter > 0 && now-s.lastSeen > s.idleAfter {
		at += s.refresh
	}
	if s.lastSeen = now; s.ttl > 0 && now-s.cachedAt > s.ttl {
		at += s.refresh
		s.cachedAt = at
	}
	if s.random.Float64() < s.slowChance {
		at += s.slowFor
	}
	return at + s.check*math.Exp(s.sigma*s.random.NormFloat64()) + s.drift*(now-s.born), s.random.Float64() >= s.errorChance
}
