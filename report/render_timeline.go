package report

import (
	"maps"
	"math"
	"slices"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// timeAxis spans the whole run, with ticks at round times of the clock.
func (r *Record) timeAxis() doc.Axis {
	const second, minute, hour = 1000, 60_000, 3_600_000
	end := float64(second)
	for _, stage := range r.Stages {
		end = max(end, float64(stage.End))
	}
	intervals := []float64{second, 2 * second, 5 * second, 10 * second, 20 * second, 30 * second,
		minute, 2 * minute, 5 * minute, 10 * minute, 20 * minute, 30 * minute, hour, 2 * hour, 6 * hour}
	interval := math.Ceil(end/6/hour) * hour
	if i := slices.IndexFunc(intervals, func(interval float64) bool { return end/interval < 6 }); i >= 0 {
		interval = intervals[i]
	}
	return doc.EvenAxis(end, interval, func(ms float64) string {
		switch {
		case interval >= hour:
			return words.Number(ms/hour) + " h"
		case interval >= minute:
			return words.Number(ms/minute) + " min"
		default:
			return words.Number(ms/second) + " s"
		}
	})
}

func (r *Record) stageBands() []doc.Band {
	bands := make([]doc.Band, len(r.Stages))
	for i, stage := range r.Stages {
		bands[i] = doc.Band{From: float64(stage.Start), To: float64(stage.End), Label: r.stageName(i)}
	}
	return bands
}

// attempts are the stream's samples, and the kubelet's own probes in the stages that have no sample.
func (s Stream) attempts() []Sample {
	sampled := map[int]bool{}
	for _, sample := range s.Samples {
		sampled[sample.Stage] = true
	}
	all := slices.Clip(s.Samples)
	for _, id := range slices.Sorted(maps.Keys(s.Kubelet)) {
		for _, sample := range s.Kubelet[id] {
			if !sampled[sample.Stage] {
				all = append(all, sample)
			}
		}
	}
	return all
}

// slowestSamples gives the slowest attempt of any stream, by stage.
func (r *Record) slowestSamples() map[int]Sample {
	slowest := map[int]Sample{}
	for _, stream := range r.Streams {
		for _, sample := range stream.attempts() {
			if sample.Finished > slowest[sample.Stage].Finished {
				slowest[sample.Stage] = sample
			}
		}
	}
	return slowest
}

// timelinePlot shows each attempt when it was sent, and what the kubelet would do.
func (g streamGroup) timelinePlot() doc.Plot {
	rules := timeoutRules(g.timeouts())
	inTime := doc.Series{Name: "in time", Shape: doc.Dot}
	late := doc.Series{Name: "late", Shape: doc.Cross, Tone: doc.Bad}
	failed := doc.Series{Name: "failed or given up", Shape: doc.Square, Tone: doc.Bad}
	for _, sample := range g.stream.attempts() {
		series := &failed
		switch miss := kubelet.MissOf(sample.Result(), Millis(rules[0].At).Duration()); {
		case miss == kubelet.NoMiss:
			series = &inTime
		case miss == kubelet.Late && !sample.CutOff:
			series = &late
		}
		series.Points = append(series.Points, doc.Point{X: float64(sample.Sent), Y: float64(sample.Finished)})
	}
	series := append([]doc.Series{inTime, late, failed}, g.markSeries()...)
	return doc.Plot{
		Title: "Probe latency over time", Height: 220, Bands: g.record.stageBands(), Rules: rules,
		X: g.record.timeAxis(), Y: latencyAxis(series, rules), Series: series,
	}
}

func (g streamGroup) markSeries() []doc.Series {
	marks := map[MarkKind][]doc.Point{}
	for _, p := range g.probes {
		for _, mark := range p.Marks {
			marks[mark.Kind] = append(marks[mark.Kind], doc.Point{X: float64(mark.At)})
		}
	}
	return []doc.Series{
		{Name: "pod turns unready", Shape: doc.Down, Tone: doc.Unsure, Moments: true, Points: marks[MarkUnready]},
		{Name: "ready again", Shape: doc.Up, Tone: doc.Good, Moments: true, Points: marks[MarkReady]},
		{Name: "kubelet kills the container", Shape: doc.Diamond, Tone: doc.Bad, Moments: true, Points: marks[MarkRestart]},
	}
}

// loadPlot shares the timeline's X axis.
func (r *Record) loadPlot() doc.Plot {
	offered := doc.Series{Name: "offered", Shape: doc.Dashed, Tone: doc.Quiet}
	answered := doc.Series{Name: "answered", Shape: doc.Solid}
	open := slices.ContainsFunc(r.Stages, func(stage Stage) bool { return stage.Load != nil && stage.Load.OfferedRate > 0 })
	highest := 0.0
	hold := func(s *doc.Series, from, to Millis, requests int64) {
		rate := float64(requests) / float64(max(to-from, 1)) * 1000
		s.Points = append(s.Points, doc.Point{X: float64(from), Y: rate}, doc.Point{X: float64(to), Y: rate})
		highest = max(highest, rate)
	}
	for _, stage := range r.Stages {
		from := stage.Start
		for _, tick := range steadyTicks(stage) {
			if open {
				hold(&offered, from, tick.At, tick.Due)
			}
			hold(&answered, from, tick.At, tick.Answered)
			from = tick.At
		}
	}
	plot := doc.Plot{
		Title: "Load, in requests a second", Height: 70, Bands: r.stageBands(),
		X: r.timeAxis(), Y: doc.LinearAxis(highest, words.Number), Series: []doc.Series{answered},
	}
	plot.Y = doc.EvenAxis(plot.Y.Max, plot.Y.Max/2, words.Number)
	if open {
		plot.Series = append(plot.Series, offered)
	}
	return plot
}

// steadyTicks joins ticks until each has enough time and requests for its rate
// to be more than noise. A stage without load gets one empty tick.
func steadyTicks(stage Stage) []LoadTick {
	const (
		shortest, longest Millis = 900, 4900
		enough                   = 8
	)
	var (
		ticks []LoadTick
		sum   LoadTick
	)
	from := stage.Start
	for i, tick := range stage.Ticks {
		sum = LoadTick{At: tick.At, Due: sum.Due + tick.Due, Answered: sum.Answered + tick.Answered}
		length, left := tick.At-from, stage.Ticks[len(stage.Ticks)-1].At-tick.At
		steady := length >= longest || length >= shortest && max(sum.Due, sum.Answered) >= enough
		if steady && left >= shortest || i == len(stage.Ticks)-1 {
			ticks, sum, from = append(ticks, sum), LoadTick{}, tick.At
		}
	}
	if ticks == nil {
		return []LoadTick{{At: stage.End}}
	}
	return ticks
}
