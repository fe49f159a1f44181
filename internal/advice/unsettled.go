package advice

import (
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// queueSettles is how long a queue is watched before settings are based on it.
const queueSettles report.Millis = 120_000

// Reviewer judges a run while it goes on.
type Reviewer struct{}

// Verdict judges one measured stage, or one step of a limit search, by itself.
func (Reviewer) Verdict(record *report.Record, stage int) report.Verdict {
	r := runOf(record)
	return verdictOf(r.stageConclusions(stage))
}

// MissesAtAnyRate says that a step's misses are pauses or single slow answers, and no wait in a queue.
func (Reviewer) MissesAtAnyRate(record *report.Record, stage int) bool {
	return slices.ContainsFunc(runOf(record).probes, func(p *probe) bool { return p.missesAtAnyRate(stage) })
}

// Unsettled says why the latest stage should go on, or is empty if its answer is settled.
func (Reviewer) Unsettled(record *report.Record, stage int) string {
	r := runOf(record)
	if _, grows := r.growthOf(r.Stages[stage]); grows || len(r.Faults) > 0 {
		return ""
	}
	for _, p := range r.probes {
		if p.Role != targets.Startup && len(p.stage(stage)) > 0 {
			if reason := p.unsettled(stage); reason != "" {
				return reason
			}
		}
	}
	return ""
}

func (p *probe) unsettled(index int) string {
	stage, timeout, gate := p.corrected.where(func(i int) bool { return i == index }), p.Settings.Timeout(), p.run.Gate
	o := p.try(p.corrected, *p.Settings)
	_, rising := p.rise(index)
	switch q, queues := p.queueIn(index); {
	case queues && !q.hasRoom() && !q.clearlyOver():
		return "the app may be at its capacity"
	case p.queuesOften(index) && !q.clearlyOver() && o.fails() && p.run.Stages[index].Length() < queueSettles && !p.run.Stages[index].Confirms:
		return "the probe waits in a queue, whose length varies"
	case !rising && p.mayRise(index):
		return "latency may be rising"
	case o.fails() && p.hasLongTail(stage) && !p.run.Stages[index].Confirms:
		return "the slowest answers differ widely, and the timeout to advise depends on them"
	case o.trips:
		return ""
	case rising:
		return "latency is rising"
	}
	for _, part := range p.gatedParts(p.corrected) {
		counts := tallyOf(part, timeout)
		switch low, high := counts.shareRange(); {
		case counts.episodes >= leastMisses && low > 1.5*gate.MaxMissRate:
			return ""
		case high > gate.MaxMissRate && counts.episodes < leastMisses:
			return "probes missed in only " + words.Count(counts.episodes, "burst")
		case high > gate.MaxMissRate:
			return "the share of misses is close to --max-miss-rate"
		}
	}
	if len(stage) < leastSamples {
		return "there are too few samples"
	}
	// An app that sheds probes at random passes a few in a row by chance.
	if p.limiter.cleared && p.limiter.atKubeletPace == 0 && lo.CountBy(stage, func(s point) bool { return s.Paced }) <= leastSamples {
		return "few probes have passed since a 429"
	}
	if p.waitsVary(p.withoutFirst(p.corrected)) {
		return "waits have reached a third of the timeout"
	}
	if slices.ContainsFunc(p.run.stagesOf(report.StageLimitStep), p.missesAtAnyRate) {
		return "an earlier step missed, and maybe not for its rate"
	}
	return ""
}

// hasLongTail says that single answers are late, by so varied a time that a short run does not show which is common.
func (p *probe) hasLongTail(t timeline) bool {
	gate := p.run.Gate.MaxMissRate
	return tallyOf(t, p.Settings.Timeout()).late > 0 && p.isFlaky(t, nil) && t.quantile(1-gate/4) > 1.25*t.quantile(1-2*gate)
}

// waitsVary says that latencies have come near enough to the timeout that a longer run may see them pass it.
func (p *probe) waitsVary(t timeline) bool {
	timeout := report.MillisOf(p.Settings.Timeout())
	longest := lo.Max(lo.Map(t, func(s point, _ int) report.Millis { return s.Finished - overlap(p.run.toolPauses, s.span()) }))
	return longest >= timeout/3 && longest-t.quantile(0.1) >= timeout/4
}

func (p *probe) missesAtAnyRate(index int) bool {
	t, load := p.stage(index), p.run.Stages[index].Load
	_, paused := p.pausesIn(t, load)
	return tallyOf(t, p.Settings.Timeout()).misses() > 0 && (paused || p.isFlaky(t, load))
}
