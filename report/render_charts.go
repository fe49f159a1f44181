package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// latencyAxis has room for the points, for the timeouts' rules, and for marks above them.
func latencyAxis(series []doc.Series, rules []doc.Tick) doc.Axis {
	const floor = 0.1
	low, high, headroom := 100.0, 0.0, 1.0
	for _, s := range series {
		for _, point := range s.Points {
			if s.Moments {
				headroom = 2
			} else {
				low, high = min(low, point.Y), max(high, point.Y)
			}
		}
	}
	for _, rule := range rules {
		high = max(high, rule.At)
	}
	return doc.LogAxis(max(low, floor), high*headroom, func(ms float64) string { return Millis(ms).round() })
}

func timeoutRules(timeouts map[Millis]string) []doc.Tick {
	var rules []doc.Tick
	for _, timeout := range slices.Sorted(maps.Keys(timeouts)) {
		rules = append(rules, doc.Tick{At: float64(timeout), Label: timeouts[timeout]})
	}
	return rules
}

// percentilePlot stretches the tail: each further nine takes as much room as the one before.
func (g streamGroup) percentilePlot() doc.Plot {
	const nines, segments = 3, 90
	plot := doc.Plot{
		Title: "Latency by percentile", Height: 180, Rules: timeoutRules(g.timeouts()), RulesRight: true,
		X: doc.Axis{Max: nines, Ticks: []doc.Tick{
			{At: math.Log10(2), Label: "p50"}, {At: 1, Label: "p90"}, {At: 2, Label: "p99"}, {At: 3, Label: "p99.9"},
		}},
	}
	add := func(series doc.Series, l Latency) {
		h, err := l.Histogram()
		if err != nil || h.TotalCount() == 0 {
			return
		}
		least := h.Min()
		for i := range segments + 1 {
			x := nines * float64(i) / segments
			micros := max(h.ValueAtPercentile(100-100*math.Pow(10, -x)), least)
			series.Points = append(series.Points, doc.Point{X: x, Y: float64(micros) / 1000})
		}
		plot.Series = append(plot.Series, series)
	}
	if idle, ok := g.idleBeside(); ok {
		add(doc.Series{Name: whenIdle, Shape: doc.Dashed, Tone: doc.Quiet}, idle.Latency)
	}
	add(doc.Series{Name: g.when(), Shape: doc.Solid}, g.lead.Latency)
	plot.Y = latencyAxis(plot.Series, plot.Rules)
	return plot
}

// idleBeside gives the idle figures, unless they are the lead probe's own.
func (g streamGroup) idleBeside() (Figures, bool) {
	for _, stage := range g.lead.ByStage {
		if g.record.isStage(stage.Stage, StageIdle) {
			return stage.Figures, g.when() != whenIdle
		}
	}
	return Figures{}, false
}

func (g streamGroup) timePartBars() doc.Bars {
	bars := doc.Bars{Title: "Where the time went " + g.when() + ", on average"}
	p := g.lead.Phases
	for _, part := range g.timeParts() {
		share := float64(part.took / (p.Connect + p.TLS + p.FirstByte + p.Body))
		bars.Rows = append(bars.Rows, doc.Bar{Label: part.name, Value: part.took.String(), Share: share})
	}
	return bars
}

// gridTells says that some of the settings that were tried do not pass. A grid of ticks alone says nothing.
func (p Probe) gridTells() bool {
	return slices.ContainsFunc(p.Grid, func(cell GridCell) bool { return !cell.Passes })
}

