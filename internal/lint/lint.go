// Package lint finds what is wrong with probes from their settings alone.
package lint

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Check lists the findings on each probe, at that probe's index.
func Check(probes []targets.Probe) [][]report.Finding {
	readiness := map[containerKey]*targets.Probe{}
	for i, probe := range probes {
		if probe.Role == targets.Readiness && len(probe.Problems) == 0 {
			readiness[containerOf(probe)] = &probes[i]
		}
	}
	all := make([][]report.Finding, len(probes))
	for i, probe := range probes {
		all[i] = check(subject{probe, readiness[containerOf(probe)]})
	}
	return all
}

type containerKey struct{ file, namespace, kind, workload, name string }

func containerOf(p targets.Probe) containerKey {
	return containerKey{p.Source.File, p.Namespace, p.Kind, p.Workload, p.Container.Name}
}

// subject is a probe, and the readiness probe of its container if there is one.
type subject struct {
	targets.Probe
	readiness *targets.Probe
}

// rules return nil where they have nothing to say.
var rules = []func(subject) *findings.Conclusion{
	unknownPortName, execNeedsShell, execCannotFail,
	restartBeforeUnready, singleMiss, tcpLiveness, startupBudget, defaultTimeout, timeoutExceedsPeriod, preStop,
}

func check(probe subject) (found []report.Finding) {
	add := func(c findings.Conclusion, source targets.Source) {
		found = append(found, report.Finding{
			ID: report.FindingID(c.Kind.ID), Probe: probe.ID(), Workload: strings.ToLower(probe.Kind) + "/" + probe.Workload, Namespace: probe.Namespace,
			Source: source.String(), Severity: report.Severity(cmp.Or(c.Severity, c.Kind.Severity)),
			Basis: report.Observed, Message: c.Message, Remedy: c.Remedy, Snippet: c.Snippet,
		})
	}
	for _, problem := range probe.Problems {
		add(invalidProbe(problem), problem.Source)
	}
	for _, repeat := range probe.Repeats {
		add(findings.Conclusion{
			Kind: findings.InvalidProbe, Severity: findings.Warning, Message: repeat.Message + ".",
			Remedy: "Remove one. The probe is the same either way, but strict validation rejects the file.",
		}, repeat.Source)
	}
	for _, rule := range rules {
		// What an invalid probe's settings are is not known yet.
		if len(probe.Problems) > 0 {
			break
		}
		if c := rule(probe); c != nil {
			add(*c, probe.Source)
		}
	}
	return found
}

func invalidProbe(problem targets.Problem) findings.Conclusion {
	return findings.Conclusion{
		Kind:    findings.InvalidProbe,
		Message: problem.Message + endOfSentence(problem.Message),
		Remedy: "Correct it: as written, the probe is rejected or loses the field. " +
			"If the file is only a patch or a template, lint what it renders to.",
	}
}

func endOfSentence(text string) string {
	if text == "" || text[len(text)-1] == '?' {
		return ""
	}
	return "."
}

func unknownPortName(p subject) *findings.Conclusion {
	if p.Request.PortName == "" || p.Request.Port != 0 || p.Partial {
		return nil
	}
	return &findings.Conclusion{
		Kind: findings.UnknownPortName,
		Message: fmt.Sprintf("The container declares no port named %q, so the kubelet cannot send this probe and %s.",
			p.Request.PortName, neverCounted(p.Role)),
		Remedy:  "Give the port as a number, or declare the name on this container. Another container's ports do not count.",
		Snippet: fmt.Sprintf("ports:\n  - name: %s\n    containerPort: PORT", p.Request.PortName),
	}
}

// neverCounted is what comes of a probe whose every result the kubelet discards.
func neverCounted(role targets.Role) string {
	switch role {
	case targets.Liveness:
		return "a hung container is never restarted"
	case targets.Readiness:
		return "the pod never becomes ready"
	default:
		return "the container never counts as started"
	}
}

// NoReadinessProbe is the finding on a container that gets a Service's traffic and has no such probe.
func NoReadinessProbe(u targets.Unguarded) report.Finding {
	return report.Finding{
		ID: report.NoReadinessProbe, Workload: strings.ToLower(u.Kind) + "/" + u.Workload, Namespace: u.Namespace, Source: u.Source.String(),
		Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("Service %s sends traffic to container %s, which has no readiness probe. It gets requests before it listens, and while it cannot serve them.", u.Service, u.Container),
		Remedy:  "Add a readinessProbe that passes once the app can serve. run --propose works one out.",
	}
}

// NotRead is the finding on a place that was not linted.
func NotRead(u targets.Unread) report.Finding {
	return report.Finding{
		ID: report.NotRead, Source: u.Source.String(), Basis: report.Observed, Message: u.Reason, Remedy: cmp.Or(u.Remedy, "Correct the file."),
		Severity: lo.If(u.Broken, report.SeverityError).ElseIf(u.HoldsNoProbe, report.SeverityNote).Else(report.SeverityWarning),
	}
}

// NoProbe is the finding on input that has none, so that a clean result is not taken for a check.
func NoProbe() report.Finding {
	return report.Finding{
		ID: report.NotRead, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: "No container there has a probe, so nothing was checked.", Remedy: "If the app should have probes, run --propose --health-path /path works them out.",
	}
}
