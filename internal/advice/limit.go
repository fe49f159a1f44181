package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// judgeLimit reads the result of a limit search from its steps. A rate that
// breaks is what the search is after, so only finding none that holds is a fail.
func (j *judgement) judgeLimit() {
	limit, held, last := limitOf(j.Stages)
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
	case stage.Verdict == report.Inconclusive:
		j.findGeneratorLimit(fmt.Sprintf("The app held %s, and probebench could not make %s on this machine.",
			perSecond(limit.HoldsRate), number(stage.Load.OfferedRate)))
		j.doubt("this machine could not make enough load to find the limit")
	case limit.BreaksRate == 0:
		j.doubt("no rate that was tried breaks under these settings")
	case slices.ContainsFunc(j.subjects, func(s *subject) bool { return s.stayedDownAfter(last) }):
		j.find(report.Finding{
			ID: report.Overload, Severity: report.SeverityWarning, Basis: report.Observed,
			Message: fmt.Sprintf("After %s the app did not recover: its probe still missed when probebench stopped waiting.", perSecond(stage.Load.OfferedRate)),
			Remedy:  "Look in its log for a crash or a deadlock. Then restart it, and try rates below that one with --stages.",
		})
		j.doubt("the app did not recover from " + perSecond(stage.Load.OfferedRate) + ", so the search could not go on")
	case held < 0:
		j.find(report.Finding{
			ID: report.Overload, Severity: report.SeverityError, Basis: report.Observed,
			Message: fmt.Sprintf("No rate held: even at %s the probe failed or the queue grew.", perSecond(limit.BreaksRate)),
			Remedy:  "Run with --concurrency 1 to see what a single client does to the probe.",
		})
	}
}

// limitOf also gives the stages of the rate that holds and of the last step, or -1.
func limitOf(stages []report.Stage) (limit report.Limit, held, last int) {
	held, last = -1, -1
	isStep := func(stage report.Stage) bool { return stage.Kind == report.StageLimitStep && stage.Load != nil }
	for index, stage := range stages {
		if !isStep(stage) {
			continue
		}
		if last = index; stage.Verdict == report.Fail && (limit.BreaksRate == 0 || stage.Load.OfferedRate < limit.BreaksRate) {
			limit.BreaksRate = stage.Load.OfferedRate
		}
	}
	for index, stage := range stages {
		if !isStep(stage) || stage.Verdict != report.Pass {
			continue
		}
		if rate := stage.Load.OfferedRate; rate > limit.HoldsRate && (limit.BreaksRate == 0 || rate < limit.BreaksRate) {
			limit.HoldsRate, held = rate, index
		}
	}
	return limit, held, last
}

func (s *subject) stayedDownAfter(step int) bool {
	rest := timelineOf(s.samples, s.stages, func(i int) bool { return i == step+1 })
	return len(rest) >= leastMisses && rest[len(rest)-1].misses(s.Settings.Timeout())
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
