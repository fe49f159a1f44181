package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// judgeHangTest says how long the probe took to notice a frozen app. One that
// has begun to fail is not blind, even if the test ended before it tripped.
func (j *judgement) judgeHangTest(s *subject) {
	index := slices.IndexFunc(j.Stages, func(stage report.Stage) bool { return stage.Kind == report.StageHangTest })
	steps := s.kubeletSteps(func(stage int) bool { return stage == index })
	if len(steps) == 0 {
		return
	}
	stage := j.Stages[index]
	s.Hang = &report.HangResult{Frozen: report.MillisOf(stage.Length().Duration()), Probes: len(steps)}
	sinceFreeze := func(st step) report.Millis { return report.MillisOf(st.end - stage.Start.Duration()) }
	if i := slices.IndexFunc(steps, step.trips); i >= 0 {
		s.Hang.Tripped = sinceFreeze(steps[i])
	}
	if i := slices.IndexFunc(steps, func(st step) bool { return st.outcome == prober.Failure }); i >= 0 {
		s.Hang.FirstFailure = sinceFreeze(steps[i])
		return
	}
	if j.Ended != nil {
		return
	}

	finding := report.Finding{
		ID: report.BlindProbe, Severity: report.SeverityError, Basis: report.Observed,
		Message: fmt.Sprintf("The app was frozen for %s, and none of %s failed. ", stage.Length(), counted(len(steps), "probe")),
	}
	switch s.Handler {
	case targets.TCPSocket:
		finding.Message += "The kernel completes a TCP handshake for a stuck process, until its listen queue is full."
		finding.Remedy = "Use httpGet or grpc, or an exec check that needs an answer from the app."
	case targets.Exec:
		finding.Message += "The kubelet goes by the exit status alone, and this command's did not change."
		finding.Remedy = "Use a command that exits non-zero when the app stops working. If it allows some age, the hang test must be longer than that."
		finding.Snippet = s.BetterCheck
	default:
		finding.Message += "Something other than the app answers it."
		finding.Remedy = "Probe the app's own port, or a route that a proxy in front of it passes on."
	}
	// The test has shown what the manifest only suggested.
	j.Findings = slices.DeleteFunc(j.Findings, func(f report.Finding) bool { return f.Probe == s.ID && f.ID == report.ExecCannotFail })
	j.findIn(s, finding)
	if s.headline == "" && !j.waives(report.BlindProbe) {
		s.headline = fmt.Sprintf("kept passing while the app was frozen for %s", stage.Length())
		s.noAdvice = "The check does not notice a hang, whatever its timing."
	}
}
