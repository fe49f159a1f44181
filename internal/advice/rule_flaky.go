package advice

import (
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// loadMatters says that the run saw a difference between a stage with load and the time before it.
func (p *probe) loadMatters(loaded timeline) bool {
	const noticeable report.Millis = 20
	unloaded := p.corrected.where(func(i int) bool {
		return p.run.in(report.StageIdle, report.StageSilence)(i) && p.run.Stages[i].Load == nil
	})
	with, without := tallyOf(loaded, p.Settings.Timeout()), tallyOf(unloaded, p.Settings.Timeout())
	// As many episodes as would have come without load, if it made no difference.
	expected := max(float64(with.episodes)*float64(without.samples)/float64(with.samples), lo.Ternary(with.scattered(), with.share*float64(without.samples), 0))
	if expected >= 5 && float64(without.misses()) < expected/3 {
		return true
	}
	// Long pauses can fill a quarter of a stage whatever its load.
	if pauses, paused := p.pausesIn(loaded, p.run.Stages[loaded.first().Stage].Load); paused {
		loaded = loaded.outside(pauses)
	}
	return loaded.quantile(0.75) > 2*unloaded.quantile(0.9)+noticeable
}

// isFlaky says that single probes miss now and then, while those around them and the load do not.
func (p *probe) isFlaky(t timeline, load *report.Load) bool {
	timeout := p.Settings.Timeout()
	counts := tallyOf(t, timeout)
	if !counts.scattered() || load != nil && p.loadMatters(t) {
		return false
	}
	// In a pause or a queue, no later request is answered before an earlier one.
	alone := 0
	for i, s := range t {
		overtaken := i+1 < len(t) && t[i+1].end() < s.end()-report.MillisOf(timeout)/4
		if s.misses(timeout) && (overtaken || !s.Outcome.Passed() && !s.CutOff || load != nil && load.Latency.Max > 0 && load.Latency.Max < s.Finished/2) {
			alone++
		}
	}
	return 2*alone > counts.misses()
}

const dependencyRemedy = "Look at what the check waits for, such as a database or another service. Leave that out of a liveness check, or answer from its last result."

func (p *probe) flaky(t timeline, counts tally, load *report.Load) conclusion {
	c := conclusion{
		Kind: findings.FlakyCheck, Remedy: dependencyRemedy, Reason: fmt.Sprintf("is late now and then, %s of the time", words.Percent(counts.share)),
		Message: fmt.Sprintf("%s, each by itself, and took %s. The median is %s.", p.lateInWords(t, counts), longestInWords(t), t.median()),
	}
	if counts.commonest() == kubelet.Failed {
		cause, _ := p.explain(p.typical(t, kubelet.Failed))
		c.Reason, c.NoAdvice = fmt.Sprintf("fails now and then, %s of the time: %s", words.Percent(counts.share), cause), noTimeoutHelps
		c.Message = fmt.Sprintf("%d of %s failed, between others that passed: %s.", counts.failed, words.Count(len(t), "probe"), cause)
	}
	if load != nil {
		c.Message += " The run saw no sign that the load makes a difference."
	}
	return c
}

// slowAfterSilence is for a check that misses at the kubelet's pace, and not when it is asked often.
func (p *probe) slowAfterSilence() (conclusion, bool) {
	t, timeout := p.afterSilence(), p.Settings.Timeout()
	counts, warm := tallyOf(t, timeout), p.measured(p.corrected)
	if tallyOf(p.withoutFirst(p.corrected), timeout).misses() == 0 {
		return conclusion{
			Kind: findings.SlowAfterSilence, Intermittent: true, Reason: "misses the first time that it is sent",
			Message: fmt.Sprintf("The first probe missed, and took %s. None did later, and their median is %s.", p.corrected[0].Finished, warm.median()),
			Remedy:  "Have the app set up what the check needs as it starts, and keep that alive in the background.",
		}, true
	}
	// A pause that the silence happened to meet outlasts a period, or comes at other times too.
	if counts.misses() == 0 || t.longest().Duration() > min(p.Settings.Period(), time.Minute) && counts.episodes == 1 && !counts.allMiss() ||
		counts.misses() == 1 && tallyOf(warm, timeout).misses() > 0 || tallyOf(warm, timeout).share > counts.share/lo.Ternary(counts.allMiss(), 3.0, 10) {
		return conclusion{}, false
	}
	how := "took " + longestInWords(t)
	if counts.commonest() == kubelet.Failed {
		cause, _ := p.explain(p.typical(t, kubelet.Failed))
		how = "the cause was no timeout: " + cause
	}
	c := conclusion{
		Kind: findings.SlowAfterSilence, Intermittent: !counts.allMiss(), Reason: "misses when it is sent as seldom as the kubelet sends it",
		Message: fmt.Sprintf("Sent once a period, %d of %s missed, and %s. Sent several times a period, it passes, with a median of %s. "+
			"Something that the check needs expires between probes: a cached result, or a connection that is closed while unused.",
			counts.misses(), words.Count(len(t), "probe"), how, warm.median()),
		Remedy: "Refresh the result or the connection in the background, so that no probe waits for it. Until then, give the probe the time that it takes.",
	}
	if load := p.run.Stages[t[0].Stage].Load; load != nil {
		c.Message += fmt.Sprintf(" It missed only under %s, so the check may also do work that the traffic piles up for it.", loadInWords(load))
	}
	if counts.commonest() != kubelet.Late {
		c.NoAdvice, c.Remedy = noTimeoutHelps, "Have the check reconnect and try again by itself, or keep its connection open in the background."
	}
	return c, true
}

// silenceLeftOut says so where the run could not see a check that is slow after a silence.
func silenceLeftOut(p *probe) []conclusion {
	paced := slices.ContainsFunc(p.raw, func(s point) bool { return s.Paced || p.run.Stages[s.Stage].Kind == report.StageSilence })
	if paced || p.failing || len(p.raw) == 0 || p.Role == targets.Startup || p.run.Ended != nil || p.stream.Gap.Duration() >= p.Settings.Period() {
		return nil
	}
	return []conclusion{{Note: "No probe was sent after a silence of one period, so a check that is slow only after one would pass. --idle sets the silence."}}
}
