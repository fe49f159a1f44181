package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// loadDelivery checks that the app got the load that was asked for, since a pass means little otherwise.
func loadDelivery(r *run) (all []conclusion) {
	for _, index := range r.stagesOf(report.StageMeasured) {
		if r.Stages[index].Load != nil {
			all = append(all, r.stageLoad(index)...)
		}
	}
	return all
}

func (r *run) stageLoad(index int) (all []conclusion) {
	stage := r.Stages[index]
	if stage.Stopped != "" {
		when := cmp.Or(map[report.StopReason]string{
			report.StopMemory: "before a container's memory reached its limit", report.StopExit: "when a container ended",
		}[stage.Stopped], "before the real kubelet could act on the pod")
		all = []conclusion{{
			Effect: findings.Doubt, Reason: "the load was taken off early to protect the live pod, " + when,
			Note: fmt.Sprintf("The load was taken off after %s, %s. --clone measures a copy for the whole time.", stage.Length(), when),
		}}
	}
	if r.appEnded() {
		return all // requests were cut short with the run
	}
	if stage.Load.Command != nil {
		return append(all, commandEnd(stage)...)
	}
	return append(all, r.undelivered(index)...)
}

func (r *run) undelivered(index int) []conclusion {
	stage := r.Stages[index]
	load, offered := stage.Load, perSecond(stage.Load.OfferedRate)
	g, grows := r.growthOf(stage)
	overload := conclusion{Kind: findings.Overload, Severity: findings.Warning, Effect: findings.Doubt}
	onlyQueued := grows && 2*load.Accepted > load.Answered
	switch answered := words.Number(g.answerRate); {
	case mostlyBad(load.LoadFigures) && !onlyQueued:
		return r.badLoad("the load", load.LoadFigures)
	case attempted(load.LoadFigures) == 0:
		return doubt("no load request was sent")
	case grows && r.drainedAfter(index) && undeliveredShare(load) <= rateTolerance:
		// A surge that ends is what some runs are meant to test.
	case r.fallsShort(stage) && r.shortOfCPU(stage):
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
	case r.fallsShort(stage):
		return doubt(fmt.Sprintf("only %s of the %s offered were answered (%s; %d never sent)",
			words.Number(load.AchievedRate), offered, outcomesInWords(load.LoadFigures), load.Unsent))
	}
	// In a mix, one wrong path can hide behind the routes that work.
	return lo.FlatMap(load.Targets, func(route report.LoadTarget, _ int) []conclusion { return r.unservedRoute(route) })
}

func (r *run) unservedRoute(route report.LoadTarget) []conclusion {
	// A log of real traffic has strays, such as an icon that a test copy of the app lacks.
	const strayShare = 0.02
	switch {
	case mostlyBad(route.LoadFigures):
		all := r.badLoad("the load on "+route.URL, route.LoadFigures)
		if lo.FromPtr(r.Traffic).File != nil && route.Share < strayShare && all[0].Kind != nil {
			all[0].Effect = findings.NoEffect
		}
		return all
	case route.Share > 0 && !slices.ContainsFunc(lo.FromPtr(r.Load).Targets, func(t report.LoadTarget) bool {
		return t.URL == route.URL && t.Method == route.Method && attempted(t.LoadFigures) > 0
	}) && r.Load != nil:
		return doubt("no request went to " + route.URL + runForLonger)
	}
	return nil
}

// badLoad is for load of which too much got no good answer. Under half served
// is a doubt. Where the app failed rather than refused, each probe that passed meanwhile has the finding.
func (r *run) badLoad(which string, load report.LoadFigures) []conclusion {
	share := words.Percent(badShare(load))
	c := conclusion{
		Effect: lo.Ternary(mostlyBad(load), findings.Doubt, findings.NoEffect),
		Reason: fmt.Sprintf("%s of %s %s (%s)", share, which, lo.Ternary(unserved(load) > rejected(load), "failed or timed out", "was rejected"), outcomesInWords(load)),
	}
	if unserved(load) <= rejected(load) {
		c.Kind, c.Message = findings.LoadRejected, fmt.Sprintf("The app turned away %s of %s (%s), so it never did that work.%s", share, which, outcomesInWords(load), r.changeInMidRun())
		c.Remedy = "Check the path and port of --load. Use --load-header for a login or a Host check, with a token that outlasts the run, and --load-method for the verb. For a 429, lower the rate or lift the limit."
		if 2*answeredIn(load, '3') > rejected(load) {
			c.Remedy = "The load follows no redirect. Give --load the final path (a trailing slash?), or use --load-header to avoid a redirect to HTTPS or a login."
		}
	}
	return []conclusion{c}
}

