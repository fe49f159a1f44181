package advice

import (
	"slices"
	"time"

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
		MissRate: counts.share, Latency: latencyOf(t), Phases: phasesIn(t),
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

// phasesIn charges the time of an attempt that ended early to the phase that it was in.
func phasesIn(t timeline) report.Phases {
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

// longestStall is the longest that the app kept every probe waiting or failing.
func longestStall(t timeline, timeout time.Duration) report.Millis {
	var longest report.Millis
	for _, episode := range t.episodes(timeout) {
		longest = max(longest, episode.span().Length())
	}
	return report.MillisOf(longest.Duration())
}

func meanCPU(t timeline) report.Millis {
	if len(t) == 0 {
		return 0
	}
	var total time.Duration
	for _, p := range t {
		total += p.CPU.Duration()
	}
	return report.MillisOf(total / time.Duration(len(t)))
}

// measure fills in the probe's figures and what the kubelet would do.
func (j *judgement) measure(s *subject) {
	settings, timeout := *s.Settings, s.Settings.Timeout()
	s.Figures = figuresOf(s.main(s.seen), timeout)
	if !s.hopeless() {
		s.LongestStall = longestStall(s.seen, timeout)
	}
	s.CPUPerCheck = meanCPU(s.seen)
	for _, stage := range s.seen.byStage() {
		index := stage[0].Stage
		s.ByStage = append(s.ByStage, report.StageFigures{
			Stage: index, Verdict: s.verdictIn(index, j.Record), Figures: figuresOf(stage, timeout),
		})
	}

	replayed := replayOf(s.sure, s.Role, settings)
	steps := replayed.steps(s.sure, s.Role, settings)
	s.TripShare, s.Marks = replayed.tripShare, marksOf(steps, s.sure)
	s.failing = s.hopeless() || s.TripShare > 0 || missesTooOften(s.sure, timeout, j.Gate)
	sent := s.judgedKubeletSteps()
	if s.TripShare == 0 && slices.ContainsFunc(sent, func(st step) bool { return !st.outcome.Passed() }) && !slices.ContainsFunc(sent, step.trips) {
		steps = sent
	}
	s.Events = s.eventsOf(steps)
	counts := tallyOf(s.main(s.sure), timeout)
	s.AlwaysFails = s.failing && counts.late+counts.failed == s.Samples
	if !s.AlwaysFails || s.Role == targets.Liveness {
		s.RestartsPerHour = rateOf(s.main(s.sure), s.Role, settings)
	}
}
