package audit

import (
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// restartsWithAllEvents is how many restarts it takes, at four events each, until the kubelet begins to drop a pod's events.
const restartsWithAllEvents = 4

// tookASignal holds for an app that stopped in good order, and for one that SIGTERM or SIGKILL ended.
func tookASignal(exit *report.Exit) bool {
	return slices.Contains([]int{0, 128 + 9, 128 + 15}, exit.Status)
}

// wasStopped says that the kubelet ended its last life, with an event that names no probe.
func (c container) wasStopped() bool {
	return !c.LastStop.IsZero() && !c.LastStop.Before(lo.FromPtr(c.LastExit).StartedAt)
}

// countedFailures is known only if the counters began before the last exit, and were read after it.
func (c container) countedFailures(p report.ProbeHistory) (failed int, known bool) {
	counters := lo.FromPtr(p.Counters)
	sinceExit := lo.Ternary(c.running(), int(c.age(c.RunningSince)/p.Settings.Period())+1, 0)
	return counters.Failed, c.CountedAt.After(c.LastExit.FinishedAt) && counters.Passed+counters.Failed > sinceExit
}

// failuresOfStarts is how often a probe can fail while the container starts, in all its lives, and kill none of them.
func (c container) failuresOfStarts(p report.ProbeHistory) int {
	each := p.Settings.FailureThreshold - 1
	if _, has := c.probe(targets.Startup); has && p.Role == targets.Liveness {
		each = 0
	} else if _, has := c.probe(targets.Readiness); has && c.running() && c.PodReady && !c.ReadyChanged.Before(c.RunningSince) {
		probed := c.ReadyChanged.Sub(c.RunningSince) + slack - p.Settings.InitialDelay()
		each = min(each, max(0, int((probed+p.Settings.Period()-1)/p.Settings.Period())))
	}
	return each * (c.Restarts + 1)
}

// failedBeforeExit says that events show the probe failing until the container last ended. An event
// adds up the failures of all the container's lives, so it must have more than the starts explain.
func (c container) failedBeforeExit(p report.ProbeHistory) bool {
	from := c.LastExit.FinishedAt.Add(-time.Duration(p.GraceSeconds+p.Settings.DetectSeconds()) * time.Second)
	failures := lo.Filter(p.Misses, func(m report.MissEvent, _ int) bool {
		return !m.Discarded && m.Last.After(from) && !m.First.After(c.LastExit.FinishedAt)
	})
	allThen := !slices.ContainsFunc(failures, func(m report.MissEvent) bool { return m.First.Before(from) || m.Last.After(c.LastExit.FinishedAt) })
	return total(failures) >= p.Settings.FailureThreshold && (allThen || total(failures) > c.failuresOfStarts(p))
}

// killWouldShow says that a kill before the last exit would have an event. Events are dropped and expire,
// so having none proves nothing, unless the start that came next has its own.
func (c container) killWouldShow(p report.ProbeHistory) bool {
	switch {
	case c.age(c.LastExit.FinishedAt)+time.Duration(p.GraceSeconds)*time.Second >= recent:
		return false
	case c.running():
		return c.LastStart.After(c.RunningSince.Add(-slack))
	default:
		// Events can also be late, so any sign of a kill counts against them.
		signs := p.Kills > 0 || c.wasStopped() || c.failedBeforeExit(p) || lo.FromPtr(p.Counters).Failed >= p.Settings.FailureThreshold*(c.Restarts+1)
		return c.LastStart.After(c.LastExit.StartedAt.Add(-slack)) && c.Restarts <= restartsWithAllEvents && c.alone && !signs
	}
}

// mayHaveKilled is false where some evidence rules the probe out as the cause of the last exit.
func (c container) mayHaveKilled(p report.ProbeHistory) bool {
	if lifetimeOf(c.LastExit)+time.Second < time.Duration(p.Settings.StartBudgetSeconds())*time.Second || c.killWouldShow(p) {
		return false
	}
	// A crash leaves a stray failure too, and a kill takes a whole threshold of them.
	failed, counted := c.countedFailures(p)
	threshold := p.Settings.FailureThreshold
	return !counted || failed >= threshold && (p.Kills > 0 || tookASignal(c.LastExit) || 2*failed > threshold*c.Restarts)
}

// looksLikeKill says that the last exit has the signs of the probe's kill, though no event names it.
func (c container) looksLikeKill(p report.ProbeHistory) bool {
	if c.LastExit == nil || !c.mayHaveKilled(p) {
		return false
	}
	// An app may exit with any status on SIGTERM, as Go programs do with 2.
	endsLikeKill := tookASignal(c.LastExit) || p.Kills > 0 || c.wasStopped()
	failed, counted := c.countedFailures(p)
	enoughFailures := counted && failed >= p.Settings.FailureThreshold*max(c.Restarts, 1) && failed > c.failuresOfStarts(p)
	switch {
	case endsLikeKill && (enoughFailures || c.failedBeforeExit(p)):
		return true
	case !counted:
		// It was killed over and over, for as long as its events were written.
		return p.Kills >= restartsWithAllEvents
	default:
		return enoughFailures && p.Counters.Passed == 0 && c.Restarts > restartsWithAllEvents && c.killedAtFirstChance(p, c.LastExit.FinishedAt)
	}
}

// killedAtFirstChance says that a kill came when it would if the probe had never passed.
// One that came sooner counts failures of the container before.
func (c container) killedAtFirstChance(p report.ProbeHistory, at time.Time) bool {
	started := c.RunningSince
	if !c.running() || at.Before(started) || c.LastExit != nil && !at.After(c.LastExit.FinishedAt) {
		started = lo.FromPtr(c.LastExit).StartedAt
	}
	if _, has := c.probe(targets.Readiness); has && !c.PodReady && c.ReadyChanged.After(started.Add(slack)) {
		return false // it had been ready
	}
	soonest := time.Duration(p.Settings.StartBudgetSeconds()) * time.Second
	latest := time.Duration(p.Settings.InitialDelaySeconds+p.Settings.DetectSeconds()+lo.Ternary(at.Equal(p.LastKill), 0, p.GraceSeconds)) * time.Second
	return at.Sub(started) >= soonest-slack && at.Sub(started) <= latest+slack
}
