//go:build truth

package truth

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/probebench/probebench/report"
)

// TestCauses checks the finding and the kind of advice, which the scoreboard does not look at.
func TestCauses(t *testing.T) {
	const runs, least = 20, 17
	for name, c := range map[string]struct {
		app     app
		verdict report.Verdict
		finding report.FindingID
		action  report.Action
	}{
		"a connection that closes between probes": {app{idleAfter: 5, refresh: 1.5}, report.Fail, report.SlowAfterSilence, report.Change},
		"one that outlasts the period":            {app{idleAfter: 15, refresh: 0.2}, report.Pass, "", report.Keep},
		"a result that expires between probes":    {app{ttl: 5, refresh: 1.5}, report.Fail, report.SlowAfterSilence, report.Change},
		"work that the traffic piles up":          {app{perRequest: 0.008}, report.Fail, report.SlowAfterSilence, report.Change},
		"a little of it":                          {app{perRequest: 0.002}, report.Pass, "", report.Keep},
		"four slow first answers":                 {app{started: true, coldRequests: 4, coldFor: 2}, report.Fail, report.KilledDuringStartup, report.Keep},
		"one slow first answer":                   {app{started: true, coldRequests: 1, coldFor: 2}, report.Pass, "", report.Keep},
		"80% busy":                                {app{workers: 2, work: 0.8, rate: 2}, report.Fail, report.SlowUnderLoad, ""},
		"30% busy":                                {app{workers: 2, work: 0.03, rate: 20}, report.Pass, "", report.Keep},
		"15% over capacity":                       {app{workers: 2, work: 0.2, spread: exponential, rate: 11.5}, report.Fail, report.Overload, report.Decline},
		"a slow rise":                             {app{drift: 0.002}, report.Inconclusive, report.LatencyRising, report.Decline},
		"a fast rise":                             {app{drift: 0.06}, report.Fail, report.LatencyRising, report.Decline},
		"one that is late from the start":         {app{drift: 0.1}, report.Fail, report.LatencyRising, report.Decline},
		"one answer in 20 is slow":                {app{check: 0.04, slowChance: 0.05, slowFor: 3}, report.Fail, report.FlakyCheck, report.Change},
		"one in 20 is an error":                   {app{errorChance: 0.05}, report.Fail, report.FlakyCheck, report.Decline},
		"a slow check that stalls":                {app{check: 0.3, stall: 4, stallEvery: 20}, report.Fail, report.Stalls, report.Change},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := c.app
			a.probe, a.check, a.rate = settings{timeout: 1, period: 10, threshold: 3}, max(a.check, 0.002), cmp.Or(a.rate, 20)
			var wrong []string
			for a.seed = range runs {
				synctest.Test(t, func(t *testing.T) {
					record := run(t, a)
					finds := slices.ContainsFunc(record.Findings, func(f report.Finding) bool { return f.ID == c.finding })
					if action := record.Probes[0].Action; record.Verdict != c.verdict || c.finding != "" && !finds || c.action != "" && action != c.action {
						wrong = append(wrong, string(action)+": "+record.Summary)
					}
				})
			}
			if runs-len(wrong) < least {
				t.Errorf("%d of %d runs are wrong:\n%s", len(wrong), runs, strings.Join(wrong, "\n"))
			}
		})
	}
}

func TestAHeavyTailGetsMuchTheSameTimeoutEachTime(t *testing.T) {
	const runs = 80
	a := app{check: 0.02, sigma: 2, rate: 20, probe: settings{timeout: 1, period: 10, threshold: 3}}
	var timeouts []int
	for a.seed = range runs {
		synctest.Test(t, func(t *testing.T) {
			if advised := run(t, a).Probes[0].Recommended; advised != nil {
				timeouts = append(timeouts, advised.TimeoutSeconds)
			}
		})
	}
	slices.Sort(timeouts)
	t.Log(timeouts)
	if n := len(timeouts); n < runs/2 || timeouts[n-1-n/20] > 2*timeouts[n/20] {
		t.Errorf("nine in ten of these are not within a factor of two: %v", timeouts)
	}
}
