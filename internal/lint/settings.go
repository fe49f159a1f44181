package lint

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/targets"
)

func restartBeforeUnready(p subject) *findings.Conclusion {
	if p.Role != targets.Liveness || p.readiness == nil || !sameCheck(p.Request, p.readiness.Request) {
		return nil
	}
	live, ready := p.Settings, p.readiness.Settings
	if live.DetectSeconds() > ready.DetectSeconds() {
		return nil
	}
	// With this many, liveness still waits at its earliest phase when readiness trips at its latest.
	threshold := 1 + (ready.DetectSeconds()+live.PeriodSeconds-1)/live.PeriodSeconds
	return &findings.Conclusion{
		Kind: findings.RestartBeforeUnready,
		Message: fmt.Sprintf("Liveness sends the same check as readiness and acts no later (within %d s of a hang, against %d s), "+
			"so a busy container is restarted before taking it out of service can relieve it.",
			live.DetectSeconds(), ready.DetectSeconds()),
		Remedy:  "Let liveness wait longer than readiness, or give it a cheaper check that only a restart can mend.",
		Snippet: fmt.Sprintf("livenessProbe:\n  failureThreshold: %d", threshold),
	}
}

func sameCheck(a, b targets.Request) bool {
	return a.Fingerprint() == b.Fingerprint() && slices.Equal(a.Headers, b.Headers) && (a.Port != 0 || a.Handler == targets.Exec)
}

func singleMiss(p subject) *findings.Conclusion {
	if p.Role != targets.Liveness || p.Settings.FailureThreshold != 1 {
		return nil
	}
	return &findings.Conclusion{
		Kind:    findings.SingleMissRestarts,
		Message: "With failureThreshold: 1, one slow or failed check restarts the container. A garbage collection or a busy node is enough.",
		Remedy:  "Allow 3 failures or more. If a hang must be noticed as soon, shorten the period.",
	}
}

func tcpLiveness(p subject) *findings.Conclusion {
	if p.Role != targets.Liveness || p.Request.Handler != targets.TCPSocket {
		return nil
	}
	return &findings.Conclusion{
		Kind: findings.BlindProbe, Severity: findings.Note,
		Message: "The kernel completes a TCP handshake without the app, so a frozen process passes until its accept queue is full.",
		Remedy:  "Use an httpGet, grpc or exec check that the app itself has to answer.",
	}
}

func startupBudget(p subject) *findings.Conclusion {
	if p.Role != targets.Liveness || p.Kind == targets.KindURL || slices.Contains(p.Container.Roles, targets.Startup) {
		return nil
	}
	return &findings.Conclusion{
		Kind: findings.StartupBudget,
		Message: fmt.Sprintf("With no startup probe, liveness may restart an app that needs more than %d s to start.",
			p.Settings.StartBudgetSeconds()),
		Remedy: "If a start can take longer, add a startupProbe. To time one, give probebench run the app's command after --, or --clone.",
	}
}

func defaultTimeout(p subject) *findings.Conclusion {
	// A flag may have overridden the default.
	if !p.TimeoutDefaulted || p.Settings.TimeoutSeconds != targets.DefaultSettings().TimeoutSeconds {
		return nil
	}
	return &findings.Conclusion{
		Kind:    findings.DefaultTimeout,
		Message: "timeoutSeconds is not set, so a check that takes more than 1 s fails.",
		Remedy:  "Measure the check under load with probebench run, and set the timeout from that.",
	}
}

func timeoutExceedsPeriod(p subject) *findings.Conclusion {
	if p.Settings.TimeoutSeconds <= p.Settings.PeriodSeconds {
		return nil
	}
	return &findings.Conclusion{
		Kind: findings.TimeoutExceedsPeriod,
		Message: fmt.Sprintf("The timeout (%d s) is longer than the period (%d s). Checks never overlap, "+
			"so on a hung app the timeout sets the pace and the probe takes up to %d s to notice.",
			p.Settings.TimeoutSeconds, p.Settings.PeriodSeconds, p.Settings.DetectSeconds()),
		Remedy: "If that is too long, lower timeoutSeconds or failureThreshold.",
	}
}
