package advice

import (
	"slices"
	"time"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/report"
)

// leastMisses is the fewest misses that are more than bad luck.
const leastMisses = 3

// tally counts a timeline's misses under one timeout.
type tally struct {
	late, failed, discarded int
	// share is of the time, not of the samples.
	share float64
}

func tallyOf(t timeline, timeout time.Duration) tally {
	var byKind [kubelet.Discarded + 1]int
	var missed time.Duration
	for _, s := range t {
		kind := kubelet.MissOf(s.Result(), timeout)
		if byKind[kind]++; kind != kubelet.NoMiss {
			missed += s.weight
		}
	}
	return tally{byKind[kubelet.Late], byKind[kubelet.Failed], byKind[kubelet.Discarded], float64(missed) / float64(max(t.totalWeight(), 1))}
}

func (t tally) misses() int { return t.late + t.failed + t.discarded }

func (t tally) exceeds(gate report.Gate) bool {
	return t.misses() >= leastMisses && t.share > gate.MaxMissRate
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

func missesTooOften(t timeline, timeout time.Duration, gate report.Gate) bool {
	return slices.ContainsFunc(t.byStage(), func(stage timeline) bool { return tallyOf(stage, timeout).exceeds(gate) })
}
