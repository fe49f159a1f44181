package advice

import (
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// beforeTheAppWentAway drops the failures of an app that was exiting or a pod
// that was being deleted. The end of the run, or the pod's history, accounts for those.
func (p *probe) beforeTheAppWentAway(samples []report.Sample) []report.Sample {
	// An engine first takes the container's network down.
	noticedWithin := lo.Ternary[report.Millis](p.run.Container != nil, 5000, 500)
	ended := lo.FromPtr(p.run.Ended)
	lost := ended.Reason == report.EndTargetLost
	if samples = p.beforeExit(samples); !lost && ended.Reason != report.EndAppExited {
		return samples
	}
	return lo.Reject(samples, func(s report.Sample, _ int) bool {
		return lost && s.Sent+s.Finished > ended.At || !s.Outcome.Passed() && !s.CutOff && s.Sent+s.Finished > ended.At-noticedWithin
	})
}

func lostConnection(s report.Sample) bool {
	return s.Cause == prober.CauseRefused || s.Cause == prober.CauseClosed
}

// exitedAt is when the first connection was lost to a live container that ended during the run.
func (p *probe) exitedAt() (at report.Millis, exited bool) {
	span := p.inPod().Exited
	if span == nil {
		return 0, false
	}
	at = span.End
	for _, s := range p.stream.Samples {
		if end := s.Sent + s.Finished; lostConnection(s) && end >= span.Start {
			at = min(at, end)
		}
	}
	return at, true
}

// beforeExit keeps the samples of the container that the run began with. One that was already late
// when the exit closed its connection counts as answered then: the exit is its result, and not its cause.
func (p *probe) beforeExit(samples []report.Sample) []report.Sample {
	at, exited := p.exitedAt()
	if !exited {
		return samples
	}
	return lo.FilterMap(samples, func(s report.Sample, _ int) (report.Sample, bool) {
		if !lostConnection(s) || s.Sent+s.Finished < at {
			return s, s.Sent < at
		}
		s.Outcome, s.Cause, s.Message, s.Answered = prober.Success, "", "", s.Finished
		return s, s.Sent < at && s.Finished.Duration() > p.Settings.Timeout()
	})
}

// endedInAMiss says that the container ended while the probe was late, so that the run never saw how long that would have lasted.
func (p *probe) endedInAMiss() bool {
	at, exited := p.exitedAt()
	return exited && slices.ContainsFunc(p.raw, func(s point) bool { return s.end() >= at && s.misses(p.Settings.Timeout()) })
}
