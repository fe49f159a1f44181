package advice

import (
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
)

func losingAReplica(m model, b behaviour) model {
	return m.loaded(30, fast).stage(report.StageLostReplica, 60, b).with(func(r *report.Record) {
		r.Replicas, r.LostReplica = 3, &report.LostReplica{UsualRate: 10, RaisedRate: 15, Away: 20_000}
	})
}

func TestALostReplica(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		behaviour behaviour
		want      report.Verdict
		action    report.Action
	}{
		"no queue":            {fast, pass, report.Keep},
		"one miss":            {between(10, 15, takes(3000)), pass, report.Keep},
		"a queue":             {between(0, 45, takes(3000)), fail, report.Change},
		"a shorter queue":     {between(0, 45, takes(800)), inconclusive, report.Change},
		"it sheds the probes": {between(0, 25, answers(503)), fail, report.Change},
		"it does not recover": {between(50, 60, takes(3000)), inconclusive, report.Decline},
	} {
		record := losingAReplica(usual(), c.behaviour).judged()
		p := record.Probes[0]
		if record.Verdict != c.want || p.Action != c.action {
			t.Errorf("%s: %s and %s, want %s and %s: %s %s", name, record.Verdict, p.Action, c.want, c.action, record.Summary, p.Reason)
		}
		if p.Recommended != nil {
			if again := losingAReplica(probed(*p.Recommended), c.behaviour).judged(); again.Verdict != pass {
				t.Errorf("%s: the advice %+v gives %s", name, *p.Recommended, again.Summary)
			}
		}
	}
}

func TestOneReplicaIsAnOutage(t *testing.T) {
	t.Parallel()
	record := healthyBut(func(r *report.Record) { r.Replicas, r.LostReplica = 1, &report.LostReplica{UsualRate: 10} })().judged()
	if len(record.Findings) != 1 || !strings.Contains(record.Findings[0].Message, "any restart is an outage") {
		t.Errorf("%+v", record.Findings)
	}
}

func TestAPassOnOneOfSeveralReplicasNamesTheFlag(t *testing.T) {
	t.Parallel()
	for replicas, want := range map[int]bool{1: false, 3: true} {
		record := healthyBut(func(r *report.Record) { r.Replicas, r.Load.OfferedRate = replicas, 10 })().judged()
		if got := slices.ContainsFunc(record.Notes, func(note string) bool { return strings.Contains(note, "--lose-replica") }); got != want {
			t.Errorf("%d replicas: %s, %q", replicas, record.Verdict, record.Notes)
		}
	}
}
