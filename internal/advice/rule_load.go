package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// loadDelivery checks that the app got the load that was asked for, since a pass means little otherwise.
func loadDelivery(r *run) (all []conclusion) {
	for _, index := range r.stagesOf(report.StageMeasured) {
		if stage := r.Stages[index]; stage.Load != nil {
			all = append(all, r.stageLoad(stage)...)
		}
	}
	return all
}

func (r *run) stageLoad(stage report.Stage) (all []conclusion) {
	if stage.Stopped != "" {
		all = []conclusion{{
			Effect: findings.Doubt, Reason: "the load was taken off early to protect the live pod",
			Note: fmt.Sprintf("The load was taken off after %s, before the real kubelet could act on the pod. --clone measures a copy for the whole time.", stage.Length()),
		}}
	}
	if r.cutShort() {
		return all // requests were cut short with the run
	}
	return append(all, r.undelivered(stage)...)
}

func (r *run) undelivered(stage report.Stage) []conclusion {
	load, offered := stage.Load, perSecond(stage.Load.OfferedRate)
	g, grows := growthOf(stage)
	overload := conclusion{Kind: findings.Overload, Severity: findings.Warning, Effect: findings.Doubt}
	switch answered := words.Number(g.answerRate); {
	case mostlyRejected(load.LoadFigures):
		return loadRejected("the load", load.LoadFigures)
	case attempted(load.LoadFigures) == 0:
		return doubt("no load request was sent")
	case fallsShort(stage) && r.shortOfCPU(stage):
		return generatorLimit("this machine could not make "+offered, fmt.Sprintf(
			"Of %s, %s were answered, and probebench was short of CPU meanwhile, so the limit is probably its own.", offered, words.Number(load.AchievedRate)))
	case grows && g.backlog > int64(load.Concurrency):
		overload.Inferred, overload.Reason = true, fmt.Sprintf("only %s of the %s offered were answered", answered, offered)
		overload.Message = fmt.Sprintf("Of %s, %s were answered, with the cap of %s in flight reached. Either the app or that cap is the limit.",
			offered, answered, words.Count(load.Concurrency, "request"))
		overload.Remedy = "Raise --concurrency to tell which. If that answers no more, add workers or replicas."
		return []conclusion{overload}
	case grows:
		overload.Reason, overload.Remedy = fmt.Sprintf("the app took %s of the %s offered", answered, offered), overloadRemedy
		overload.Message = overloadInWords(stage, g) + " The probe did not fail by it, but the app was not tested at that rate."
		return []conclusion{overload}
	case fallsShort(stage):
		return doubt(fmt.Sprintf("only %s of the %s offered were answered (%s; %d never sent)",
			words.Number(load.AchievedRate), offered, outcomesInWords(load.LoadFigures), load.Unsent))
	}
	// In a mix, one wrong path can hide behind the routes that work.
	if route, found := lo.Find(load.Targets, func(t report.LoadTarget) bool { return mostlyRejected(t.LoadFigures) }); found {
		return loadRejected("the load on "+route.URL, route.LoadFigures)
	}
	return nil
}

func loadRejected(which string, load report.LoadFigures) []conclusion {
	share := words.Percent(float64(rejected(load)) / float64(attempted(load)))
	remedy := "Check the path and port of --load. Use --load-header for a login or a Host check, and --load-method for the verb."
	what, effect := "turned away", "it never did that work"
	switch {
	case 2*answeredIn(load, '5') > rejected(load):
		what, effect = "failed or shed", "the probe was not tested beside a working app"
		remedy = "Look in its log, and in that of any proxy before it. Lower the load if it is too much, or mend the request if it is wrong."
	case 2*answeredIn(load, '3') > rejected(load):
		remedy = "The load follows no redirect. Give --load the final path (a trailing slash?), or use --load-header to avoid a redirect to HTTPS or a login."
	}
	return []conclusion{{
		Kind: findings.LoadRejected, Effect: findings.Doubt, Reason: fmt.Sprintf("%s of %s was rejected (%s)", share, which, outcomesInWords(load)),
		Message: fmt.Sprintf("The app %s %s of %s (%s), so %s.", what, share, which, outcomesInWords(load), effect), Remedy: remedy,
	}}
}

// blindUnderLoad is for a probe that keeps passing while the app's users get errors.
func blindUnderLoad(p *probe) []conclusion {
	load := lo.FromPtr(p.run.Load).LoadFigures
	if p.failing || p.Skipped != nil || p.Role == targets.Startup || unserved(load) < leastMisses || !oftenUnserved(load) ||
		p.run.cutShort() || p.run.has(report.StageLimitStep) || loadDelivery(p.run) != nil {
		return nil
	}
	return []conclusion{{
		Kind: findings.BlindProbe, Severity: findings.Warning,
		Message: fmt.Sprintf("%s of the load's requests timed out or failed (%s), while %s of the probes passed with a p99 of %s. The probe does not see what users get.",
			words.Percent(float64(unserved(load))/float64(attempted(load))), outcomesInWords(load), words.Percent(1-p.MissRate), p.Latency.P99),
		Remedy: "Have the readiness check share the port and pool that serve traffic. For liveness this may be what you want: a restart seldom cures overload.",
	}}
}