// settingsGrid shows which settings survive, and what each costs in detection time.
func (p Probe) settingsGrid() doc.Grid {
	cells := map[[2]int]GridCell{}
	var timeouts, thresholds []int
	for _, cell := range p.Grid {
		cells[[2]int{cell.TimeoutSeconds, cell.FailureThreshold}] = cell
		timeouts, thresholds = append(timeouts, cell.TimeoutSeconds), append(thresholds, cell.FailureThreshold)
	}
	grid := doc.Grid{
		Title: "Which settings survive this run, and how long each takes to detect a hang",
		Head:  []string{"timeout"},
		Caption: fmt.Sprintf("✓\u00a0passes, △\u00a0misses too often, ✕\u00a0the kubelet acts. Rows are failureThreshold; the period stays at %d s.",
			p.Settings.PeriodSeconds),
	}
	timeouts = gridLine(timeouts)
	for _, timeout := range timeouts {
		grid.Head = append(grid.Head, seconds(timeout))
	}
	for _, threshold := range gridLine(thresholds) {
		row := doc.GridRow{Name: words.Count(threshold, "failure"), Cells: make([]doc.GridCell, len(timeouts))}
		for i, timeout := range timeouts {
			if cell, tried := cells[[2]int{timeout, threshold}]; tried {
				row.Cells[i] = p.gridCell(cell)
			}
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

// gridLine gives the distinct values in order, and no more than a page can show.
func gridLine(values []int) []int {
	slices.Sort(values)
	values = slices.Compact(values)
	return values[:min(len(values), 24)]
}

func (p Probe) gridCell(cell GridCell) doc.GridCell {
	symbol, tone := "△", doc.Unsure
	switch {
	case cell.Trips:
		symbol, tone = "✕", doc.Bad
	case cell.Passes:
		symbol, tone = "✓", doc.Good
	}
	is := func(s *targets.Settings) bool {
		return s != nil && s.PeriodSeconds == p.Settings.PeriodSeconds &&
			s.TimeoutSeconds == cell.TimeoutSeconds && s.FailureThreshold == cell.FailureThreshold
	}
	shown := doc.GridCell{Span: doc.Span{Text: symbol + " " + seconds(cell.DetectSeconds), Tone: tone}}
	switch {
	case is(p.Settings):
		shown.Note = "current"
	case is(p.Recommended):
		shown.Note = "advised"
	}
	return shown
}

// guardsStart says that it is this probe which kills a container that starts too slowly.
func (p Probe) guardsStart() bool {
	return p.Role == targets.Startup || p.Role == targets.Liveness && !p.HasStartupProbe
}

// startBars set each cold start beside the time that the settings always allow.
func (r *Record) startBars(p Probe) doc.Bars {
	bars := doc.Bars{Title: "Time to start"}
	longest := Millis(1)
	add := func(label string, took Millis, tone doc.Tone) {
		longest = max(longest, took)
		bars.Rows = append(bars.Rows, doc.Bar{Label: label, Value: took.String(), Share: float64(took), Tone: tone})
	}
	add("allowed now", millisOfSeconds(p.Settings.StartBudgetSeconds()), "")
	for i, start := range p.Starts {
		label, tone := "start "+strconv.Itoa(i+1), doc.Good
		if start.KillShare > 0 {
			label, tone = label+", killed", doc.Bad
		}
		if took := cmp.Or(start.Settled, start.FirstAnswer); took > 0 {
			add(label, took, tone)
		}
	}
	for _, other := range r.Probes {
		if other.Role == targets.Startup && other.owner() == p.owner() && other.Assessment != nil && other.Recommended != nil {
			add("allowed as advised", millisOfSeconds(other.Recommended.StartBudgetSeconds()), "")
		}
	}
	for i := range bars.Rows {
		bars.Rows[i].Share /= float64(longest)
	}
	return bars
}

// limitPlot shows how the probes slow down as the rate rises.
func limitPlot(r *Record) doc.Plot {
	series := []doc.Series{
		{Name: "holds", Shape: doc.Dot, Tone: doc.Good},
		{Name: "breaks", Shape: doc.Cross, Tone: doc.Bad},
		{Name: "inconclusive", Shape: doc.Square, Tone: doc.Unsure},
	}
	slowest, highest := r.slowestSamples(), 0.0
	for i, stage := range r.Stages {
		if stage.CountsAs() != StageLimitStep || stage.Load == nil || slowest[i].Finished == 0 {
			continue
		}
		s := &series[len(series)-1]
		if known := slices.Index([]Verdict{Pass, Fail}, stage.Verdict); known >= 0 {
			s = &series[known]
		}
		s.Points = append(s.Points, doc.Point{X: stage.Load.OfferedRate, Y: float64(slowest[i].Finished)})
		highest = max(highest, stage.Load.OfferedRate)
	}
	rules := timeoutRules(streamGroup{probes: r.Probes}.timeouts())
	plot := doc.Plot{
		Title: "The slowest probe at each rate", Height: 150, Series: series, Rules: rules,
		X: doc.LinearAxis(highest, words.Number), Y: latencyAxis(series, rules),
	}
	plot.X.Title = "requests a second offered"
	return plot
}
