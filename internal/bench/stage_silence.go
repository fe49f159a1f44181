package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

const (
	longestSilence = time.Minute
	// mostAfterSilence bounds the probes of a stream whose answers neither settle nor fail.
	mostAfterSilence = 12
)

// Silence sends no probe for a period, and then probes as seldom as the kubelet
// does. Frequent samples keep caches and connections warm, and so hide a check
// that is slow whenever it has not been asked for a while.
type Silence struct {
	// LongestPeriod leaves out the streams whose period is longer.
	LongestPeriod time.Duration
	// Shape is the load that stays on, in a silence that follows a measured stage.
	// That one is kept only for the streams in which load and silence may add up to a miss.
	Shape load.Shape
}

func (stage Silence) loaded() bool { return stage.Shape != load.Shape{} }

// Outline implements [Stage].
func (stage Silence) Outline(plan Plan) Outline {
	var period time.Duration
	for _, s := range streamsOf(plan) {
		period = max(period, stage.periodOf(s))
	}
	description := fmt.Sprintf("Probing after a silence, %s (longer if the answer is slow)", period)
	return Outline{lo.Ternary(period > 0 && !stage.loaded(), description, ""), 0, (mostAfterSilence+1)*period + plan.longestProbe()}
}

// periodOf is 0 for a stream that needs no silence, since it goes at the kubelet's pace anyway.
func (stage Silence) periodOf(s *stream) time.Duration {
	period := lo.Min(lo.Map(s.afterStart(), func(m *member, _ int) time.Duration { return min(m.Settings.Period(), longestSilence) }))
	return lo.Ternary(s.kubeletOnly || s.leastGap() > 0 && !s.first().IsExec() || period > stage.LongestPeriod, 0, period)
}

func (stage Silence) run(ctx context.Context, r *run) error {
	before := len(r.record.Stages) - 1
	streams := lo.Filter(r.active, func(s *stream, _ int) bool {
		// A check that is mostly late when it is warm has nothing left to show.
		sent := s.inStageSince(before, 0)
		return stage.periodOf(s) > 0 && 2*lo.CountBy(sent, func(e entry) bool { return e.misses(r.now(), s.timeout()) }) <= len(sent) &&
			(!stage.loaded() || stage.mayAddUp(r, s))
	})
	// The guard of a live pod needs samples for as long as there is load.
	if len(streams) == 0 || stage.loaded() && (r.guard != nil || r.hasFailed()) {
		return nil
	}
	firstLate := lo.Associate(streams, func(s *stream) (*stream, bool) {
		return s, lo.FirstOrEmpty(s.inStageSince(before, 0)).waited(r.now()) > s.timeout()
	})
	r.drive(ctx, loadStage{
		kind: report.StageSilence, title: "Probing after a silence", shape: stage.Shape,
		length: lo.Max(lo.Map(streams, func(s *stream, _ int) time.Duration { return stage.periodOf(s) })),
		send: func(g *sampling) {
			for _, s := range streams {
				period := stage.periodOf(s)
				s.due = time.Now().Add(period)
				g.sample(s, func(*stream) pace { return pace{gap: period, exact: true} })
			}
		},
		until: func(d *driver) bool {
			return lo.EveryBy(streams, func(s *stream) bool { return s.answersAfterSilence(d.stage, r.now(), firstLate[s]) })
		},
	})
	for _, s := range streams {
		s.due = time.Time{}
	}
	return nil
}

// mayAddUp says that the check was slower after the first silence, or that
// the time which the load adds to each sample would come near the timeout if it built up for a period.
func (stage Silence) mayAddUp(r *run, s *stream) bool {
	first := slices.IndexFunc(r.record.Stages, func(stage report.Stage) bool { return stage.Kind == report.StageSilence })
	if lo.CountBy(s.record(r.now()).Samples, func(sample report.Sample) bool { return sample.Stage == first }) > 1 {
		return true
	}
	loaded := lo.MeanBy(s.inStageSince(len(r.record.Stages)-1, 0), func(e entry) time.Duration { return e.waited(r.now()) })
	pace := s.pace()
	return !pace.exact && loaded+(loaded-s.usualLatency())*(stage.periodOf(s)/pace.gap) > s.timeout()*3/4
}

// hasFailed says that the probes have failed after a silence, or in a measured stage.
func (r *run) hasFailed() bool {
	r.snapshot()
	return lo.SomeBy(lo.Range(len(r.record.Stages)), func(i int) bool {
		kind := r.record.Stages[i].CountsAs()
		return (kind == report.StageSilence || kind == report.StageMeasured) && r.Judge.Verdict(r.record, i) == report.Fail
	})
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
		case e.done:
			passesInARow, suspect = passesInARow+1, suspect || e.waited(now) > max(s.timeout()/3, 4*s.usualLatency())
		}
	}
	threshold := lo.Max(lo.Map(s.afterStart(), func(m *member, _ int) int { return m.Settings.FailureThreshold }))
	return passesInARow >= lo.Ternary(suspect, 2, 1) || misses >= min(max(threshold, leastMisses), mostAfterSilence/2) || len(sent) >= mostAfterSilence
}
