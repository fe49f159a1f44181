package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// hangTest freezes the app and probes it at the kubelet's pace only, since a
// faster one would fill the listen queue and fail a probe that is blind.
func (r *run) hangTest(ctx context.Context, streams []*stream) error {
	if err := r.Freezer.Freeze(ctx); err != nil {
		return fmt.Errorf("freeze the app: %w", err)
	}
	frozen := time.Now()
	g := r.newSampling(ctx, r.begin(report.StageHangTest, frozen), report.StageHangTest)

	var untripped atomic.Int64
	for _, s := range streams {
		for _, m := range s.steady() {
			untripped.Add(1)
			// The last tick falls just before the thaw, so a check that allows some age gets all of the time.
			m.nextTick = frozen.Add(max(r.HangTest-2*pollEvery, 0) % m.Probe.Settings.Period())
			failures := 0
			g.probeAsKubelet(s, m, func(result prober.Result) bool {
				if result.Outcome.Passed() {
					failures = 0
				} else if result.Outcome == prober.Failure {
					failures++
				}
				if failures < m.Probe.Settings.FailureThreshold {
					return true
				}
				untripped.Add(-1)
				return false
			})
		}
	}
	r.until(g, nil, Status{Length: r.HangTest}, func() bool { return untripped.Load() == 0 || time.Since(frozen) >= r.HangTest })

	if err := r.Freezer.Thaw(); err != nil {
		return fmt.Errorf("thaw the app: %w", err)
	}
	return nil
}
