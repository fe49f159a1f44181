package advice

import (
	"slices"
	"strconv"
	"strings"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// subject is one probe under judgement.
type subject struct {
	*report.Probe
	stream *report.Stream
	stages []report.Stage
	// dialled is where its connections went, in words.
	dialled string
	// samples leaves out the 429s that only the sampler can have earned.
	samples []report.Sample
	limiter rateLimiting
	// judged selects the stages whose misses count against the probe.
	judged func(stage int) bool
	// seen is those stages as they were measured, and sure the same with every
	// doubt settled in the app's favour.
	seen, sure timeline

	// failing says that the probe surely misses too often, or trips.
	failing bool
	// headline is the clause that the run's summary uses for this probe.
	headline string
	// noAdvice says why no setting can be recommended.
	noAdvice string
	// doubt says why a pass of this probe cannot be vouched for.
	doubt string
}

func subjectsOf(record *report.Record) []*subject {
	subjects := make([]*subject, len(record.Probes))
	for i := range record.Probes {
		record.Probes[i].Assessment = &report.Assessment{}
		subjects[i] = subjectOf(record, &record.Probes[i])
	}
	return subjects
}

func subjectOf(record *report.Record, probe *report.Probe) *subject {
	s := &subject{Probe: probe, stream: &report.Stream{}, stages: record.Stages, dialled: "port " + strconv.Itoa(probe.Port)}
	if route := record.Route; route != nil && route.Via == report.ViaDirect && route.Address != "" && !strings.Contains(route.Address, ",") {
		s.dialled = route.Address
	}
	if i := slices.IndexFunc(record.Streams, func(st report.Stream) bool { return st.ID == probe.Stream }); i >= 0 && probe.Skipped == nil {
		s.stream = &record.Streams[i]
	}
	s.samples, s.limiter = s.withoutOwnRateLimits(withoutLastGasp(s.stream.Samples, record.Ended))

	s.judged = s.in(report.StageIdle, report.StageMeasured, report.StageRecovery)
	if probe.Role == targets.Startup || hasStage(record, report.StageLimitStep) {
		s.judged = s.in(report.StageIdle)
	}
	s.seen = timelineOf(s.samples, s.stages, s.judged)
	s.sure = s.seen.excused(ownPauses(record), probe.Settings.Timeout())
	return s
}

// withoutLastGasp drops the failures that came of the app's going away, which has a finding of its own.
func withoutLastGasp(samples []report.Sample, ended *report.Ending) []report.Sample {
	if ended == nil || ended.Reason != report.EndAppExited && ended.Reason != report.EndTargetLost {
		return samples
	}
	const noticedWithin report.Millis = 500
	return slices.DeleteFunc(slices.Clone(samples), func(s report.Sample) bool {
		return !s.Outcome.Passed() && !s.CutOff && s.Sent+s.Finished > ended.At-noticedWithin
	})
}

// in selects the stages of some kinds.
func (s *subject) in(kinds ...report.StageKind) func(stage int) bool {
	return func(stage int) bool { return slices.Contains(kinds, s.stages[stage].Kind) }
}

func (s *subject) idle() timeline { return s.sure.where(s.in(report.StageIdle)) }

// hopeless says that the probe never passed when idle, however long it was waited for.
func (s *subject) hopeless() bool {
	idle := s.idle()
	return len(idle) > 0 && !idle.anyPassed()
}

// main is the part of a timeline that the probe's figures are of.
func (s *subject) main(t timeline) timeline {
	if measured := t.where(s.in(report.StageMeasured)); len(measured) > 0 {
		return measured
	}
	return t.where(s.in(report.StageIdle))
}

// title is "the liveness probe".
func (s *subject) title() string { return "the " + string(s.Role) + " probe" }

func hasStage(record *report.Record, kind report.StageKind) bool {
	return slices.ContainsFunc(record.Stages, func(stage report.Stage) bool { return stage.Kind == kind })
}

func ownPauses(record *report.Record) []report.Span {
	if record.Generator == nil {
		return nil
	}
	return record.Generator.Pauses
}

// container is the probes of one container. A role that the run lacks is nil.
type container struct{ startup, liveness, readiness *subject }

func containersOf(subjects []*subject) []*container {
	var containers []*container
	byName := map[[4]string]*container{}
	for _, s := range subjects {
		name := [4]string{s.Namespace, s.Kind, s.Workload, s.Container}
		c := byName[name]
		if c == nil || *c.slot(s.Role) != nil {
			c = &container{}
			byName[name], containers = c, append(containers, c)
		}
		*c.slot(s.Role) = s
	}
	return containers
}

func (c *container) slot(role targets.Role) **subject {
	switch role {
	case targets.Startup:
		return &c.startup
	case targets.Readiness:
		return &c.readiness
	default:
		return &c.liveness
	}
}
