package audit

import (
	"fmt"
	"net/http"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// usualStart is how long a container may be unready before that is an error, where no startup probe says so.
	usualStart = 2 * time.Minute
	// leastCount keeps one event or one slow pass from being a finding.
	leastCount = 3
	// eventBurst is how many events of a pod the kubelet writes before it begins to drop them.
	eventBurst = 25
)

// commonest is the latest event of the cause with the most misses. It is zero where there is none.
func commonest(misses []report.MissEvent) report.MissEvent {
	byCause := lo.PartitionBy(misses, func(m report.MissEvent) prober.Cause { return m.Cause })
	return latest(lo.MaxBy(byCause, func(a, b []report.MissEvent) bool { return total(a) > total(b) }))
}

func latest(misses []report.MissEvent) report.MissEvent {
	return lo.MaxBy(misses, func(a, b report.MissEvent) bool { return a.Last.After(b.Last) })
}

func total(misses []report.MissEvent) int {
	return lo.SumBy(misses, func(m report.MissEvent) int { return m.Count })
}

func kubeletSaid(miss report.MissEvent) string {
	return lo.Ternary(miss.Message == "", "", " The kubelet said: "+miss.Message+".")
}

// isTurnedAway holds for a 4xx status, which points to the probe's request more than to the app's health.
func isTurnedAway(miss report.MissEvent) bool { return miss.Status/100 == http.StatusBadRequest/100 }

// onCause is a clause such as " on timeouts", or empty.
func onCause(miss report.MissEvent) string {
	return map[prober.Cause]string{
		prober.CauseTimeout: " on timeouts", prober.CauseRefused: " on refused connections", prober.CauseStatus: fmt.Sprintf(" on status %d", miss.Status),
	}[miss.Cause]
}

// missesSince picks the failures, or the discards, that went on after some moment and are not too old.
func (c container) missesSince(p report.ProbeHistory, moment time.Time, discarded bool) []report.MissEvent {
	return lo.Filter(p.Misses, func(m report.MissEvent, _ int) bool {
		return m.Discarded == discarded && m.Last.After(moment) && c.age(m.Last) <= c.since
	})
}

// discards finds a probe that ends in an error, which the kubelet counts as neither a pass nor a failure.
func (c container) discards(p report.ProbeHistory) *Finding {
	effect := map[targets.Role]string{
		targets.Liveness: "a hung container is never restarted", targets.Readiness: "the pod stays as ready or unready as it was", targets.Startup: "the container never counts as started",
	}[p.Role]
	f := &Finding{command: probebench("probe", ""), Conclusion: findings.Conclusion{
		Kind: findings.ResultDiscarded, Reason: "has its results thrown away by the real kubelet",
		Remedy: "Check that the program is in the image, that the port's name is declared, and that the body comes at once. This shows the error.",
	}}
	events := c.missesSince(p, c.PodStarted.Add(-slack), true)
	last, neverCounted := commonest(events), !c.CountedAt.IsZero() && p.Counters == nil
	switch due := c.RunningSince.Add(p.Settings.InitialDelay() + leastCount*max(p.Settings.Period(), p.Settings.Timeout()) + 30*time.Second); {
	case last.Cause == prober.CauseCannotStart || last.Cause == prober.CauseUnknownPort || total(events) >= leastCount:
		cannotRun := neverCounted || last.Cause != "" && p.Counters == nil
		f.Severity = lo.Ternary(cannotRun, findings.Error, findings.Warning)
		f.Evidence = fmt.Sprintf("%s ended in an error %s, last %s", p.Role, words.Count(total(events), "time"), c.ago(last.Last))
		f.Message = fmt.Sprintf("The %s probe of %s ended in an error %s, last %s. The kubelet counts that as no result, so while it lasts %s.%s",
			p.Role, c.title(), words.Count(total(events), "time"), c.ago(last.Last), effect, kubeletSaid(last))
	case neverCounted && c.running() && c.Started == (p.Role != targets.Startup) && c.CountedAt.After(due) && c.CountedAt.Sub(c.ReadyChanged) > due.Sub(c.RunningSince):
		f.Severity, f.Effect, f.Inferred, f.Reason = findings.Warning, findings.Doubt, true, fmt.Sprintf("the kubelet has counted no result of the %s probe of pod %s", p.Role, c.Pod)
		f.Evidence = fmt.Sprintf("no %s result counted in %s", p.Role, words.Age(c.age(c.RunningSince)))
		f.Message = fmt.Sprintf("%s has run for %s, and the kubelet has counted no result of its %s probe. That is so of a probe that cannot run, and then %s.",
			words.Capitalised(c.title()), words.Age(c.age(c.RunningSince)), p.Role, effect)
	default:
		return nil
	}
	return f
}

