package audit

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// restartsWithAllEvents is how many restarts it takes, at four events each, until the kubelet begins to drop a pod's events.
const restartsWithAllEvents = 4

// restarts says why the container last ended. An exit never names a probe, so only a Killing event proves a probe's kill.
func (c container) restarts() []Finding {
	exit := lo.FromPtr(c.LastExit)
	killers := lo.Filter(c.Probes, func(p report.ProbeHistory, _ int) bool { return p.Role != targets.Readiness })
	killer := lo.MaxBy(killers, func(a, b report.ProbeHistory) bool { return a.LastKill.After(b.LastKill) })
	killed := killer.Kills > 0 && c.age(killer.LastKill) <= c.since

	var found []Finding
	switch suspect, suspected := lo.Find(killers, c.looksLikeKill); {
	case c.LastExit == nil, c.age(exit.FinishedAt) > c.since && c.running():
	case exit.Reason == "OOMKilled":
		found = append(found, c.oomKilled())
	case killed && !killer.LastKill.Before(exit.StartedAt):
	case c.running() && (exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown" || !c.LastStop.IsZero() && !c.LastStop.Before(exit.StartedAt)):
		// Its node restarted, or the kubelet replaced it, and it runs again.
	case suspected:
		f := c.killedBy(suspect, exit.FinishedAt)
		f.Inferred = true
		f.Message += " No event names the last kill: it is inferred from the exit status, the container's lifetime and the probe's failures."
		return []Finding{f}
	case c.LastStop.Before(exit.FinishedAt.Add(-recent)) && !slices.ContainsFunc(killers, c.mayHaveKilled):
		found = append(found, c.crashing(len(killers) > 0))
	case !killed:
		found = append(found, c.unexplained())
	}
	if killed {
		found = append(found, c.killedBy(killer, killer.LastKill))
	}
	for i := range found {
		found[i].restarts = max(c.Restarts, 1)
	}
	return found
}

func lifetimeOf(exit *report.Exit) time.Duration {
	if exit.StartedAt.IsZero() || exit.StartedAt.Unix() == 0 {
		return 0 // it could not be started
	}
	return exit.FinishedAt.Sub(exit.StartedAt)
}

// tookASignal holds for an app that stopped in good order, and for one that SIGTERM or SIGKILL ended.
func tookASignal(exit *report.Exit) bool {
	return slices.Contains([]int{0, 128 + 9, 128 + 15}, exit.Status)
}

// countedFailures is known only if the counters began before the last exit, and were read after it.
func (c container) countedFailures(p report.ProbeHistory) (failed int, known bool) {
	counters := lo.FromPtr(p.Counters)
	sinceExit := lo.Ternary(c.running(), int(c.age(c.RunningSince)/p.Settings.Period())+1, 0)
	return counters.Failed, c.CountedAt.After(c.LastExit.FinishedAt) && counters.Passed+counters.Failed > sinceExit
}

// failedBeforeExit says that an event shows the probe failing until the container last ended.
func (c container) failedBeforeExit(p report.ProbeHistory) bool {
	from := c.LastExit.FinishedAt.Add(-time.Duration(p.GraceSeconds+p.Settings.DetectSeconds()) * time.Second)
	return p.Settings.FailureThreshold <= lo.SumBy(p.Misses, func(m report.MissEvent) int {
		return lo.Ternary(!m.Discarded && m.Last.After(from) && !m.First.After(c.LastExit.FinishedAt), m.Count, 0)
	})
}

// mayHaveKilled is false where some evidence rules the probe out as the cause of the last exit.
func (c container) mayHaveKilled(p report.ProbeHistory) bool {
	failed, counted := c.countedFailures(p)
	allEvents := c.eventsRead && c.age(c.LastExit.FinishedAt) < recent && c.Restarts <= restartsWithAllEvents && c.alone
	switch threshold := p.Settings.FailureThreshold; {
	case lifetimeOf(c.LastExit)+time.Second < time.Duration(p.Settings.StartBudgetSeconds())*time.Second:
		return false
	case counted:
		// A crash leaves a stray failure too, and a kill takes a whole threshold of them.
		return failed >= threshold && (p.Kills > 0 || tookASignal(c.LastExit) || 2*failed > threshold*c.Restarts && !allEvents)
	default:
		return !allEvents || c.failedBeforeExit(p)
	}
}

// looksLikeKill says that the last exit has the signs of the probe's kill, though no event names it.
func (c container) looksLikeKill(p report.ProbeHistory) bool {
	if c.LastExit == nil || !c.mayHaveKilled(p) {
		return false
	}
	failed, counted := c.countedFailures(p)
	enoughFailures := counted && failed >= p.Settings.FailureThreshold*max(c.Restarts, 1)
	// An app may exit with any status on SIGTERM, as Go programs do with 2.
	return (tookASignal(c.LastExit) || p.Kills > 0) && (enoughFailures || c.failedBeforeExit(p)) ||
		enoughFailures && p.Counters.Passed == 0 && c.Restarts > restartsWithAllEvents && c.killedAtFirstChance(p, c.LastExit.FinishedAt)
}

// killedAtFirstChance says that a kill came no later than it would if the probe had never passed.
func (c container) killedAtFirstChance(p report.ProbeHistory, at time.Time) bool {
	started := c.RunningSince
	if !c.running() || at.Before(started) || c.LastExit != nil && !at.After(c.LastExit.FinishedAt) {
		started = lo.FromPtr(c.LastExit).StartedAt
	}
	seconds := p.Settings.InitialDelaySeconds + p.Settings.DetectSeconds() + lo.Ternary(at.Equal(p.LastKill), 0, p.GraceSeconds)
	return !at.Before(started) && at.Sub(started) <= time.Duration(seconds)*time.Second+slack
}

func (c container) restartsInWords(last time.Time) string {
	if c.Restarts == 0 {
		return c.ago(last)
	}
	return words.Count(c.Restarts, "restart") + ", last " + c.ago(last)
}

func (c container) killedBy(p report.ProbeHistory, at time.Time) Finding {
	miss := commonest(p.Misses)
	f := Finding{Role: p.Role, command: watch, restarts: max(c.Restarts, 1), Conclusion: findings.Conclusion{
		Kind: findings.RestartedByProbe, Severity: c.severityAt(at),
		Reason:   fmt.Sprintf("has had the real kubelet restart pod %s (%s)", c.Pod, c.restartsInWords(at)),
		Evidence: fmt.Sprintf("killed by %s%s; %s", p.Role, onCause(miss), c.restartsInWords(at)),
		Message:  fmt.Sprintf("The %s probe had the kubelet kill %s (%s).%s", p.Role, c.title(), c.restartsInWords(at), kubeletSaid(miss)),
		Remedy: "The kubelet does not time a failed probe, so the cluster cannot tell which timeout would do, or whether the app had really hung. " +
			"This samples the pod under its real traffic, and adds no load.",
	}}
	if miss.Cause == prober.CauseStatus || miss.Cause == prober.CauseCannotStart {
		f.Remedy, f.command = "The probe gets a failure, which no timeout changes. Look at the app's log, and at the probe's path or command.", c.previousLog()
	}
	atOnce := c.killedAtFirstChance(p, at) || lo.FromPtr(p.Counters).Failed > 0 && p.Counters.Passed == 0
	_, hasStartup := c.probe(targets.Startup)
	notUpYet := miss.Cause == prober.CauseRefused || miss.Cause == prober.CauseNotServing || miss.Status == http.StatusServiceUnavailable
	switch {
	case p.Role == targets.Startup, atOnce && notUpYet && !hasStartup:
		f.Kind, f.Inferred, f.command = findings.KilledDuringStartup, p.Role != targets.Startup, probebench("run", " --clone")
		f.Reason = fmt.Sprintf("has the real kubelet kill pod %s before it has started (%s)", c.Pod, c.restartsInWords(at))
		f.Message += fmt.Sprintf(" It had not passed yet, and the app is sure to get only %d s to start. Either it needs longer, or it never answers this probe.", p.Settings.StartBudgetSeconds())
		f.Remedy = "This times the start on a copy that no probe kills, and sizes a startupProbe."
	case atOnce && !hasStartup:
		f.Message += " The kill came as soon after the start as it could, so the app may still have been starting."
		f.Remedy, f.command = "This times the start and the check on a copy that no probe kills.", probebench("run", " --clone")
	}
	return f
}

func (c container) previousLog() func(target, flags string) string {
	return c.kubectl("logs", " -c "+words.ForShell(c.Container)+" --previous")
}

// keepsEnding is false for a container that has since run much longer than it used to, as one does that crashed until its database was up.
func (c container) keepsEnding() bool {
	usual := max(lifetimeOf(c.LastExit), c.LastExit.FinishedAt.Sub(c.PodStarted)/time.Duration(max(c.Restarts, 1)))
	return !c.running() || c.age(c.RunningSince) < min(3*min(usual, recent)+30*time.Second, recent)
}

func (c container) oomKilled() Finding {
	at, limit := c.LastExit.FinishedAt, lo.Ternary(c.MemoryLimit == "", "with no limit of its own", "at its limit of "+c.MemoryLimit)
	return Finding{command: c.previousLog(), Conclusion: findings.Conclusion{
		Kind: findings.OOMKilled, Severity: c.severityAt(at), Evidence: fmt.Sprintf("out of memory %s; %s", limit, c.restartsInWords(at)),
		Message: fmt.Sprintf("The kernel killed %s for want of memory, %s (%s).", c.title(), limit, c.restartsInWords(at)),
		Remedy:  "No probe setting helps. Raise the memory limit, or find what the app holds on to.",
	}}
}

func (c container) crashing(hasKillers bool) Finding {
	exit := c.LastExit
	how := fmt.Sprintf("with status %d after %s", exit.Status, words.Age(lifetimeOf(exit)))
	f := Finding{command: c.previousLog(), Conclusion: findings.Conclusion{
		Kind: findings.Crashing, Severity: lo.Ternary(c.keepsEnding(), findings.Error, findings.Warning),
		Evidence: fmt.Sprintf("exited %s; %s", how, c.restartsInWords(exit.FinishedAt)),
		Message:  fmt.Sprintf("%s ended %s, and no probe ended it (%s).", words.Capitalised(c.title()), how, c.restartsInWords(exit.FinishedAt)),
		Remedy:   "No probe setting helps. Read what it printed last.",
	}}
	f.Inferred = hasKillers && slices.ContainsFunc(c.Probes, func(p report.ProbeHistory) bool {
		_, counted := c.countedFailures(p)
		return p.Role != targets.Readiness && !counted && lifetimeOf(exit) >= time.Duration(p.Settings.StartBudgetSeconds())*time.Second
	})
	if lifetimeOf(exit) == 0 && exit.Status == 128 {
		f.Remedy, f.command = "The runtime could not start its command. The pod's events say why.", c.kubectl("describe pod", "")
	}
	return f
}

func (c container) unexplained() Finding {
	exit := c.LastExit
	return Finding{command: c.kubectl("describe pod", ""), Conclusion: findings.Conclusion{
		Kind: findings.NotRead, Effect: lo.Ternary(c.keepsEnding(), findings.Doubt, findings.NoEffect),
		Reason:   fmt.Sprintf("pod %s restarts, and the evidence does not say why", c.Pod),
		Evidence: fmt.Sprintf("exit status %d, cause unknown; %s", exit.Status, c.restartsInWords(exit.FinishedAt)),
		Message: fmt.Sprintf("%s ended with status %d after %s (%s). What could be read does not tell a probe's kill from a crash.",
			words.Capitalised(c.title()), exit.Status, words.Age(lifetimeOf(exit)), c.restartsInWords(exit.FinishedAt)),
		Remedy: "Read the pod's events and its last log. The kubelet's counters, from the nodes or --prometheus, may settle it too.",
	}}
}
