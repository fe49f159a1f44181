//go:build truth

package truth

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first app's seed")
	appCount  = flag.Int("apps", 2000, "how many apps to generate")
	explain   = flag.Bool("explain", false, "describe each app that got a wrong answer")
)

// pods is how many hours the truth rests on. One has too few probes to show a share of 0.1%, and only one phase.
const pods = 8

// result is the truth about one app, and what a run made of it.
type result struct {
	app
	truth  history
	record *report.Record
	// advised is the hour under the recommended settings, if there are any.
	advised *history
}

// A goal bounds the share of some apps that get a wrong answer.
type goal struct {
	name      string
	most      float64
	of, wrong func(result) bool
}

func says(verdict report.Verdict) func(result) bool {
	return func(r result) bool { return r.record.Verdict == verdict }
}

var goals = []goal{
	{"Bad apps that pass", 0.02, func(r result) bool { return r.truth.bad() }, says(report.Pass)},
	{"Good apps that fail", 0.01, func(r result) bool { return r.truth.good() }, says(report.Fail)},
	{"Good apps that are inconclusive", 0.05, func(r result) bool { return r.truth.good() }, says(report.Inconclusive)},
	{"Advice that trips", 0.05, func(r result) bool { return r.advised != nil }, func(r result) bool { return r.advised.trips > 0 }},
}

func (g goal) count(results []result) (wrong []result, of int) {
	results = lo.Filter(results, func(r result, _ int) bool { return g.of(r) })
	return lo.Filter(results, func(r result, _ int) bool { return g.wrong(r) }), len(results)
}

func TestScoreboard(t *testing.T) {
	results := make([]result, *appCount)
	var running sync.WaitGroup
	for worker := range runtime.GOMAXPROCS(0) {
		running.Go(func() {
			t.Run("worker", func(t *testing.T) {
				for i := worker; i < len(results); i += runtime.GOMAXPROCS(0) {
					synctest.Test(t, func(t *testing.T) { results[i] = try(t, generate(*firstSeed+uint64(i))) })
				}
			})
		})
	}
	if running.Wait(); t.Failed() {
		return
	}

	visible := lo.Reject(results, func(r result, _ int) bool { return r.family == rareStalls })
	table := "| Family | " + strings.Join(lo.Map(goals, func(g goal, _ int) string { return g.name }), " | ") + " |\n|---|---|---|---|---|\n"
	table += strings.Join(lo.Map(families, func(f family, _ int) string {
		return row(f.name, lo.Filter(results, func(r result, _ int) bool { return r.family == f.name }))
	}), "")
	t.Logf("%d apps from seed %d\n%s%s%s", *appCount, *firstSeed, table, row("All", results), row("All but "+rareStalls, visible))

	for _, g := range goals {
		wrong, of := g.count(visible)
		if float64(len(wrong)) >= g.most*float64(of) {
			t.Errorf("%s: %d of %d, and the goal is under %g%%", g.name, len(wrong), of, 100*g.most)
		}
		for _, r := range lo.Ternary(*explain, wrong, nil) {
			t.Logf("%s: %+v\n%+v, and %+v under %+v\n%s", g.name, r.app, r.truth, r.advised, r.record.Probes[0].Recommended, r.record.Summary)
		}
	}
}

func try(t *testing.T, a app) result {
	t.Helper()
	r := result{app: a, truth: simulate(a, a.probe, nil, pods), record: run(t, a)}
	probe := a.probe
	var startup *settings
	for _, p := range r.record.Probes {
		if p.Action == report.Decline {
			return r
		}
		if s := p.Recommended; s != nil {
			advised := settings{s.InitialDelaySeconds, s.TimeoutSeconds, s.PeriodSeconds, s.FailureThreshold}
			probe, startup = lo.Ternary(p.Role == targets.Startup, probe, advised), lo.Ternary(p.Role == targets.Startup, &advised, startup)
		}
	}
	if probe != a.probe || startup != nil {
		r.advised = new(simulate(a, probe, startup, 1))
	}
	return r
}

func row(name string, results []result) string {
	cells := lo.Map(goals, func(g goal, _ int) string {
		wrong, of := g.count(results)
		return fmt.Sprintf("%d of %d", len(wrong), of) + lo.Ternary(len(wrong) > 0, fmt.Sprintf(" (%.1f%%)", 100*float64(len(wrong))/float64(of)), "")
	})
	return "| " + name + " | " + strings.Join(cells, " | ") + " |\n"
}
