package advice

import (
	"fmt"
	"time"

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
	c := conclusion{
		Kind: findings.SlowUnderLoad, Inferred: true, Reason: fmt.Sprintf("times out %s of the time under %s", words.Percent(counts.share), loadInWords(load)),
		Message: fmt.Sprintf("Under %s, %s and took %s; idle, the median is %s. ", loadInWords(load), p.lateInWords(t, counts), longestInWords(t), p.idle().median()),
		Remedy:  p.queueRemedy() + " Until then, give the probe more time.",
	}
	switch spent := timeSpent(t); {
	case load.Latency.Max > 0 && load.Latency.Max < t.longest()/2 && p.Handler != targets.Exec:
		c.Message += fmt.Sprintf("The load's own requests took up to %s, so the probe does not wait in their queue, but for something that only the check needs.", load.Latency.Max)
		c.Remedy = dependencyRemedy
	case p.Handler == targets.Exec:
		c.Message += "The command competes with the load for CPU, or waits for the app."
	case spent.Connect > spent.TLS+spent.FirstByte:
		c.Message += fmt.Sprintf("Connecting takes %s on average: the listen queue is full, and the kernel drops new connections.", spent.Connect)
		c.Remedy = "Accept connections faster (more workers or replicas) or raise the listen backlog. Until then, give the probe more time."
	default:
		c.Message += fmt.Sprintf("Connecting is fast (%s) and the first byte is late (%s on average), so the probe waits "+
			"behind busy workers, a full pool or a blocked event loop. An access log does not count time in the listen queue.",
			spent.Connect, spent.TLS+spent.FirstByte)
	}
	c.Message += p.unlessLoadMatters(t)
	return c
}

// unlessLoadMatters is a sentence for misses under load that the run has not traced to the load.
func (p *probe) unlessLoadMatters(t timeline) string {
	return lo.Ternary(p.loadMatters(t), "", " The time without load was too short to show whether the load is the cause; a run without --load would.")
}

func (p *probe) queueRemedy() string {
	if p.Handler == targets.Exec {
		return "Use a cheaper check, or give the container more CPU."
	}
	return "Add workers or replicas, move blocking work off the event loop, or answer the check outside the pool " +
		"that serves traffic (its own thread, port or database connection)."
}

func (p *probe) pausesIn(t timeline, load *report.Load) (pauses []report.Span, found bool) {
	return p.pausesUnder(t, load, p.Settings.Timeout())
}

// pausesUnder finds the times in which the whole app stood still for longer than some
// limit. In a pause, samples that were sent one after another are answered
// together. Busy workers do that too, but for about as long as the load's requests take.
func (p *probe) pausesUnder(t timeline, load *report.Load, limit time.Duration) (pauses []report.Span, found bool) {
	var missed, inPauses int
	for _, episode := range t.episodes(limit) {
		if missed += len(episode); answeredTogether(episode) {
			pauses, inPauses = append(pauses, episode.span()), inPauses+len(episode)
		}
	}
	// Between its pauses, such an app is about as fast as when idle.
	usual := t.quantile(lo.Ternary(load == nil, 0.3, 0.5))
	fastBetween := usual.Duration() < p.Settings.Timeout()/4 || usual < 2*p.idle().quantile(0.3) && usual.Duration() < p.Settings.Timeout()
	// Where many probes wait a little, long waits are that queue's, unless they dwarf the load's own.
	between := t.outside(pauses)
	queues := between.quantile(0.75) > 2*p.idle().quantile(0.75)+report.MillisOf(p.Settings.Timeout())/20
	return pauses, 2*inPauses > missed && fastBetween && (load == nil || load.Command == nil && slowestMedian(load)*lo.Ternary[report.Millis](queues, 10, 3) < longestOf(pauses))
}

// answeredTogether holds for a single sample too, which is all that a sparse stream has of a pause.
func answeredTogether(episode timeline) bool {
	firstAnswer, lastSent := episode[0].end(), episode[len(episode)-1].Sent
	// A sample that was given up says nothing of when the pause ended.
	answered := lo.Reject(episode, func(s point, _ int) bool { return s.CutOff })
	if len(answered) > 0 {
		firstAnswer = answered[0].end()
	}
	return len(answered) > 0 && lastSent < firstAnswer && episode.span().End-firstAnswer <= (lastSent-episode[0].Sent)/2+1
}

func (p *probe) slowWhenIdle(t timeline, counts tally) conclusion {
	return conclusion{
		Kind: findings.SlowWhenIdle, Reason: fmt.Sprintf("times out %s of the time without any load", words.Percent(counts.share)),
		Message: fmt.Sprintf("Without any load, %s: the check takes %s at the median, and %s.",
			p.lateInWords(t, counts), t.median(), longestInWords(t)),
		Remedy: "Make the check cheaper: cache its result, or leave other services out of it. Otherwise give it the time that it needs.",
	}
}

func (p *probe) stalls(pauses []report.Span) conclusion {
	// startLasts is how long after its start an app may still be loading.
	const startLasts report.Millis = 60_000
	longest, n := longestOf(pauses), len(pauses)
	spacing := "once in this run"
	if n > 1 {
		spacing = fmt.Sprintf("%s, about every %s", lo.Ternary(n == 2, "twice", words.Count(n, "time")), (pauses[n-1].End-pauses[0].End)/report.Millis(n-1))
	}
	evidence := "Probes that were sent in a pause were all answered at its end, and between pauses they are fast."
	if tallyOf(p.corrected, p.Settings.Timeout()).misses() == n {
		evidence = "Between pauses the probe is fast. Each pause met one probe, so single slow answers would look the same."
	}
	c := conclusion{
		Kind: findings.Stalls, Inferred: true, Reason: fmt.Sprintf("times out while the app pauses for up to %s", longest),
		Message: fmt.Sprintf("The app paused for up to %s, %s. %s Pauses point to garbage collection, a blocked event loop or a global lock.", longest, spacing, evidence),
		Remedy:  "Shorten the pauses (tune the collector, move blocking work off the event loop), or give the probe settings that ride them out.",
	}
	starts := p.run.stagesOf(report.StageColdStart)
	if len(starts) == 0 && lo.FromPtr(p.run.Route).Via == report.ViaDirect {
		c.Message += " If you reach the app through a port-forward, the pause may be the tunnel's."
	}
	if len(starts) > 0 && n == 1 {
		if after := pauses[0].Start - p.run.Stages[starts[len(starts)-1]].Start; after < startLasts {
			c.Message += fmt.Sprintf(" This one was under way %s after the app started, so it may be part of the start.", after)
			c.Remedy = fmt.Sprintf("Run it again with --idle %ds, which watches the start for that long and sizes a startupProbe. If the pause comes later too, shorten it.", wholeSeconds(after)+1)
		}
	}
	return c
}

func longestOf(spans []report.Span) report.Millis {
	var longest report.Millis
	for _, span := range spans {
		longest = max(longest, span.Length())
	}
	return report.MillisOf(longest.Duration())
}
