package advice

import (
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func proposing(liveness targets.Settings, absent bool, start float64, b behaviour) *report.Record {
	m := probed(liveness, targets.DefaultSettings())
	if start > 0 {
		m = m.stage(report.StageColdStart, start+5, between(0, start, refuses))
	}
	return m.loaded(60, b).with(func(r *report.Record) { r.Propose, r.Probes[0].Absent, r.Probes[1].Absent = true, absent, true }).judged()
}

func TestAProposalCoversTheStartAndTheLatency(t *testing.T) {
	record := proposing(targets.DefaultSettings(), true, 100, takes(4000))
	live, ready, startup := record.Probes[0].Recommended, record.Probes[1].Recommended, record.Probes[2].Recommended
	if record.Verdict != report.Pass || live.TimeoutSeconds < 6 || ready.TimeoutSeconds < 6 || startup.TimeoutSeconds < 6 ||
		live.SurvivesSeconds() < ready.DetectSeconds() || startup.StartBudgetSeconds() < 200 {
		t.Errorf("%s: liveness %+v, readiness %+v, startup %+v", record.Summary, live, ready, startup)
	}
}

func TestAProposalHidesNoFault(t *testing.T) {
	if record := proposing(targets.DefaultSettings(), false, 100, fast); record.Verdict != report.Fail || len(record.Probes) != 3 {
		t.Errorf("a liveness probe that kills the start: %s, with %d probes", record.Summary, len(record.Probes))
	}
	if record := proposing(targets.DefaultSettings(), true, 0, answers(500)); record.Verdict != report.Fail || len(record.Probes) != 2 || record.Probes[0].Recommended != nil {
		t.Errorf("a check that fails: %s, %+v", record.Summary, record.Probes[0].Recommended)
	}
}

func TestAnUntimedStartKeepsItsTime(t *testing.T) {
	lax := timings(60, 30, 10)
	startup := proposing(lax, false, 0, fast).Probes[2]
	if startup.Recommended.StartBudgetSeconds() < lax.StartBudgetSeconds() || !strings.Contains(startup.Reason, "not timed") {
		t.Errorf("%+v: %s", startup.Recommended, startup.Reason)
	}
}
