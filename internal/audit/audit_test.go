package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

var now = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// facts builds a container's history. All its numbers are seconds ago, and its probes have the default settings.
type facts struct {
	report.ContainerHistory
	noEvents bool
}

// up is a container that started, and was ready 5 s later.
func up(since int, roles ...targets.Role) facts {
	f := facts{ContainerHistory: report.ContainerHistory{
		Pod: "api-1", Container: "web", PodStarted: ago(since), RunningSince: ago(since), LastStart: ago(since), Started: true, Ready: true, PodReady: true, ReadyChanged: ago(since - 5),
	}}
	for _, role := range roles {
		f.Probes = append(f.Probes, report.ProbeHistory{Role: role, Settings: targets.DefaultSettings(), GraceSeconds: 30})
	}
	return f
}

func (f facts) with(change func(*facts)) facts {
	f.Probes = slices.Clone(f.Probes)
	change(&f)
	return f
}

// restarted gives it earlier lives of one length, the last of which ended as this one began.
func (f facts) restarted(times, lifetime, status int, reason string) facts {
	life := time.Duration(lifetime) * time.Second
	f.Restarts, f.PodStarted = times, f.RunningSince.Add(-time.Duration(times)*life)
	f.LastExit = &report.Exit{Reason: reason, Status: status, StartedAt: f.RunningSince.Add(-life), FinishedAt: f.RunningSince}
	return f
}

func (f facts) backingOff() facts {
	f.RunningSince, f.Waiting, f.Started, f.Ready, f.PodReady = time.Time{}, "CrashLoopBackOff", false, false, false
	return f
}

func (f facts) killed(last int) facts {
	return f.with(func(f *facts) { f.Probes[0].Kills, f.Probes[0].LastKill = 1, ago(last) })
}

func (f facts) missed(cause prober.Cause, count, first, last int) facts {
	miss := report.MissEvent{Cause: cause, Discarded: cause == prober.CauseCannotStart, Message: "m", Count: count, First: ago(first), Last: ago(last)}
	return f.with(func(f *facts) { f.Probes[0].Misses = append(slices.Clone(f.Probes[0].Misses), miss) })
}

func (f facts) counted(passed, failed int, buckets ...report.Bucket) facts {
	return f.with(func(f *facts) {
		f.CountedAt, f.Probes[0].Counters = now, &report.Counters{Passed: passed, Failed: failed, Buckets: buckets}
	})
}

func (f facts) readiness(ready bool, changed int) facts {
	f.Ready, f.PodReady, f.ReadyChanged = ready, ready, ago(changed)
	return f
}

func (f facts) withoutEvents() facts {
	f.noEvents = true
	return f.eventsLost()
}

// eventsLost is for events that could be listed, but were dropped or have expired.
func (f facts) eventsLost() facts {
	f.LastStart = time.Time{}
	return f
}

func (f facts) history() *report.History {
	h := &report.History{ReadAt: now, SinceSeconds: int(DefaultSince.Seconds())}
	if f.noEvents {
		h.Unread = []report.Unread{{Evidence: report.EvidenceEvents}}
	}
	return h
}

func workloadOf(replicas ...facts) report.Workload {
	return report.Workload{
		Name: "deployment/api", Namespace: "shop", Pods: len(replicas),
		Containers: lo.Map(replicas, func(f facts, _ int) report.ContainerHistory { return f.ContainerHistory }),
	}
}

const (
	live, ready, start = targets.Liveness, targets.Readiness, targets.Startup
	refused, timeout   = prober.CauseRefused, prober.CauseTimeout
)

