package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	leastSamples         = 5
	leastSamplesWithMiss = 30
	runForLonger         = "; give a longer --duration"
)

// thinEvidence says why the samples of a probe that did not fail cannot vouch for a pass, if they cannot.
func (j *judgement) thinEvidence(s *subject) string {
	if j.Ended != nil && j.Ended.Reason != report.EndHopeless {
		return "" // the ending is reason enough
	}
	kind := report.StageMeasured
	if s.Role == targets.Startup || hasStage(j.Record, report.StageLimitStep) {
		kind = report.StageIdle
	}
	if !hasStage(j.Record, kind) {
		return s.title() + " was not measured"
	}
	for index, stage := range j.Stages {
		if stage.Kind != kind {
			continue
		}
		samples := s.seen.stage(index)
		if len(samples) < leastSamples {
			return s.title() + " got " + counted(len(samples), "sample") + ", and a pass needs 5" + runForLonger
		}
		if reason := s.unsettledMisses(samples, j.Gate); reason != "" {
			return reason
		}
	}

	// The very first request often warms the app up.
	if reason := s.unsettledMisses(s.seen[1:], j.Gate); reason != "" {
		return reason
	}
	if s.sure[len(s.sure)-1].misses(s.Settings.Timeout()) {
		return s.title() + " had begun to miss when the run ended" + runForLonger
	}
	if slices.ContainsFunc(s.judgedKubeletSteps(), step.trips) {
		return s.title() + " tripped at the kubelet's pace, though the samples between did not miss" + runForLonger
	}
	return ""
}

// unsettledMisses says why misses that are too few to fail on are too many to pass over, if they are.
func (s *subject) unsettledMisses(t timeline, gate report.Gate) string {
	counts := tallyOf(t, s.Settings.Timeout())
	switch missedFor := report.Millis(counts.share) * report.MillisOf(t.totalWeight()); {
	case counts.misses() == 0:
		return ""
	case len(t) < leastSamplesWithMiss:
		return fmt.Sprintf("%s missed in %d of only %s, too few to tell how often it does%s", s.title(), counts.misses(), counted(len(t), "sample"), runForLonger)
	case s.stream.Serial && counts.misses() < leastMisses && counts.share > gate.MaxMissRate && missedFor >= leastMisses*s.stream.Gap:
		// A stream that never overlaps itself has one sample for a stall of any length.
		return fmt.Sprintf("%s missed for %s of the time, in only %s%s", s.title(), percent(counts.share), counted(counts.misses(), "sample"), runForLonger)
	}
	return ""
}
