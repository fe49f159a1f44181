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
	leastSamples = 5
	runForLonger = "; give a longer --duration"
)

func skipped(p *probe) []conclusion {
	if p.Skipped == nil {
		return nil
	}
	return doubt(p.title() + " was skipped: " + *p.Skipped)
}

// misses gives a probe that misses one finding for the cause, which is an error
// if the probe fails. One that does not gets the reasons why its samples cannot
// carry a pass, or else its warnings.
func misses(p *probe) []conclusion {
	switch {
	case p.Skipped != nil:
		return nil
	case p.isDown():
		return doubt("container " + p.Container + " was not up, and keeps ending")
	case p.stillStarting():
		// The cold start's rule decides whether the kubelet would wait longer.
		return doubt("the app had not answered when --wait-ready ran out")
	case p.failing:
		cause := p.causeOfMisses()
		cause.Effect = findings.Fail
		return []conclusion{cause}
	}
	all := p.checkEvidence()
	if warning, found := p.warningOfMisses(); found {
		all = append([]conclusion{warning}, all...)
	} else if all == nil {
		all = slices.Concat(p.thinMargin(), p.waitsBehindLoad())
	}
	return append(all, p.redirect()...)
}

// warningOfMisses names the cause of misses that do not fail the probe, or of a wait that would go on growing.
func (p *probe) warningOfMisses() (cause conclusion, found bool) {
	cause, grows := p.growingWait()
	if found = grows; grows {
		cause.Effect, cause.Reason = findings.Doubt, p.title()+" "+cause.Reason
	} else if found = len(p.corrected) > 0 && tallyOf(p.withoutFirst(p.corrected), p.Settings.Timeout()).misses() > 0; found {
		cause = p.causeOfMisses()
	}
	cause.Severity = findings.Warning
	return cause, found
}

// growingWait is a wait that had not stopped growing when the load ended.
func (p *probe) growingWait() (conclusion, bool) {
	if overload, found := p.overloaded(); found {
		return overload, true
	}
	return p.rising()
}

func (p *probe) causeOfMisses() conclusion {
	if p.neverPassed() {
		return p.neverPassedFinding()
	}
	if cause, found := p.growingWait(); found {
		return cause
	}
	if cause, found := p.slowAfterSilence(); found {
		return cause
	}

	// The figures are given as they were measured, like those beside them in the report.
	index := p.worstStage()
	worst, load := p.stage(index), p.run.Stages[index].Load
	if p.run.Stages[index].Kind == report.StageRecovery {
		load = p.run.Stages[max(index-1, 0)].Load
	}
	counts := tallyOf(worst, p.Settings.Timeout())
	pauses, paused := p.pausesIn(p.corrected, load)
	var cause conclusion
	switch commonest := counts.commonest(); {
	case commonest == kubelet.Discarded:
		return p.resultDiscarded(worst, counts)
	case p.isFlaky(worst, load):
		cause = p.flaky(worst, counts, load)
	case commonest == kubelet.Failed && load == nil:
		cause = p.failsWhenIdle(p.typical(worst, commonest), worst, counts)
	case commonest == kubelet.Failed:
		cause = p.failsUnderLoad(worst, counts, load)
	case paused:
		cause = p.stalls(pauses)
	case load == nil:
		cause = p.slowWhenIdle(worst, counts)
	default:
		cause = p.slowUnderLoad(worst, counts, load)
	}
	cause.Intermittent = counts.share < 0.9
	return cause
}

// worstStage is the idle one if the probe mostly misses there already, and
// otherwise the one with the most misses. The recovery counts only where no earlier stage missed.
func (p *probe) worstStage() (index int) {
	var most int
	for _, stage := range p.withoutFirst(p.corrected).byStage() {
		counts, kind := tallyOf(stage, p.Settings.Timeout()), p.run.Stages[stage[0].Stage].Kind
		if kind == report.StageIdle && counts.exceeds(p.run.Gate) && counts.share > 0.5 {
			return stage[0].Stage
		}
		if missed := counts.misses(); missed > most && (kind != report.StageRecovery || most == 0) {
			index, most = stage[0].Stage, missed
		}
	}
	return index
}

