package advice

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// mayBeLimited reports whether s is an answer that rate limiters give instead of a 429.
func mayBeLimited(s report.Sample) bool {
	return s.Cause == prober.CauseClosed ||
		s.Cause == prober.CauseStatus && (s.Status == http.StatusServiceUnavailable || s.Status == http.StatusForbidden)
}

// hiddenLimit is the interval of a rate limiter that does not answer 429, or 0.
// A limiter lets requests through by the clock, which a flaky route does not.
// A limiter with a longer interval than the probe's period gives 0, since the kubelet would fail on it too.
func (p *probe) hiddenLimit(samples []report.Sample) report.Millis {
	sent := slices.DeleteFunc(slices.Clone(samples), func(sample report.Sample) bool {
		stage := p.run.Stages[sample.Stage]
		return stage.Kind != report.StageIdle && (stage.Kind != report.StageMeasured || stage.Load != nil)
	})
	if !slices.ContainsFunc(sent, mayBeLimited) {
		return 0
	}
	// The kubelet stream's requests count against the same limit.
	last := sent[len(sent)-1].Sent
	for _, stream := range p.stream.Kubelet {
		sent = append(sent, slices.DeleteFunc(slices.Clone(stream), func(sample report.Sample) bool { return sample.Sent > last })...)
	}
	slices.SortFunc(sent, func(a, b report.Sample) int { return cmp.Compare(a.Sent, b.Sent) })
	sent = sent[max(slices.IndexFunc(sent, mayBeLimited)-1, 0):]

	var passes []report.Millis
	previous, soonestPass, latestRefusal := sent[0].Sent, report.Millis(math.Inf(1)), report.Millis(0)
	for _, sample := range sent[1:] {
		if !sample.Outcome.Passed() {
			latestRefusal = max(latestRefusal, sample.Sent-previous)
			continue
		}
		soonestPass = min(soonestPass, sample.Sent-previous)
		previous, passes = sample.Sent, append(passes, sample.Sent)
	}
	if len(passes) < 4 || 10*len(passes) > 8*len(sent) {
		return 0
	}

	interval := (passes[len(passes)-1] - passes[0]) / report.Millis(len(passes)-1)
	const clockTolerance report.Millis = 10
	// A limiter either keeps a least distance between passes, or refills a bucket at a steady rate.
	keepsDistance := latestRefusal < soonestPass+clockTolerance
	refills := interval > 3*p.stream.Gap && drift(passes, interval) < 2*p.stream.Gap && latestRefusal < 2*interval
	if (keepsDistance || refills) && interval.Duration() < p.Settings.Period() {
		return interval
	}
	return 0
}

// drift is the spread of the times' offsets from a schedule with a fixed interval.
func drift(times []report.Millis, beat report.Millis) report.Millis {
	var earliest, latest report.Millis
	for i, at := range times {
		off := at - times[0] - beat*report.Millis(i)
		earliest, latest = min(earliest, off), max(latest, off)
	}
	return latest - earliest
}
