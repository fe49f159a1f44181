package advice

import (
	"fmt"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// judgeLimit reads the result of a limit search from its steps. A rate that
// breaks is what the search is after, so only finding none that holds is a fail.
func (j *judgement) judgeLimit() {
	var limit report.Limit
	held, last := -1, -1
	for index, stage := range j.Stages {
		if stage.Kind != report.StageLimitStep || stage.Load == nil {
			continue
		}
		last = index
		switch rate := stage.Load.OfferedRate; {
		case stage.Verdict == report.Pass && rate > limit.HoldsRate:
			limit.HoldsRate, held = rate, index
		case stage.Verdict == report.Fail && (limit.BreaksRate == 0 || rate < limit.BreaksRate):
			limit.BreaksRate = rate
		}
	}
	if last < 0 {
		return
	}
	j.Limit = &limit
	if held >= 0 {
		j.showStep(held)
	}

	switch stage := j.Stages[last]; {
	case j.Ended != nil:
	case stage.Verdict == report.Inconclusive && mostlyRejected(stage.Load.LoadFigures):
		j.findLoadRejected("the load", stage.Load.LoadFigures)
	case stage.Verdict == report.Inconclusive, limit.BreaksRate == 0:
		j.findGeneratorLimit(fmt.Sprintf("The app held %s, and probebench could not make %s on this machine.",
			perSecond(limit.HoldsRate), number(stage.Load.OfferedRate)))
		j.doubt("this machine could not make enough load to find the limit")
	case held < 0:
		j.find(report.Finding{
			ID: report.Overload, Severity: report.SeverityError, Basis: report.Observed,
			Message: fmt.Sprintf("No rate held: even at %s the probe failed or the queue grew.", perSecond(limit.BreaksRate)),
			Remedy:  "Run with --concurrency 1 to see what a single client does to the probe.",
		})
	}
}

// showStep gives the probes the figures of the highest rate that held.
func (j *judgement) showStep(index int) {
	for _, s := range j.subjects {
		step := timelineOf(s.samples, s.stages, func(i int) bool { return i == index })
		if len(step) == 0 || s.Role == targets.Startup {
			continue
		}
		s.Figures = figuresOf(step, s.Settings.Timeout())
		s.ByStage = append(s.ByStage, report.StageFigures{Stage: index, Verdict: report.Pass, Figures: s.Figures})
	}
}
