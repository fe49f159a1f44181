package advice

import (
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// point is a sample and the stretch of a timeline that it stands for.
type point struct {
	report.Sample
	at, weight time.Duration
}

// missKind is the way in which a sample misses under some timeout.
type missKind int

const (
	hit missKind = iota
	late
	failed
	discarded
)

func missOf(s report.Sample, timeout time.Duration) missKind {
	limit := report.MillisOf(timeout)
	answered := s.Answered
	if answered == 0 {
		answered = s.Finished
	}
	switch {
	case s.Outcome == prober.Failure && !s.CutOff:
		// No timeout would have saved it, however long it took.
		return failed
	case answered > limit, s.Outcome == prober.Failure:
		return late
	case s.Finished > limit && s.Finished-answered > bodyTolerance, s.Outcome == prober.Discarded:
		return discarded
	case s.Finished > limit:
		return late
	}
	return hit
}

// bodyTolerance keeps an answer that came whole, right at the timeout, from
// being taken for a stall in the body.
const bodyTolerance report.Millis = 20

func (p *point) misses(timeout time.Duration) bool { return missOf(p.Sample, timeout) != hit }

// attempt is what a kubelet with this timeout would have made of the sample.
func (p *point) attempt(timeout time.Duration) attempt {
	a := attempt{outcome: p.Outcome, took: min(p.Finished.Duration(), timeout), from: p}
	switch missOf(p.Sample, timeout) {
	case late, failed:
		a.outcome = prober.Failure
	case discarded:
		a.outcome = prober.Discarded
	case hit:
	}
	return a
}

// timeline is a run of points without gaps, starting at 0.
type timeline []point

// timelineOf weights the samples of some stages, each by the time until the
// next was sent. Counting them alike would miss the very stalls that thinned the stream.
func timelineOf(samples []report.Sample, stages []report.Stage, include func(stage int) bool) timeline {
	var t timeline
	for i, s := range samples {
		if !include(s.Stage) {
			continue
		}
		weight := max(stages[s.Stage].End-s.Sent, s.Finished)
		if i+1 < len(samples) && samples[i+1].Stage == s.Stage {
			weight = samples[i+1].Sent - s.Sent
		}
		t = append(t, point{Sample: s, at: t.length(), weight: max(weight.Duration(), time.Microsecond)})
	}
	return t
}

// where returns the points of some stages as a timeline of their own.
func (t timeline) where(include func(stage int) bool) timeline {
	var part timeline
	for _, p := range t {
		if include(p.Stage) {
			p.at = part.length()
			part = append(part, p)
		}
	}
	return part
}

func (t timeline) stage(index int) timeline {
	return t.where(func(stage int) bool { return stage == index })
}

// byStage cuts the timeline where the stage changes. The parts keep their offsets.
func (t timeline) byStage() []timeline {
	var parts []timeline
	for from, i := 0, 1; i <= len(t); i++ {
		if i == len(t) || t[i].Stage != t[from].Stage {
			parts, from = append(parts, t[from:i]), i
		}
	}
	return parts
}

func (t timeline) length() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].at + t[len(t)-1].weight
}

func (t timeline) indexAt(at time.Duration) int {
	return max(sort.Search(len(t), func(i int) bool { return t[i].at > at })-1, 0)
}

// runTime maps a moment of the timeline back to the run's clock.
func (t timeline) runTime(at time.Duration) report.Millis {
	p := t[t.indexAt(at)]
	return p.Sent + report.MillisOf(at-p.at)
}

// app answers each attempt from the sample that was sent last before it.
func (t timeline) app(timeout time.Duration) app {
	previous := -1
	return func(at time.Duration) attempt {
		i := t.indexAt(at)
		again := i == previous
		previous = i
		return t.attempt(i, at-t[i].at, again, timeout)
	}
}

// attempt answers from point i, offset after it was sent. A sparse stream must
// not turn one miss into a streak, so a miss speaks again only while its
// request was still unanswered, or if the next sample missed too.
func (t timeline) attempt(i int, offset time.Duration, again bool, timeout time.Duration) attempt {
	p := &t[i]
	stillWaiting := p.Finished.Duration()-offset > timeout
	nextMisses := i+1 < len(t) && t[i+1].misses(timeout)
	if again && p.misses(timeout) && !stillWaiting && !nextMisses {
		return attempt{outcome: prober.Discarded}
	}
	return p.attempt(timeout)
}

// episodes are the unbroken runs of misses.
func (t timeline) episodes(timeout time.Duration) []timeline {
	var episodes []timeline
	for i := 0; i < len(t); i++ {
		from := i
		for i < len(t) && t[i].misses(timeout) {
			i++
		}
		if i > from {
			episodes = append(episodes, t[from:i])
		}
	}
	return episodes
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

func (t timeline) anyPassed() bool {
	return slices.ContainsFunc(t, func(p point) bool { return p.Outcome.Passed() })
}

func (t timeline) anyCutOff() bool {
	return slices.ContainsFunc(t, func(p point) bool { return p.CutOff })
}

// median is the latency that half of the time was under.
func (t timeline) median() report.Millis {
	sorted := slices.Clone(t)
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].Finished < sorted[j].Finished })
	var below time.Duration
	half := t.totalWeight() / 2
	for _, p := range sorted {
		if below += p.weight; below >= half {
			return p.Finished
		}
	}
	return 0
}

func (t timeline) totalWeight() time.Duration {
	if len(t) == 0 {
		return 0
	}
	return t.length() - t[0].at
}

// excused gives the app the benefit of every doubt: it takes probebench's own
// pauses out of each latency, and passes a sample that was given up before
// the timeout had run out. What still fails is surely the app's doing.
func (t timeline) excused(pauses []report.Span, timeout time.Duration) timeline {
	excused := slices.Clone(t)
	for i := range excused {
		p := &excused[i]
		ours := overlap(pauses, report.Span{Start: p.Sent, End: p.Sent + p.Finished})
		if !p.misses(timeout) {
			continue
		}
		p.Finished -= ours
		p.Answered = min(p.Answered, p.Finished)
		if p.CutOff && p.Finished.Duration() < timeout*9/10 {
			p.Outcome, p.Cause, p.CutOff = prober.Success, "", false
		}
	}
	return excused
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

func isRateLimited(s report.Sample) bool {
	return s.Status == http.StatusTooManyRequests && s.Cause == prober.CauseStatus
}
