package load

import (
	"math/rand/v2"
	"sort"
)

// arrivalsInCycle is long enough that no app can follow the pattern, and takes 512 KiB.
const arrivalsInCycle = 1 << 16

// arrivals says when each request of an open loop is due, in units of the mean
// gap. It is a table of random times that repeats, so any request's time is
// found without a lock, and the mean rate is exact. Without a table the gaps are even.
type arrivals []float64

// randomArrivals has exponential gaps, as requests from independent clients do.
func randomArrivals(seed int64) arrivals {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	times := make(arrivals, arrivalsInCycle)
	var sum float64
	for i := range times {
		times[i], sum = sum, sum+random.ExpFloat64()
	}
	for i := range times {
		times[i] *= arrivalsInCycle / sum
	}
	return times
}

// at is when request n is due.
func (a arrivals) at(n int64) float64 {
	if a == nil {
		return float64(n)
	}
	return float64(n-n%arrivalsInCycle) + a[n%arrivalsInCycle]
}

// lastBy is the last request that is due by some time.
func (a arrivals) lastBy(t float64) int64 {
	if a == nil {
		return int64(t)
	}
	cycleStart := int64(t) - int64(t)%arrivalsInCycle
	within := t - float64(cycleStart)
	return cycleStart + int64(sort.Search(len(a), func(i int) bool { return a[i] > within })) - 1
}
