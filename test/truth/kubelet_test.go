//go:build truth

package truth

import (
	"math"
	"math/rand/v2"
)

const hour = 3600.0

// history is what the kubelet met, in an hour for each pod.
type history struct{ pods, probes, misses, trips int }

// bad apps are restarted or turned unready at least once in five minutes.
func (h history) bad() bool { return h.trips >= 12*h.pods }

// good apps miss under 0.1% of their probes, and never trip.
func (h history) good() bool { return h.trips == 0 && 1000*h.misses < h.probes }

// simulate is a plain kubelet loop, and shares no code with the product. A
// startup probe, if given, comes first in each life. Load begins with the first pass.
func simulate(a app, probe settings, startup *settings, pods int) history {
	random, h := rand.New(rand.NewPCG(a.seed, 1)), history{pods: pods}
	for range pods {
		for now := random.Float64(); now < hour; {
			life := life{server: newServer(a, random, now), history: &h, now: now, nextRequest: -1}
			if startup == nil || life.probeUntilTrip(*startup, true) {
				life.probeUntilTrip(probe, false)
			}
			now = life.now
		}
	}
	return h
}

// life lasts from a start of the container to its restart, or to the end of the hour.
type life struct {
	*server
	*history
	now float64
	// nextRequest is negative while the app has no load yet.
	nextRequest float64
}

// probeUntilTrip returns true if the probe is a startup probe that passed.
func (l *life) probeUntilTrip(s settings, isStartup bool) bool {
	period, timeout, failures := float64(s.period), float64(s.timeout), 0
	for tick := l.now + l.random.Float64()*period; l.now < hour; tick += period {
		// A ticker keeps one tick for a probe that overran, and drops the rest.
		for tick+period <= l.now {
			tick += period
		}
		// The kubelet counts the delay from a start time that is cut to whole seconds.
		if l.now = max(l.now, tick); l.now < math.Floor(l.born)+float64(s.delay) {
			continue
		}
		l.probes++
		if l.passes(timeout) {
			if failures = 0; isStartup {
				return true
			}
			continue
		}
		l.misses++
		if failures++; failures == s.threshold {
			if failures, l.trips = 0, l.trips+1; !l.readiness {
				return false
			}
		}
	}
	return false
}

func (l *life) passes(timeout float64) bool {
	if !l.listens(l.now) {
		return false
	}
	for ; l.nextRequest >= 0 && l.nextRequest < l.now; l.nextRequest += l.random.ExpFloat64() / l.rate {
		l.request(l.nextRequest)
	}
	answeredAt, healthy := l.health(l.now)
	passed := healthy && answeredAt <= l.now+timeout
	if l.now = min(answeredAt, l.now+timeout); passed && l.nextRequest < 0 {
		l.nextRequest = l.now
	}
	return passed
}
