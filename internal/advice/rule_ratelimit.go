package advice

import (
	"fmt"
	"slices"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// rateLimiting splits a stream's 429s into those that the sampler caused and those that the kubelet would get too.
type rateLimiting struct {
	// bySampler counts those that came at the sampler's pace, or before the quota that it used had come back.
	bySampler int
	// atKubeletPace counts those that came at the kubelet's pace, after a success at that pace.
	atKubeletPace int
	// cleared says that such a success followed the sampler's 429s, with the load still on.
	// One that came after the load shows nothing: the app may have been shedding.
	cleared bool
	// interval is how often a limiter that does not answer 429 seemed to let a sample through.
	interval report.Millis
}

func (r rateLimiting) met() bool { return r.bySampler+r.atKubeletPace > 0 }

// withoutOwnRateLimits drops the refusals that only the sampler's pace can have caused.
func (p *probe) withoutOwnRateLimits(samples []report.Sample) ([]report.Sample, rateLimiting) {
	if interval := p.hiddenLimit(samples); interval > 0 {
		kept := slices.DeleteFunc(slices.Clone(samples), mayBeLimited)
		return kept, rateLimiting{bySampler: len(samples) - len(kept), interval: interval}
	}
	// When a run is judged again at another period, a pass holds only for a longer one, and a 429 only for a shorter one.
	var faster, slower bool
	if p.SentWith != nil {
		faster, slower = p.Settings.PeriodSeconds < p.SentWith.PeriodSeconds, p.Settings.PeriodSeconds > p.SentWith.PeriodSeconds
	}
	var limiter rateLimiting
	var passedAtPace, limitedUnderLoad bool
	// The kubelet stream can meet the limit first, and the sampler then slows down without getting a 429 itself.
	for _, sent := range p.stream.Kubelet {
		for _, sample := range sent {
			if stage := p.run.Stages[sample.Stage]; sample.RateLimited() && stage.Kind != report.StageHangTest {
				limiter.bySampler, limitedUnderLoad = limiter.bySampler+1, limitedUnderLoad || stage.Load != nil
			}
		}
	}
	if !slices.ContainsFunc(samples, func(s report.Sample) bool { return s.Paced || s.RateLimited() }) {
		return samples, limiter
	}
	kept := make([]report.Sample, 0, len(samples))
	for _, sample := range samples {
		loaded := p.run.Stages[sample.Stage].Load != nil
		switch {
		case sample.Paced && sample.Outcome.Passed() && (loaded || !limitedUnderLoad):
			limiter.cleared = limiter.cleared || !passedAtPace && !faster
			passedAtPace = true
		case !sample.RateLimited():
		case sample.Paced && passedAtPace && !slower:
			limiter.atKubeletPace++
		default:
			limiter.bySampler, limiter.cleared, limitedUnderLoad = limiter.bySampler+1, false, limitedUnderLoad || loaded
			continue
		}
		kept = append(kept, sample)
	}
	return kept, limiter
}

func rateLimit(p *probe) []conclusion {
	if !p.limiter.met() {
		return nil
	}
	finding := conclusion{
		Kind: findings.RateLimited, Severity: findings.Warning,
		Remedy: "Exempt the health route from the rate limiter, or serve it on a port of its own.",
	}
	switch limiter := p.limiter; {
	case limiter.interval > 0:
		finding.Inferred = true
		finding.Message = fmt.Sprintf("The health route turned away %s, and let one through about every %s. That is how a rate limiter acts "+
			"(nginx's answers 503), and the kubelet probes less often.", words.Count(limiter.bySampler, "sample"), limiter.interval)
		finding.Remedy += fmt.Sprintf(" To send only what the kubelet would, add --sample-rate 0 --idle %ds.", leastSamples*p.Settings.PeriodSeconds)
		finding.Effect, finding.Reason = findings.Doubt, "the samples seem to have met a rate limit that the kubelet would not"
	case limiter.atKubeletPace > 0:
		finding.Severity = findings.Error
		finding.Message = fmt.Sprintf("The health route answered 429 to %s that came at the kubelet's own pace, "+
			"after it had passed at that pace. The kubelet counts each as a failure.", words.Count(limiter.atKubeletPace, "probe"))
		finding.Reason = "is rate-limited at the kubelet's own pace"
		finding.NoAdvice = "The app answers 429 however long the kubelet waits."
	case limiter.cleared:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and passed again once probebench slowed "+
			"to the kubelet's pace. Those are not held against it, but other clients may share the quota.", words.Count(limiter.bySampler, "sample"))
	default:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and was not seen to pass at this period under the same load. "+
			"The app may shed load that way, or the samples may have used up a quota that the kubelet never would.", words.Count(limiter.bySampler, "sample"))
		finding.Remedy += " To tell, run for longer than the quota takes to come back."
		finding.Effect, finding.Reason = findings.Doubt, "the health route answered 429, and the run cannot tell whether the kubelet would meet that limit"
	}
	return []conclusion{finding}
}
