package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

const (
	// longPause is a pause of probebench that is long enough to hide a stall of the app.
	longPause report.Millis = 500
	// A run is in doubt above these: the share of a stage in which probebench was paused, and the share of scheduler periods in which it was throttled.
	mostPaused, mostThrottled = 0.05, 0.1
	// busyCores is the CPU use from which the goroutine that paces the load can be the limit.
	busyCores = 0.85
)

// toolErrors are failures of probebench itself, or of its route to the app, which may have caused misses.
func toolErrors(r *run) []conclusion {
	var all []conclusion
	for _, fault := range r.Faults {
		if ended := lo.FromPtr(r.Ended); ended.Reason == report.EndTargetLost && fault.Start > ended.At {
			continue // the loss of the pod broke the tunnel, and earlyEnd reports that
		}
		kind, message := findings.Lookup(string(fault.ID)), words.Capitalised(fault.Message)
		if fault.Count > 1 {
			message += fmt.Sprintf(" (%d times)", fault.Count)
		}
		all = append(all, conclusion{
			Kind: kind, Severity: findings.Warning, Effect: findings.ToolError, Reason: cmp.Or(fault.Message, "probebench failed"),
			Message: message + ". That says nothing about the app.", Remedy: cmp.Or(fault.Remedy, remedyForFault[kind]),
		})
	}
	return append(all, loadToolErrors(r.Load)...)
}

var remedyForFault = map[*findings.Kind]string{
	findings.GeneratorLimit: "Raise the limit on open files (ulimit -n), keep connections open, or ask for less load.",
	findings.TunnelFault:    "Run again, or run with --in-cluster, which needs no tunnel.",
}

func loadToolErrors(load *report.Load) (all []conclusion) {
	add := func(class report.LoadError, kind *findings.Kind, reason, remedy string) {
		if count := lo.FromPtr(load).ErrorClasses[class]; count > 0 {
			all = append(all, conclusion{
				Kind: kind, Effect: findings.ToolError, Reason: reason, Remedy: remedy,
				Message: fmt.Sprintf("%s failed because %s. That says nothing about the app.", words.Count(count, "load request"), reason),
			})
		}
	}
	add(report.LoadNoFiles, findings.GeneratorLimit, "probebench ran out of file descriptors",
		"Raise the limit (ulimit -n), or cap the requests in flight with --concurrency.")
	add(report.LoadNoPorts, findings.GeneratorLimit, "this machine ran out of local ports",
		"Keep connections open, widen net.ipv4.ip_local_port_range, or spread the load with --load-pods.")
	add(report.LoadTunnel, findings.TunnelFault, "the load's tunnel broke", remedyForFault[findings.TunnelFault])
	return all
}

// toolLimits are times in which probebench did less than it was asked to. They cannot cause a miss, but can hide one.
func toolLimits(r *run) (all []conclusion) {
	long := lo.Filter(r.toolPauses, func(pause report.Span, _ int) bool { return pause.Length() >= longPause })
	for _, index := range r.stagesOf(report.StageMeasured) {
		if span := r.Stages[index].Span; overlap(long, span) > span.Length()*mostPaused {
			all = append(all, generatorLimit("probebench itself was suspended or starved of CPU for part of the run", fmt.Sprintf(
				"For %s of a %s stage probebench did not get to run, and so neither loaded nor probed the app.", overlap(long, span), span.Length()))...)
		}
	}
	if g := r.Generator; g != nil && r.Load != nil && g.ThrottledShare > mostThrottled {
		all = append(all, generatorLimit("probebench was throttled by its own CPU limit", fmt.Sprintf(
			"Its CPU limit of %s cores held probebench back in %s of the scheduler's periods, so the load came in bursts, or less of it than asked for.",
			words.Number(g.Cores), words.Percent(g.ThrottledShare)))...)
	}
	return all
}

func generatorLimit(reason, message string) []conclusion {
	return []conclusion{{
		Kind: findings.GeneratorLimit, Effect: findings.Doubt, Reason: reason, Message: message,
		Remedy: "Give probebench more CPU or a quieter machine, ask for less load, or spread it with --load-pods.",
	}}
}

// fellBehind says that requests were overdue for want of probebench's own CPU.
func fellBehind(stage report.Stage) bool {
	return stage.Load != nil && stage.Load.Behind > stage.Load.Duration/10
}

// shortOfCPU says that probebench may not have been able to keep its own pace.
func (r *run) shortOfCPU(stage report.Stage) bool {
	g := r.Generator
	return fellBehind(stage) || g != nil && (g.PeakCPU*g.Cores >= busyCores*min(g.Cores, 1) || g.ThrottledShare > mostThrottled ||
		g.SchedulingDelay.P50.Duration() > 5*time.Millisecond)
}

// earlyEnd is for a run that did not go through all of its stages.
func earlyEnd(r *run) []conclusion {
	switch ended := lo.FromPtr(r.Ended); {
	case len(r.Probes) == 0:
		return doubt("the run has no probe")
	case !r.cutShort(), ended.Reason == report.EndNeverReady:
		return nil // for an app that never answered, the probe rules give the reason
	case ended.Reason == report.EndTargetLost:
		return []conclusion{{Effect: findings.ToolError, Reason: cmp.Or(ended.Detail, "the pod went away in mid-run")}}
	case ended.Reason == report.EndAppExited:
		return r.appExited(ended)
	case ended.Detail != "":
		return doubt("the run could not go on: " + ended.Detail)
	default:
		return doubt(fmt.Sprintf("the run was interrupted after %s", ended.At))
	}
}

// appExited fails an app that died after it had answered. One that never got
// that far was more likely started wrongly, and says nothing about its probes.
func (r *run) appExited(ended report.Ending) []conclusion {
	exit := conclusion{
		Kind: findings.AppExited, Effect: findings.Doubt, Reason: fmt.Sprintf("the app ended by itself (%s)", ended.Detail),
		Message: fmt.Sprintf("The app ended by itself (%s) %s into the run.", ended.Detail, ended.At),
		Remedy:  "Whatever it printed last is on standard error.",
	}
	if ended.Detail == "exit status 0" {
		exit.Remedy = "It seems to have gone into the background. The command must stay in the foreground, as a container's does."
	}
	if !slices.ContainsFunc(r.probes, func(p *probe) bool { return p.raw.anyPassed() }) {
		exit.Severity = findings.Warning
		exit.Summary = fmt.Sprintf("The app %s as it started (%s), so its probes could not be measured.", lo.Ternary(ended.Detail == "exit status 0", "ended", "crashed"), ended.Detail)
	}
	return []conclusion{exit}
}