// neverReady finds a container that has not been ready since it started. While its startup probe runs, it is only starting.
func (c container) neverReady(p report.ProbeHistory) *Finding {
	waited := c.age(c.RunningSince) - p.Settings.InitialDelay()
	if p.Role != targets.Readiness || !c.running() || !c.Started || c.Ready || c.turnedUnready() || waited < leastCount*p.Settings.Period()+slack {
		return nil
	}
	up, miss := words.Age(c.age(c.RunningSince)), commonest(c.missesSince(p, c.PodStarted, false))
	f := &Finding{command: probebench("probe", ""), Conclusion: findings.Conclusion{
		Kind: findings.NeverReady, Severity: findings.Error, Reason: "has kept pod " + c.Pod + " unready for " + up,
		Evidence: fmt.Sprintf("unready%s since its start %s ago", onCause(miss), up),
		Message:  fmt.Sprintf("%s started %s ago and is not ready, so no Service sends it traffic.%s", words.Capitalised(c.title()), up, kubeletSaid(miss)),
		Remedy:   "Check the probe's port and path, and what the check depends on. This sends it once, and shows the answer.",
	}}
	if startup, has := c.probe(targets.Startup); has {
		waited -= time.Duration(startup.Settings.InitialDelaySeconds+startup.Settings.DetectSeconds()) * time.Second
	}
	if waited < usualStart && !isTurnedAway(miss) {
		f.Severity, f.Effect, f.Reason = findings.Warning, findings.Doubt, "pod "+c.Pod+" is not ready yet"
		f.Message += " It may still be starting."
	}
	return f
}

// turnedUnready says that the pod was ready at some time since this container started, and is not now.
func (c container) turnedUnready() bool {
	return !c.PodReady && c.ReadyChanged.After(c.RunningSince.Add(slack))
}

// flaps finds a readiness probe that took a running container out of service.
func (c container) flaps(p report.ProbeHistory) *Finding {
	failures := c.missesSince(p, c.RunningSince, false)
	outNow := !c.Ready && c.turnedUnready()
	if p.Role != targets.Readiness || !c.running() || !outNow && (!c.PodReady || c.age(c.ReadyChanged) > c.since || !c.wasReadyBefore(p, failures)) {
		return nil
	}
	miss, when := commonest(failures), lo.Ternary(outNow, "turned unready ", "came back ")+c.ago(c.ReadyChanged)
	return &Finding{command: watch, Conclusion: findings.Conclusion{
		Kind: findings.ReadinessFlaps, Severity: lo.Ternary(outNow, findings.Error, c.severityAt(c.ReadyChanged)), Inferred: !outNow,
		Reason:   fmt.Sprintf("has had the real kubelet take pod %s out of service (it %s)", c.Pod, when),
		Evidence: fmt.Sprintf("left service%s; %s", onCause(miss), when),
		Message:  fmt.Sprintf("%s had been ready, and its readiness probe took it out of service: it %s.%s", words.Capitalised(c.title()), when, kubeletSaid(miss)),
		Remedy:   "Meanwhile only other replicas, if there are any, get traffic. This samples the pod under its real traffic, and adds no load.",
	}}
}

