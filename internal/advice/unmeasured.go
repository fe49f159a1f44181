package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// JudgeFindings gives a verdict to a record that has findings and no measurements.
func JudgeFindings(record *report.Record) {
	applyWaivers(record)
	sortByWeight(record.Findings)
	counts := map[report.Severity]int{}
	for _, f := range record.Findings {
		if !f.Waived {
			counts[f.Severity]++
		}
	}
	record.Verdict, record.InconclusiveReasons = report.Pass, []string{}
	if counts[report.SeverityError] > 0 {
		record.Verdict = report.Fail
	}
	record.Summary = fmt.Sprintf("%s: %s, %s and %s.", counted(len(record.Probes), "probe"),
		counted(counts[report.SeverityError], "error"), counted(counts[report.SeverityWarning], "warning"), counted(counts[report.SeverityNote], "note"))
	if len(record.Probes) == 0 {
		record.Summary = "No container there has a probe."
	}
}

// JudgeAttempts gives a verdict to a record in which each probe was sent once.
func JudgeAttempts(record *report.Record) {
	record.Findings = slices.DeleteFunc(record.Findings, func(f report.Finding) bool { return !slices.Contains(readFromManifest, f.ID) })
	j := &judgement{Record: record}
	j.judgeOwnMeans()
	j.judgeEnding()
	var passed, missed int
	for i := range record.Probes {
		s := &subject{Probe: &record.Probes[i]}
		j.subjects = append(j.subjects, s)
		switch {
		case s.Skipped != nil:
			j.doubt(s.title() + " was skipped: " + *s.Skipped)
		case s.Result.Passed():
			passed++
		case s.Result == prober.Failure, s.Result == prober.Discarded:
			missed++
		}
	}
	j.judgePod()
	record.Notes = nil
	applyWaivers(record)

	failure := ""
	if i := slices.IndexFunc(record.Findings, isBlocking); i >= 0 {
		failure = record.Findings[i].Message
	} else if missed > 0 {
		failure = fmt.Sprintf("%d of %s did not pass; probebench run looks for the cause.", missed, counted(passed+missed, "probe"))
	}
	j.decide(failure, j.doubts, fmt.Sprintf("The kubelet would pass %s, this once.", counted(passed, "probe")))
}
