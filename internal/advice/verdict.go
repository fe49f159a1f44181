package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// doubtAbout is the weightiest reason not to vouch for a probe, or "".
func (j *judgement) doubtAbout(s *subject) string {
	switch {
	case len(j.ownFaults) > 0:
		return j.ownFaults[0]
	case s.doubt != "":
		return s.doubt
	case len(j.doubts) > 0:
		return j.doubts[0]
	}
	return ""
}

// withdrawBlame takes back what the misses said of the app, since probebench may have caused them.
func (j *judgement) withdrawBlame() {
	j.Findings = slices.DeleteFunc(j.Findings, func(f report.Finding) bool {
		return f.Probe != "" && f.ID != report.LoopbackOnly && !slices.Contains(readFromManifest, f.ID)
	})
	for _, s := range j.subjects {
		s.TripShare, s.AlwaysFails, s.Marks, s.Events, s.RestartsPerHour, s.sure = 0, false, nil, nil, nil, nil
	}
}

func (j *judgement) conclude() {
	if len(j.ownFaults) > 0 {
		j.withdrawBlame()
	}
	applyWaivers(j.Record)
	sortByWeight(j.Findings)

	failed := slices.ContainsFunc(j.Findings, isBlocking)
	doubts := j.doubts
	for _, s := range j.subjects {
		s.Verdict = j.verdictOf(s)
		failed = failed || s.Verdict == report.Fail
		if s.doubt != "" {
			doubts = appendNew(doubts, s.doubt)
		}
		if len(s.sure) > 0 && !s.hopeless() && s.Role != targets.Startup {
			s.Grid = gridOf(s.sure, s.Role, j.Gate, *s.Settings, s.Recommended)
		}
	}

	failure := ""
	if failed {
		failure = j.failSummary()
	}
	j.decide(failure, doubts, j.passSummary())
	j.Probes = append(j.Probes, j.added...)
}

// decide applies the rules of the verdict; the first that fits decides.
func (j *judgement) decide(failure string, doubts []string, success string) {
	j.InconclusiveReasons = []string{}
	switch {
	case len(j.ownFaults) > 0:
		j.Verdict, j.InconclusiveReasons = report.Inconclusive, j.ownFaults
		j.Summary = "Nothing can be said of the app, because " + j.ownFaults[0] + "."
	case failure != "":
		j.Verdict, j.Summary = report.Fail, failure
	case len(doubts) > 0:
		j.Verdict, j.InconclusiveReasons = report.Inconclusive, doubts
		j.Summary = "Nothing failed, but " + doubts[0] + "."
	default:
		j.Verdict, j.Summary = report.Pass, success
	}
}

func (j *judgement) verdictOf(s *subject) report.Verdict {
	_, blocked := j.blockingFinding(s)
	switch {
	case len(j.ownFaults) > 0:
		return report.Inconclusive
	case blocked:
		return report.Fail
	case s.failing:
		j.note("A waiver does not hide probes that missed. --max-miss-rate sets how many may.")
		return report.Fail
	case j.doubtAbout(s) != "":
		return report.Inconclusive
	}
	return report.Pass
}

// failSummary names the first failing probe's fault, the probes that share it, and what the kubelet does.
func (j *judgement) failSummary() string {
	i := slices.IndexFunc(j.subjects, func(s *subject) bool { return s.Verdict == report.Fail && s.headline != "" })
	if i < 0 {
		return j.Findings[slices.IndexFunc(j.Findings, isBlocking)].Message
	}
	first := j.subjects[i]
	var roles, effects []string
	for _, s := range j.subjects {
		if s.Verdict == report.Fail && s.headline == first.headline && s.Container == first.Container {
			roles = appendNew(roles, string(s.Role))
			if effect := s.effect(); effect != "" {
				effects = appendNew(effects, effect)
			}
		}
	}
	summary := "The " + roles[0] + " probe " + first.headline
	if len(roles) > 1 {
		summary = "The " + listed(roles) + " check " + first.headline
	}
	if len(effects) > 0 {
		if len(effects) == 2 && strings.HasPrefix(effects[0], "would ") {
			effects[1] = strings.TrimPrefix(effects[1], "would ")
		}
		summary += "; the kubelet " + listed(effects)
	}
	return summary + "."
}

// likelyPerHour is the rate of trips from which the summary names them.
const likelyPerHour = 1

func (s *subject) effect() string {
	if !s.failing || !s.AlwaysFails && s.TripShare == 0 && (s.RestartsPerHour == nil || s.RestartsPerHour.Estimate < likelyPerHour) {
		return ""
	}
	modal := "would "
	if !s.AlwaysFails && s.TripShare < 1 && s.MissRate < 0.5 {
		modal = "may "
	}
	switch {
	case s.Role != targets.Readiness:
		return modal + "restart the container"
	case s.hopeless():
		return "would never mark the pod ready"
	}
	return modal + "mark the pod unready"
}

func (j *judgement) passSummary() string {
	who := "Every probe answers"
	if len(j.subjects) == 1 {
		who = capitalised(j.subjects[0].title()) + " answers"
	}
	var slowest report.Millis
	missed := false
	for _, s := range j.subjects {
		slowest = max(slowest, s.Latency.P99)
		missed = missed || s.LongestStall > 0
	}
	how := fmt.Sprintf("%s in time (p99 %s)", who, slowest)
	if missed {
		how = fmt.Sprintf("%s in time but for a few misses that trip nothing (p99 %s)", who, slowest)
	}

	if j.Limit != nil {
		return fmt.Sprintf("The app holds %s and breaks at %s.", perSecond(j.Limit.HoldsRate), number(j.Limit.BreaksRate))
	}
	var loads []string
	for _, load := range loadsOf(j.Record) {
		loads = append(loads, loadInWords(load))
	}
	if len(loads) == 0 {
		return how + ", in a run without load."
	}
	return how + " under " + strings.Join(loads, ", then ") + "."
}
