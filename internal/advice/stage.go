package advice

import (
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// stageConclusions come from the same rules as the run's, so a run passes only if its measured stages do.
func (r *run) stageConclusions(index int) []conclusion {
	stage := r.Stages[index]
	all := loadToolErrors(stage.Load)
	for _, p := range r.probes {
		if p.Role == targets.Startup || p.Skipped != nil || p.neverPassed() {
			continue
		}
		// A search step ignores doubts about a probe, since an inconclusive step would end the search.
		if own := p.stageConclusions(index); stage.Kind != report.StageLimitStep || verdictOf(own) == report.Fail {
			all = append(all, own...)
		}
		if _, grows := p.growingWait(); grows && index == r.lastMeasured() {
			all = append(all, conclusion{Effect: lo.Ternary(stage.Confirms, findings.Fail, findings.Doubt)})
		}
		// So near its capacity, a queue that stayed short did so by luck.
		if q, queues := p.queueIn(index); stage.Confirms && queues && !q.hasRoom() {
			all = append(all, conclusion{Effect: findings.Fail})
		}
	}
	switch {
	case r.cutShort() && (r.Ended.At <= stage.End || stage.Kind == report.StageLimitStep && r.Ended.Reason != report.EndStageFailed && index >= len(r.Stages)-2):
		all = append(all, conclusion{Effect: lo.Ternary(stage.Kind == report.StageLimitStep, findings.ToolError, findings.Doubt)})
	case stage.Load != nil && stage.Kind == report.StageLimitStep:
		all = append(all, r.stepLoad(index)...)
	case stage.Load != nil:
		all = append(all, r.stageLoad(index)...)
	}
	return all
}

// stageConclusions judge the probe in one stage alone.
func (p *probe) stageConclusions(index int) []conclusion {
	raw, kind := p.stage(index), p.run.Stages[index].Kind
	switch o := p.try(raw.withoutPauses(p.run.toolPauses, p.Settings.Timeout()), *p.Settings); {
	case slices.Contains(p.excused, index):
		return nil
	case o.fails(), kind == report.StageIdle && p.neverPassed(), kind == report.StageLimitStep && !o.passes():
		return []conclusion{{Effect: findings.Fail}}
	case p.try(raw, *p.Settings).fails():
		return p.uncertainMisses()
	case len(raw) < leastSamples && kind != report.StageSilence && kind != report.StageRecovery && !p.run.Stages[index].Slowed:
		return doubt(p.title() + " got " + words.Count(len(raw), "sample") + ", and a pass needs 5" + runForLonger)
	}
	return p.undecidedMisses(raw)
}
