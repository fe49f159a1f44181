package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// HangTest freezes the app and probes it at the kubelet's pace only, since a
// faster one would fill the listen queue, and so fail a TCP probe that the kubelet would see pass.
type HangTest struct {
	Length  time.Duration
	Freezer Freezer
}

// Outline implements [Stage].
func (stage HangTest) Outline(plan Plan) Outline {
	return Outline{fmt.Sprintf("Probing the frozen app, up to %s", stage.Length), stage.Length, stage.Length + plan.longestProbe()}
}

// run records a failure to freeze or thaw as the run's ending, not as an error, so that the earlier stages are kept.
func (stage HangTest) run(ctx context.Context, r *run) error {
	err := stage.Freezer.Freeze(ctx)
	if err == nil {
		stage.probeFrozen(ctx, r)
		err = stage.Freezer.Thaw()
	}
	if err != nil {
		r.record.Ended = &report.Ending{At: r.now(), Reason: report.EndStageFailed, Detail: "the hang test failed: " + err.Error()}
	}
	return nil
}

func (stage HangTest) probeFrozen(ctx context.Context, r *run) {
	frozen := time.Now()
	g := r.begin(ctx, report.StageHangTest, frozen)
	var untripped atomic.Int64
	for _, s := range r.active {
		for _, m := range s.afterStart() {
			untripped.Add(1)
			// The last tick falls just before the thaw, so a check of a heartbeat's age has the whole stage to notice.
			m.nextTick = frozen.Add(max(stage.Length-2*pollEvery, 0) % m.Settings.Period())
			worker := kubelet.NewWorker(m.Role, m.Settings)
			g.probeAsKubelet(s, m, func(result prober.Result) bool {
				tripped := worker.Observe(result.Outcome).Trips()
				if tripped {
					untripped.Add(-1)
				}
				return !tripped
			})
		}
	}
	g.until(Status{Title: "Probing the frozen app", Length: stage.Length}, func() bool { return untripped.Load() == 0 || time.Since(frozen) >= stage.Length })
}
