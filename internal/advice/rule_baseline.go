package advice

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

const (
	baselineBlocks               = 5
	slowdownFactor report.Millis = 1.5
	slowdownMargin report.Millis = 50
	// loadTolerance is how far two loads may differ and still be the same test.
	loadTolerance = 0.1
)

// Compare compares a run with an earlier one. [Judge] draws the findings from it.
func Compare(record, earlier *report.Record) *report.Comparison {
	comparison := &report.Comparison{StartedAt: earlier.StartedAt, Rows: []report.ComparisonRow{}}
	differ := func(text string) { comparison.Differences = lo.Uniq(append(comparison.Differences, text)) }

	if now, then := viaOf(record), viaOf(earlier); now != then {
		differ(fmt.Sprintf("This run reached the app by %s and the baseline by %s, so they were not compared.", now, then))
		return comparison
	}
	current, baseline := runOf(record), runOf(earlier)
	kinds := []report.StageKind{report.StageIdle, report.StageMeasured}
	if now, then := current.measuredLoads(), baseline.measuredLoads(); !slices.EqualFunc(now, then, sameLoad) {
		differ(fmt.Sprintf("The loads differ (%s now, %s in the baseline), so only the idle stages were compared.", loadsInWords(now), loadsInWords(then)))
		kinds = kinds[:1]
	} else if (record.Arrivals == nil) != (earlier.Arrivals == nil) {
		differ("One run had random arrivals and the other even ones, so only the idle stages were compared.")
		kinds = kinds[:1]
	}

	for _, after := range current.probes {
		if after.Settings == nil || after.Skipped != nil {
			continue
		}
		before := sameCheckIn(baseline, after)
		if before == nil {
			differ(fmt.Sprintf("The baseline has no probe like %s, so that was not compared.", after.ID))
			continue
		}
		for _, kind := range kinds {
			now, then := after.corrected.where(current.in(kind)), before.corrected.where(baseline.in(kind))
			if min(len(now), len(then)) < baselineBlocks {
				continue
			}
			comparison.Rows = append(comparison.Rows, report.ComparisonRow{
				Probe: after.ID, Stage: kind, Before: latencyOf(then), After: latencyOf(now), Slower: slower(now, then),
			})
		}
	}
	return comparison
}

// slower needs every block of the new run above every block of the old one,
// which a burst of noise in either cannot bring about.
func slower(now, then timeline) bool {
	before, after := then.median(), now.median()
	return slices.Min(blockMedians(now)) > slices.Max(blockMedians(then)) &&
		after > before*slowdownFactor && after-before > slowdownMargin
}

func blockMedians(t timeline) []report.Millis {
	medians := make([]report.Millis, baselineBlocks)
	for i := range medians {
		medians[i] = t[len(t)*i/baselineBlocks : len(t)*(i+1)/baselineBlocks].median()
	}
	return medians
}

// sameCheckIn finds the matching probe in an earlier run. It ignores ports and host names, which often change between runs.
func sameCheckIn(earlier *run, p *probe) (like *probe) {
	for _, old := range earlier.probes {
		same := old.Settings != nil && old.Skipped == nil && old.Role == p.Role && old.Handler == p.Handler &&
			old.Path == p.Path && old.Service == p.Service && old.Program == p.Program
		switch {
		case same && old.ID == p.ID:
			return old
		case same && like == nil && (old.Container == "" || p.Container == "" || old.Container == p.Container):
			like = old
		}
	}
	return like
}

func viaOf(record *report.Record) report.Via {
	return cmp.Or(lo.FromPtr(record.Route).Via, report.ViaDirect)
}

func (r *run) measuredLoads() []*report.Load {
	return lo.Compact(lo.Map(r.stagesOf(report.StageMeasured), func(index, _ int) *report.Load {
		return lo.Ternary(r.Stages[index].Repeated, nil, r.Stages[index].Load)
	}))
}

func sameLoad(a, b *report.Load) bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= loadTolerance*max(x, y) }
	sameRoute := func(x, y report.LoadTarget) bool {
		return routeOf(x.URL) == routeOf(y.URL) && x.Method == y.Method && x.Weight == y.Weight && (x.Share == 0 || y.Share == 0 || near(x.Share, y.Share))
	}
	return near(a.OfferedRate, b.OfferedRate) && (a.OfferedRate > 0 || near(float64(a.Concurrency), float64(b.Concurrency))) &&
		slices.EqualFunc(a.Targets, b.Targets, sameRoute)
}

func routeOf(target string) string {
	if parsed, err := url.Parse(target); err == nil {
		return cmp.Or(parsed.Path, parsed.Scheme)
	}
	return target
}

func loadsInWords(loads []*report.Load) string {
	if len(loads) == 0 {
		return "none"
	}
	var rates, routes []string
	for _, load := range loads {
		rates = append(rates, loadInWords(load))
		for _, target := range load.Targets {
			routes = lo.Uniq(append(routes, routeOf(target.URL)))
		}
	}
	if len(routes) == 0 {
		return words.List(rates, "and")
	}
	return words.List(rates, "and") + " on " + words.List(routes, "and")
}

// evenArrivals says what a run with such a load cannot see.
func evenArrivals(r *run) []conclusion {
	if r.Arrivals != nil || lo.FromPtr(r.Load).OfferedRate == 0 {
		return nil
	}
	return []conclusion{{Note: "The load had even arrivals. Real clients come at random, and form queues well below an app's capacity."}}
}

func emptyComparison(r *run) []conclusion {
	if r.Baseline == nil || len(r.Baseline.Rows) > 0 {
		return nil
	}
	return doubt("nothing in this run could be compared with the baseline")
}

func slowerThanBaseline(p *probe) []conclusion {
	row, found := lo.Find(lo.FromPtr(p.run.Baseline).Rows, func(row report.ComparisonRow) bool { return row.Probe == p.ID && row.Slower })
	if !found {
		return nil
	}
	return []conclusion{{
		Kind: findings.SlowerThanBaseline, Reason: fmt.Sprintf("has slowed from %s to %s since the baseline", row.Before.P50, row.After.P50),
		Message: fmt.Sprintf("In the %s stage the median went from %s to %s, and it was slower from start to end, so this is not a burst of noise.",
			row.Stage, row.Before.P50, row.After.P50),
		Remedy: "Find what made the check slower. If that is meant, save this run as the new baseline.",
	}}
}
