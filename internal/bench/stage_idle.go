package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// Idle probes the app without load, which keeps a wrong path or port from
// being blamed on load. A request that never passes here is left out of the later stages.
type Idle struct {
	Length time.Duration
	// IgnoreHost goes on with a request that passes here, though it would not with the kubelet's Host header.
	IgnoreHost bool
}

// Outline implements [Stage].
func (stage Idle) Outline(plan Plan) Outline {
	forSamples := min(leastSamples*(plan.longestGap()+plan.longestProbe()), longestStretch)
	return Outline{fmt.Sprintf("Probing the idle app, %s", stage.Length), stage.Length, max(stage.Length, forSamples) + plan.longestProbe()}
}

func (stage Idle) run(ctx context.Context, r *run) error {
	start := time.Now()
	g := r.begin(ctx, report.StageIdle, start)
	for _, s := range r.active {
		s.due = lo.Earliest(s.due, start.Add(s.leastGap()))
		g.sample(s, stage.paceOf)
	}
	g.until(Status{Title: "Probing the idle app", Length: stage.Length}, func() bool {
		wanting := slices.ContainsFunc(r.active, func(s *stream) bool { return r.needsIdleSamples(s, g.stage) })
		return time.Since(start) >= stage.Length && (!wanting || time.Since(start) >= longestStretch)
	})

	// Drop the streams that have only startup probes: the kubelet does not send those to a running app.
	r.active = slices.DeleteFunc(r.active, func(s *stream) bool { return len(s.afterStart()) == 0 })
	if len(r.active) == 0 {
		return nil
	}
	r.active = slices.DeleteFunc(r.active, func(s *stream) bool {
		return s.hostRejected() && !stage.IgnoreHost || !slices.ContainsFunc(s.inStageSince(g.stage, 0), entry.canPass)
	})
	if len(r.active) == 0 {
		r.record.Ended = &report.Ending{At: r.now(), Reason: lo.Ternary(r.neverAnswered, report.EndNeverReady, report.EndHopeless)}
	}
	return nil
}

// paceOf shortens the gap of a slow stream, so that it gets enough samples within the stage.
func (stage Idle) paceOf(s *stream) pace {
	p := s.pace()
	if !s.quietUntil().IsZero() {
		return p
	}
	if hurried := max(stage.Length/leastSamples, shortestGap/5); hurried < p.gap {
		return pace{gap: hurried, serial: true}
	}
	p.exact = false
	return p
}

func (r *run) needsIdleSamples(s *stream, stage int) bool {
	sent := s.inStageSince(stage, 0)
	first, _ := lo.Find(sent, func(e entry) bool { return e.done })
	// A prober that cannot send would keep the stage open for ever.
	r.faultsMu.Lock()
	defer r.faultsMu.Unlock()
	cannotSend := slices.ContainsFunc(r.faults, func(f report.Fault) bool { return f.Count >= leastSamples })
	return len(sent) < leastSamples && !first.CutOff && !cannotSend
}
