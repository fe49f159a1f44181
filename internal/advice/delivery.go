package advice

import (
	"fmt"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func fallsShort(stage report.Stage) bool {
	_, grows := growthOf(stage)
	return grows || stage.Load != nil && undeliveredShare(stage.Load) > rateTolerance
}

// judgeLoad asks whether the app got the load that a pass would vouch for.
func (j *judgement) judgeLoad() {
	for index := range j.Stages {
		stage := &j.Stages[index]
		if stage.Kind != report.StageMeasured && stage.Kind != report.StageLimitStep {
			continue
		}
		stage.Verdict = StageVerdict(j.Record, index)
		if stage.Kind == report.StageMeasured && stage.Load != nil && len(j.ownFaults) == 0 {
			j.judgeDelivery(*stage)
		}
	}
	if j.Load != nil && len(j.doubts)+len(j.ownFaults) == 0 && !hasStage(j.Record, report.StageLimitStep) {
		j.warnOfBlindness()
	}
}

func (j *judgement) judgeDelivery(stage report.Stage) {
	load := stage.Load
	if stage.Stopped != "" {
		j.note(fmt.Sprintf("The load was taken off after %s, before the real kubelet could act on the pod. "+
			"--clone measures a copy for the whole time.", stage.Length()))
		j.doubt("the load was taken off early to protect the live pod")
	}
	if j.Ended != nil && j.Ended.Reason != report.EndHopeless {
		return // requests were cut short with the run
	}

	g, grows := growthOf(stage)
	switch {
	case j.has(report.Overload):
	case mostlyRejected(load.LoadFigures):
		j.findLoadRejected("the load", load.LoadFigures)
	case attempted(load.LoadFigures) == 0:
		j.doubt("no load request was sent")
	case fallsShort(stage) && generatorSaturated(j.Record, stage):
		j.findGeneratorLimit(fmt.Sprintf("Of %s, %s were answered, and probebench was short of CPU meanwhile, "+
			"so the limit is probably its own.", perSecond(load.OfferedRate), number(load.AchievedRate)))
		j.doubt("this machine could not make " + perSecond(load.OfferedRate))
	case grows && g.to > int64(load.Concurrency):
		j.find(report.Finding{
			ID: report.Overload, Severity: report.SeverityWarning, Basis: report.Inferred,
			Message: fmt.Sprintf("Of %s, %s were answered, with the cap of %s in flight reached. Either the app or that cap is the limit.",
				perSecond(load.OfferedRate), number(g.answerRate), counted(load.Concurrency, "request")),
			Remedy: "Raise --concurrency to tell which. If that answers no more, add workers or replicas.",
		})
		j.doubt(fmt.Sprintf("only %s of the %s offered were answered", number(g.answerRate), perSecond(load.OfferedRate)))
	case grows:
		j.find(report.Finding{
			ID: report.Overload, Severity: report.SeverityWarning, Basis: report.Observed,
			Message: overloadInWords(stage, g) + " The probe did not fail by it, but the app was not tested at that rate.",
			Remedy:  overloadRemedy,
		})
		j.doubt(fmt.Sprintf("the app took %s of the %s offered", number(g.answerRate), perSecond(load.OfferedRate)))
	case fallsShort(stage):
		j.doubt(fmt.Sprintf("only %s of the %s offered were answered (%s; %d never sent)",
			number(load.AchievedRate), perSecond(load.OfferedRate), outcomesInWords(load.LoadFigures), load.Unsent))
	default:
		// In a mix, one wrong path can hide behind the routes that work.
		for _, target := range load.Targets {
			if mostlyRejected(target.LoadFigures) {
				j.findLoadRejected("the load on "+target.URL, target.LoadFigures)
			}
		}
	}
}

func (j *judgement) findLoadRejected(which string, load report.LoadFigures) {
	if j.has(report.LoadRejected) {
		return
	}
	share := percent(float64(rejected(load)) / float64(attempted(load)))
	remedy := "Check the path and port of --load. Use --load-header for a login or a Host check, and --load-method for the verb."
	what, did := "The app turned away "+share+" of "+which, "so it never did that work"
	switch {
	case 2*answeredIn(load, '5') > rejected(load):
		what, did = "The app failed or shed "+share+" of "+which, "so the probe was not tested beside a working app"
		remedy = "Look in its log, and in that of any proxy before it. Lower the load if it drowns, or mend the request if it is wrong."
	case 2*answeredIn(load, '3') > rejected(load):
		remedy = "The load follows no redirect. Give --load the final path (a trailing slash?), or use --load-header to avoid a redirect to HTTPS or a login."
	}
	j.find(report.Finding{
		ID: report.LoadRejected, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("%s (%s), %s.", what, outcomesInWords(load), did),
		Remedy:  remedy,
	})
	if !j.waives(report.LoadRejected) {
		j.doubt(fmt.Sprintf("%s of %s was rejected (%s)", share, which, outcomesInWords(load)))
	}
}

// warnOfBlindness is for a probe that stays green while the app's users suffer.
func (j *judgement) warnOfBlindness() {
	load := j.Load.LoadFigures
	bad := unserved(load)
	if bad < leastMisses || float64(bad) <= rateTolerance*float64(attempted(load)) {
		return
	}
	for _, s := range j.subjects {
		if s.failing || s.doubt != "" || s.Role == targets.Startup {
			continue
		}
		j.findIn(s, report.Finding{
			ID: report.BlindProbe, Severity: report.SeverityWarning, Basis: report.Observed,
			Message: fmt.Sprintf("%s of the load's requests timed out or failed (%s), while %s of the probes passed with a p99 of %s. "+
				"The probe does not see what users get.", percent(float64(bad)/float64(attempted(load))), outcomesInWords(load), percent(1-s.MissRate), s.Latency.P99),
			Remedy: "Have the readiness check share the port and pool that serve traffic. For liveness this may be what you want: a restart seldom cures overload.",
		})
	}
}
