package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

const (
	// leastSettling is how long an app must answer before its start counts as over.
	leastSettling = 5 * time.Second
	// recurringStalls is the number from which stalls are the app's habit, and not its start.
	recurringStalls = 3
	slowestPoll     = time.Second
)

// bringUp starts the app or waits for it. It reports false if an app that it started never answered.
func (r *run) bringUp(ctx context.Context) (ready bool, err error) {
	if r.App == nil {
		if r.WaitReady > 0 {
			r.awaitAnswers(r.newSampling(ctx, unrecorded, ""), time.Now(), 0)
		}
		return true, nil
	}
	for range max(r.Starts, 1) {
		started, err := r.App.Start(ctx)
		if err != nil {
			return false, fmt.Errorf("start the app: %w", err)
		}
		g := r.newSampling(ctx, r.begin(report.StageColdStart, started), report.StageColdStart)
		if !r.awaitAnswers(g, started, max(r.Idle, leastSettling)) || isOver(ctx) {
			return false, nil
		}
	}
	return true, nil
}

// awaitAnswers polls until every stream has answered for the settling time, or WaitReady is up.
func (r *run) awaitAnswers(g *sampling, started time.Time, settling time.Duration) (answered bool) {
	for _, s := range r.streams {
		s.due = time.Time{}
		g.sample(s, func(s *stream) pace { return s.pollingPace(g.stage, r.at(time.Now())) })
	}
	r.until(g, r.streams, Status{}, func() bool {
		now := r.at(time.Now())
		answered = true
		settled := true
		for _, s := range r.streams {
			steady, ever := s.steadyFor(g.stage, now)
			answered, settled = answered && ever, settled && ever && steady >= settling
		}
		waited := time.Since(started)
		return settled || !answered && waited >= r.WaitReady || waited >= r.WaitReady+settling
	})
	return answered
}

// pollingPace asks often, since the moment of the first answer is the result.
func (s *stream) pollingPace(stage int, now report.Millis) pace {
	if !s.quietUntil().IsZero() {
		return s.pace()
	}
	gap := shortestGap
	if recent := s.since(stage, now-report.MillisOf(shortestCap)); len(recent) > 0 {
		took := recent[len(recent)-1].Finished.Duration()
		gap = min(max(gapFactor*took, shortestGap), slowestPoll)
	}
	return pace{gap: max(gap, s.leastGap), serial: true}
}

// steadyFor says whether the stream has answered yet, and for how long without a stall.
func (s *stream) steadyFor(stage int, now report.Millis) (steady time.Duration, answered bool) {
	const forever = time.Duration(1 << 62)
	entries := s.since(stage, 0)
	if s.rejected() || slices.ContainsFunc(entries, func(e entry) bool { return e.Cause == prober.CauseBadRequest }) {
		return forever, true // waiting will not change it
	}
	first := slices.IndexFunc(entries, entry.hopeful)
	if first < 0 {
		return 0, false
	}

	// A check that is always slow is not stalling.
	usual := forever
	for _, e := range entries[first:] {
		if e.hopeful() {
			usual = min(usual, e.Finished.Duration())
		}
	}
	tooLong := max(s.timeout(), 2*usual)

	since, stalls, stalled := entries[first].Sent+entries[first].Finished, 0, false
	for _, e := range entries[first+1:] {
		switch {
		case e.done && !e.hopeful(), e.waited(now) > tooLong:
			stalled = true
		case e.done && stalled:
			since, stalls, stalled = e.Sent, stalls+1, false
		}
	}
	if stalled {
		return 0, true
	}
	if stalls >= recurringStalls {
		return forever, true
	}
	// A sample that is taking its time may be the beginning of a stall.
	if last := entries[len(entries)-1]; !last.done {
		now = last.Sent
	}
	return max(now-since, 0).Duration(), true
}
