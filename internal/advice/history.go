package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/audit"
	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// JudgeAudit gives a verdict to a record of what a cluster knows, and to each of its workloads, and ranks them.
func JudgeAudit(record *report.Record) {
	r, history := &run{Record: record}, record.History
	probes := lo.GroupBy(record.Probes, func(p report.Probe) [2]string { return [2]string{p.Namespace, workloadOf(p)} })
	settings := lo.GroupBy(manifestFindings(r), func(c conclusion) [2]string { return [2]string{c.Namespace, c.Workload} })
	unread := audit.Unread(history)
	all := slices.Clone(unread)
	for i, w := range history.Workloads {
		name := [2]string{w.Namespace, w.Name}
		own := lo.Map(audit.Check(history, w), func(f audit.Finding, _ int) conclusion {
			probe, _ := lo.Find(probes[name], func(p report.Probe) bool { return p.Container == f.Container && p.Role == f.Role })
			f.Probe = probe.ID
			return f.Conclusion
		})
		if r.decide(own).Effect == findings.NoEffect {
			own = append(own, audit.Gaps(history, w, len(probes[name]) > 0)...)
		}
		own = append(own, settings[name]...)
		effect := max(r.decide(own).Effect, lo.Ternary(w.Pods == 0 || len(unread) > 0, findings.Doubt, findings.NoEffect))
		history.Workloads[i].Verdict, all = report.Verdict(effect.Verdict()), append(all, own...)
	}
	if !slices.ContainsFunc(history.Workloads, report.Workload.HasEvidence) {
		all = append(all, doubt("no container with a probe runs there")...)
	}

	decision := r.decide(all)
	r.write(decision, "")
	audit.Rank(record)
	r.Summary = auditSummary(record, decision)
}

func auditSummary(record *report.Record, d findings.Decision) string {
	workloads, worst := record.History.Workloads, lo.FirstOrEmpty(record.Findings)
	failing := lo.CountBy(workloads, func(w report.Workload) bool { return w.Verdict == report.Fail })
	switch {
	case len(workloads) == 0 && len(record.History.Unread) == 0:
		return "No workload was found. Check the namespace, and any selector."
	case d.Effect == findings.Fail && len(workloads) == 1:
		return worst.Message
	case d.Effect == findings.Fail:
		return fmt.Sprintf("%d of %s %s. The worst is %s, with %s.", failing, words.Count(len(workloads), "workload"), lo.Ternary(failing == 1, "fails", "fail"), worst.Workload, worst.ID)
	case d.Effect == findings.Doubt:
		return fmt.Sprintf("No error was found in %s, but %s.", words.Count(len(workloads), "workload"), d.Reasons()[0])
	}
	warnings := lo.CountBy(record.Findings, func(f report.Finding) bool { return f.Severity == report.SeverityWarning && !f.Waived })
	return fmt.Sprintf("The cluster shows no error in %s, and %s.", words.Count(len(workloads), "workload"), words.Count(warnings, "warning"))
}

// workloadOf is as in "deployment/api".
func workloadOf(p report.Probe) string { return strings.ToLower(p.Kind) + "/" + p.Workload }

// historyFindings are the audit's findings on the containers that a run probes.
func (r *run) historyFindings() (all []audit.Finding) {
	for _, w := range lo.FromPtr(r.History).Workloads {
		all = append(all, lo.Filter(audit.Check(r.History, w), func(f audit.Finding, _ int) bool {
			return slices.ContainsFunc(r.Probes, func(p report.Probe) bool { return p.Container == f.Container })
		})...)
	}
	return all
}

// history sets what the cluster knows beside what the run measured.
func history(r *run) (all []conclusion) {
	for _, f := range r.history {
		p, found := lo.Find(r.probes, func(p *probe) bool { return p.Container == f.Container && p.Role == f.Role })
		if !found {
			all = append(all, f.Conclusion)
		} else if c, stands := p.besideHistory(f); stands {
			c.Probe, c.Place = p.ID, p.Source
			all = append(all, c)
		}
	}
	// A run measures latency itself, so it needs the kubelet's counters only to explain a restart.
	for _, u := range lo.FromPtr(r.History).Unread {
		if u.Evidence != report.EvidenceCounters {
			all = append(all, conclusion{Note: fmt.Sprintf("The workload's %s could not be read: %s.", u.Evidence, u.Reason)})
		}
	}
	return all
}

// besideHistory weighs what the real kubelet met against the probe's own samples.
func (p *probe) besideHistory(f audit.Finding) (c conclusion, stands bool) {
	c = f.Conclusion
	tripped := f.IsRestart() || c.Kind == findings.ReadinessFlaps
	measured := p.failing && !p.isDown() || p.killedDuringStartup()
	overridden := p.Declared != nil && *p.Declared != *p.Settings
	switch {
	case measured:
		// The run's own finding has the cause. That the kubelet has already acted on it is worth adding.
		c.Remedy, c.Snippet = "This run met the fault too: see the probe's other finding.", ""
		return c, tripped && c.Kind != findings.KilledDuringStartup
	case c.Severity != findings.Error:
	case overridden && len(p.corrected) > 0 && p.try(p.corrected, *p.Declared).fails():
		// The run met what trips the workload's own settings, and judges others.
		c.Severity = findings.Warning
	case !tripped || overridden:
		c.Severity, c.Effect, c.Reason = findings.Warning, findings.Doubt, p.title()+" "+c.Reason+", which this run does not explain"
	default:
		c.NoAdvice = "The run did not meet what makes the real kubelet act, so it cannot size a setting. The finding has the command that would."
	}
	return c, true
}

// isDown says that the probe was refused by a live container that keeps ending, which says nothing of its port.
func (p *probe) isDown() bool {
	pod := lo.FromPtr(p.run.Pod)
	return pod.CloneOf == "" && wasRefused(p.idle()) && slices.ContainsFunc(p.run.history, func(f audit.Finding) bool {
		return f.IsRestart() && f.Container == p.Container && slices.Contains(f.Pods, pod.Name)
	})
}

func wasRefused(t timeline) bool {
	return len(t) > 0 && 2*lo.CountBy(t, func(s point) bool { return lostConnection(*s.Sample) }) > len(t)
}
