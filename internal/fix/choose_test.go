package fix_test

import (
	"testing"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestChoose(t *testing.T) {
	declared := targets.DefaultSettings()
	longer, higher := declared, declared
	longer.TimeoutSeconds, higher.FailureThreshold = 5, 6
	failed := report.Assessment{Verdict: report.Fail, Action: report.Change, Recommended: &longer, Alternatives: []report.Alternative{{Settings: higher}}}
	passed := report.Assessment{Verdict: report.Pass, Action: report.Keep}
	for name, c := range map[string]struct {
		judged      targets.Settings
		assessment  report.Assessment
		alternative bool
		want        targets.Settings
		refused     bool
	}{
		"the recommendation":            {judged: declared, assessment: failed, want: longer},
		"the alternative":               {judged: declared, assessment: failed, alternative: true, want: higher},
		"no alternative":                {judged: declared, assessment: passed, alternative: true, refused: true},
		"a pass":                        {judged: declared, assessment: passed},
		"a pass under a flag's timeout": {judged: longer, assessment: passed, want: longer},
		"a flag's timeout in doubt":     {judged: longer, assessment: report.Assessment{Verdict: report.Inconclusive, Action: report.Decline}},
	} {
		record := &report.Record{Probes: []report.Probe{{Kind: "Deployment", Settings: &c.judged, Declared: &declared, Assessment: &c.assessment}}}
		err := fix.Choose(record, c.alternative)
		if got := lo.FromPtr(record.Probes[0].Recommended); got != c.want || (err != nil) != c.refused {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}
