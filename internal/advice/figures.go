package advice

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func figuresOf(t timeline, timeout time.Duration) report.Figures {
	if len(t) == 0 {
		return report.Figures{}
	}
	counts := tallyOf(t, timeout)
	return report.Figures{
		Samples: len(t), Timeouts: counts.late, Failures: counts.failed, Discarded: counts.discarded,
		MissRate: counts.share, Latency: latencyOf(t), Phases: timeSpent(t),
	}
}

func latencyOf(t timeline) report.Latency {
	histogram := report.NewHistogram()
	var atLeast report.Millis
	for _, p := range t {
		micros := min(p.Finished.Duration().Microseconds(), histogram.HighestTrackableValue())
		// Values within the histogram's range are always accepted.
		_ = histogram.RecordValues(max(micros, 0), max(p.weight.Milliseconds(), 1))
		if p.CutOff && (atLeast == 0 || p.Finished < atLeast) {
			atLeast = p.Finished
		}
	}
	latency := report.LatencyOf(histogram)
	latency.AtLeast = atLeast
	return latency
}

// timeSpent gives the mean time in each phase of a request. An attempt that ended early counts towards the phase that it was in.
func timeSpent(t timeline) report.Phases {
	var mean report.Phases
	total := float64(t.totalWeight())
	for _, p := range t {
		share := report.Millis(float64(p.weight) / total)
		if p.Connected == 0 && p.Answered == 0 {
			mean.Connect += share * p.Finished
			continue
		}
		answered := p.Answered
		if answered == 0 {
			answered = p.Finished
		}
		ready := max(p.Connected, p.Secured)
		mean.Connect += share * p.Connected
		mean.TLS += share * (ready - p.Connected)
		mean.FirstByte += share * max(answered-ready, 0)
		mean.Body += share * (p.Finished - answered)
	}
	round := func(m report.Millis) report.Millis { return report.MillisOf(m.Duration()) }
	return report.Phases{Connect: round(mean.Connect), TLS: round(mean.TLS), FirstByte: round(mean.FirstByte), Body: round(mean.Body)}
}

// assess fills in the probe's figures, and what the kubelet would do.
func (p *probe) assess() {
	settings, timeout := *p.Settings, p.Settings.Timeout()
	p.Assessment = &report.Assessment{Figures: figuresOf(p.measured(p.raw), timeout), Hang: p.hangResult()}
	p.CPUPerCheck = report.MillisOf(lo.MeanBy(p.raw, func(s point) time.Duration { return s.CPU.Duration() }))
	if !p.neverPassed() {
		p.LongestStall = longestOf(lo.Map(p.raw.episodes(timeout), func(episode timeline, _ int) report.Span { return episode.span() }))
	}
	stages := p.raw.byStage()
	if _, held, _ := p.run.searchResult(); held >= 0 && !p.judged(held) && len(p.stage(held)) > 0 && p.Role != targets.Startup {
		// After a search, the probe's figures are those of the highest rate that held.
		stages, p.Figures = append(stages, p.stage(held)), figuresOf(p.stage(held), timeout)
	}
	for _, t := range stages {
		verdict := verdictOf(p.stageConclusions(t[0].Stage))
		p.ByStage = append(p.ByStage, report.StageFigures{Stage: t[0].Stage, Verdict: verdict, Figures: figuresOf(t, timeout)})
		p.failing = p.failing || verdict == report.Fail && p.run.Stages[t[0].Stage].Kind != report.StageLimitStep
	}

	replay := p.corrected.model().Replay(p.Role, settings)
	p.TripShare, p.failing = replay.TripShare, (p.failing || p.try(p.corrected, settings).fails()) && !p.stillStarting()
	measured := p.measured(p.corrected)
	usual := measured
	if silence := p.afterSilence(); tallyOf(silence, timeout).allMiss() {
		p.TripShare, usual = 1, silence // those probes were the kubelet's own
	}
	probes := p.corrected.probesOf(replay.Worst)
	for _, k := range probes {
		if k.action != "" {
			p.Marks = append(p.Marks, report.Mark{At: k.at, Kind: report.MarkKind(k.action)})
		}
	}
	// Where nothing trips, the events come from the kubelet stream's real results, which are more accurate than a replay.
	if sent := p.judgedKubeletProbes(); p.TripShare == 0 && slices.ContainsFunc(sent, kubeletProbe.missed) && !slices.ContainsFunc(sent, kubeletProbe.trips) {
		probes = sent
	}
	p.Events = p.eventsOf(probes)

	counts := tallyOf(measured, timeout)
	p.AlwaysFails = (p.failing || p.stillStarting()) && counts.late+counts.failed == len(measured)
	if !p.AlwaysFails || p.Role == targets.Liveness {
		p.RestartsPerHour = (*report.Rate)(usual.model().TripRate(p.Role, settings))
	}
	if p.failing {
		p.proposal = p.search()
	}
}

// grid tries common timeouts and thresholds, with today's and the recommended ones.
func (p *probe) grid() (grid []report.GridCell) {
	if len(p.corrected) == 0 || p.neverPassed() || p.Role == targets.Startup {
		return nil
	}
	settings := *p.Settings
	for _, settings.TimeoutSeconds = range sortedSet(1, 2, 3, 5, 10, p.Settings.TimeoutSeconds, p.advised().TimeoutSeconds) {
		for _, settings.FailureThreshold = range sortedSet(1, 2, 3, 5, p.Settings.FailureThreshold, p.advised().FailureThreshold) {
			o := p.try(p.corrected, settings)
			grid = append(grid, report.GridCell{
				TimeoutSeconds: settings.TimeoutSeconds, FailureThreshold: settings.FailureThreshold,
				Trips: o.trips, Passes: o.passes(), MissRate: o.missRate, DetectSeconds: settings.DetectSeconds(),
			})
		}
	}
	return grid
}

func sortedSet(values ...int) []int { return slices.Compact(slices.Sorted(slices.Values(values))) }
