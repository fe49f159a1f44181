package advice

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func wholeSeconds(m report.Millis) int { return int(math.Ceil(float64(m) / 1000)) }

// withHeadroom multiplies a measured time by the headroom, and rounds up to whole seconds.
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
	obstacle, noSettingHelps := lo.Find(own.Standing, func(c conclusion) bool { return c.NoAdvice != "" && c.Effect >= findings.Fail })
	unclear, inDoubt := lo.Find(own.Standing, func(c conclusion) bool { return c.Effect == findings.Doubt })
	switch {
	case own.Effect == findings.ToolError:
		p.setAdvice(proposal{reason: "No advice, since " + own.Reasons()[0] + "."})
	case noSettingHelps:
		p.setAdvice(proposal{reason: obstacle.NoAdvice})
	case p.failing:
		p.setAdvice(p.timeoutProposal)
	case inDoubt:
		p.setAdvice(proposal{reason: "No advice, since " + unclear.Reason + "."})
	case p.LongestStall > 0:
		p.Action, p.Reason = report.Keep, fmt.Sprintf("These settings pass: %d of %s missed, which is within the gate and trips nothing.",
			tallyOf(p.raw, p.Settings.Timeout()).misses(), words.Count(len(p.raw), "probe"))
	default:
		p.Action, p.Reason = report.Keep, fmt.Sprintf("These settings pass: the slowest of %s took %s, against a timeout of %d s.",
			words.Count(len(p.raw), "probe"), p.raw.longest(), p.Settings.TimeoutSeconds)
	}
}

// longerTimeout sets the timeout to headroom × the longest latency.
func (p *probe) longerTimeout() proposal {
	if reason := p.latencyUnknown(); reason != "" {
		return proposal{reason: reason}
	}
	longest := p.corrected.longest()
	longer := *p.Settings
	longer.TimeoutSeconds = max(longer.TimeoutSeconds, p.run.withHeadroom(longest))
	reason := fmt.Sprintf("The slowest probe took %s; %s× that, rounded up, is %d s.", longest, words.Number(p.run.Gate.Headroom), longer.TimeoutSeconds)

	within := p.detectWithin()
	settings, fits := detectingWithin(longer, within)
	switch {
	case p.Role == targets.Startup:
		settings = longer // keep its period and threshold, which set how long the app may take to start
	case !fits:
		return proposal{reason: fmt.Sprintf("%s With that timeout no probe notices a hang within %d s. Make the app answer sooner, or raise --detect-within.", reason, within)}
	case settings != longer:
		reason += fmt.Sprintf(" The period and threshold keep a hang noticed within %d s.", within)
	}
	if budget := p.Settings.StartBudgetSeconds(); p.Role == targets.Liveness && !p.HasStartupProbe && settings.StartBudgetSeconds() < budget {
		settings.InitialDelaySeconds = max(settings.InitialDelaySeconds, 1) + budget - settings.StartBudgetSeconds()
		reason += fmt.Sprintf(" The delay keeps the %d s that the app has to start in.", budget)
	}
	if p.fails(p.corrected, settings) {
		return proposal{reason: "With a longer timeout the probe still fails: some samples end in an error, not late."}
	}
	return proposal{&settings, reason}
}

// latencyUnknown says why the run has not seen the longest latency, if it has not.
func (p *probe) latencyUnknown() string {
	switch {
	case p.corrected.anyCutOff():
		return fmt.Sprintf("Some samples were given up after %s, so the run cannot say which timeout would do.", p.stream.Cap)
	case len(p.corrected) < leastSamples:
		return fmt.Sprintf("Only %s, too few to set a timeout by.", words.Count(len(p.corrected), "sample"))
	}
	for _, stage := range p.run.Stages {
		if stage.Stopped == report.StopBacklog {
			return "The load was taken off to protect the pod before the wait reached its peak. Use --clone to measure that."
		}
		if fellBehind(stage) && fallsShort(stage) {
			return "probebench could not make all of the load, so the run has not seen how long the probe waits under it."
		}
	}
	return ""
}

func (p *probe) detectWithin() int {
	return cmp.Or(p.run.Gate.DetectWithinSeconds, max(60, 2*p.Settings.DetectSeconds()))
}

// detectingWithin shortens the period, then the threshold, until a hang is
// noticed in time. It first tries to keep the period no shorter than the
// timeout, and never lowers the threshold to 1.
func detectingWithin(settings targets.Settings, within int) (targets.Settings, bool) {
	for _, shortest := range []int{min(settings.PeriodSeconds, settings.TimeoutSeconds), 1} {
		candidate := settings
		// Each failure takes a timeout at least, which rules out higher thresholds.
		candidate.FailureThreshold = min(settings.FailureThreshold, within/settings.TimeoutSeconds)
		for ; candidate.FailureThreshold >= min(settings.FailureThreshold, 2); candidate.FailureThreshold-- {
			// Detection grows with the period, so the longest that fits is found by bisection.
			tooLong := sort.Search(settings.PeriodSeconds+1, func(period int) bool {
				candidate.PeriodSeconds = period
				return candidate.DetectSeconds() > within
			})
			if candidate.PeriodSeconds = tooLong - 1; candidate.PeriodSeconds >= shortest {
				return candidate, true
			}
		}
	}
	return settings, false
}

// keepReadinessFirst makes sure that a hung pod leaves its Service before it
// is killed. Only a probe that changes anyway is touched.
func (c *container) keepReadinessFirst() {
	liveness, readiness := c.liveness, c.readiness
	if liveness == nil || readiness == nil || liveness.advised().DetectSeconds() > readiness.advised().DetectSeconds() {
		return
	}
	if liveness.Action == report.Change {
		later := liveness.advised()
		perFailure := max(later.PeriodSeconds, later.TimeoutSeconds)
		later.FailureThreshold += (readiness.advised().DetectSeconds()-later.DetectSeconds())/perFailure + 1
		if later.DetectSeconds() <= liveness.detectWithin() && later.Validate(targets.Liveness) == nil {
			liveness.setAdvice(proposal{&later, liveness.Reason + " The higher threshold lets readiness trip first."})
			return
		}
	}
	if readiness.Action == report.Change {
		sooner, fits := detectingWithin(readiness.advised(), liveness.advised().DetectSeconds()-1)
		if fits && !readiness.fails(readiness.corrected, sooner) {
			readiness.setAdvice(proposal{&sooner, readiness.Reason + " It is set to trip before liveness does."})
		}
	}
}
