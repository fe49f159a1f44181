package audit

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report"
)

// urgent lists the kinds that come first among findings of one severity, the last the most urgent.
var urgent = []*findings.Kind{
	findings.NoReadinessProbe, findings.ThinMargin, findings.FlakyCheck, findings.NotRead, findings.ResultDiscarded, findings.ReadinessFlaps,
	findings.NeverReady, findings.Crashing, findings.OOMKilled, findings.RestartedByProbe, findings.KilledDuringStartup,
}

var severities = []findings.Severity{findings.Note, findings.Warning, findings.Error}

// compare is negative if the first finding is the worse.
func compare(aKind *findings.Kind, a findings.Severity, bKind *findings.Kind, b findings.Severity) int {
	return cmp.Or(slices.Index(severities, b)-slices.Index(severities, a), slices.Index(urgent, bKind)-slices.Index(urgent, aKind))
}

// Rank sorts a record's workloads by their worst finding and then by their restarts, and its findings likewise.
func Rank(record *report.Record) {
	type name struct{ namespace, workload string }
	restarts := lo.Associate(record.History.Workloads, func(w report.Workload) (name, int) {
		return name{w.Namespace, w.Name}, lo.SumBy(w.Containers, func(c report.ContainerHistory) int { return c.Restarts })
	})
	weight := func(f report.Finding) findings.Severity {
		return lo.Ternary(f.Waived, "", findings.Severity(f.Severity))
	}
	kinds := lo.KeyBy(findings.All(), func(kind *findings.Kind) report.FindingID { return report.FindingID(kind.ID) })
	slices.SortStableFunc(record.Findings, func(a, b report.Finding) int {
		return cmp.Or(compare(kinds[a.ID], weight(a), kinds[b.ID], weight(b)), restarts[name{b.Namespace, b.Workload}]-restarts[name{a.Namespace, a.Workload}])
	})

	// A higher score comes first. A workload without an error or a warning has none, and comes after those that have pods.
	score := map[name]int{}
	for i, f := range slices.Backward(record.Findings) {
		if !f.Waived && f.Severity != report.SeverityNote {
			score[name{f.Namespace, f.Workload}] = len(record.Findings) - i
		}
	}
	slices.SortStableFunc(record.History.Workloads, func(a, b report.Workload) int {
		return cmp.Or(score[name{b.Namespace, b.Name}]-score[name{a.Namespace, a.Name}], min(len(b.Containers), 1)-min(len(a.Containers), 1),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
