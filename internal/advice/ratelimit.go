package advice

import (
	"fmt"

	"github.com/probebench/probebench/report"
)

// rateLimiting sorts a stream's 429s by whose doing they were.
type rateLimiting struct {
	// ours came at the sampler's pace, or before its quota had come back.
	ours int
	// kubelets came at the kubelet's pace, after a success at that pace.
	kubelets int
	// recovered says that there was such a success.
	recovered bool
}

func (r rateLimiting) seen() bool { return r.ours+r.kubelets > 0 }

func withoutOwnRateLimits(samples []report.Sample) ([]report.Sample, rateLimiting) {
	var limiter rateLimiting
	kept := make([]report.Sample, 0, len(samples))
	for _, s := range samples {
		switch {
		case !isRateLimited(s):
			limiter.recovered = limiter.recovered || s.Paced && s.Outcome.Passed()
		case s.Paced && limiter.recovered:
			limiter.kubelets++
		default:
			limiter.ours++
			continue
		}
		kept = append(kept, s)
	}
	return kept, limiter
}

func (j *judgement) judgeRateLimit(s *subject) {
	finding := report.Finding{
		ID: report.RateLimited, Severity: report.SeverityWarning, Basis: report.Observed,
		Remedy: "Exempt the health route from the rate limiter, or serve it on a port of its own.",
	}
	switch limiter := s.limiter; {
	case limiter.kubelets > 0:
		finding.Severity = report.SeverityError
		finding.Message = fmt.Sprintf("The health route answered 429 to %s that came at the kubelet's own pace, "+
			"after it had passed at that pace. The kubelet counts each as a failure.", counted(limiter.kubelets, "probe"))
		s.headline = "is rate-limited at the kubelet's own pace"
		s.noAdvice = "The app answers 429 however long the kubelet waits."
	case limiter.recovered:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and passed again once probebench slowed "+
			"to the kubelet's pace. Those are not held against it, but other clients may share the quota.", counted(limiter.ours, "sample"))
	default:
		finding.Message = fmt.Sprintf("The health route answered 429 to %s, and did not pass again after probebench "+
			"slowed to the kubelet's pace. The samples may have used up a quota that the kubelet never would.", counted(limiter.ours, "sample"))
		finding.Remedy += " To tell, run for longer than the quota takes to come back."
		s.doubt = "the health route answered 429 to the end, and the run cannot tell whether the kubelet would meet that limit"
	}
	j.findIn(s, finding)
}
