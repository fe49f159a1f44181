package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const hour report.Millis = 3_600_000

// rise is a latency that grew steadily through a stage, or through its second half.
type rise struct {
	from, to, over report.Millis
}

// rise goes by the lower quartile of five blocks, which waits in a queue and stalls leave alone.
// A rise counts if it stands out from the noise, has taken 1% of the timeout, and would use that up within an hour.
func (p *probe) rise(index int) (rise, bool) {
	const blocks, leastInBlock = 5, 2
	stage, timeout := p.stage(index), report.MillisOf(p.Settings.Timeout())
	for _, t := range []timeline{stage, stage[len(stage)/2:]} {
		if len(t) < blocks*leastInBlock || p.run.Stages[index].Stopped != "" {
			break
		}
		levels := lo.Times(blocks, func(i int) report.Millis { return t[len(t)*i/blocks : len(t)*(i+1)/blocks].quantile(0.25) })
		r := rise{levels[0], levels[blocks-1], (t[len(t)-1].Sent - t[0].Sent) * (blocks - 1) / blocks}
		grown := r.to - r.from
		steady := lo.EveryBy(lo.Range(blocks-1), func(i int) bool { return levels[i+1]-levels[i] >= grown/(3*(blocks-1)) })
		// This is about three standard errors of the difference between two blocks.
		noise := 6 * jitterOf(t) / report.Millis(math.Sqrt(float64(len(t))/blocks))
		if steady && grown >= max(noise, timeout/100, r.from/5) && grown/r.over*hour >= timeout {
			return r, true
		}
	}
	return rise{}, false
}

// jitterOf is the median change from one sample to the next, to which a slow rise adds little.
func jitterOf(t timeline) report.Millis {
	changes := lo.Map(t[1:], func(s point, i int) report.Millis { return max(s.Finished-t[i].Finished, t[i].Finished-s.Finished) })
	slices.Sort(changes)
	return changes[len(changes)/2]
}

// rising is about the last stage with load, since a rise that ended before that has shown its peak.
func (p *probe) rising() (conclusion, bool) {
	index := p.run.lastMeasured()
	if index < 0 || p.Role == targets.Startup {
		return conclusion{}, false
	}
	r, found := p.rise(index)
	// A stage that was run again with fewer samples may be too short to show it. It then must not have come down.
	if _, first, _ := lo.FindLastIndexOf(p.run.Stages[:index], isRepeated); !found && first >= 0 && p.run.Stages[index].Slowed {
		r, found = p.rise(first)
		found = found && p.stage(index).quantile(0.25) >= r.to
	}
	if _, grows := p.run.growthOf(p.run.Stages[index]); grows {
		return conclusion{}, false // that is the load's queue, which has a finding of its own
	}
	perMinute := (r.to - r.from) / r.over * 60_000
	return conclusion{
		Kind: findings.LatencyRising, Reason: fmt.Sprintf("gets slower by about %s a minute", perMinute),
		Message: fmt.Sprintf("The probe's usual latency rose from %s to %s in %s, and was still rising at the end. "+
			"Something grows while the app runs: a list, a heap, or a queue before a dependency.", r.from, r.to, r.over),
		Remedy:   "Find what grows, with a profile or the app's own metrics. If it levels off, show that with --warmup or a longer --duration.",
		NoAdvice: "The latency was still rising, so any timeout only puts the failure off.",
	}, found
}

// mayRise says that later samples of a stage were slower than earlier ones more often
// than chance explains (Kendall's test), at a pace that would use up the timeout within an hour.
func (p *probe) mayRise(index int) bool {
	const mostCompared, standardErrors, justEnded = 300, 2, 100
	// While the stage goes on, a sample in flight has only the time that it has waited so far.
	stage := lo.Filter(p.stage(index), func(s point, _ int) bool { return s.end() < p.run.Stages[index].End-justEnded })
	t := lo.Filter(stage, func(_ point, i int) bool { return i%(len(stage)/mostCompared+1) == 0 })
	var slopes []report.Millis
	var balance int
	for i, earlier := range t {
		for _, later := range t[i+1:] {
			slopes, balance = append(slopes, (later.Finished-earlier.Finished)/(later.Sent-earlier.Sent)), balance+cmp.Compare(later.Finished, earlier.Finished)
		}
	}
	slices.Sort(slopes)
	n := float64(len(t))
	// Three or four samples cannot pass that test, so it is enough that each was slower than the last.
	rises := float64(balance) > standardErrors*math.Sqrt(n*(n-1)*(2*n+5)/18) || n >= 3 && balance == len(slopes)
	return rises && slopes[len(slopes)/2]*hour >= report.MillisOf(p.Settings.Timeout())
}
