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

// longestRest is how long an app gets to work off its queue.
const longestRest = 2 * time.Minute

// Recovery takes the load off, and shows what the app's queue does to later probes.
type Recovery struct{ Length time.Duration }

// recoveryExtension lengthens the stage if a probe has just begun to miss, so that there are enough samples to judge it.
const recoveryExtension = leastMisses * longestGap

// Outline implements [Stage].
func (stage Recovery) Outline(plan Plan) Outline {
	description := lo.Ternary(stage.Length > 0, fmt.Sprintf("Watching it recover, %s", stage.Length), "")
	return Outline{description, 0, stage.Length + recoveryExtension + plan.longestProbe() + drainGrace}
}

func (stage Recovery) run(ctx context.Context, r *run) error {
	if start := time.Now(); stage.Length > 0 {
		r.withoutLoad(ctx, stage.Length, func(index int) bool {
			undecided := slices.ContainsFunc(r.active, func(s *stream) bool { return s.beganToMiss(index, r.now()) })
			return time.Since(start) >= stage.Length+lo.Ternary(undecided, recoveryExtension, 0)
		})
	}
	r.endLoad()
	return nil
}

func (r *run) withoutLoad(ctx context.Context, length time.Duration, done func(stage int) bool) {
	r.load.Set(load.Shape{})
	g := r.begin(ctx, report.StageRecovery, time.Now())
	g.startStreams()
	g.until(Status{Title: "Watching it recover", Length: length}, func() bool { return done(g.stage) })
}

// rest lets the app work off its queue, so that one stage does not break the next.
func (r *run) rest(ctx context.Context) (recovered bool) {
	start := time.Now()
	r.withoutLoad(ctx, 0, func(stage int) bool {
		recovered = lo.EveryBy(r.active, func(s *stream) bool {
			last := lo.LastOrEmpty(s.inStageSince(stage, 0))
			return last.done && !last.misses(r.now(), s.timeout())
		})
		return recovered && r.load.Counts().Backlog() <= 0 || time.Since(start) > longestRest
	})
	if r.load.Counts().Backlog() > 0 {
		r.endLoad()
	}
	r.takeLoad()
	return recovered
}

func (p Plan) longestRest() time.Duration { return longestRest + p.longestProbe() + drainGrace }