func TestEachFaultAndItsTwin(t *testing.T) {
	t.Parallel()
	slow := []report.Bucket{{UpTo: 5, Count: 90}, {Above: 500, UpTo: 1000, Count: 10}}
	for name, c := range map[string]struct {
		facts facts
		want  string
	}{
		"healthy":                       {up(3000, live, ready).counted(300, 0, report.Bucket{UpTo: 5, Count: 300}).with(func(f *facts) { f.Probes[1].Counters = f.Probes[0].Counters }), ""},
		"refused as it started":         {up(600, live).missed(refused, 2, 595, 585).counted(58, 2), ""},
		"killed in a stall":             {up(60, live).restarted(6, 200, 0, "Completed").killed(61).missed(timeout, 18, 1100, 61), "error restarted-by-probe"},
		"killed hours ago":              {up(9000, live).restarted(1, 9000, 137, "Error").counted(1800, 5), "warning restarted-by-probe inferred"},
		"or only slow to start":         {up(9000, live).restarted(1, 9000, 137, "Error").counted(1800, 4), "warning not-read"},
		"ended by hand":                 {up(100, live).restarted(1, 200, 0, "Completed").missed(refused, 4, 295, 85).counted(26, 4), "error crashing"},
		"the same, with events lost":    {up(100, live).restarted(1, 200, 0, "Completed").missed(refused, 4, 295, 85).counted(26, 4).eventsLost(), "warning not-read"},
		"killed, with events lost":      {up(100, live).restarted(1, 200, 137, "Error").eventsLost(), "warning not-read"},
		"killed as it starts, for long": {up(3, live).restarted(13, 28, 143, "Error").with(func(f *facts) { f.Probes[0].Kills, f.Probes[0].LastKill = 6, ago(200) }).missed(refused, 9, 360, 300).eventsLost(), "error killed-during-startup inferred"},
		"killed for the one before":     {up(300, live).restarted(2, 18, 0, "Completed").killed(315).missed(refused, 3, 340, 315), "error restarted-by-probe"},
		"its shell lacks the program":   {up(9, live).restarted(3, 28, 143, "Error").killed(10).missed(refused, 9, 90, 10).with(func(f *facts) { f.Probes[0].Misses[0].Cause = prober.CauseCannotStart }), "error restarted-by-probe"},
		"killed, and never restarted":   {up(9, live).restarted(0, 200, 2, "Error").missed(timeout, 3, 31, 10).backingOff().with(func(f *facts) { f.LastStop = ago(10) }), "error restarted-by-probe inferred"},
		"passes, and then is refused":   {up(60, live).restarted(4, 32, 143, "Error").killed(61).missed(refused, 12, 170, 61).counted(5, 12).backingOff(), "error restarted-by-probe"},
		"its last kill's event is late": {up(7, start).restarted(3, 28, 2, "Error").killed(40).backingOff(), "error killed-during-startup"},
		"its postStart hook fails":      {up(9, live).restarted(3, 28, 0, "Completed").backingOff().with(func(f *facts) { f.LastStop = ago(9) }), "error crashing"},
		"killed last week":              {up(700_000, live).restarted(1, 9000, 137, "Error").counted(70_000, 3), ""},
		"being killed":                  {up(500, live).killed(5).missed(timeout, 3, 25, 5), "error restarted-by-probe"},
		"killed as it starts":           {up(60, live).restarted(4, 28, 143, "Error").killed(61).missed(refused, 12, 170, 61).backingOff(), "error killed-during-startup inferred"},
		"killed by its startup probe":   {up(9, start).restarted(2, 28, 143, "Error").killed(10), "error killed-during-startup"},
		"refused after a long life":     {up(60, live).restarted(1, 900, 143, "Error").killed(61).missed(refused, 3, 81, 61), "error restarted-by-probe"},
		"always too slow":               {up(9, live).restarted(3, 28, 143, "Error").killed(10).missed(timeout, 9, 90, 10), "error restarted-by-probe"},
		"its kills were dropped":        {up(60, live).restarted(40, 200, 137, "Error").eventsLost().counted(700, 125), "error restarted-by-probe inferred"},
		"a Go app whose kills were":     {up(100, live).restarted(40, 28, 2, "Error").counted(0, 120).backingOff(), "error restarted-by-probe inferred"},
		"nothing but its status":        {up(60, live).restarted(40, 200, 137, "Error").withoutEvents(), "warning not-read"},
		"a long loop, and no counters":  {up(60, live).restarted(40, 200, 1, "Error").eventsLost(), "warning not-read"},
		"out of memory":                 {up(60, live).restarted(2, 200, 137, "OOMKilled").missed(timeout, 2, 80, 70), "error oom-killed"},
		"crashes without a probe":       {up(60).restarted(9, 200, 137, "Error").withoutEvents(), "error crashing"},
		"crashes before any kill can":   {up(60, live).restarted(9, 3, 1, "Error").withoutEvents().backingOff(), "error crashing"},
		"crashes, by its events":        {up(60, live).restarted(2, 200, 1, "Error"), "error crashing inferred"},
		"crashes, by its counters":      {up(60, live).restarted(40, 200, 1, "Error").eventsLost().counted(800, 9), "error crashing"},
		"ends in good order":            {up(60, live).restarted(9, 200, 0, "Completed").eventsLost().counted(180, 1), "error crashing"},
		"crashed until its database":    {up(600, live).restarted(3, 2, 1, "Error"), "warning crashing"},
		"counters of a new kubelet":     {up(900, live).restarted(40, 2000, 137, "Error").eventsLost().counted(20, 0), "warning not-read"},
		"its node restarted":            {up(60, live).restarted(1, 90_000, 255, "Unknown"), ""},
		"its image was changed":         {up(60, live).restarted(1, 900, 0, "Completed").with(func(f *facts) { f.LastStop = ago(61) }), ""},
		"never ready":                   {up(600, ready).readiness(false, 601).missed(refused, 60, 598, 2), "error never-ready"},
		"not ready yet":                 {up(50, ready).readiness(false, 51).missed(refused, 5, 48, 2), "warning never-ready"},
		"just started":                  {up(9, ready).readiness(false, 10), ""},
		"within its startup probe":      {up(600, ready, start).readiness(false, 601).with(func(f *facts) { f.Started = false }), ""},
		"out of service":                {up(600, ready).readiness(false, 20).withoutEvents(), "error readiness-flaps"},
		"back, by its events":           {up(600, ready).readiness(true, 20).missed(timeout, 4, 60, 30), "error readiness-flaps inferred"},
		"back, by its counters":         {up(600, ready).readiness(true, 20).counted(55, 4).withoutEvents(), "error readiness-flaps inferred"},
		"ready after a slow start":      {up(600, ready).readiness(true, 20).missed(refused, 58, 595, 25).counted(3, 58), ""},
		"the same, with events dropped": {up(600, ready).readiness(true, 20).missed(refused, 25, 595, 350).missed(prober.CauseStatus, 2, 45, 35), ""},
		"fails now and then":            {up(600, ready).missed(timeout, 3, 400, 30).counted(57, 3), "warning flaky-check"},
		"the same, by its counters":     {up(6000, live).counted(580, 20).withoutEvents(), "warning flaky-check"},
		"near its timeout":              {up(1000, live).counted(100, 0, slow...), "warning thin-margin"},
		"the same, with a long timeout": {up(1000, live).counted(100, 0, slow...).with(func(f *facts) { f.Probes[0].Settings.TimeoutSeconds = 3 }), ""},
		"cannot run":                    {up(600, live).missed(prober.CauseCannotStart, 60, 595, 5), "error result-discarded"},
		"is never counted":              {up(600, live).withoutEvents().with(func(f *facts) { f.CountedAt = now }), "warning result-discarded inferred"},
		"is not counted yet":            {up(20, live).with(func(f *facts) { f.CountedAt = now }), ""},
	} {
		got := lo.Map(Check(c.facts.history(), workloadOf(c.facts)), func(f Finding, _ int) string {
			if aboutNoProbe := slices.Contains([]string{"oom-killed", "crashing", "not-read"}, f.Kind.ID); f.Role == "" != aboutNoProbe {
				t.Errorf("%s: %s is about the role %q", name, f.Kind.ID, f.Role)
			}
			return fmt.Sprint(f.Severity, " ", f.Kind.ID, lo.Ternary(f.Inferred, " inferred", ""))
		})
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSinceKeepsAFaultThatGoesOn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		facts facts
		found int
	}{
		"between two kills":   {up(90, live).restarted(8, 200, 0, "Completed").killed(91), 1},
		"in its grace period": {up(500, live).killed(300), 1},
		"killed once":         {up(90, live).restarted(1, 200, 0, "Completed").killed(91), 0},
	} {
		h := c.facts.history()
		h.SinceSeconds = 60
		if got := Check(h, workloadOf(c.facts)); len(got) != c.found {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheCommandNamesThePodIfOthersAreWell(t *testing.T) {
	t.Parallel()
	well := up(600, live).with(func(f *facts) { f.Pod = "api-0" })
	bad := up(60, live).restarted(6, 200, 0, "Completed").killed(61)
	h := bad.history()
	h.Context = "prod"
	for want, w := range map[string]report.Workload{"pod/api-1": workloadOf(well, bad), "deployment/api": workloadOf(bad, bad)} {
		if found := Check(h, w); len(found) != 1 || found[0].Snippet != "probebench run "+want+" -n shop --context prod -d 10m" {
			t.Errorf("%s: %+v", want, found)
		}
	}
}

func TestNoDataIsADoubt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		facts facts
		doubt bool
	}{
		"timed":        {up(600, live).counted(60, 0, report.Bucket{UpTo: 5, Count: 60}), false},
		"no durations": {up(600, live).counted(60, 0), true},
		"no counters":  {up(600, live), true},
		"pending":      {up(0, live).backingOff(), true},
	} {
		if got := Gaps(c.facts.history(), workloadOf(c.facts), true); len(got) > 0 != c.doubt {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAPodThatCannotStartIsADoubtBesideHealthyOnes(t *testing.T) {
	t.Parallel()
	well := up(600, live).counted(60, 0, report.Bucket{UpTo: 5, Count: 60})
	for _, c := range []struct {
		waiting string
		age     int
		want    string
	}{
		{"ImagePullBackOff", 10, "container web of pod api-2 has never run (ImagePullBackOff)"},
		{"", 600, "container web of pod api-2 has never run (Pending)"},
		{"ContainerCreating", 600, "container web of pod api-2 has never run (ContainerCreating)"},
		{"ContainerCreating", 10, ""},
	} {
		next := up(c.age, live).backingOff().with(func(f *facts) { f.Pod, f.Waiting = "api-2", c.waiting })
		got := lo.FirstOrEmpty(Gaps(well.history(), workloadOf(well, next), true)).Evidence
		if got != c.want {
			t.Errorf("%q for %d s: got %q, want %q", c.waiting, c.age, got, c.want)
		}
	}
}

func TestMissingPodsAreADoubt(t *testing.T) {
	t.Parallel()
	well := up(600, live).counted(60, 0, report.Bucket{UpTo: 5, Count: 60})
	for pods, want := range []string{"it has 0 of its 2 pods", "it has 1 of its 2 pods", "", ""} {
		w := workloadOf(slices.Repeat([]facts{well}, pods)...)
		w.Replicas = 2
		if got := lo.FirstOrEmpty(Gaps(well.history(), w, true)).Evidence; got != want {
			t.Errorf("%d pods: got %q, want %q", pods, got, want)
		}
	}
}

func TestAWorkloadWithoutProbesThatCannotStartIsNoDoubt(t *testing.T) {
	t.Parallel()
	stuck := up(600).backingOff()
	if got := Gaps(stuck.history(), workloadOf(stuck), false); len(got) != 1 || got[0].Effect != findings.NoEffect || got[0].Snippet != "kubectl describe pod api-1 -n shop" {
		t.Errorf("got %+v", got)
	}
}

func TestAKillOnA404LeadsToOneProbe(t *testing.T) {
	t.Parallel()
	for _, role := range []targets.Role{live, start} {
		f := up(9, role).restarted(3, 28, 143, "Error").killed(10).missed(prober.CauseStatus, 9, 90, 10).with(func(f *facts) { f.Probes[0].Misses[0].Status = 404 })
		if found := Check(f.history(), workloadOf(f)); len(found) != 1 || found[0].Snippet != "probebench probe deployment/api -n shop" {
			t.Errorf("%s: %+v", role, found)
		}
	}
}
