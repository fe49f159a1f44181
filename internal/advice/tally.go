package advice

import (
	"math"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/report"
)

// leastMisses is the fewest misses that can fail a probe by their share, and the fewest episodes that settle one.
const leastMisses = 3

// tally counts a timeline's misses under one timeout.
type tally struct {
	samples, late, failed, discarded, episodes int
	// share is of the time, not of the samples.
	share float64
}

func tallyOf(t timeline, timeout time.Duration) tally {
	var byKind [kubelet.Discarded + 1]int
	var missed time.Duration
	episodes, previous := 0, kubelet.NoMiss
	for _, s := range t {
		kind := kubelet.MissOf(s.Result(), timeout)
		if byKind[kind]++; kind != kubelet.NoMiss {
			missed += s.weight
			episodes += lo.Ternary(previous == kubelet.NoMiss, 1, 0)
		}
		previous = kind
	}
	return tally{len(t), byKind[kubelet.Late], byKind[kubelet.Failed], byKind[kubelet.Discarded], episodes, float64(missed) / float64(max(t.totalWeight(), 1))}
}

func (t tally) misses() int { return t.late + t.failed + t.discarded }

// allMiss says that no sample passed. The probe then trips at any threshold, if that goes on.
func (t tally) allMiss() bool { return t.misses() >= leastMisses && t.misses() == t.samples }

// shareRange holds the true share about nine times in ten. Misses come in
// episodes, so it is the number of those that says how well the share is known.
func (t tally) shareRange() (low, high float64) {
	low, high = kubelet.PoissonRange(float64(t.episodes))
	each := t.share / float64(max(t.episodes, 1))
	return low * each, high * each
}

// exceeds says that the share is clearly above the gate. Five times as much is that even in one episode.
func (t tally) exceeds(gate report.Gate) bool {
	low, _ := t.shareRange()
	return t.allMiss() || t.misses() >= leastMisses && max(low, t.share/5) > gate.MaxMissRate
}

// isWithin says that the share would be within the gate with one standard deviation more episodes.
func (t tally) isWithin(gate report.Gate) bool {
	return t.share*(1+1/math.Sqrt(float64(max(t.episodes, 1)))) <= gate.MaxMissRate
}

// scattered says that the misses come about as independent ones would, and not in long runs.
func (t tally) scattered() bool {
	passing := 1 - float64(t.misses())/float64(t.samples)
	return passing > 0.1 && float64(t.misses())/float64(t.episodes) <= 2/passing
}

// commonest is the kind that most misses were of.
func (t tally) commonest() kubelet.Miss {
	switch {
	case t.late >= t.failed && t.late >= t.discarded:
		return kubelet.Late
	case t.failed >= t.discarded:
		return kubelet.Failed
	}
	return kubelet.Discarded
}
