package report

import (
	"bytes"
	"errors"
	"regexp"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
)

var unfitForTag = regexp.MustCompile(`[^\w./:#-]`)

// renderHLog has an interval for each stream in each stage in which it was
// judged, and for the load in each stage that had any.
func renderHLog(r *Record, _ Style) ([]byte, error) {
	var out bytes.Buffer
	log := hdrhistogram.NewHistogramLogWriter(&out)
	start := r.startOrEpoch()
	// The header holds whole seconds only.
	log.SetBaseTime(start.Unix() * 1000)
	err := errors.Join(
		log.OutputLogFormatVersion(),
		log.OutputComment("Values are in microseconds, and Interval_Max in seconds."),
		log.OutputComment("A load request counts once, and a probe sample once for each millisecond that it stands for."),
		log.OutputStartTime(log.BaseTime()), log.OutputBaseTime(log.BaseTime()), log.OutputLegend(),
	)
	if err != nil {
		return nil, err
	}
	for i, intervals := range r.intervals() {
		stage := r.Stages[i]
		for _, interval := range intervals {
			h, err := interval.latency.Histogram()
			if err != nil {
				return nil, err
			}
			h.SetTag(unfitForTag.ReplaceAllString(interval.of+":"+string(stage.Kind), "_"))
			h.SetStartTimeMs(start.Add(stage.Start.Duration()).UnixMilli())
			h.SetEndTimeMs(start.Add(stage.End.Duration()).UnixMilli())
			if err := log.OutputIntervalHistogram(h); err != nil {
				return nil, err
			}
		}
	}
	return out.Bytes(), nil
}

type interval struct {
	of      string
	latency Latency
}

// intervals gives the record's histograms by stage, since a log must be in order of time.
func (r *Record) intervals() [][]interval {
	byStage := make([][]interval, len(r.Stages))
	add := func(stage int, of string, latency Latency) {
		if latency.Encoded != "" {
			byStage[stage] = append(byStage[stage], interval{of, latency})
		}
	}
	for _, group := range streamGroups(r) {
		for _, figures := range group.lead.ByStage {
			add(figures.Stage, group.lead.ID, figures.Latency)
		}
	}
	for i, stage := range r.Stages {
		if stage.Load != nil {
			add(i, "load", stage.Load.Latency)
		}
	}
	return byStage
}
