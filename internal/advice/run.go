package advice

import (
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/audit"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// run is a record as the rules read it.
type run struct {
	*report.Record
	probes     []*probe
	containers []*container
	// toolPauses are the times in which probebench itself did not get to run.
	toolPauses []report.Span
	// history is what the cluster's own evidence says of the probed containers.
	history []audit.Finding
	// added has the startup probes that are recommended where there is none.
	added []report.Probe
}

// probe is one probe of a run, with its samples.
type probe struct {
	*report.Probe
	run       *run
	container *container
	stream    *report.Stream
	// samples is the stream without the 429s that the sampler caused and the failures of an app that was going away. limiter counts the 429s.
	samples []report.Sample
	limiter rateLimiting
	// samplerEffect says how the samples themselves caused misses, and excused lists the stages that are left out for it.
	samplerEffect string
	excused       []int
	// judged selects the stages whose misses count against the probe.
	judged func(stage int) bool
	// raw is those stages as they were measured, and corrected the same without probebench's own pauses.
	raw, corrected timeline

	// failing says that the corrected timeline misses too often, or trips. It and proposal are set by assess.
	failing bool
	// proposal is the proposal of a longer timeout, for a probe that is failing.
	proposal proposal
}

// container is the probes of one container. A role that the run lacks is nil.
type container struct{ startup, liveness, readiness *probe }

func runOf(record *report.Record) *run {
	r := &run{Record: record}
	r.history = r.historyFindings()
	if record.Generator != nil {
		r.toolPauses = record.Generator.Pauses
	}
	byName := map[[4]string]*container{}
	for i := range record.Probes {
		p := r.probeOf(&record.Probes[i])
		name := [4]string{p.Namespace, p.Kind, p.Workload, p.Container}
		// Two URLs on one port have the same name and role, so each gets a container of its own.
		if c := byName[name]; c == nil || *c.slot(p.Role) != nil {
			byName[name] = &container{}
			r.containers = append(r.containers, byName[name])
		}
		p.container = byName[name]
		*p.container.slot(p.Role), r.probes = p, append(r.probes, p)
	}
	return r
}

func (c *container) slot(role targets.Role) **probe {
	switch role {
	case targets.Startup:
		return &c.startup
	case targets.Readiness:
		return &c.readiness
	default:
		return &c.liveness
	}
}

func (r *run) probeOf(recorded *report.Probe) *probe {
	p := &probe{Probe: recorded, run: r, stream: &report.Stream{}}
	i := slices.IndexFunc(r.Streams, func(s report.Stream) bool { return s.ID == p.Stream })
	p.judged = func(stage int) bool { return r.judges(stage, p.Role) }
	if i < 0 || p.Skipped != nil || p.Settings == nil {
		return p
	}
	p.stream = &r.Streams[i]
	p.samples, p.limiter = p.withoutOwnRateLimits(p.withoutSamplerEffect(p.beforeTheAppWentAway(p.stream.Samples)))
	judged := lo.Times(len(r.Stages), p.judged)
	p.raw = timelineOf(p.samples, r.Stages, func(stage int) bool { return judged[stage] })
	p.corrected = p.raw.withoutPauses(r.toolPauses, p.Settings.Timeout())
	return p
}

// judges says whether the misses of a stage count against a probe. A limit search is meant to
// break the app, so of its steps only the last counts, which has the rate that it settled on.
func (r *run) judges(stage int, role targets.Role) bool {
	switch kind := r.Stages[stage].CountsAs(); {
	case role == targets.Startup || kind == report.StageIdle:
		return kind == report.StageIdle
	case r.has(report.StageLimitStep):
		return kind == report.StageSilence || r.Stages[stage].Confirms && lo.FromPtr(r.Stages[stage].Load).OfferedRate == lo.FromPtr(r.Stages[r.lastMeasured()].Load).OfferedRate
	default:
		return slices.Contains([]report.StageKind{report.StageSilence, report.StageMeasured, report.StagePaceTest, report.StageRecovery}, kind)
	}
}

// in selects the stages of some kinds.
func (r *run) in(kinds ...report.StageKind) func(stage int) bool {
	return func(stage int) bool { return slices.Contains(kinds, r.Stages[stage].CountsAs()) }
}

// stagesOf lists the indexes of the stages of a kind.
func (r *run) stagesOf(kind report.StageKind) []int {
	return slices.DeleteFunc(lo.Range(len(r.Stages)), func(stage int) bool { return !r.in(kind)(stage) })
}

func (r *run) has(kind report.StageKind) bool { return len(r.stagesOf(kind)) > 0 }

// cutShort says that something ended the run before its plan did.
func (r *run) cutShort() bool { return r.Ended != nil && r.Ended.Reason != report.EndHopeless }

// appEnded says that the run ended early or a container did, so that requests were cut short through no fault of theirs.
func (r *run) appEnded() bool {
	return r.cutShort() || slices.ContainsFunc(lo.FromPtr(r.Pod).Containers, func(c report.PodContainer) bool { return c.Exited != nil })
}

// stage is the raw timeline of any one stage, judged or not.
func (p *probe) stage(index int) timeline {
	return timelineOf(p.samples, p.run.Stages, func(stage int) bool { return stage == index })
}

func (p *probe) idle() timeline { return p.corrected.where(p.run.in(report.StageIdle)) }

// neverPassed says that no idle sample passed, however long it was waited for.
func (p *probe) neverPassed() bool {
	idle := p.idle()
	return len(idle) > 0 && !idle.anyPassed()
}

// measured is the part of a timeline that the probe's figures describe: the measured stages, or else the idle one.
func (p *probe) measured(t timeline) timeline {
	if measured := t.where(p.run.in(report.StageMeasured, report.StageLimitStep)); len(measured) > 0 {
		return measured
	}
	return t.where(p.run.in(report.StageIdle))
}

// title is "the liveness probe".
func (p *probe) title() string { return "the " + string(p.Role) + " probe" }

// afterSilence is the corrected timeline of the silence with the most misses. A run can have one without load, and one with.
func (p *probe) afterSilence() timeline {
	silences := lo.Map(p.run.stagesOf(report.StageSilence), func(index, _ int) timeline {
		return p.corrected.where(func(stage int) bool { return stage == index })
	})
	misses := func(t timeline) int { return tallyOf(t, p.Settings.Timeout()).misses() }
	return lo.MaxBy(silences, func(a, b timeline) bool { return misses(a) > misses(b) })
}
