package advice

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// point is a sample and the stretch of a timeline that it stands for. The sample is
// shared, since a long run has too many to copy for each timeline.
type point struct {
	*report.Sample
	at, weight time.Duration
}

// detach gives the point a sample of its own, which may then be changed.
func (s *point) detach() { s.Sample = new(*s.Sample) }

func (s point) misses(timeout time.Duration) bool {
	return kubelet.MissOf(s.Result(), timeout) != kubelet.NoMiss
}

// end is when the sample was answered or given up.
func (s point) end() report.Millis { return report.MillisOf((s.Sent + s.Finished).Duration()) }

// timeline is a sequence of points without gaps.
type timeline []point

// timelineOf weights the samples of some stages, each by the time until the
// next was sent. Equal weights would undercount stalls, in which fewer samples are sent.
func timelineOf(samples []report.Sample, stages []report.Stage, include func(stage int) bool) timeline {
	t := make(timeline, 0, lo.CountBy(samples, func(s report.Sample) bool { return include(s.Stage) }))
	for i, s := range samples {
		if !include(s.Stage) {
			continue
		}
		weight := max(stages[s.Stage].End-s.Sent, s.Finished)
		if i+1 < len(samples) && samples[i+1].Stage == s.Stage {
			weight = samples[i+1].Sent - s.Sent
		}
		t = append(t, point{Sample: &samples[i], at: t.length(), weight: max(weight.Duration(), time.Microsecond)})
	}
	return t
}

// where returns the points of some stages as a timeline of their own.
func (t timeline) where(include func(stage int) bool) timeline {
	part := make(timeline, 0, lo.CountBy(t, func(s point) bool { return include(s.Stage) }))
	for _, p := range t {
		if include(p.Stage) {
			p.at = part.length()
			part = append(part, p)
		}
	}
	return part
}

// outside returns the points that overlap none of some spans, as a timeline of their own.
func (t timeline) outside(spans []report.Span) timeline {
	return lo.Reject(t, func(s point, _ int) bool { return overlap(spans, s.span()) > 0 }).where(func(int) bool { return true })
}

// byStage cuts the timeline where the stage changes. The parts keep their offsets.
func (t timeline) byStage() []timeline {
	return lo.PartitionBy(t, func(s point) int { return s.Stage })
}

// first and last give an empty sample if there is none.
func (t timeline) first() point { return lo.FirstOr(t, point{Sample: new(report.Sample)}) }
func (t timeline) last() point  { return lo.LastOr(t, point{Sample: new(report.Sample)}) }

func (t timeline) length() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].at + t[len(t)-1].weight
}

// model is the timeline as the kubelet's model reads it.
func (t timeline) model() kubelet.Timeline {
	return lo.Map(t, func(s point, _ int) kubelet.Point {
		return kubelet.NewPoint(s.at, s.weight, s.Result())
	})
}

// episodes are the unbroken runs of misses.
func (t timeline) episodes(timeout time.Duration) []timeline {
	return lo.Map(t.model().Episodes(timeout), func(bounds [2]int, _ int) timeline { return t[bounds[0]:bounds[1]] })
}

// span is the time from the first point's sending to the last answer.
func (t timeline) span() report.Span {
	span := report.Span{Start: t[0].Sent}
	for _, p := range t {
		span.End = max(span.End, p.Sent+p.Finished)
	}
	return span
}

func (t timeline) longest() report.Millis {
	var longest report.Millis
	for _, p := range t {
		longest = max(longest, p.Finished)
	}
	return longest
}

func (t timeline) slowerBy(factor float64) timeline {
	return lo.Map(t, func(s point, _ int) point {
		s.detach()
		s.Answered, s.Finished = report.Millis(factor)*s.Answered, report.Millis(factor)*s.Finished
		return s
	})
}

func (t timeline) anyPassed() bool {
	return slices.ContainsFunc(t, func(p point) bool { return p.Outcome.Passed() })
}

func (t timeline) anyCutOff() bool {
	return slices.ContainsFunc(t, func(p point) bool { return p.CutOff })
}

func (t timeline) median() report.Millis { return t.quantile(0.5) }

// quantile is the latency that some share of the time was under.
func (t timeline) quantile(share float64) report.Millis {
	sorted := slices.Clone(t)
	slices.SortFunc(sorted, func(a, b point) int { return cmp.Compare(a.Finished, b.Finished) })
	var below time.Duration
	for _, s := range sorted {
		if below += s.weight; float64(below) >= share*float64(t.totalWeight()) {
			return s.Finished
		}
	}
	return 0
}

func (s point) span() report.Span { return report.Span{Start: s.Sent, End: s.Sent + s.Finished} }

func (t timeline) totalWeight() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t.length() - t[0].at
}

// withoutPauses takes probebench's own pauses out of each late sample, and passes one
// that was given up before the timeout had run out. What still misses is the app's doing.
func (t timeline) withoutPauses(pauses []report.Span, timeout time.Duration) timeline {
	corrected := slices.Clone(t)
	for i := range corrected {
		s := &corrected[i]
		if !s.misses(timeout) {
			continue
		}
		s.detach()
		s.Finished -= overlap(pauses, s.span())
		s.Answered = min(s.Answered, s.Finished)
		if s.CutOff && s.Finished.Duration() < timeout*9/10 {
			s.Outcome, s.Cause, s.CutOff = prober.Success, "", false
		}
	}
	return corrected
}

// overlap is how much of span the pauses cover. They are in order, and apart.
func overlap(pauses []report.Span, span report.Span) report.Millis {
	var covered report.Millis
	first := sort.Search(len(pauses), func(i int) bool { return pauses[i].End > span.Start })
	for _, pause := range pauses[first:] {
		if pause.Start >= span.End {
			break
		}
		covered += min(pause.End, span.End) - max(pause.Start, span.Start)
	}
	return covered
}
