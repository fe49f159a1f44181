package advice

import (
	"fmt"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// JudgeFindings gives a verdict to a record that has findings and no measurements.
func JudgeFindings(record *report.Record) {
	r := &run{Record: record}
	all := manifestFindings(r)
	unread := lo.CountBy(r.Findings, func(f report.Finding) bool {
		return f.ID == report.NotRead && f.Source != "" && f.Severity != report.SeverityNote
	})
	if unread > 0 && len(r.Probes) == 0 {
		all = append(all, doubt("none of the probes there could be read")...)
	}
	r.write(r.decide(all), "")
	count := func(severity report.Severity) string {
		return words.Count(lo.CountBy(r.Findings, func(f report.Finding) bool { return f.Severity == severity && !f.Waived }), string(severity))
	}
	r.Summary = fmt.Sprintf("%s: %s, %s and %s.", words.Count(len(r.Probes), "probe"),
		count(report.SeverityError), count(report.SeverityWarning), count(report.SeverityNote))
	if unread > 0 {
		r.Summary += " " + words.Count(unread, "place") + " that may set probes could not be read."
	}
}

// JudgeAttempts gives a verdict to a record in which each probe was sent once.
func JudgeAttempts(record *report.Record) {
	r := runOf(record)
	sent := lo.CountBy(r.Probes, func(p report.Probe) bool { return p.Result != "" })
	missed := sent - lo.CountBy(r.Probes, func(p report.Probe) bool { return p.Result.Passed() })
	all := r.apply([]func(*run) []conclusion{manifestFindings, toolErrors, earlyEnd, podDoubts}, []func(*probe) []conclusion{skipped, loopbackOnly, podFacts})
	if missed > 0 {
		all = append(all, conclusion{
			Effect: findings.Fail, Message: fmt.Sprintf("%d of %s did not pass; probebench run looks for the cause.", missed, words.Count(sent, "probe")),
		})
	}
	r.write(r.decide(all), fmt.Sprintf("%s passed, each sent once. That says nothing of how they do under load.", words.Count(sent, "probe")))
	r.Notes = nil
}
