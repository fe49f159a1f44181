package kubelet

import (
	"math/rand/v2"
	"sort"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const sampleGap = 100 * time.Millisecond

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func timings(period, timeout, threshold int) targets.Settings {
	return targets.Settings{PeriodSeconds: period, TimeoutSeconds: timeout, FailureThreshold: threshold, SuccessThreshold: 1}
}

// behaviour is what a model app does with a request that is sent at some second.
type behaviour func(at float64) prober.Result

func takes(latency time.Duration) behaviour {
	return func(float64) prober.Result {
		return prober.Result{Outcome: prober.Success, Timing: prober.Timing{Answered: latency, Finished: latency}}
	}
}

var fast, hangs = takes(2 * time.Millisecond), takes(time.Hour)

func fails(float64) prober.Result {
	return prober.Result{Outcome: prober.Failure, Timing: prober.Timing{Finished: 2 * time.Millisecond}}
}

// between is fast at other times.
func between(from, until float64, then behaviour) behaviour {
	return func(at float64) prober.Result { return lo.Ternary(at >= from && at < until, then, fast)(at) }
}

// stalling stands still for some seconds from each of the sorted starts.
func stalling(length float64, starts ...float64) behaviour {
	return func(at float64) prober.Result {
		i := sort.Search(len(starts), func(i int) bool { return starts[i] > at }) - 1
		if i >= 0 && at < starts[i]+length {
			return takes(seconds(starts[i] + length - at + 0.002))(at)
		}
		return fast(at)
	}
}

// stallingAtRandom has gaps of exponential length between its stalls.
func stallingAtRandom(random *rand.Rand, length, meanGap, until float64) behaviour {
	var starts []float64
	for at := random.ExpFloat64() * meanGap; at < until; at += length + random.ExpFloat64()*meanGap {
		starts = append(starts, at)
	}
	return stalling(length, starts...)
}

// live lets a worker probe the model itself, with no sampling between.
func (b behaviour) live(timeout time.Duration) answerFunc {
	return func(at time.Duration) Result {
		return Timeline{{At: at, attempt: attemptOf(b(at.Seconds()))}}.answer(0, at, false, timeout)
	}
}

func sampled(b behaviour, length float64) (t Timeline) {
	for at := time.Duration(0); at < seconds(length); at += sampleGap {
		t = append(t, NewPoint(at, sampleGap, b(at.Seconds())))
	}
	return t
}