// loadErrors warns of a part of the load that got no good answer, and holds it to --max-load-errors.
func loadErrors(r *run) (all []conclusion) {
	load := r.judgedLoad()
	if r.appEnded() || rejected(load)+unserved(load) == 0 {
		return nil
	}
	if most := r.Gate.MaxLoadErrors; most != nil && badShare(load) > *most {
		all = append(all, conclusion{
			Kind: lo.Ternary(unserved(load) > rejected(load), findings.BlindProbe, findings.LoadRejected), Severity: findings.Error,
			Message: fmt.Sprintf("%s of the load got no good answer (%s), and --max-load-errors allows %s.%s", words.Percent(badShare(load)), outcomesInWords(load), words.Percent(*most), r.changeInMidRun()),
			Remedy:  "Look in the app's log. Mend the request if it is wrong, or add capacity.",
		})
	}
	if isNoticeable(load) && !mostlyBad(load) {
		all = append(all, r.badLoad("the load", load)...)
	}
	return all
}

// judgedLoad is that of the measured stages, or of the step that a search settled on.
func (r *run) judgedLoad() report.LoadFigures {
	if _, held, _ := r.searchResult(); r.has(report.StageLimitStep) {
		return lo.FromPtr(lo.Ternary(held >= 0, r.Stages[max(held, 0)].Load, nil)).LoadFigures
	}
	return lo.FromPtr(r.Load).LoadFigures
}

// changeInMidRun is a sentence on the moment at which the share of bad answers changed most, if it clearly did.
func (r *run) changeInMidRun() (sentence string) {
	ticks := lo.FlatMap(r.stagesOf(report.StageMeasured), func(index, _ int) []report.LoadTick { return r.Stages[index].Ticks })
	badIn := func(tick report.LoadTick) float64 { return float64(tick.Unaccepted + tick.Failed + tick.Expired) }
	endedIn := func(tick report.LoadTick) float64 { return float64(tick.Answered + tick.Failed + tick.Expired) }
	allBad, all := lo.SumBy(ticks, badIn), lo.SumBy(ticks, endedIn)
	// A change counts from five standard errors, and from 20 points.
	clearest, bad, ended := 5.0, 0.0, 0.0
	for _, tick := range ticks {
		bad, ended = bad+badIn(tick), ended+endedIn(tick)
		before, after := bad/ended, (allBad-bad)/(all-ended)
		change := math.Abs(after - before)
		if z := change / math.Sqrt(allBad/all*(1-allBad/all)*(1/ended+1/(all-ended))); z > clearest && change >= 0.2 {
			clearest = z
			sentence = fmt.Sprintf(" That share went from %s to %s about %d s after the load began.",
				words.Percent(before), words.Percent(after), wholeSeconds(tick.At-r.Stages[r.stagesOf(report.StageMeasured)[0]].Start-500))
		}
	}
	return sentence
}

// blindUnderLoad is for a probe that keeps passing while the app's users get errors.
func blindUnderLoad(p *probe) []conclusion {
	load := p.run.judgedLoad()
	isOverload := slices.ContainsFunc(loadDelivery(p.run), func(c conclusion) bool { return c.Kind != nil })
	if p.failing || p.Skipped != nil || p.Role == targets.Startup || !isNoticeable(load) || unserved(load) <= rejected(load) || p.run.appEnded() || isOverload {
		return nil
	}
	return []conclusion{{
		Kind: findings.BlindProbe, Severity: findings.Warning,
		Message: fmt.Sprintf("%s of the load's requests timed out or failed (%s), while %s of the probes passed with a p99 of %s.%s The probe does not see what users get.",
			words.Percent(badShare(load)), outcomesInWords(load), words.Percent(1-p.MissRate), p.Latency.P99, p.run.changeInMidRun()),
		Remedy: "Look in the log of the app, and of any proxy before it. Have the readiness check reach what serves the traffic. " +
			"For liveness this may be what you want: a restart seldom cures overload.",
	}}
}
