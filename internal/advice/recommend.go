package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func wholeSeconds(m report.Millis) int { return int(math.Ceil(float64(m) / 1000)) }

// withHeadroom multiplies a measured time by the headroom, and rounds it up to whole seconds.
func (r *run) withHeadroom(m report.Millis) int {
	return wholeSeconds(report.Millis(r.Gate.Headroom) * m)
}

// proposal is new settings and the reason for them, or only the reason why there are none.
type proposal struct {
	settings *targets.Settings
	reason   string
}

func (p *probe) setAdvice(advice proposal) {
	p.Action, p.Recommended, p.Reason = lo.Ternary(advice.settings == nil, report.Decline, report.Change), advice.settings, advice.reason
}

// advised is the settings that the probe has once the advice is taken.
func (p *probe) advised() targets.Settings { return *cmp.Or(p.Recommended, p.Settings) }

// recommend keeps settings that pass, and changes those that fail unless a conclusion says that no setting helps.
func (p *probe) recommend(own findings.Decision) {
	obstacles := lo.Filter(own.Standing, func(c conclusion, _ int) bool { return c.NoAdvice != "" && c.Effect >= findings.Fail })
	unclear, inDoubt := lo.Find(own.Standing, func(c conclusion) bool { return c.Effect == findings.Doubt })
	switch {
	case own.Effect == findings.ToolError:
		p.setAdvice(proposal{reason: "No advice, since " + own.Reasons()[0] + "."})
		return
	case len(obstacles) > 0:
		p.setAdvice(proposal{reason: obstacles[0].NoAdvice})
	case p.failing && !p.isDown():
		p.setAdvice(p.proposal)
		if p.Recommended != nil && p.endedInAMiss() {
			p.Reason += " The container ended during the last wait, which may have lasted longer or been a hang. --clone lets it run to its end."
		}
	case inDoubt:
		p.setAdvice(proposal{reason: "No advice, since " + unclear.Reason + "."})
	case p.LongestStall > 0:
		p.Action, p.Reason = report.Keep, fmt.Sprintf("These settings pass: %d of %s missed, which is within --max-miss-rate and too few in a row for the kubelet to act.",
			tallyOf(p.raw, p.Settings.Timeout()).misses(), words.Count(len(p.raw), "probe"))
	default:
		p.Action, p.Reason = report.Keep, fmt.Sprintf("These settings pass: the slowest of %s took %s, against a timeout of %d s.",
			words.Count(len(p.raw), "probe"), p.raw.longest(), p.Settings.TimeoutSeconds)
	}
	isIntermittent := func(c conclusion) bool { return c.Intermittent }
	if p.failing && slices.ContainsFunc(own.Standing, isIntermittent) && lo.EveryBy(obstacles, isIntermittent) {
		p.Alternatives = p.thresholdAlone()
	}
}

// thresholdAlone is the alternative of leaving the timeout as it is, and riding the misses out.
func (p *probe) thresholdAlone() []report.Alternative {
	// A run does not show how long a queue can last, or when an episode that it met only after a silence had begun.
	if slices.ContainsFunc(p.run.stagesOf(report.StageMeasured), p.queuesOften) ||
		p.afterSilence().longest() > max(report.MillisOf(p.Settings.Period()), 1.1*p.measured(p.corrected).longest()) {
		return nil
	}
	settings, timeout := *p.Settings, p.Settings.Timeout()
	settings.FailureThreshold = p.thresholdFor(settings, p.corrected)
	o := p.try(p.corrected, settings)
	if p.Role == targets.Startup || o.trips || settings == p.advised() && p.Recommended != nil || settings.FailureThreshold > mostThreshold ||
		p.corrected.anyCutOff() || p.corrected[len(p.corrected)-1].misses(timeout) && !tallyOf(p.corrected, timeout).scattered() {
		return nil
	}
	// A gate must allow for a run with more episodes than this one had.
	allowed := min(math.Ceil(100*lo.Max(lo.Map(p.gatedParts(p.corrected), func(t timeline, _ int) float64 {
		counts := tallyOf(t, timeout)
		return counts.share * (1 + 3/math.Sqrt(float64(max(counts.episodes, 1))))
	})))/100, 0.99)
	change := fmt.Sprintf("With failureThreshold: %d alone, the kubelet would not act, and would notice a hang in %d s.", settings.FailureThreshold, settings.DetectSeconds())
	if settings == *p.Settings {
		change = "With today's settings the kubelet is unlikely to act."
	}
	return []report.Alternative{{
		Settings: settings, MaxMissRate: allowed,
		Reason: fmt.Sprintf("%s It would still log about %s Unhealthy events an hour, and a run passes only with --max-miss-rate %s.",
			change, words.Number(words.Round(o.missRate*3600/float64(settings.PeriodSeconds), 2)), words.Percent(allowed)),
	}}
}

// keepReadinessFirst sees to it that a hung pod leaves its Service before it
// is killed, wherever the ticks of the two probes fall. Only a probe that changes anyway is touched.
func (c *container) keepReadinessFirst() {
	liveness, readiness := c.liveness, c.readiness
	if liveness == nil || readiness == nil {
		return
	}
	later, sooner := liveness.advised(), readiness.advised()
	if sooner.DetectSeconds() <= later.SurvivesSeconds() {
		return
	}
	later.FailureThreshold += (sooner.DetectSeconds()-later.SurvivesSeconds()-1)/max(later.PeriodSeconds, later.TimeoutSeconds) + 1
	if liveness.Action == report.Change && later.DetectSeconds() <= liveness.detectWithin() && later.Validate(targets.Liveness) == nil {
		liveness.setAdvice(proposal{&later, liveness.Reason + " With the higher threshold, a hung pod turns unready before it is restarted."})
		return
	}
	if readiness.Action == report.Change {
		if faster, found := readiness.fit(sooner.TimeoutSeconds, liveness.advised().SurvivesSeconds()); found {
			readiness.setAdvice(proposal{&faster, readiness.Reason + " With the shorter period, a hung pod turns unready before it is restarted."})
			return
		}
	}
	for _, p := range []*probe{liveness, readiness} {
		if p.Action == report.Change {
			p.Reason += " With these settings, a hang can restart the container before the pod has turned unready."
		}
	}
}
