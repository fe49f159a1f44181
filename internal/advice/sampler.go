package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func isRepeated(stage report.Stage) bool { return stage.Repeated }

// withoutSamplerEffect drops the samples whose misses a pace test has traced to
// the samples themselves, and gives the finding that says so. The stages in which it
// leaves none are excused. Without such a test, every miss counts.
func (p *probe) withoutSamplerEffect(samples []report.Sample) []report.Sample {
	stages := p.run.Stages
	for _, test := range p.run.stagesOf(report.StagePaceTest) {
		_, first, _ := lo.FindLastIndexOf(stages[:test], isRepeated)
		if first < 0 {
			continue
		}
		of := func(index int) timeline { return timelineOf(samples, stages, func(i int) bool { return i == index }) }
		fast, slow, again := of(first), of(test-1), of(test)
		wait := max(report.MillisOf(p.Settings.Timeout()), fast.longest()/2)
		if len(slow) == 0 || again.longest() <= wait {
			continue
		}
		if stages[first].Load == nil {
			samples = p.withoutCountedPauses(samples, wait)
		} else if slow.longest() <= wait {
			p.samplerEffect = fmt.Sprintf("Under load the samples queued behind each other for up to %s, as they do at an event loop that takes one connection a turn. "+
				"With fewer samples the longest wait was %s, and with more it came back. The kubelet sends one probe at a time, so it would not meet that queue.",
				fast.longest(), slow.longest())
			p.excused = append(append(p.excused, lo.RangeFrom(first, test-1-first)...), test)
			samples = lo.Reject(samples, func(s report.Sample, _ int) bool { return slices.Contains(p.excused, s.Stage) })
		}
	}
	return samples
}

// withoutCountedPauses drops pauses that come after a fixed number of requests,
// whatever the pace, if they are rare and short enough for the kubelet's pace to pass.
func (p *probe) withoutCountedPauses(samples []report.Sample, wait report.Millis) []report.Sample {
	pauses := timelineOf(samples, p.run.Stages, func(int) bool { return true }).episodes(wait.Duration())
	var counts []int
	var times []report.Millis
	for i := 1; i < len(pauses); i++ {
		from, until := pauses[i-1][0].Sent, pauses[i][0].Sent
		counts, times = append(counts, p.run.requestsBetween(from, until)), append(times, until-from)
	}
	spans := lo.Map(pauses, func(t timeline, _ int) report.Span { return t.span() })
	if len(counts) < 2 || 4*slices.Max(counts) > 5*slices.Min(counts) || 2*slices.Max(times) < 3*slices.Min(times) {
		return samples
	}
	longest, every := longestOf(spans), lo.Mean(counts)
	missed := wholeSeconds((longest - report.MillisOf(p.Settings.Timeout())) / report.Millis(p.Settings.PeriodSeconds))
	if missed >= p.Settings.FailureThreshold || float64(missed) > p.run.Gate.MaxMissRate*float64(every) {
		return samples
	}
	perSecond := lo.SumBy(p.run.Probes, func(other report.Probe) float64 {
		return lo.Ternary(other.Role == targets.Startup, 0, 1/float64(cmp.Or(other.Settings, p.Settings).PeriodSeconds))
	})
	p.samplerEffect = fmt.Sprintf("The app paused for up to %s after about every %d requests, whatever their pace, as when a worker is replaced. "+
		"The samples brought that on. The kubelet's probes alone would do so about every %s, and %s would miss each time, which is too few for the kubelet to act. Traffic brings it on sooner.",
		longest, every, (time.Duration(float64(every)/perSecond) * time.Second).Round(time.Second), words.Count(missed, "probe"))
	return lo.Reject(samples, func(s report.Sample, _ int) bool {
		return slices.ContainsFunc(spans, func(span report.Span) bool { return s.Sent >= span.Start && s.Sent < span.End })
	})
}

// requestsBetween counts every attempt of every stream.
func (r *run) requestsBetween(from, until report.Millis) (count int) {
	for _, stream := range r.Streams {
		for _, sent := range append(lo.Values(stream.Kubelet), stream.Samples) {
			count += lo.CountBy(sent, func(s report.Sample) bool { return s.Sent >= from && s.Sent < until })
		}
	}
	return count
}

func causedByProbes(p *probe) []conclusion {
	if p.samplerEffect == "" {
		return nil
	}
	return []conclusion{{
		Kind: findings.CausedByProbes, Message: p.samplerEffect,
		Remedy: "Those misses are not counted against the app. To send fewer samples from the start, lower --sample-rate.",
	}}
}