// wasReadyBefore tells a pod that came back from one that started slowly. A condition keeps only
// its last change, so the sign is that the probe passed before that: a slow start fails all the way.
func (c container) wasReadyBefore(p report.ProbeHistory, failures []report.MissEvent) bool {
	s := p.Settings
	step := max(s.Period(), s.Timeout())
	failedUntilThen := total(failures) >= s.FailureThreshold && !latest(failures).Last.Before(c.ReadyChanged.Add(-time.Duration(s.SuccessThreshold+1)*step-slack))
	if counters := p.Counters; counters != nil && c.Restarts == 0 && (c.alone || failedUntilThen) {
		// The kubelet probes out of turn when a pod changes, so a few more passes prove nothing.
		if sinceThen := int(c.age(c.ReadyChanged)/s.Period()) + 1; counters.Failed >= s.FailureThreshold && counters.Passed > sinceThen+s.SuccessThreshold+leastCount {
			return c.alone && !c.eventsRead || total(failures) >= s.FailureThreshold
		}
	}

	failures = lo.Filter(failures, func(m report.MissEvent, _ int) bool { return !m.First.Before(c.RunningSince) })
	if total(failures) < s.FailureThreshold || !c.alone && !failedUntilThen {
		return false
	}
	first := lo.EarliestBy(failures, func(m report.MissEvent) time.Time { return m.First }).First
	from, until := c.RunningSince.Add(s.InitialDelay()), lo.Earliest(latest(failures).Last, c.ReadyChanged)
	if _, has := c.probe(targets.Startup); has || c.Restarts > 0 {
		from = first
	}
	// Once events are dropped, one text's count can be stale while another's goes on.
	if len(failures) > 1 && total(failures) >= eventBurst {
		return first.Before(c.ReadyChanged) && first.Sub(from) > leastCount*step+slack
	}
	return first.Before(c.ReadyChanged) && total(failures)+leastCount < int(until.Sub(from)/step)*3/4
}

// strayFailures finds failures of a container that is up, which have tripped nothing yet.
func (c container) strayFailures(p report.ProbeHistory) *Finding {
	if p.Role == targets.Startup || !c.running() || !c.PodReady {
		return nil
	}
	// Failures before that belong to a start. Without a readiness probe, the pod is ready before the app is.
	up := lo.Latest(c.ReadyChanged, c.RunningSince.Add(time.Duration(p.Settings.InitialDelaySeconds+p.Settings.DetectSeconds())*time.Second)).Add(slack)
	failures := c.missesSince(p, up, false)
	miss, counters := commonest(failures), lo.FromPtr(p.Counters)
	evidence := fmt.Sprintf("%s failed%s, last %s", p.Role, onCause(miss), c.ago(miss.Last))
	switch beyondStarts := counters.Failed - p.Settings.FailureThreshold*(2*c.Restarts+1); {
	case len(failures) > 0:
	case p.Role == targets.Liveness && beyondStarts >= leastCount && 1000*beyondStarts > counters.Passed:
		evidence = fmt.Sprintf("liveness failed %s of %s times in the pod's %s", words.Int(counters.Failed), words.Int(counters.Failed+counters.Passed), words.Age(c.age(c.PodStarted)))
	default:
		return nil
	}
	return &Finding{command: watch, Conclusion: findings.Conclusion{
		Kind: findings.FlakyCheck, Severity: findings.Warning, Evidence: evidence,
		Message: fmt.Sprintf("In %s, %s. The kubelet acts after %s in a row.%s", c.title(), evidence, words.Count(p.Settings.FailureThreshold, "failure"), kubeletSaid(miss)),
		Remedy:  "Counts have no order, so they cannot tell how near it is to tripping. This samples the pod under its real traffic, and adds no load.",
	}}
}

// thinMargin finds a probe of which over 1% of the passes took more than half of the timeout. It does not interpolate within a bucket.
func (c container) thinMargin(p report.ProbeHistory) *Finding {
	count := func(buckets []report.Bucket) int {
		return lo.SumBy(buckets, func(b report.Bucket) int { return b.Count })
	}
	all := lo.FromPtr(p.Counters).Buckets
	slow := lo.Filter(all, func(b report.Bucket, _ int) bool { return b.Above.Duration() >= p.Settings.Timeout()/2 })
	if p.Role == targets.Startup || count(slow) < leastCount || 100*count(slow) <= count(all) {
		return nil
	}
	took := fmt.Sprintf("%s of %s %s passes took over %s s, of a %d s timeout",
		words.Percent(float64(count(slow))/float64(count(all))), words.Int(count(all)), p.Role, words.Number(slow[0].Above.Duration().Seconds()), p.Settings.TimeoutSeconds)
	return &Finding{command: watch, Conclusion: findings.Conclusion{
		Kind: findings.ThinMargin, Severity: findings.Warning, Evidence: took + "; counted " + c.ago(c.CountedAt),
		Message: fmt.Sprintf("In %s, %s.", c.title(), took),
		Remedy:  "The kubelet times only the passes, so no timeout can be set from this. This measures all of them, and adds no load.",
	}}
}
