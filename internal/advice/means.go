package advice

import (
	"cmp"
	"fmt"
	"time"

	"github.com/probebench/probebench/report"
)

// blindPause is long enough to hide a stall of the app.
const blindPause report.Millis = 500

const (
	mostBlindShare = 0.05
	mostThrottled  = 0.1
	// busyCores is where the goroutine that paces the load can be the limit.
	busyCores = 0.85
)

// judgeOwnMeans asks whether probebench, and its way to the app, can be trusted.
func (j *judgement) judgeOwnMeans() {
	for _, fault := range j.Faults {
		message := fault.Message
		if fault.Count > 1 {
			message += fmt.Sprintf(" (%d times)", fault.Count)
		}
		j.find(report.Finding{
			ID: fault.ID, Severity: report.SeverityWarning, Basis: report.Observed,
			Message: capitalised(message) + ". That says nothing about the app.",
			Remedy:  cmp.Or(fault.Remedy, remedyForFault[fault.ID]),
		})
		j.blameSelf(fault.Message)
	}
	if j.Load != nil {
		j.judgeLoadMeans(j.Load.ErrorClasses)
	}

	for _, stage := range j.Stages {
		if blind := blindTime(ownPauses(j.Record), stage); stage.Kind == report.StageMeasured && blind > stage.Length()*mostBlindShare {
			j.findGeneratorLimit(fmt.Sprintf("For %s of a %s stage probebench did not get to run, and so neither loaded nor probed the app.", blind, stage.Length()))
			j.doubt("probebench itself was suspended or starved of CPU for part of the run")
		}
	}
	if j.Generator != nil && j.Load != nil && j.Generator.ThrottledShare > mostThrottled {
		j.findGeneratorLimit(fmt.Sprintf("Its CPU limit of %s cores held probebench back in %s of the scheduler's periods, "+
			"so the load came in bursts, or less of it than asked for.", number(j.Generator.Cores), percent(j.Generator.ThrottledShare)))
		j.doubt("probebench was throttled by its own CPU limit")
	}
}

var remedyForFault = map[report.FindingID]string{
	report.GeneratorLimit:     "Raise the limit on open files (ulimit -n), keep connections open, or ask for less load.",
	report.TunnelFault:        "Run again, or run with --in-cluster, which needs no tunnel.",
	report.UnreachableFromJob: "Let the Job's pod through the NetworkPolicy or the mesh, or use a port-forward.",
}

func (j *judgement) judgeLoadMeans(classes map[report.LoadError]int64) {
	for _, own := range []struct {
		class        report.LoadError
		id           report.FindingID
		what, remedy string
	}{
		{report.LoadNoFiles, report.GeneratorLimit, "probebench ran out of file descriptors",
			"Raise the limit (ulimit -n), or cap the requests in flight with --concurrency."},
		{report.LoadNoPorts, report.GeneratorLimit, "this machine ran out of local ports",
			"Keep connections open, widen net.ipv4.ip_local_port_range, or spread the load with --load-pods."},
		{report.LoadTunnel, report.TunnelFault, "the load's tunnel broke", remedyForFault[report.TunnelFault]},
	} {
		if count := classes[own.class]; count > 0 {
			j.find(report.Finding{
				ID: own.id, Severity: report.SeverityWarning, Basis: report.Observed, Remedy: own.remedy,
				Message: fmt.Sprintf("%s failed because %s. That says nothing about the app.", counted(count, "load request"), own.what),
			})
			j.blameSelf(own.what)
		}
	}
}

func blindTime(pauses []report.Span, stage report.Stage) report.Millis {
	var long []report.Span
	for _, pause := range pauses {
		if pause.Length() >= blindPause {
			long = append(long, pause)
		}
	}
	return overlap(long, stage.Span)
}

// fellBehind says that requests were overdue for want of probebench's own CPU.
func fellBehind(stage report.Stage) bool {
	return stage.Load != nil && stage.Load.Behind > stage.Load.Duration/10
}

// generatorSaturated says whether probebench had too little CPU to be sure of its own pace.
func generatorSaturated(record *report.Record, stage report.Stage) bool {
	g := record.Generator
	return fellBehind(stage) || g != nil && (g.PeakCPU*g.Cores >= busyCores*min(g.Cores, 1) || g.ThrottledShare > mostThrottled ||
		g.SchedulingDelay.P50.Duration() > 5*time.Millisecond)
}

func (j *judgement) findGeneratorLimit(message string) {
	if j.has(report.GeneratorLimit) {
		return
	}
	j.find(report.Finding{
		ID: report.GeneratorLimit, Severity: report.SeverityWarning, Basis: report.Observed, Message: message,
		Remedy: "Give probebench more CPU or a quieter machine, ask for less load, or spread it with --load-pods.",
	})
}

func (j *judgement) judgeEnding() {
	if j.Ended == nil {
		return
	}
	switch detail := j.Ended.Detail; j.Ended.Reason {
	case report.EndInterrupted:
		j.doubt(fmt.Sprintf("the run was interrupted after %s", j.Ended.At))
	case report.EndTargetLost:
		j.blameSelf(cmp.Or(detail, "the pod went away in mid-run"))
	case report.EndAppExited:
		j.judgeExit(detail)
	case report.EndHopeless, report.EndNeverReady:
	}
}

// judgeExit fails an app that died after it had answered. One that never got
// that far was more likely started wrongly, and says nothing about its probes.
func (j *judgement) judgeExit(detail string) {
	finding := report.Finding{
		ID: report.AppExited, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("The app ended by itself (%s) %s into the run.", detail, j.Ended.At),
		Remedy:  "Whatever it printed last is on standard error.",
	}
	if detail == "exit status 0" {
		finding.Remedy = "It seems to have gone into the background. The command must stay in the foreground, as a container's does."
	}
	for _, s := range j.subjects {
		if s.seen.anyPassed() {
			finding.Severity = report.SeverityError
		}
	}
	j.find(finding)
	j.doubt(fmt.Sprintf("the app ended by itself (%s)", detail))
}
