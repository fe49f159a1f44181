package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// diagnose gives a probe one leading finding if it misses, and otherwise its warnings and doubts.
func (j *judgement) diagnose(s *subject) {
	if s.Skipped != nil {
		s.doubt = s.title() + " was skipped: " + *s.Skipped
		return
	}
	if s.stream.Crowded {
		j.note("The samples queued behind each other, as they do at a busy event loop that takes one connection a turn. " +
			"That load counts as a warm-up, and was repeated with one probe in flight at a time.")
	}
	if s.limiter.seen() {
		j.judgeRateLimit(s)
	}
	if s.stream.HostRejection != nil {
		j.judgeHost(s)
	}
	switch {
	case s.headline != "":
	case j.stillStarting(s):
		// Whether the kubelet would wait longer is for the cold start to say.
		s.failing = false
		s.doubt = "the app had not answered when --wait-ready ran out"
	case s.failing:
		j.findIn(s, j.leadingFinding(s))
	default:
		j.vouch(s)
	}
}

func (j *judgement) leadingFinding(s *subject) report.Finding {
	timeout := s.Settings.Timeout()
	idle := s.idle()
	if s.hopeless() {
		return s.neverPasses(idle)
	}
	for index, stage := range j.Stages {
		if g, waits := s.waitsInGrowingQueue(index); waits {
			return s.overloaded(stage, g)
		}
	}

	// The figures are given as they were measured, like those beside them in the report.
	worst := s.seen.stage(s.worstStage(j.Gate)[0].Stage)
	stage := j.Stages[worst[0].Stage]
	if stage.Kind == report.StageRecovery {
		stage = j.Stages[max(worst[0].Stage-1, 0)]
	}
	counts := tallyOf(worst, timeout)
	switch {
	case counts.commonest() == discarded:
		return s.resultDiscarded(worst, counts)
	case counts.commonest() == failed && stage.Load == nil:
		return s.failsWhenIdle(worst, counts)
	case counts.commonest() == failed:
		return s.failsUnderLoad(worst, counts, stage.Load)
	}
	if pauses, found := s.appPauses(j.Load, stage.Load != nil); found {
		return s.stalls(pauses)
	}
	if stage.Load == nil {
		return s.slowWhenIdle(worst, counts)
	}
	return s.slowUnderLoad(worst, counts, stage.Load)
}

// worstStage is idle if the probe fails there already, and otherwise the
// measured stage that missed most. Recovery only echoes the load before it.
func (s *subject) worstStage(gate report.Gate) timeline {
	timeout := s.Settings.Timeout()
	if idle := s.idle(); tallyOf(idle, timeout).exceeds(gate) {
		return idle
	}
	var worst timeline
	var highest float64
	for _, stage := range s.sure.byStage() {
		counts := tallyOf(stage, timeout)
		if s.stages[stage[0].Stage].Kind == report.StageRecovery && worst != nil {
			continue
		}
		share := counts.share
		if counts.exceeds(gate) {
			share++
		}
		if share > highest {
			worst, highest = stage, share
		}
	}
	return worst
}

// vouch looks for reasons not to trust a probe's pass, and for what deserves a warning.
func (j *judgement) vouch(s *subject) {
	if fails(s.seen, s.Role, *s.Settings, j.Gate) {
		j.explainUnsureMisses(s)
		return
	}
	if s.doubt == "" {
		s.doubt = j.thinEvidence(s)
	}
	j.warnOfRedirect(s)
	if s.doubt == "" {
		j.warnOfThinMargin(s)
	}
}

// explainUnsureMisses is for a probe that fails only by samples that may not be the app's fault.
func (j *judgement) explainUnsureMisses(s *subject) {
	if s.seen.anyCutOff() && s.stream.Cap.Duration() < s.Settings.Timeout() {
		s.doubt = fmt.Sprintf("samples were given up after %s, so the run cannot tell whether %d s would do; measure again with that timeout",
			s.stream.Cap, s.Settings.TimeoutSeconds)
		return
	}
	s.doubt = "probebench itself was held up while probes were late"
	j.findGeneratorLimit(fmt.Sprintf("Samples were late, but probebench itself did not get to run for up to %s at those times, "+
		"which is enough to explain them.", longestOf(ownPauses(j.Record))))
}

func (j *judgement) warnOfRedirect(s *subject) {
	i := slices.IndexFunc(s.seen, func(p point) bool { return p.Outcome == prober.Warning })
	if i < 0 {
		return
	}
	j.findIn(s, report.Finding{
		ID: report.RedirectNotFollowed, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("The probe ends on a %d that the kubelet does not follow, such as one to a login page on another host. "+
			"It counts that as a pass, so the probe passes without checking anything behind the redirect.", s.seen[i].Status),
		Remedy: "Probe a path that answers 200 by itself, and exempt it from login and redirect rules.",
	})
}

func (j *judgement) warnOfThinMargin(s *subject) {
	p99 := latencyOf(s.main(s.sure)).P99
	needed := report.Millis(j.Gate.Headroom) * p99
	if needed.Duration() <= s.Settings.Timeout() {
		return
	}
	j.findIn(s, report.Finding{
		ID: report.ThinMargin, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("The probe passes, but its p99 of %s leaves less than %s× headroom under the %d s timeout.",
			p99, number(j.Gate.Headroom), s.Settings.TimeoutSeconds),
		Remedy: fmt.Sprintf("Make the check cheaper, or raise timeoutSeconds to %d before a busier day does it for you.", wholeSeconds(needed)),
	})
}
