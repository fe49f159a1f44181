package advice

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// killedByLiveness gives a run a live pod that its liveness probe restarted a minute ago.
func killedByLiveness(r *report.Record) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	killed := now.Add(-time.Minute)
	r.Pod = &report.Pod{Name: "api-1", Containers: []report.PodContainer{{Name: "web", RestartsBefore: 6, RestartsAfter: 6}}}
	r.History = &report.History{ReadAt: now, SinceSeconds: 3600, Workloads: []report.Workload{{Name: "deployment/api", Pods: 1, Containers: []report.ContainerHistory{{
		Pod: "api-1", Container: "web", Restarts: 6, RunningSince: killed, LastExit: &report.Exit{StartedAt: killed.Add(-time.Hour), FinishedAt: killed},
		Probes: []report.ProbeHistory{{Role: targets.Liveness, Settings: timings(10, 1, 3), Kills: 6, LastKill: killed}},
	}}}}}
}

// lastEnded has no event name the container's last exit.
func lastEnded(reason string, status int, after time.Duration) func(*report.Record) {
	return func(r *report.Record) {
		killedByLiveness(r)
		c := &r.History.Workloads[0].Containers[0]
		c.Probes[0].Kills, c.Probes[0].Settings.InitialDelaySeconds = 0, 100
		c.LastExit.Reason, c.LastExit.Status, c.LastExit.StartedAt = reason, status, c.LastExit.FinishedAt.Add(-after)
	}
}

// unreadyFor is of a container that started a minute ago.
func unreadyFor(length time.Duration) func(*report.Record) {
	return func(r *report.Record) {
		killedByLiveness(r)
		c := &r.History.Workloads[0].Containers[0]
		c.Restarts, c.LastExit, c.Started, c.ReadyChanged = 0, nil, true, r.History.ReadAt.Add(-length)
		c.Probes = []report.ProbeHistory{{Role: targets.Readiness, Settings: timings(10, 1, 3)}}
	}
}

func declaredWithOneSecond(r *report.Record) { r.Probes[0].Declared = new(timings(10, 1, 3)) }

func TestWhatTheClusterKnowsCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		run     model
		verdict report.Verdict
		action  report.Action
	}{
		"the run saw nothing":                     {probed(timings(10, 1, 3)).loaded(30, fast), report.Fail, report.Decline},
		"the run saw why":                         {probed(timings(10, 1, 3)).loaded(30, takes(1500)), report.Fail, report.Change},
		"the container was down":                  {probed(timings(10, 1, 3)).stage(report.StageIdle, 5, refuses), report.Fail, report.Decline},
		"other settings, and the run saw why":     {probed(timings(10, 5, 3)).loaded(30, takes(1500)).with(declaredWithOneSecond), report.Pass, report.Keep},
		"other settings, and the run saw nothing": {probed(timings(10, 5, 3)).loaded(30, fast).with(declaredWithOneSecond), report.Inconclusive, report.Decline},
	} {
		r := c.run.with(killedByLiveness).judged()
		if found := findingsOf(r); r.Verdict != c.verdict || r.Probes[0].Action != c.action || !slices.Contains(found, report.RestartedByProbe) || slices.Contains(found, report.FailsWhenIdle) {
			t.Errorf("%s: %s and %s, with %v: %s", name, r.Verdict, r.Probes[0].Action, found, r.Summary)
		}
	}
}

func TestAConnectionThatAKillClosedIsNotTheCause(t *testing.T) {
	t.Parallel()
	killedAt27 := func(at float64) report.Sample {
		switch {
		case at < 20 || at > 32:
			return fast(at)
		case at < 27:
			return report.Sample{Outcome: prober.Failure, Cause: prober.CauseClosed, Finished: report.Millis(27-at) * 1000}
		}
		return refuses(at)
	}
	r := probed(timings(2, 1, 3)).stage(report.StageIdle, 5, fast).stage(report.StageMeasured, 40, killedAt27).with(func(r *report.Record) {
		r.Pod = &report.Pod{Containers: []report.PodContainer{{Name: "web", RestartsAfter: 1, Exited: &report.Span{End: 35_000}}}}
	}).judged()
	if p := r.Probes[0]; !slices.Equal(findingsOf(r), []report.FindingID{report.Stalls}) || p.Recommended == nil || !strings.Contains(p.Reason, "may have lasted longer") {
		t.Errorf("%v, and %+v: %s", findingsOf(r), p.Recommended, p.Reason)
	}
}

func TestWhatARuntimeMakesOfAProbe(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		check   behaviour
		change  func(*report.Record)
		verdict report.Verdict
	}{
		"Knative, and a fast check": {fast, func(r *report.Record) { r.Probes[0].TryTimeout = 100 }, report.Pass},
		"Knative, and 300 ms":       {takes(300), func(r *report.Record) { r.Probes[0].TryTimeout = 100 }, report.Fail},
		"a script":                  {fast, func(r *report.Record) { r.Probes[0].OutlivesTimeout = true }, report.Pass},
		"a script, and a deadline":  {fast, func(r *report.Record) { r.Probes[0].OutlivesTimeout, r.Gate.DetectWithinSeconds = true, 60 }, report.Inconclusive},
	} {
		if r := probed(timings(10, 1, 3)).loaded(30, c.check).with(c.change).judged(); r.Verdict != c.verdict {
			t.Errorf("%s: %s: %s", name, r.Verdict, r.Summary)
		}
	}
}
