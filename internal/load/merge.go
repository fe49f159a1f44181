package load

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/report"
)

// MergeStages adds up loads that followed each other. Durations add, and rates
// are means over them. It fails only on a histogram that cannot be decoded.
func MergeStages(stages ...report.Load) (report.Load, error) {
	sum, err := mergeCounts(stages)
	var offered, achieved offer
	for _, stage := range stages {
		offered.add(stage.Duration.Duration(), stage.OfferedRate, stage.Concurrency)
		achieved.add(stage.Duration.Duration(), stage.AchievedRate, 0)
		sum.Behind += stage.Behind
		sum.Pods = max(sum.Pods, stage.Pods)
	}
	sum.Duration = report.MillisOf(offered.duration)
	sum.OfferedRate, sum.AchievedRate, sum.Concurrency = offered.rate, achieved.rate, offered.concurrency
	return sum, err
}

// MergePods adds up loads that were made side by side, one by each pod. Rates
// and concurrency add. It fails only on a histogram that cannot be decoded.
func MergePods(pods ...report.Load) (report.Load, error) {
	sum, err := mergeCounts(pods)
	for _, pod := range pods {
		sum.Duration = max(sum.Duration, pod.Duration)
		sum.Behind = max(sum.Behind, pod.Behind)
		sum.OfferedRate += pod.OfferedRate
		sum.AchievedRate += pod.AchievedRate
		sum.Concurrency += pod.Concurrency
		sum.Pods += max(pod.Pods, 1)
	}
	return sum, err
}

// mergeCounts adds up all that does not depend on time. Endpoints are matched by
// position, since two may differ only in the query that their URLs leave out.
func mergeCounts(loads []report.Load) (report.Load, error) {
	var (
		sum        report.Load
		totals     []report.LoadFigures
		delays     []report.Latency
		byEndpoint [][]report.LoadFigures
		err        error
	)
	for _, load := range loads {
		sum.Unsent += load.Unsent
		if sum.Command == nil || sum.Command.Exit == "" {
			sum.Command = load.Command
		}
		totals, delays = append(totals, load.LoadFigures), append(delays, load.SendDelay)
		for i, endpoint := range load.Targets {
			if i == len(sum.Targets) {
				sum.Targets, byEndpoint = append(sum.Targets, endpoint), append(byEndpoint, nil)
			}
			byEndpoint[i] = append(byEndpoint[i], endpoint.LoadFigures)
		}
	}
	if sum.LoadFigures, err = mergeFigures(totals); err != nil {
		return sum, err
	}
	for i, parts := range byEndpoint {
		if sum.Targets[i].LoadFigures, err = mergeFigures(parts); err != nil {
			return sum, err
		}
	}
	sum.SendDelay, err = mergeLatencies(delays)
	return sum, err
}

func mergeFigures(parts []report.LoadFigures) (report.LoadFigures, error) {
	sum := report.LoadFigures{Statuses: map[string]int64{}}
	if slices.ContainsFunc(parts, func(p report.LoadFigures) bool { return len(p.ErrorClasses) > 0 }) {
		sum.ErrorClasses = map[report.LoadError]int64{}
	}
	var latencies []report.Latency
	for _, part := range parts {
		sum.Requests += part.Requests
		sum.Answered += part.Answered
		sum.Accepted += part.Accepted
		sum.Errors += part.Errors
		addCounts(sum.Statuses, part.Statuses)
		addCounts(sum.ErrorClasses, part.ErrorClasses)
		latencies = append(latencies, part.Latency)
	}
	var err error
	sum.Latency, err = mergeLatencies(latencies)
	return sum, err
}

func mergeLatencies(parts []report.Latency) (report.Latency, error) {
	all := report.NewHistogram()
	var atLeast report.Millis
	for _, part := range parts {
		h, err := part.Histogram()
		if err != nil {
			return report.Latency{}, err
		}
		if dropped := all.Merge(h); dropped > 0 {
			return report.Latency{}, fmt.Errorf("a histogram holds %d values out of range", dropped)
		}
		atLeast = leastSet(atLeast, part.AtLeast)
	}
	sum := report.LatencyOf(all)
	sum.AtLeast = atLeast
	return sum, nil
}

func addCounts[K comparable](sum, part map[K]int64) {
	for key, n := range part {
		sum[key] += n
	}
}