// checkEvidence says why the samples of a probe that did not fail cannot carry a pass, if they cannot.
func (p *probe) checkEvidence() []conclusion {
	stages := p.run.stagesOf(report.StageMeasured)
	if p.Role == targets.Startup || p.run.has(report.StageLimitStep) {
		stages = p.run.stagesOf(report.StageIdle)
	}
	switch {
	case p.try(p.raw, *p.Settings).fails():
		return p.uncertainMisses()
	case p.run.appEnded():
		return nil // the early end has a doubt of its own
	case len(stages) == 0:
		return doubt(p.title() + " was not measured")
	}
	for _, index := range stages {
		if doubts := p.stageConclusions(index); doubts != nil {
			return doubts
		}
	}
	switch last := p.corrected.last(); {
	case last.misses(p.Settings.Timeout()):
		return doubt(p.title() + " had begun to miss when the run ended" + runForLonger)
	case slices.ContainsFunc(p.judgedKubeletProbes(), kubeletProbe.trips):
		return doubt(p.title() + " tripped at the kubelet's pace, though the samples between did not miss" + runForLonger)
	}
	return p.undecidedMisses(p.raw)
}

// undecidedMisses may be within the gate, or above it.
func (p *probe) undecidedMisses(t timeline) []conclusion {
	counts := p.try(t, *p.Settings).undecided
	if counts == nil {
		return nil
	}
	// probebench's own pauses are blamed only if they explain most of the misses.
	if corrected := p.try(t.withoutPauses(p.run.toolPauses, p.Settings.Timeout()), *p.Settings); corrected.passes() && corrected.missRate < counts.share/2 {
		return p.uncertainMisses()
	}
	return doubt(fmt.Sprintf("%s missed %s of the time, in %s, which does not settle whether it stays within %s%s",
		p.title(), words.Percent(counts.share), words.Count(counts.episodes, "burst"), words.Percent(p.run.Gate.MaxMissRate), runForLonger))
}

// uncertainMisses is for a probe that does worse on its raw timeline than on the corrected one.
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
		Message: fmt.Sprintf("The probe passes, but only just: 1%% of the probes took %s or more, and %s× that is over the %d s timeout.",
			p99, words.Number(headroom), p.Settings.TimeoutSeconds),
		Remedy: fmt.Sprintf("Make the check cheaper, or raise timeoutSeconds to %d before a busier day makes it fail.", needed),
	}}
}

// waitsBehindLoad is for a probe that passes only because its timeout is longer than its wait.
func (p *probe) waitsBehindLoad() []conclusion {
	const noticeable report.Millis = 250
	t, idle := p.measured(p.corrected), p.idle().median()
	if load := lo.LastOrEmpty(p.run.measuredLoads()); load != nil && t.quantile(0.75) > 2*idle+noticeable && loadDelivery(p.run) == nil {
		if _, paused := p.pausesUnder(t, load, t.quantile(0.5).Duration()+noticeable.Duration()); !paused {
			return []conclusion{{
				Kind: findings.WaitsBehindLoad, Inferred: true,
				Message: fmt.Sprintf("The probe passes, but it waits behind the load: under %s a quarter of the probes took over %s, against a median of %s when idle. "+
					"More load makes that wait longer.", loadInWords(load), t.quantile(0.75), idle),
				Remedy: p.queueRemedy(),
			}}
		}
	}
	return nil
}

// warmupWouldTrip is for load that is not judged, but that a real pod would get just the same.
func warmupWouldTrip(p *probe) (all []conclusion) {
	for _, index := range p.run.stagesOf(report.StageWarmup) {
		t := p.stage(index).withoutPauses(p.run.toolPauses, p.Settings.Timeout())
		if share := t.model().Replay(p.Role, *p.Settings).TripShare; share > 0 && !p.stream.Crowded {
			all = append(all, conclusion{
				Kind: findings.SlowUnderLoad, Severity: findings.Warning,
				Message: fmt.Sprintf("In the warm-up, which is not judged, %d of %s missed. The chance that the kubelet acts on those is %s.",
					tallyOf(t, p.Settings.Timeout()).misses(), words.Count(len(t), "probe"), words.Percent(share)),
				Remedy: "A new pod gets its full share of traffic at once. Warm the app up before it turns ready, or run without --warmup to get settings that ride this out.",
			})
		}
	}
	return all
}
