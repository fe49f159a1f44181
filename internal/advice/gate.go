package advice

import (
	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// outcome is how some settings do on a timeline.
type outcome struct {
	// trips says that the kubelet would act, and tooOften that the misses exceed the gate.
	trips, tooOften bool
	// undecided is the tally of a part whose misses may or may not be within the gate.
	undecided *tally
	// missRate is the share in the worst part.
	missRate float64
}

func (o outcome) fails() bool  { return o.trips || o.tooOften }
func (o outcome) passes() bool { return !o.fails() && o.undecided == nil }

// try is the one test that today's settings, the grid and the recommended settings are put to.
func (p *probe) try(t timeline, settings targets.Settings) outcome {
	o := outcome{trips: p.Role != targets.Startup && t.model().Trips(settings)}
	for _, stage := range t.byStage() {
		counts := tallyOf(stage, settings.Timeout())
		o.trips, o.tooOften = o.trips || counts.allMiss() && p.Role != targets.Startup, o.tooOften || counts.exceeds(p.run.Gate)
	}
	for _, part := range p.gatedParts(t) {
		counts := tallyOf(part, settings.Timeout())
		o.missRate, o.tooOften = max(o.missRate, counts.share), o.tooOften || counts.exceeds(p.run.Gate)
		if !counts.isWithin(p.run.Gate) {
			o.undecided = &counts
		}
	}
	return o
}

// gatedParts must each be within the gate: the whole timeline, and each stage
// that has a load of its own. The other stages are too short to have a share.
func (p *probe) gatedParts(t timeline) []timeline {
	t = p.withoutFirst(t)
	isGated := p.run.in(report.StageMeasured, report.StageLimitStep)
	return append([]timeline{t}, lo.Filter(t.byStage(), func(stage timeline, _ int) bool { return isGated(stage[0].Stage) })...)
}

// withoutFirst leaves out the run's very first request, which often warms the app up.
func (p *probe) withoutFirst(t timeline) timeline {
	if len(t) > 1 && p.run.Stages[t[0].Stage].Kind == report.StageIdle {
		return t[1:]
	}
	return t
}
