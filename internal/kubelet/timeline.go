package kubelet

import (
	"slices"
	"sort"
	"time"

	"github.com/probebench/probebench/prober"
)

// Point is an attempt that was sent at At. It stands for the app's behaviour from then until At + Weight.
type Point struct {
	At, Weight time.Duration
	attempt
}

// NewPoint keeps only what the model needs of a result.
func NewPoint(at, weight time.Duration, result prober.Result) Point {
	return Point{at, weight, attemptOf(result)}
}

// Misses says whether the attempt is anything but a success within the timeout.
func (p *Point) Misses(timeout time.Duration) bool { return p.miss(timeout) != NoMiss }

// Timeline is a sequence of points without gaps.
type Timeline []Point

// End is when the last point's stretch is over.
func (t Timeline) End() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].At + t[len(t)-1].Weight
}

func (t Timeline) length() time.Duration { return t.End() - t[0].At }

func (t Timeline) indexAt(at time.Duration) int {
	return max(sort.Search(len(t), func(i int) bool { return t[i].At > at })-1, 0)
}

// Episodes gives the bounds, as for slicing, of each unbroken run of misses.
func (t Timeline) Episodes(timeout time.Duration) (bounds [][2]int) {
	for i := 0; i < len(t); i++ {
		from := i
		for i < len(t) && t[i].Misses(timeout) {
			i++
		}
		if i > from {
			bounds = append(bounds, [2]int{from, i})
		}
	}
	return bounds
}

// Median is the median latency, with each point weighted by the time that it stands for.
func (t Timeline) Median() time.Duration {
	sorted := slices.Clone(t)
	slices.SortFunc(sorted, func(a, b Point) int { return int(a.finished - b.finished) })
	var below time.Duration
	for _, p := range sorted {
		if below += p.Weight; 2*below >= t.length() {
			return p.finished
		}
	}
	return 0
}

// answerFunc models the app: each attempt gets the result of the latest point sent before it.
func (t Timeline) answerFunc(timeout time.Duration) answerFunc {
	previous := -1
	return func(at time.Duration) Result {
		i := t.indexAt(at)
		again := i == previous
		previous = i
		return t.answer(i, at, again, timeout)
	}
}

// answer gives an attempt the result of point i; again says that the previous
// attempt used that point too. A sparse timeline must not turn one miss into a
// streak, so a miss is reused only if its request would outlast this attempt's
// timeout too, or if the next point also missed. Otherwise the attempt is discarded.
func (t Timeline) answer(i int, at time.Duration, again bool, timeout time.Duration) Result {
	p := &t[i]
	result := Result{End: at + min(p.finished, timeout), Outcome: p.outcome, Point: i}
	switch miss := p.miss(timeout); {
	case miss == NoMiss:
	case again && p.At+p.finished-at <= timeout && (i+1 == len(t) || !t[i+1].Misses(timeout)):
		return Result{End: at, Outcome: prober.Discarded, Point: -1}
	case miss == Discarded:
		result.Outcome = prober.Discarded
	default:
		result.Outcome = prober.Failure
	}
	return result
}
