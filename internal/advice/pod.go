package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// noticeableThrottling is the share of periods from which a CPU limit shapes latency.
const noticeableThrottling = 0.05

// judgePod turns what the cluster said of the pod into findings.
func (j *judgement) judgePod() {
	if j.Pod != nil {
		for _, reason := range j.Pod.Doubts {
			j.doubt(strings.TrimSuffix(reason, "."))
		}
	}
	for _, s := range j.subjects {
		facts, live := j.containerFacts(s)
		if slices.Contains(facts.LoopbackPorts, s.Port) {
			j.findLoopbackOnly(s)
		}
		if restarts := facts.RestartsAfter - facts.RestartsBefore; restarts > 0 {
			j.doubt(fmt.Sprintf("container %s was restarted %s during the run", s.Container, counted(restarts, "time")))
		}
		if live && j.Pod.CloneOf != "" {
			j.judgeUnseenStart(s)
		}

		switch share := facts.ThrottledShare; {
		case s.CPULimit == "":
		case !live:
			j.note(fmt.Sprintf("The manifest's CPU limit of %s was not reproduced; under it the app can be slower.", s.CPULimit))
		case share == nil:
			j.note(fmt.Sprintf("The CPU limit of %s was in force, but its throttling counters could not be read.", s.CPULimit))
		case *share >= noticeableThrottling:
			j.findIn(s, report.Finding{
				ID: report.CPUThrottled, Severity: report.SeverityWarning, Basis: report.Observed,
				Message: fmt.Sprintf("The CPU limit of %s held container %s back in %s of the scheduler's periods. Probes wait with everything else in it.",
					s.CPULimit, s.Container, percent(*share)),
				Remedy: "Raise the CPU limit or remove it, and size the app's threads to it.",
			})
		}
	}
}

// judgeUnseenStart is for a clone that was up before the cluster said that it
// ran. Its start is then known only to be no longer than that.
func (j *judgement) judgeUnseenStart(s *subject) {
	if s.Role == targets.Readiness || s.Role == targets.Liveness && s.HasStartupProbe {
		return
	}
	for _, t := range s.starts() {
		if !t[0].Outcome.Passed() {
			continue
		}
		j.note("A clone answered as soon as it could be reached, so that start's time is an upper bound.")
		if budget := s.Settings.StartBudgetSeconds(); t[0].Sent.Duration().Seconds() > float64(budget) {
			j.doubt(fmt.Sprintf("a clone could not be reached for its first %s, and %s is sure to give it only %d s to start", t[0].Sent, s.title(), budget))
		}
	}
}

func (j *judgement) containerFacts(s *subject) (facts report.PodContainer, live bool) {
	if j.Pod == nil {
		return facts, false
	}
	if i := slices.IndexFunc(j.Pod.Containers, func(c report.PodContainer) bool { return c.Name == s.Container }); i >= 0 {
		facts = j.Pod.Containers[i]
	}
	return facts, true
}

func (j *judgement) findLoopbackOnly(s *subject) {
	// It is the particular cause of any refusal that the run saw.
	j.Findings = slices.DeleteFunc(j.Findings, func(f report.Finding) bool { return f.Probe == s.ID && f.ID == report.FailsWhenIdle })
	j.findIn(s, report.Finding{
		ID: report.LoopbackOnly, Severity: report.SeverityError, Basis: report.Observed,
		Message: fmt.Sprintf("Port %d listens on a loopback address only. A port-forward reaches it, but the kubelet dials the pod's IP and is refused.", s.Port),
		Remedy:  "Have the app listen on 0.0.0.0 or [::].",
	})
	s.headline = fmt.Sprintf("is refused: port %d listens on loopback only", s.Port)
	s.noAdvice = "The kubelet is refused however long it waits."
}
