package advice

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/probebench/probebench/report"
)

const (
	baselineBlocks               = 5
	slowdownFactor report.Millis = 1.5
	slowdownMargin report.Millis = 50
	// loadTolerance is how far two loads may differ and still be the same test.
	loadTolerance = 0.1
)

// Compare sets a run beside an earlier one. [Judge] draws the findings from it.
func Compare(record, earlier *report.Record) *report.Comparison {
	comparison := &report.Comparison{StartedAt: earlier.StartedAt, Rows: []report.ComparisonRow{}}
	differ := func(text string) { comparison.Differences = appendNew(comparison.Differences, text) }

	if now, then := viaOf(record), viaOf(earlier); now != then {
		differ(fmt.Sprintf("This run reached the app by %s and the baseline by %s, so they were not compared.", now, then))
		return comparison
	}
	kinds := []report.StageKind{report.StageIdle, report.StageMeasured}
	if now, then := loadsOf(record), loadsOf(earlier); !slices.EqualFunc(now, then, sameLoad) {
		differ(fmt.Sprintf("The loads differ (%s now, %s in the baseline), so only the idle stages were compared.", describe(now), describe(then)))
		kinds = kinds[:1]
	}

	for i := range record.Probes {
		probe := &record.Probes[i]
		if probe.Settings == nil || probe.Skipped != nil {
			continue
		}
		twin := twinOf(probe, earlier)
		if twin == nil {
			differ(fmt.Sprintf("The baseline has no probe like %s, so that was not compared.", probe.ID))
			continue
		}
		after, before := subjectOf(record, probe), subjectOf(earlier, twin)
		for _, kind := range kinds {
			now, then := after.sure.where(after.in(kind)), before.sure.where(before.in(kind))
			if min(len(now), len(then)) < baselineBlocks {
				continue
			}
			comparison.Rows = append(comparison.Rows, report.ComparisonRow{
				Probe: probe.ID, Stage: kind, Before: latencyOf(then), After: latencyOf(now), Slower: slower(now, then),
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

// twinOf finds the same check in the earlier run. Ports and host names often change between runs.
func twinOf(probe *report.Probe, earlier *report.Record) *report.Probe {
	var twin *report.Probe
	for i := range earlier.Probes {
		p := &earlier.Probes[i]
		sameCheck := p.Settings != nil && p.Skipped == nil && p.Role == probe.Role && p.Handler == probe.Handler &&
			p.Path == probe.Path && p.Service == probe.Service && p.Program == probe.Program
		switch {
		case sameCheck && p.ID == probe.ID:
			return p
		case sameCheck && twin == nil && (p.Container == "" || probe.Container == "" || p.Container == probe.Container):
			twin = p
		}
	}
	return twin
}

func viaOf(record *report.Record) report.Via {
	if record.Route == nil {
		return report.ViaDirect
	}
	return cmp.Or(record.Route.Via, report.ViaDirect)
}

func loadsOf(record *report.Record) []*report.Load {
	var loads []*report.Load
	for _, stage := range record.Stages {
		if stage.Kind == report.StageMeasured && stage.Load != nil {
			loads = append(loads, stage.Load)
		}
	}
	return loads
}

func sameLoad(a, b *report.Load) bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= loadTolerance*max(x, y) }
	sameRoute := func(x, y report.LoadTarget) bool {
		return routeOf(x.URL) == routeOf(y.URL) && x.Method == y.Method && x.Weight == y.Weight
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

func describe(loads []*report.Load) string {
	if len(loads) == 0 {
		return "none"
	}
	var rates, routes []string
	for _, load := range loads {
		rates = append(rates, loadInWords(load))
		for _, target := range load.Targets {
			routes = appendNew(routes, routeOf(target.URL))
		}
	}
	if len(routes) == 0 {
		return listed(rates)
	}
	return listed(rates) + " on " + listed(routes)
}

func (j *judgement) judgeBaseline() {
	if j.Baseline == nil {
		return
	}
	if len(j.Baseline.Rows) == 0 {
		j.doubt("nothing in this run could be compared with the baseline")
	}
	for _, s := range j.subjects {
		i := slices.IndexFunc(j.Baseline.Rows, func(row report.ComparisonRow) bool { return row.Probe == s.ID && row.Slower })
		if i < 0 {
			continue
		}
		row := j.Baseline.Rows[i]
		j.findIn(s, report.Finding{
			ID: report.SlowerThanBaseline, Severity: report.SeverityError, Basis: report.Observed,
			Message: fmt.Sprintf("In the %s stage the median went from %s to %s, and every fifth of this run was slower than every fifth of the baseline.",
				row.Stage, row.Before.P50, row.After.P50),
			Remedy: "Find what made the check slower. If that is meant, save this run as the new baseline.",
		})
		if s.headline == "" && !j.waives(report.SlowerThanBaseline) {
			s.headline = fmt.Sprintf("has slowed from %s to %s since the baseline", row.Before.P50, row.After.P50)
		}
	}
}
