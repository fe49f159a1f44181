package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/report"
)

// rateLimiting sorts a stream's 429s by whose doing they were.
type rateLimiting struct {
	// ours came at the sampler's pace, or before its quota had come back.
	ours int
	// kubelets came at the kubelet's pace, after a success at that pace.
	kubelets int
	// cleared says that such a success followed ours, with the load still on.
	// One that came after the load shows nothing: the app may have been shedding.
	cleared bool
	// interval is how often a limiter that does not answer 429 seemed to let a sample through.
	interval report.Millis
}

func (r rateLimiting) seen() bool { return r.ours+r.kubelets > 0 }

func (s *subject) withoutOwnRateLimits(samples []report.Sample) ([]report.Sample, rateLimiting) {
	if interval := s.hiddenLimit(samples); interval > 0 {
		kept := slices.DeleteFunc(slices.Clone(samples), mayBeLimited)
		return kept, rateLimiting{ours: len(samples) - len(kept), interval: interval}
	}
	// What a limit does at one period says something of a longer or a shorter one, but not of both.
	var faster, slower bool
	if s.SentWith != nil {
		faster, slower = s.Settings.PeriodSeconds < s.SentWith.PeriodSeconds, s.Settings.PeriodSeconds > s.SentWith.PeriodSeconds
	}
	var limiter rateLimiting
	var passedAtPace, limitedUnderLoad bool
	// The kubelet stream can meet the limit first, and the sampler then slows down before it does.
	for _, sent := range s.stream.Kubelet {
		for _, sample := range sent {
			if stage := s.stages[sample.Stage]; isRateLimited(sample) && stage.Kind != report.StageHangTest {
				limiter.ours, limitedUnderLoad = limiter.ours+1, limitedUnderLoad || stage.Load != nil
			}
		}
	}
	kept := make([]report.Sample, 0, len(samples))
	for _, sample := range samples {
		loaded := s.stages[sample.Stage].Load != nil
		switch {
		case sample.Paced && sample.Outcome.Passed() && (loaded || !limitedUnderLoad):
			limiter.cleared = limiter.cleared || !passedAtPace && !faster
			passedAtPace = true
		case !isRateLimited(sample):
		case sample.Paced && passedAtPace && !slower:
			limiter.kubelets++
		default:
			limiter.ours, limiter.cleared, limitedUnderLoad = limiter.ours+1, false, limitedUnderLoad || loaded
			continue
		}
		kept = append(kept, sample)
	}
	return kept, limiter
}

func (j *judgement) judgeRateLimit(s *subject) {
	finding := report.Finding{
		ID: report.RateLimited, Severity: report.SeverityWarning, Basis: report.Observed,
		Remedy: "Exempt the health route from the rate limiter, or serve it on a port of its own.",
	}
	switch limiter := s.limiter; {
	case limiter.interval > 0:
		finding.Basis = report.Inferred
		finding.Message = fmt.Sprintf("The health route turned away %s, and let one through about every %s. That is how a rate limiter acts "+
			"(nginx's answers 503), and the kubelet probes less often.", counted(limiter.ours, "sample"), limiter.interval)
		finding.Remedy += fmt.Sprintf(" To send only what the kubelet would, add --sample-rate 0 --idle %ds.", leastSamples*s.Settings.PeriodSeconds)
		s.doubt = "the samples seem to have met a rate limit that the kubelet would not"
	case limiter.kubelets > 0:
		finding.Severity = report.SeverityError
		finding.Message = fmt.Sprintf("The health route answered 429 to %s that came at the kubelet's own pace, "+
			"after it had passed at that pace. The kubelet counts each as a failure.", counted(limiter.kubelets, "probe"))
		s.headline = "is rate-limited at the kubelet's own pace"
		s.noAdvice = "The app answers 429 however long the kubelet waits."
	case limiter.cleared:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and passed again once probebench slowed "+
			"to the kubelet's pace. Those are not held against it, but other clients may share the quota.", counted(limiter.ours, "sample"))
	default:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and was not seen to pass at this period under the same load. "+
			"The app may shed load that way, or the samples may have used up a quota that the kubelet never would.", counted(limiter.ours, "sample"))
		finding.Remedy += " To tell, run for longer than the quota takes to come back."
		s.doubt = "the health route answered 429, and the run cannot tell whether the kubelet would meet that limit"
	}
	j.findIn(s, finding)
}
