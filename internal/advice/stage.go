package advice

import (
	"slices"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// StageVerdict judges one measured stage, or one step of a limit search, by itself.
func StageVerdict(record *report.Record, index int) report.Verdict {
	var verdicts []report.Verdict
	for i := range record.Probes {
		if p := &record.Probes[i]; p.Settings != nil && p.Role != targets.Startup && p.Skipped == nil {
			if s := subjectOf(record, p); !s.hopeless() {
				verdicts = append(verdicts, s.verdictIn(index, record))
			}
		}
	}
	switch stage := record.Stages[index]; {
	case stage.Load != nil && hasOwnErrors(stage.Load):
		return report.Inconclusive
	case slices.Contains(verdicts, report.Fail):
		return report.Fail
	case stage.Load != nil && stage.Kind == report.StageLimitStep:
		return stepVerdict(record, index)
	case fallsShort(stage), stage.Stopped != "", slices.Contains(verdicts, report.Inconclusive),
		stage.Load != nil && mostlyRejected(stage.Load.LoadFigures):
		return report.Inconclusive
	}
	return report.Pass
}

// verdictIn judges the probe in one stage alone.
func (s *subject) verdictIn(stage int, record *report.Record) report.Verdict {
	seen := timelineOf(s.samples, s.stages, func(i int) bool { return i == stage })
	switch sure := seen.excused(ownPauses(record), s.Settings.Timeout()); {
	case fails(sure, s.Role, *s.Settings, record.Gate), len(sure) > 0 && !sure.anyPassed():
		return report.Fail
	case s.stages[stage].Kind == report.StageLimitStep && s.unsettledMisses(sure, record.Gate) != "":
		return report.Fail // a search must choose, and may not say that such a rate holds
	case fails(seen, s.Role, *s.Settings, record.Gate), len(seen) < leastSamples, s.unsettledMisses(seen, record.Gate) != "":
		return report.Inconclusive
	}
	return report.Pass
}

// stepVerdict says whether the app took the load of a step in which its probes held.
func stepVerdict(record *report.Record, index int) report.Verdict {
	stage := record.Stages[index]
	load := stage.Load.LoadFigures
	heldBefore := slices.ContainsFunc(record.Stages[:index], func(s report.Stage) bool {
		return s.Kind == report.StageLimitStep && s.Verdict == report.Pass
	})
	switch fellShort := fallsShort(stage); {
	case mostlyRejected(load) && !heldBefore, fellShort && generatorSaturated(record, stage):
		return report.Inconclusive
	case mostlyRejected(load), fellShort, float64(unserved(load)) > rateTolerance*float64(attempted(load)):
		return report.Fail
	}
	return report.Pass
}

func hasOwnErrors(load *report.Load) bool {
	return load.ErrorClasses[report.LoadNoFiles]+load.ErrorClasses[report.LoadNoPorts]+load.ErrorClasses[report.LoadTunnel] > 0
}
