package advice

import (
	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// StageVerdict judges one measured stage, or one step of a limit search, by itself.
func StageVerdict(record *report.Record, index int) report.Verdict {
	r := runOf(record)
	return r.verdictOf(r.stageConclusions(index))
}

// stageConclusions come from the same rules as the run's, so a run passes only if its measured stages do.
func (r *run) stageConclusions(index int) []conclusion {
	stage := r.Stages[index]
	all := loadToolErrors(stage.Load)
	for _, p := range r.probes {
		if p.Role == targets.Startup || p.Skipped != nil || p.neverPassed() {
			continue
		}
		// A search step ignores doubts about a probe, since an inconclusive step would end the search.
		if own := p.stageConclusions(index); stage.Kind != report.StageLimitStep || r.verdictOf(own) == report.Fail {
			all = append(all, own...)
		}
	}
	switch {
	case r.cutShort() && (r.Ended.At <= stage.End || stage.Kind == report.StageLimitStep && r.Ended.Reason != report.EndStageFailed && index >= len(r.Stages)-2):
		all = append(all, conclusion{Effect: lo.Ternary(stage.Kind == report.StageLimitStep, findings.ToolError, findings.Doubt)})
	case stage.Load != nil && stage.Kind == report.StageLimitStep:
		all = append(all, r.stepLoad(index)...)
	case stage.Load != nil:
		all = append(all, r.stageLoad(stage)...)
	}
	return all
}

// stageConclusions judge the probe in one stage alone.
func (p *probe) stageConclusions(index int) []conclusion {
	raw, kind := p.stage(index), p.run.Stages[index].Kind
	switch corrected := raw.withoutPauses(p.run.toolPauses, p.Settings.Timeout()); {
	case p.fails(corrected, *p.Settings), kind == report.StageIdle && p.neverPassed(),
		kind == report.StageLimitStep && p.undecidedMisses(corrected) != nil:
		return []conclusion{{Effect: findings.Fail}}
	case p.fails(raw, *p.Settings):
		return p.uncertainMisses()
	case len(raw) < leastSamples:
		return doubt(p.title() + " got " + words.Count(len(raw), "sample") + ", and a pass needs 5" + runForLonger)
	}
	return p.undecidedMisses(raw)
}
