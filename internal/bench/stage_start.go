package bench

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// leastSettling is how long an app must answer before its start counts as over.
	leastSettling = 5 * time.Second
	// recurringStalls is the number of stalls from which they count as the running app's, and not as part of its start.
	recurringStalls = 3
	// mostColdAnswers is how many late answers a start waits through for a prompt one.
	mostColdAnswers = 8
	slowestPoll     = time.Second
)

// WaitReady waits for an app that something else starts.
type WaitReady struct{ Length time.Duration }

// Outline implements [Stage].
func (stage WaitReady) Outline(plan Plan) Outline {
	return Outline{fmt.Sprintf("Waiting for the app to answer, up to %s", stage.Length), 0, stage.Length + plan.longestProbe()}
}

func (stage WaitReady) run(ctx context.Context, r *run) error {
	r.newSampling(ctx, unrecorded, "").awaitAnswers("Waiting for the app to answer", time.Now(), stage.Length, 0)
	return nil
}

// ColdStart starts the plan's app some number of times, and samples each start.
type ColdStart struct {
	Times int
	// Wait is how long the app may take to answer, and Settle how long it must then go on answering.
	Wait, Settle time.Duration
}

// Outline implements [Stage].
func (stage ColdStart) Outline(plan Plan) Outline {
	name, launch := plan.App.Outline()
	each := launch + stage.Wait + max(stage.Settle, leastSettling) + plan.longestProbe()
	return Outline{fmt.Sprintf("Starting %s, %d×, up to %s each", name, stage.Times, stage.Wait), 0, time.Duration(stage.Times+2) * each}
}

func (stage ColdStart) run(ctx context.Context, r *run) error {
	// Late first answers get one more start, in case it was the polling that used them up.
	for i := 0; i <= stage.Times && !r.neverAnswered && !isOver(ctx); i++ {
		opened, late := r.firstAnswers(len(r.record.Stages) - 1)
		if i == stage.Times && !late {
			break
		}
		started, err := r.App.Start(ctx)
		if err != nil {
			return fmt.Errorf("start the app: %w", err)
		}
		g := r.begin(ctx, report.StageColdStart, started)
		if i == stage.Times {
			r.record.Stages[g.stage].Slowed = true
			g.startAsKubelet(started, opened, stage.Wait)
			g = r.newSampling(ctx, g.stage, g.kind)
		}
		r.neverAnswered = !g.awaitAnswers("Starting the app", started, stage.Wait, max(stage.Settle, leastSettling))
	}
	return nil
}

// firstAnswers says when the app first took a request in a cold start, and
// whether an answer was late there that a warm app gives in time.
func (r *run) firstAnswers(stage int) (opened time.Duration, late bool) {
	for _, s := range r.active {
		answered := lo.Filter(s.inStageSince(stage, 0), func(e entry, _ int) bool { return e.Outcome.Passed() })
		isLate := func(e entry) bool { return e.misses(r.now(), s.timeout()) }
		if stage >= 0 && len(answered) > 0 && isLate(answered[0]) && !isLate(lo.LastOrEmpty(answered)) {
			opened, late = (answered[0].Sent - r.record.Stages[stage].Start).Duration(), true
		}
	}
	return opened, late
}

// startAsKubelet sends only what the kubelet would, until the probe that guards
// the start has passed or tripped. Its ticks fall so that one comes just after the port opens.
func (g *sampling) startAsKubelet(started time.Time, opened, wait time.Duration) {
	const afterOpening = 300 * time.Millisecond
	var undecided atomic.Int64
	for _, s := range g.run.active {
		for _, m := range s.members {
			if m.Role != targets.Startup && slices.Contains(m.Container.Roles, targets.Startup) {
				continue
			}
			period, guards := m.Settings.Period(), m.Role != targets.Readiness
			m.nextTick = started.Add(kubelet.NextTick((opened+afterOpening)%period-period, period, m.Settings.InitialDelay()))
			worker := kubelet.NewWorker(m.Role, m.Settings)
			undecided.Add(lo.Ternary[int64](guards, 1, 0))
			g.probeAsKubelet(s, m, func(result prober.Result) bool {
				decided := guards && (worker.Observe(result.Outcome).Trips() || result.Outcome.Passed())
				undecided.Add(lo.Ternary[int64](decided, -1, 0))
				return !decided
			})
		}
	}
	g.until(Status{Title: "Starting the app again, with the kubelet's probes alone"}, func() bool { return undecided.Load() == 0 || time.Since(started) >= wait })
	for _, s := range g.run.active {
		for _, m := range s.members {
			m.nextTick = time.Time{}
		}
	}
}

// awaitAnswers polls until every stream has answered for the settling time, or the wait is up.
func (g *sampling) awaitAnswers(title string, started time.Time, wait, settling time.Duration) (answered bool) {
	r := g.run
	for _, s := range r.active {
		s.due = time.Time{}
		g.sample(s, func(s *stream) pace { return s.pollingPace(g.stage, r.now()) })
	}
	g.until(Status{Title: title}, func() bool {
		now := r.now()
		answered = true
		settled := true
		for _, s := range r.active {
			steady, ever := s.steadyFor(g.stage, now)
			answered, settled = answered && ever, settled && ever && steady >= settling
		}
		waited := time.Since(started)
		return settled || !answered && waited >= wait || waited >= wait+settling
	})
	return answered
}

// pollingPace asks often, since the moment of the first answer is the result.
func (s *stream) pollingPace(stage int, now report.Millis) pace {
	if !s.quietUntil().IsZero() {
		return s.pace()
	}
	gap := shortestGap
	if recent := s.inStageSince(stage, now-report.MillisOf(shortestCap)); len(recent) > 0 {
		took := recent[len(recent)-1].Finished.Duration()
		gap = min(max(gapFactor*took, shortestGap), slowestPoll)
	}
	return pace{gap: max(gap, s.leastGap()), serial: true}
}

// steadyFor says whether the stream has answered yet, and for how long without a stall.
func (s *stream) steadyFor(stage int, now report.Millis) (steady time.Duration, answered bool) {
	const forever = time.Duration(1 << 62)
	entries := s.inStageSince(stage, 0)
	if s.hostRejected() || slices.ContainsFunc(entries, func(e entry) bool { return e.Cause == prober.CauseBadRequest }) {
		return forever, true // waiting will not change it
	}
	first := slices.IndexFunc(entries, entry.canPass)
	if first < 0 {
		return 0, false
	}

	// Late answers may be only the first few. A check that is always slow is not stalling.
	if len(entries)-first <= mostColdAnswers && lo.EveryBy(entries[first:], func(e entry) bool { return !e.done || e.waited(now) > s.timeout() }) {
		return 0, true
	}
	usual := forever
	for _, e := range entries[first:] {
		if e.canPass() {
			usual = min(usual, e.Finished.Duration())
		}
	}
	tooLong := max(s.timeout(), 2*usual)

	since, stalls, stalled := entries[first].Sent+entries[first].Finished, 0, false
	for _, e := range entries[first+1:] {
		switch {
		case e.done && !e.canPass(), e.waited(now) > tooLong:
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
