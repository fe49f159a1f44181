package advice

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	leastSamples         = 5
	leastSamplesWithMiss = 30
	runForLonger         = "; give a longer --duration"
)

func skipped(p *probe) []conclusion {
	if p.Skipped == nil {
		return nil
	}
	return doubt(p.title() + " was skipped: " + *p.Skipped)
}

// misses gives a probe that fails one finding for the cause. Any other gets
// the reasons why its samples are not enough for a pass, or else its warnings.
func misses(p *probe) []conclusion {
	var all []conclusion
	if p.stream.Crowded {
		all = append(all, conclusion{Note: "The samples queued behind each other, as they do at a busy event loop that takes one connection a turn. " +
			"That stage was repeated with one probe in flight at a time."})
	}
	switch {
	case p.Skipped != nil:
		return nil
	case p.stillStarting():
		// The coldStart rule decides whether the kubelet would have killed the app by then.
		return doubt("the app had not answered when --wait-ready ran out")
	case p.failing:
		cause := p.causeOfMisses()
		cause.Effect = findings.Fail
		return append(all, cause)
	}
	doubts := p.checkEvidence()
	if doubts == nil {
		all = append(all, p.thinMargin()...)
	}
	return slices.Concat(all, doubts, p.redirect())
}

func (p *probe) causeOfMisses() conclusion {
	if p.neverPassed() {
		return p.neverPassedFinding()
	}
	for index, stage := range p.run.Stages {
		if g, waits := p.waitsInGrowingQueue(index); waits {
			return overloaded(stage, g)
		}
	}

	// The message uses raw figures, not corrected ones, so that it matches the report's tables.
	index := p.worstStage()
	worst, load := p.stage(index), p.run.Stages[index].Load
	if p.run.Stages[index].Kind == report.StageRecovery {
		load = p.run.Stages[max(index-1, 0)].Load
	}
	counts := tallyOf(worst, p.Settings.Timeout())
	pauses, paused := p.appPauses(load != nil)
	switch commonest := counts.commonest(); {
	case commonest == kubelet.Discarded:
		return p.resultDiscarded(worst, counts)
	case commonest == kubelet.Failed && load == nil:
		return p.failsWhenIdle(p.typical(worst, commonest), worst, counts)
	case commonest == kubelet.Failed:
		return p.failsUnderLoad(worst, counts, load)
	case paused:
		return p.stalls(pauses)
	case load == nil:
		return p.slowWhenIdle(worst, counts)
	}
	return p.slowUnderLoad(worst, counts, load)
}

// worstStage is the idle one if the probe fails there already, and otherwise
// the one that missed most. The recovery counts only where no earlier stage missed.
func (p *probe) worstStage() (index int) {
	var highest float64
	for _, stage := range p.corrected.byStage() {
		counts, kind := tallyOf(stage, p.Settings.Timeout()), p.run.Stages[stage[0].Stage].Kind
		badness := counts.share
		if counts.exceeds(p.run.Gate) {
			badness += lo.Ternary(kind == report.StageIdle, 2.0, 1.0)
		}
		if badness > highest && (kind != report.StageRecovery || highest == 0) {
			index, highest = stage[0].Stage, badness
		}
	}
	return index
}

// checkEvidence returns a doubt if the samples of a probe that did not fail are not enough for a pass.
func (p *probe) checkEvidence() []conclusion {
	stages := p.run.stagesOf(report.StageMeasured)
	if p.Role == targets.Startup || p.run.has(report.StageLimitStep) {
		stages = p.run.stagesOf(report.StageIdle)
	}
	switch {
	case p.fails(p.raw, *p.Settings):
		return p.uncertainMisses()
	case p.run.cutShort():
		return nil // earlyEnd reports that
	case len(stages) == 0:
		return doubt(p.title() + " was not measured")
	}
	for _, index := range stages {
		if doubts := p.stageConclusions(index); doubts != nil {
			return doubts
		}
	}
	switch {
	case p.corrected[len(p.corrected)-1].misses(p.Settings.Timeout()):
		return doubt(p.title() + " had begun to miss when the run ended" + runForLonger)
	case slices.ContainsFunc(p.judgedKubeletProbes(), kubeletProbe.trips):
		return doubt(p.title() + " tripped at the kubelet's pace, though the samples between did not miss" + runForLonger)
	}
	// Skip the first sample, which is often slow because the app is cold.
	return p.undecidedMisses(p.raw[1:])
}

// undecidedMisses returns a doubt for misses that are too few to fail the probe, but too many to ignore.
func (p *probe) undecidedMisses(t timeline) []conclusion {
	counts := tallyOf(t, p.Settings.Timeout())
	switch missedFor := report.Millis(counts.share) * report.MillisOf(t.totalWeight()); {
	case counts.misses() == 0:
	case len(t) < leastSamplesWithMiss:
		return doubt(fmt.Sprintf("%s missed in %d of only %s, too few to tell how often it does%s", p.title(), counts.misses(), words.Count(len(t), "sample"), runForLonger))
	case p.stream.Serial && counts.misses() < leastMisses && counts.share > p.run.Gate.MaxMissRate && missedFor >= leastMisses*p.stream.Gap:
		// A serial stream records a stall of any length as a single miss.
		return doubt(fmt.Sprintf("%s missed for %s of the time, in only %s%s", p.title(), words.Percent(counts.share), words.Count(counts.misses(), "sample"), runForLonger))
	}
	return nil
}

// uncertainMisses is for a probe that fails on its raw timeline, and not on the corrected one.
func (p *probe) uncertainMisses() []conclusion {
	if p.raw.anyCutOff() && p.stream.Cap.Duration() < p.Settings.Timeout() {
		return doubt(fmt.Sprintf("samples were given up after %s, so the run cannot tell whether %d s would do; measure again with that timeout",
			p.stream.Cap, p.Settings.TimeoutSeconds))
	}
	return generatorLimit("probebench itself was held up while probes were late", fmt.Sprintf(
		"Samples were late, but probebench itself did not get to run for up to %s at those times, which is enough to explain them.", longestOf(p.run.toolPauses)))
}

func (p *probe) redirect() []conclusion {
	redirected, found := lo.Find(p.raw, func(s point) bool { return s.Outcome == prober.Warning })
	if !found {
		return nil
	}
	return []conclusion{{
		Kind: findings.RedirectNotFollowed,
		Message: fmt.Sprintf("The probe ends on a %d that the kubelet does not follow, such as one to a login page on another host. "+
			"It counts that as a pass, so the probe passes without checking anything behind the redirect.", redirected.Status),
		Remedy: "Probe a path that answers 200 by itself, and exempt it from login and redirect rules.",
	}}
}

func (p *probe) thinMargin() []conclusion {
	p99, headroom := latencyOf(p.measured(p.corrected)).P99, p.run.Gate.Headroom
	needed := p.run.withHeadroom(p99)
	if needed <= p.Settings.TimeoutSeconds {
		return nil
	}
	return []conclusion{{
		Kind: findings.ThinMargin,
		Message: fmt.Sprintf("The probe passes, but its p99 of %s leaves less than %s× headroom under the %d s timeout.",
			p99, words.Number(headroom), p.Settings.TimeoutSeconds),
		Remedy: fmt.Sprintf("Make the check cheaper, or raise timeoutSeconds to %d before a busier day makes it fail.", needed),
	}}
}
