package advice

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// lateInWords is "41 of 300 probes (14% of the time) missed the 1 s timeout".
func (p *probe) lateInWords(t timeline, counts tally) string {
	return fmt.Sprintf("%d of %s (%s of the time) missed the %d s timeout",
		counts.misses(), words.Count(len(t), "probe"), words.Percent(counts.share), p.Settings.TimeoutSeconds)
}

func longestInWords(t timeline) string {
	if t.anyCutOff() {
		return "over " + t.longest().String()
	}
	return "up to " + t.longest().String()
}

func (p *probe) slowUnderLoad(t timeline, counts tally, load *report.Load) conclusion {
	finding := conclusion{
		Kind: findings.SlowUnderLoad, Inferred: true, Reason: fmt.Sprintf("times out %s of the time under %s", words.Percent(counts.share), loadInWords(load)),
		Message: fmt.Sprintf("Under %s, %s and took %s; idle, the median is %s. ",
			loadInWords(load), p.lateInWords(t, counts), longestInWords(t), p.idle().median()),
		Remedy: "Add workers or replicas, move blocking work off the event loop, or answer the health route outside the pool " +
			"that serves traffic (its own thread, port or database connection). Until then, give the probe time to wait its turn.",
	}
	switch spent := timeSpent(t); {
	case p.Handler == targets.Exec:
		finding.Message += "The command competes with the load for CPU, or waits for the app."
		finding.Remedy = "Use a cheaper check or give the container more CPU. Until then, give the probe more time."
	case spent.Connect > spent.TLS+spent.FirstByte:
		finding.Message += fmt.Sprintf("Connecting takes %s on average: the listen queue is full, and the kernel drops new connections.", spent.Connect)
		finding.Remedy = "Accept connections faster (more workers or replicas) or raise the listen backlog. Until then, give the probe more time."
	default:
		finding.Message += fmt.Sprintf("Connecting is fast (%s) and the first byte is late (%s on average), so the probe waits "+
			"behind busy workers, a full pool or a blocked event loop. An access log does not count time in the listen queue.",
			spent.Connect, spent.TLS+spent.FirstByte)
	}
	return finding
}

func (p *probe) slowWhenIdle(t timeline, counts tally) conclusion {
	return conclusion{
		Kind: findings.SlowWhenIdle, Reason: fmt.Sprintf("times out %s of the time without any load", words.Percent(counts.share)),
		Message: fmt.Sprintf("Without any load, %s: the check takes %s at the median, and %s.",
			p.lateInWords(t, counts), t.median(), longestInWords(t)),
		Remedy: "Make the check cheaper: cache its result, or leave other services out of it. Otherwise give it the time that it needs.",
	}
}

const overloadRemedy = "Add workers or replicas, or shed load with a bounded queue. --find-limit finds the rate that this pod can take."

func overloadInWords(stage report.Stage, g growth) string {
	return fmt.Sprintf("Offered %s, the app answered %s a second. After %s the queue stood at %s.",
		loadInWords(stage.Load), words.Number(g.answerRate), g.span, words.Count(g.backlog, "request"))
}

// waitsInGrowingQueue reports whether the probe is late because of the load's growing
// queue. It is false for one that only stalls now and then, or is as slow when idle.
func (p *probe) waitsInGrowingQueue(index int) (growth, bool) {
	stage, t, timeout := p.run.Stages[index], p.corrected.where(func(stage int) bool { return stage == index }), p.Settings.Timeout()
	if len(stage.Ticks) == 0 || fellBehind(stage) || tallyOf(t, timeout).misses() == 0 {
		return growth{}, false
	}
	end := t[slices.IndexFunc(t, func(s point) bool { return s.at+s.weight > t.length()*3/4 }):]
	if idle := p.idle().median(); idle.Duration() > timeout && end.longest() < 2*idle {
		return growth{}, false
	}
	missesAtEnd := tallyOf(end, timeout).share > 0.5
	if g, grows := growthOf(stage); grows {
		return g, missesAtEnd || t[len(t)-1].misses(timeout) || stage.Stopped != ""
	}
	g, rises := risesEveryQuarter(stage.Start, withExpired(stage.Ticks))
	return g, rises && missesAtEnd && stage.Load != nil && stage.Load.OfferedRate > 0
}

func overloaded(stage report.Stage, g growth) conclusion {
	return conclusion{
		Kind: findings.Overload, Reason: "waits in a queue that keeps growing at " + loadInWords(stage.Load),
		NoAdvice: "The wait keeps growing for as long as the load lasts, so any timeout only puts the failure off.",
		Message:  overloadInWords(stage, g) + " The probe waits in it.",
		Remedy:   "No probe setting helps. " + overloadRemedy,
	}
}

// appPauses finds the times in which the whole app stood still. In a pause,
// samples that were sent one after another are answered together. Busy
// workers do that too, but for about as long as the load's requests take.
func (p *probe) appPauses(onlyUnderLoad bool) (pauses []report.Span, found bool) {
	load, timeout := p.run.Load, p.Settings.Timeout()
	var missed, inPauses int
	for _, episode := range p.corrected.episodes(timeout) {
		missed += len(episode)
		if p.answeredTogether(episode) {
			pauses, inPauses = append(pauses, episode.span()), inPauses+len(episode)
		}
	}
	mostlyHealthy := p.measured(p.corrected).median().Duration() < timeout/4 || tallyOf(p.measured(p.corrected), timeout).share < 0.7 && !onlyUnderLoad
	if 2*inPauses <= missed || !mostlyHealthy {
		return nil, false
	}
	return pauses, !onlyUnderLoad || load == nil || slowestMedian(load) < longestOf(pauses)/3
}

func (p *probe) answeredTogether(episode timeline) bool {
	if p.stream.Serial {
		// A serial stream has one sample for each pause, which looks the same as one slow answer.
		return len(episode) == 1 && p.measured(p.corrected).median().Duration() < p.Settings.Timeout()/4
	}
	if len(episode) < 2 {
		return false
	}
	// In one pause, every sample is sent before the first is answered.
	firstAnswer := episode[0].Sent + episode[0].Finished
	waiting := slices.IndexFunc(episode, func(s point) bool { return s.Sent >= firstAnswer })
	if waiting >= 0 {
		return false
	}
	sentOver := episode[len(episode)-1].Sent - episode[0].Sent
	return episode.span().End-firstAnswer < sentOver/2
}

func (p *probe) stalls(pauses []report.Span) conclusion {
	longest := longestOf(pauses)
	spacing := "once in this run"
	if n := len(pauses); n > 1 {
		spacing = fmt.Sprintf("%s, about every %s", lo.Ternary(n == 2, "twice", words.Count(n, "time")), (pauses[n-1].End-pauses[0].End)/report.Millis(n-1))
	}
	evidence := "Probes that were sent in a pause were all answered at its end, and between pauses they are fast."
	if p.stream.Serial {
		evidence = "Between pauses the probe is fast. One was in flight at a time, so single slow answers would look the same."
	}
	return conclusion{
		Kind: findings.Stalls, Inferred: true, Reason: fmt.Sprintf("times out while the app pauses for up to %s", longest),
		Message: fmt.Sprintf("The app paused for up to %s, %s. %s Pauses point to garbage collection, a blocked event loop or a global lock.",
			longest, spacing, evidence),
		Remedy: "Shorten the pauses (tune the collector, move blocking work off the event loop), or give the probe a timeout that rides them out.",
	}
}

func longestOf(spans []report.Span) report.Millis {
	var longest report.Millis
	for _, span := range spans {
		longest = max(longest, span.Length())
	}
	return report.MillisOf(longest.Duration())
}
