package bench

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// leastCalm is how long the probes must pass, once the lost replica is back, for the stage to end.
const leastCalm = 5 * time.Second

// LoseReplica gives the app its part of a lost replica's load, and then the usual load until its queue has gone.
// The two are one stage, since the probes that miss while the queue drains count towards the same threshold.
type LoseReplica struct {
	Usual    load.Shape
	Replicas int
	// Away is how long the replica is missing. If it is 0, that is the measured start and Overhead.
	Away, Overhead time.Duration
}

func (stage LoseReplica) raised() load.Shape {
	raised := stage.Usual
	raised.Rate *= float64(stage.Replicas) / float64(stage.Replicas-1)
	return raised
}

// Outline implements [Stage].
func (stage LoseReplica) Outline(plan Plan) Outline {
	if stage.Replicas < 2 {
		return Outline{}
	}
	away, longest := stage.Away.String(), stage.Away
	if stage.Away == 0 {
		away, longest = "as long as a start takes", stage.Overhead+Plan{Probes: plan.Probes, App: plan.App, Stages: plan.Stages[:1]}.Outline().Longest
	}
	return Outline{fmt.Sprintf("Losing one of %d replicas %s, %s", stage.Replicas, stage.raised(), away), stage.Away, plan.longestDrive(longest+longestRest) + drainGrace}
}

func (stage LoseReplica) run(ctx context.Context, r *run) error {
	r.record.LostReplica = &report.LostReplica{UsualRate: stage.Usual.Rate}
	if stage.Replicas < 2 {
		return nil
	}
	away := cmp.Or(stage.Away, (r.untilReady() + stage.Overhead).Round(time.Second))
	r.record.LostReplica.RaisedRate, r.record.LostReplica.Away = stage.raised().Rate, report.MillisOf(away)
	r.drive(ctx, loadStage{kind: report.StageLostReplica, title: "Losing a replica", shape: stage.raised(), length: away, until: func(d *driver) bool {
		back := time.Since(d.start) - away
		if back >= 0 && d.shape != stage.Usual {
			d.closeTick()
			d.setShape(stage.Usual)
		}
		return back >= longestRest || back >= leastCalm && lo.EveryBy(r.active, func(s *stream) bool { return s.isCalm(d.stage, r.now()) })
	}})
	r.endLoad()
	return nil
}

// isCalm says that the latest answer was in time, and that no sample has missed for a while.
func (s *stream) isCalm(stage int, now report.Millis) bool {
	entries := s.inStageSince(stage, 0)
	_, answered, _ := lo.FindLastIndexOf(entries, func(e entry) bool { return e.done })
	return answered >= 0 && lo.NoneBy(entries[answered:], func(e entry) bool { return e.misses(now, s.timeout()) }) &&
		lo.NoneBy(s.inStageSince(stage, now-report.MillisOf(leastCalm)), func(e entry) bool { return e.misses(now, s.timeout()) })
}

// untilReady is the latest that the kubelet would mark the app ready, counted from its slowest cold start.
func (r *run) untilReady() (ready time.Duration) {
	for _, role := range []targets.Role{targets.Startup, targets.Readiness} {
		notBefore := ready
		for _, s := range r.streams {
			passes := r.firstPass(s)
			ready = max(ready, passes)
			for _, m := range lo.Filter(s.members, func(m *member, _ int) bool { return m.Role == role }) {
				ready = max(ready, kubelet.LatestPass(m.Settings, max(passes, notBefore)))
			}
		}
	}
	return ready
}

// firstPass is when a stream first passed in its slowest cold start.
func (r *run) firstPass(s *stream) (slowest time.Duration) {
	samples := s.record(r.now()).Samples
	for index, stage := range r.record.Stages {
		first, found := lo.Find(samples, func(sample report.Sample) bool { return sample.Stage == index && sample.Outcome.Passed() })
		if found && stage.Kind == report.StageColdStart {
			slowest = max(slowest, (first.Sent + first.Finished - stage.Start).Duration())
		}
	}
	return slowest
}
