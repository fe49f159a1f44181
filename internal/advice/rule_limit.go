package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// limitSearch reads the result of a search from its steps. A rate that breaks
// is what the search is after, so only finding none that holds is a fail.
func limitSearch(r *run) []conclusion {
	limit, held, last := r.searchResult()
	if limit == nil || r.Ended != nil {
		return nil
	}
	step := r.Stages[last]
	switch rate := perSecond(step.Load.OfferedRate); {
	case step.Verdict == report.Inconclusive && mostlyBad(step.Load.LoadFigures):
		return r.badLoad("the load", step.Load.LoadFigures)
	case step.Verdict == report.Inconclusive:
		return generatorLimit("this machine could not make enough load to find the limit", fmt.Sprintf(
			"The app held %s, and probebench could not make %s on this machine.", perSecond(limit.HoldsRate), words.Number(step.Load.OfferedRate)))
	case limit.BreaksRate == 0 && step.Confirms:
		return doubt("the lowest rate broke in a short step and held in a longer one")
	case limit.BreaksRate == 0:
		return doubt("no rate that was tried breaks under these settings")
	case slices.ContainsFunc(r.probes, func(p *probe) bool { return p.stayedDownAfter(last) }):
		return []conclusion{{
			Kind: findings.Overload, Severity: findings.Warning,
			Effect: findings.Doubt, Reason: "the app did not recover from " + rate + ", so the search could not go on",
			Message: fmt.Sprintf("After %s the app did not recover: its probe still missed when probebench stopped waiting.", rate),
			Remedy:  "Look in its log for a crash or a deadlock. Then restart it, and try rates below that one with --stages.",
		}}
	case held < 0 && step.Confirms && slices.ContainsFunc(r.probes, func(p *probe) bool { return !p.try(p.corrected, *p.Settings).passes() }):
		return []conclusion{{Note: fmt.Sprintf("Probes missed at %s too, where the search ended. Those misses count against the app.", rate)}}
	case held < 0:
		return []conclusion{{
			Kind:    findings.Overload,
			Message: fmt.Sprintf("No rate held: even at %s the probe failed or the queue grew.", perSecond(limit.BreaksRate)),
			Remedy:  "Run with --concurrency 1 to see what a single client does to the probe.",
		}}
	}
	return nil
}

// searchResult is nil in a run without a search. It also gives the stage of the rate that holds, or -1, and that of the last step.
// Once a longer run has been tried, only such a run can show that a rate holds.
func (r *run) searchResult() (limit *report.Limit, held, last int) {
	steps := lo.Filter(r.stagesOf(report.StageLimitStep), func(index, _ int) bool { return r.Stages[index].Load != nil })
	if len(steps) == 0 {
		return nil, -1, -1
	}
	limit, held, last = &report.Limit{}, -1, steps[len(steps)-1]
	slices.SortStableFunc(steps, func(a, b int) int { return cmp.Compare(r.Stages[a].Load.OfferedRate, r.Stages[b].Load.OfferedRate) })
	confirming := r.Stages[last].Confirms
	for _, index := range steps {
		switch step := r.Stages[index]; {
		case step.Verdict == report.Pass && step.Confirms == confirming && limit.BreaksRate == 0:
			limit.HoldsRate, held = step.Load.OfferedRate, index
		case step.Verdict == report.Fail && step.Load.OfferedRate == limit.HoldsRate && step.Confirms == confirming:
			limit.HoldsRate, limit.BreaksRate, held = 0, step.Load.OfferedRate, -1
		case step.Verdict == report.Fail && limit.BreaksRate == 0 && (!confirming || step.Confirms || step.Load.OfferedRate > r.Stages[last].Load.OfferedRate):
			limit.BreaksRate = step.Load.OfferedRate
		}
	}
	return limit, held, last
}

// stepLoad says whether the app took the load of a step. Answers that were as bad at the
// first rate are not the rate's doing, and load that it mostly turns away says nothing of a limit.
func (r *run) stepLoad(index int) []conclusion {
	step, first := r.Stages[index], lo.FromPtr(r.Stages[r.stagesOf(report.StageLimitStep)[0]].Load).LoadFigures
	atAnyRate := float64(rejected(first)) / float64(max(attempted(first), 1))
	switch load := step.Load.LoadFigures; {
	case atAnyRate > 0.5, r.fallsShort(step) && r.shortOfCPU(step):
		return []conclusion{{Effect: findings.Doubt}}
	case r.fallsShort(step), badShare(load) > 1.5*atAnyRate+rateTolerance:
		return []conclusion{{Effect: findings.Fail}}
	}
	return nil
}

func (p *probe) stayedDownAfter(step int) bool {
	rest := p.stage(step + 1)
	return len(rest) >= leastMisses && rest[len(rest)-1].misses(p.Settings.Timeout())
}
