package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

const (
	longestSilence = time.Minute
	// mostAfterSilence bounds the probes of a stream whose answers neither settle nor fail.
	mostAfterSilence = 12
)

// Silence sends nothing for a period, and then probes as seldom as the kubelet
// does. Frequent samples keep caches and connections warm, and so hide a check
// that is slow whenever it has not been asked for a while.
type Silence struct {
	// LongestPeriod leaves out the streams whose period is longer.
	LongestPeriod time.Duration
}

// Outline implements [Stage].
func (stage Silence) Outline(plan Plan) Outline {
	var period time.Duration
	for _, s := range streamsOf(plan) {
		period = max(period, stage.periodOf(s))
	}
	description := fmt.Sprintf("Probing after a silence, %s (longer if the answer is slow)", period)
	return Outline{lo.Ternary(period > 0, description, ""), 0, (mostAfterSilence+1)*period + plan.longestProbe()}
}

// periodOf is 0 for a stream that needs no silence, since it goes at the kubelet's pace anyway.
func (stage Silence) periodOf(s *stream) time.Duration {
	period := lo.Min(lo.Map(s.afterStart(), func(m *member, _ int) time.Duration { return min(m.Settings.Period(), longestSilence) }))
	return lo.Ternary(s.kubeletOnly || s.leastGap > 0 || period > stage.LongestPeriod, 0, period)
}

func (stage Silence) run(ctx context.Context, r *run) error {
	idle := len(r.record.Stages) - 1
	// A check that is mostly late when it is warm has nothing left to show.
	streams := lo.Filter(r.active, func(s *stream, _ int) bool {
		sent := s.inStageSince(idle, 0)
		return stage.periodOf(s) > 0 && 2*lo.CountBy(sent, func(e entry) bool { return e.misses(r.now(), s.timeout()) }) <= len(sent)
	})
	if len(streams) == 0 {
		return nil
	}
	firstLate := lo.Associate(streams, func(s *stream) (*stream, bool) { return s, s.inStageSince(idle, 0)[0].waited(r.now()) > s.timeout() })
	g := r.begin(ctx, report.StageSilence, time.Now())
	var length time.Duration
	for _, s := range streams {
		period := stage.periodOf(s)
		s.due, length = time.Now().Add(period), max(length, period)
		g.sample(s, func(*stream) pace { return pace{gap: period, exact: true} })
	}
	g.until(Status{Title: "Probing after a silence", Length: length}, func() bool {
		return lo.EveryBy(streams, func(s *stream) bool { return s.answersAfterSilence(g.stage, r.now(), firstLate[s]) })
	})
	for _, s := range streams {
		s.due = time.Time{}
	}
	return nil
}

// answersAfterSilence says that the stream has shown how it answers at the
// kubelet's pace. One prompt pass is enough, unless there is a reason to suspect more.
func (s *stream) answersAfterSilence(stage int, now report.Millis, suspect bool) bool {
	var misses, passesInARow int
	sent := s.inStageSince(stage, 0)
	for _, e := range sent {
		switch {
		case e.misses(now, s.timeout()):
			misses, passesInARow, suspect = misses+1, 0, true
		case !e.done:
			return false
		default:
			passesInARow, suspect = passesInARow+1, suspect || e.waited(now) > max(s.timeout()/3, 4*s.fastest())
		}
	}
	threshold := lo.Max(lo.Map(s.afterStart(), func(m *member, _ int) int { return m.Settings.FailureThreshold }))
	return passesInARow >= lo.Ternary(suspect, 2, 1) || misses >= min(max(threshold, leastMisses), mostAfterSilence/2) || len(sent) >= mostAfterSilence
}
