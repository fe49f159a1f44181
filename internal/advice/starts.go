package advice

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// starts has a timeline for each cold start, counted from the container's start.
func (p *probe) starts() []timeline {
	var starts []timeline
	for n, index := range p.run.stagesOf(report.StageColdStart) {
		t, started := p.stage(index), p.run.Stages[index].Start+lo.NthOrEmpty(p.inPod().StartsAfter, n)
		for i := range t {
			t[i].detach()
			t[i].Sent = max(t[i].Sent-started, 0)
			t[i].at = t[i].Sent.Duration()
		}
		if len(t) > 0 && !p.run.Stages[index].Slowed {
			starts = append(starts, t)
		}
	}
	return starts
}

// guardsStart says that it is this probe which kills a container that starts too slowly.
func (p *probe) guardsStart() bool {
	return p.Role == targets.Startup || p.Role == targets.Liveness && !p.HasStartupProbe && !p.Absent
}

// startSettings are the probe's own, with any longer timeout that it needs: a check
// that is always too slow gets its own finding, and must not also count as a slow start.
func (p *probe) startSettings() targets.Settings {
	settings := *p.Settings
	settings.TimeoutSeconds = cmp.Or(p.proposal.settings, p.Settings).TimeoutSeconds
	return settings
}

// replayStart replays the probe in start number i. A startup probe holds the others back until it passes.
func (p *probe) replayStart(i int) kubelet.StartReplay {
	t := p.starts()[i]
	var notBefore time.Duration
	switch startup := p.container.startup; {
	case p.Role == targets.Readiness:
		return kubelet.StartReplay{}
	case p.guardsStart():
	case startup != nil && i < len(startup.starts()):
		notBefore = startup.replayStart(i).SoonestPass
	default:
		notBefore = t.length() // the startup probe is not in this run, so nothing can be held against the start
	}
	return t.model().ReplayStart(p.Role, p.startSettings(), notBefore)
}

// assessStarts fills in the cold starts, and puts the events of the first kill before the others.
func (p *probe) assessStarts() {
	var killing []report.Event
	for i, t := range p.starts() {
		replay := p.replayStart(i)
		result := report.StartResult{KillShare: replay.KillShare, KilledFrom: report.MillisOf(replay.KilledFrom), KilledUntil: report.MillisOf(replay.KilledUntil)}
		if first := slices.IndexFunc(t, func(s point) bool { return s.Outcome.Passed() }); first >= 0 {
			result.FirstAnswer, result.Settled = t[first].end(), settledAt(t[first:], p.startSettings().Timeout())
		}
		if p.Starts = append(p.Starts, result); killing == nil {
			killing = p.eventsOf(t.probesOf(replay.SoonestKill))
		}
	}
	// The kubelet's probes alone can get later answers than any replay of the samples shows.
	if sent, kill, found := p.killedAtKubeletPace(); found && len(p.Starts) > 0 {
		result, after := p.Starts[len(p.Starts)-1], report.MillisOf((kill.at - p.run.Stages[kill.Stage].Start).Duration())
		result.KillShare, result.KilledFrom, result.KilledUntil = 1, after, after
		p.Starts, killing = append(p.Starts, result), p.eventsOf(sent)
	}
	if p.killedDuringStartup() {
		p.Events = append(lo.Without(killing, p.Events...), p.Events...)
	}
}

// killedAtKubeletPace reads the start that had the kubelet's probes alone. It speaks only for the settings that they were sent with.
func (p *probe) killedAtKubeletPace() (sent []kubeletProbe, kill kubeletProbe, found bool) {
	sent = p.kubeletProbes(p.run.in(report.StageColdStart))
	kill, found = lo.Find(sent, kubeletProbe.trips)
	return sent, kill, found && p.guardsStart() && p.SentWith != nil && p.SentWith.TimeoutSeconds >= p.startSettings().TimeoutSeconds
}

// countedStart is how long a start takes if its late answers go by their number, and each probe at some pace uses up one.
func (p *probe) countedStart(settings targets.Settings) (longest report.Millis) {
	for _, t := range p.starts() {
		late := lo.Filter(t, func(s point, _ int) bool { return s.Outcome.Passed() && s.misses(settings.Timeout()) })
		longest = max(longest, late.first().Sent+report.Millis(1000*len(late)*max(settings.PeriodSeconds, settings.TimeoutSeconds)))
	}
	return longest
}

// settledAt is the time of the answer after which no sample missed, or 0 if the last sample failed.
func settledAt(t timeline, timeout time.Duration) report.Millis {
	i := len(t) - 1
	for i > 0 && !t[i].misses(timeout) {
		i--
	}
	if !t[i].Outcome.Passed() {
		i++
	}
	if i == len(t) {
		return 0
	}
	return t[i].end()
}

// longestStart is 0 if some start never settled.
func (p *probe) longestStart() report.Millis {
	settled := lo.Map(p.Starts, func(start report.StartResult, _ int) report.Millis { return start.Settled })
	return lo.Ternary(slices.Contains(settled, 0), 0, lo.Max(settled))
}

// stillStarting says that an app which probebench started had not yet answered at all.
func (p *probe) stillStarting() bool {
	return lo.FromPtr(p.run.Ended).Reason == report.EndNeverReady && p.neverPassed() && endsUnanswered(p.idle())
}

func endsUnanswered(t timeline) bool {
	last := t.last()
	return last.CutOff || last.Cause == prober.CauseRefused
}

// killedDuringStartup reports whether a replayed start ends in a kill. It is false for a probe that never passes on the running app either.
func (p *probe) killedDuringStartup() bool {
	if !p.raw.anyPassed() && !endsUnanswered(p.raw) {
		return false
	}
	return slices.ContainsFunc(p.Starts, func(start report.StartResult) bool { return start.KillShare > 0 }) && (!p.neverPassed() || p.stillStarting())
}
