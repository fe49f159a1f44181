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

// restarts says why the container last ended. An exit never names a probe, so only a Killing event proves a probe's kill.
func (c container) restarts() []Finding {
	exit := lo.FromPtr(c.LastExit)
	killers := lo.Filter(c.Probes, func(p report.ProbeHistory, _ int) bool { return p.Role != targets.Readiness })
	killer := lo.MaxBy(killers, func(a, b report.ProbeHistory) bool { return a.LastKill.After(b.LastKill) })
	// However old its evidence, a fault that goes on is not left out.
	goesOn := c.LastExit != nil && (!c.running() || c.Restarts > 1 && c.keepsEnding()) || c.running() && killer.LastKill.After(c.RunningSince)
	killed := killer.Kills > 0 && (goesOn || c.age(killer.LastKill) <= c.since)

	var found []Finding
	switch suspect, suspected := lo.Find(killers, c.looksLikeKill); {
	case c.LastExit == nil, c.age(exit.FinishedAt) > c.since && !goesOn:
	case exit.Reason == "OOMKilled":
		found = append(found, c.oomKilled())
	case killer.Kills > 0 && !killer.LastKill.Before(exit.StartedAt):
		killed = true
	case c.running() && (exit.Reason == "Unknown" || exit.Reason == "ContainerStatusUnknown" || c.wasStopped()):
		// Its node restarted, or the kubelet replaced it, and it runs again.
	case c.wasStopped() && c.Restarts > 1:
		f := c.crashing(false)
		f.Remedy, f.command = "The kubelet stops it, as it does when a postStart hook fails. The pod's events say why.", c.kubectl("describe pod", "")
		found = append(found, f)
	case suspected:
		f := c.killedBy(suspect, exit.FinishedAt)
		f.Inferred = true
		f.Message += " No event names the last kill: it is inferred from the exit status, the container's lifetime and the probe's failures."
		return []Finding{f}
	case !c.wasStopped() && !slices.ContainsFunc(killers, c.mayHaveKilled):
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

func (c container) restartsInWords(last time.Time) string {
	if c.Restarts == 0 {
		return c.ago(last)
	}
	return words.Count(c.Restarts, "restart") + ", last " + c.ago(lo.Latest(last, lo.FromPtr(c.LastExit).FinishedAt))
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
	if counters := lo.FromPtr(p.Counters); counters.Passed > c.Restarts && counters.Passed <= counters.Failed {
		notUpYet = false // it passes a little in each life
	}
	switch {
	case miss.Cause == prober.CauseCannotStart:
	case p.Role == targets.Startup, atOnce && notUpYet && !hasStartup:
		f.Kind, f.Inferred, f.command = findings.KilledDuringStartup, p.Role != targets.Startup, probebench("run", " --clone")
		f.Reason = fmt.Sprintf("has the real kubelet kill pod %s before it has started (%s)", c.Pod, c.restartsInWords(at))
		f.Message += fmt.Sprintf(" It %s, and the kubelet may kill the app after %d s. Either it needs longer, or it never answers this probe.",
			lo.Ternary(f.Inferred, "seems not to have passed yet", "had not passed yet"), p.Settings.StartBudgetSeconds())
		f.Remedy = "This times the start on a copy that no probe kills, and sizes a startupProbe."
	case atOnce && !hasStartup && !isTurnedAway(miss):
		f.Message += " The kill came as soon after the start as it could, so the app may still have been starting."
		f.Remedy, f.command = "This times the start and the check on a copy that no probe kills.", probebench("run", " --clone")
	}
	if isTurnedAway(miss) && (atOnce || p.Role == targets.Startup) {
		f.Remedy, f.command = "Check the probe's path and headers first. This sends it once, and shows the answer. If they are right, run --clone times the start.", probebench("probe", "")
	}
	return f
}

func (c container) previousLog() func(target, flags string) string {
	return c.kubectl("logs", " -c "+words.ForShell(c.Container)+lo.Ternary(c.Restarts == 0, "", " --previous"))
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
