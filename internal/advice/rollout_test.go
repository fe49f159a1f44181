package advice

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// life is an app from its start to its stop. Unless it drains or ignores the signal, it exits on it.
type life struct {
	drains, ignores, closesEach, notFirst bool
	sleep, grace                          int
	work, coldFor                         report.Millis
	hookFailure                           string
}

func rolledOut(l life) func() model {
	const deleted, lag report.Millis = 10_000, 5000
	work, grace := cmp.Or(l.work, 300), cmp.Or(l.grace, 30)
	stop := report.Stop{Deleted: deleted, Signalled: deleted + report.Millis(1000*l.sleep), HookFailure: l.hookFailure, NotFirstProcess: l.notFirst}
	kill := stop.Signalled + report.Millis(1000*max(grace-l.sleep, 2))
	stop.Exited = min(stop.Signalled+lo.If(l.ignores, kill).ElseIf(l.drains, work).Else(0), kill)
	stop.Killed = stop.Exited == kill
	closed := lo.Ternary(l.ignores, kill, stop.Signalled)

	o := report.Rollout{
		Rate: 20, RoutingLag: lag, HasReadiness: true, Stop: &stop,
		Hook: lo.Ternary(l.sleep > 0, targets.Sleep, ""), Settings: report.StopSettings{SleepSeconds: l.sleep, GraceSeconds: grace},
	}
	for i := range 1200 {
		r := report.RolloutRequest{Sent: report.Millis(50*i + 10), Took: work, KeptAlive: i%2 == 1, Result: report.ResultAnswered}
		switch r.Reused = r.KeptAlive && !l.closesEach && r.Sent < closed; {
		case !r.Reused && r.Sent > deleted+lag:
			continue
		case r.Sent < l.coldFor, r.Sent >= closed:
			r.Took, r.Result = 1, report.ResultRefused
		case r.Ended() > stop.Exited:
			r.Took, r.Result = stop.Exited-r.Sent, lo.Ternary(stop.Killed, report.ResultKilled, report.ResultCut)
		}
		o.Requests = append(o.Requests, r)
	}
	return healthyBut(func(r *report.Record) { r.Rollout = new(o) })
}

func TestEachWayToStop(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		life    life
		verdict report.Verdict
		finding report.FindingID
		advice  report.StopSettings
	}{
		"exits":                       {life{}, fail, report.DropsOnStop, report.StopSettings{}},
		"exits after a sleep":         {life{sleep: 5}, fail, report.DropsOnStop, report.StopSettings{}},
		"exits, and keeps none alive": {life{closesEach: true}, fail, report.DropsOnStop, report.StopSettings{SleepSeconds: 6, GraceSeconds: 30}},
		"drains":                      {life{drains: true}, fail, report.DropsOnStop, report.StopSettings{SleepSeconds: 5, GraceSeconds: 30}},
		"drains after a short sleep":  {life{drains: true, sleep: 2, grace: 5}, fail, report.DropsOnStop, report.StopSettings{SleepSeconds: 5, GraceSeconds: 8}},
		"drains after a sleep":        {life{drains: true, sleep: 5}, pass, "", report.StopSettings{}},
		"drains for too long":         {life{drains: true, sleep: 5, grace: 6, work: 4000}, fail, report.GraceTooShort, report.StopSettings{SleepSeconds: 5, GraceSeconds: 12}},
		"ignores the signal":          {life{ignores: true, grace: 8}, fail, report.StopSignalIgnored, report.StopSettings{}},
		"ignores it, with nobody on":  {life{ignores: true, closesEach: true}, pass, report.StopSignalIgnored, report.StopSettings{}},
		"exits between two requests":  {life{sleep: 5, work: 20}, inconclusive, "", report.StopSettings{}},
		"was not PID 1":               {life{closesEach: true, sleep: 8, notFirst: true}, inconclusive, "", report.StopSettings{}},
		"never stops losing":          {life{drains: true, sleep: 5, coldFor: 9000}, inconclusive, "", report.StopSettings{}},
	} {
		record := rolledOut(c.life)().judged()
		if advice := lo.FromPtr(record.Rollout.Recommended); record.Verdict != c.verdict || advice != c.advice || !slices.Equal(findingsOf(record), lo.Compact([]report.FindingID{c.finding})) {
			t.Errorf("%s: %s with %q and %+v: %s", name, record.Verdict, findingsOf(record), advice, record.Summary)
		} else if advice.GraceSeconds > 0 {
			c.life.sleep, c.life.grace = advice.SleepSeconds, advice.GraceSeconds
			if again := rolledOut(c.life)().judged(); again.Verdict != pass {
				t.Errorf("%s, with its advice: %s", name, again.Summary)
			}
		}
	}
}

func TestAdviceForAStopSaysIfDrainingWasNotTested(t *testing.T) {
	t.Parallel()
	for work, want := range map[report.Millis]bool{1: true, 300: false} {
		record := rolledOut(life{drains: true, work: work})().judged()
		if says := strings.Contains(strings.Join(record.Notes, " "), "no request in flight"); says != want || record.Rollout.Recommended == nil {
			t.Errorf("requests of %s: %+v, with the notes %q", work, record.Rollout.Recommended, record.Notes)
		}
	}
}
