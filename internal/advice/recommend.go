package advice

import (
	"cmp"
	"fmt"
	"math"
	"sort"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func wholeSeconds(m report.Millis) int { return int(math.Ceil(float64(m) / 1000)) }

func (s *subject) advise(action report.Action, settings *targets.Settings, reason string) {
	s.Action, s.Recommended, s.Reason = action, settings, reason
}

// advised is the settings that the probe has once the advice is taken.
func (s *subject) advised() targets.Settings { return *cmp.Or(s.Recommended, s.Settings) }

// recommend keeps settings that pass, and otherwise sets the timeout to
// headroom × the longest latency, unless no timeout can help.
func (j *judgement) recommend(s *subject) {
	switch doubt := j.doubtAbout(s); {
	case len(j.ownFaults) > 0, doubt != "" && !s.failing && s.noAdvice == "":
		s.advise(report.Decline, nil, "No advice, since "+doubt+".")
	case s.noAdvice != "":
		s.advise(report.Decline, nil, s.noAdvice)
	case !s.failing && s.LongestStall > 0:
		s.advise(report.Keep, nil, fmt.Sprintf("These settings pass: %d of %s missed, which is within the gate and trips nothing.",
			tallyOf(s.seen, s.Settings.Timeout()).misses(), counted(len(s.seen), "probe")))
	case !s.failing:
		s.advise(report.Keep, nil, fmt.Sprintf("These settings pass: the slowest of %s took %s, against a timeout of %d s.",
			counted(len(s.seen), "probe"), s.seen.longest(), s.Settings.TimeoutSeconds))
	default:
		j.recommendTimeout(s)
	}
}

func (j *judgement) recommendTimeout(s *subject) {
	if reason := j.latencyUnknown(s); reason != "" {
		s.advise(report.Decline, nil, reason)
		return
	}
	longest := s.sure.longest()
	longer := *s.Settings
	longer.TimeoutSeconds = max(longer.TimeoutSeconds, wholeSeconds(report.Millis(j.Gate.Headroom)*longest))
	reason := fmt.Sprintf("The slowest probe took %s; %s× that, rounded up, is %d s.", longest, number(j.Gate.Headroom), longer.TimeoutSeconds)

	within := j.detectWithin(s)
	settings, fits := detectingWithin(longer, within)
	switch {
	case s.Role == targets.Startup:
		settings = longer // its period and threshold are the time to start in
	case !fits:
		s.advise(report.Decline, nil, fmt.Sprintf("%s With that timeout no probe notices a hang within %d s. Make the app answer sooner, or raise --detect-within.", reason, within))
		return
	case settings != longer:
		reason += fmt.Sprintf(" The period and threshold keep a hang noticed within %d s.", within)
	}
	if budget := s.Settings.StartBudgetSeconds(); s.Role == targets.Liveness && !s.HasStartupProbe && settings.StartBudgetSeconds() < budget {
		settings.InitialDelaySeconds = max(settings.InitialDelaySeconds, 1) + budget - settings.StartBudgetSeconds()
		reason += fmt.Sprintf(" The delay keeps the %d s that the app has to start in.", budget)
	}
	if fails(s.sure, s.Role, settings, j.Gate) {
		s.advise(report.Decline, nil, "With a longer timeout the probe still fails: some samples end in an error, not late.")
		return
	}
	s.advise(report.Change, &settings, reason)
}

// latencyUnknown says why the run has not seen the longest latency, if it has not.
func (j *judgement) latencyUnknown(s *subject) string {
	switch {
	case s.sure.anyCutOff():
		return fmt.Sprintf("Some samples were given up after %s, so the run cannot say which timeout would do.", s.stream.Cap)
	case len(s.sure) < leastSamples:
		return fmt.Sprintf("Only %s, too few to set a timeout by.", counted(len(s.sure), "sample"))
	}
	for _, stage := range j.Stages {
		if stage.Stopped == report.StopBacklog {
			return "The load was taken off to protect the pod before the wait reached its peak. Use --clone to measure that."
		}
		if fellBehind(stage) && fallsShort(stage) {
			return "probebench could not make all of the load, so the run has not seen how long the probe waits under it."
		}
	}
	return ""
}

func (j *judgement) detectWithin(s *subject) int {
	return cmp.Or(j.Gate.DetectWithinSeconds, max(60, 2*s.Settings.DetectSeconds()))
}

// detectingWithin shortens the period, then the threshold, until a hang is
// noticed in time. It would rather not probe more often than the timeout
// lasts, and never leaves a single miss to decide.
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

// keepReadinessFirst sees to it that a hung pod leaves its Service before it
// is killed. Only a probe that changes anyway is touched.
func (j *judgement) keepReadinessFirst(c *container) {
	liveness, readiness := c.liveness, c.readiness
	if liveness == nil || readiness == nil || liveness.advised().DetectSeconds() > readiness.advised().DetectSeconds() {
		return
	}
	if liveness.Action == report.Change {
		later := liveness.advised()
		step := max(later.PeriodSeconds, later.TimeoutSeconds)
		later.FailureThreshold += (readiness.advised().DetectSeconds()-later.DetectSeconds())/step + 1
		if later.DetectSeconds() <= j.detectWithin(liveness) && later.Validate(targets.Liveness) == nil {
			liveness.advise(report.Change, &later, liveness.Reason+" The higher threshold lets readiness trip first.")
			return
		}
	}
	if readiness.Action == report.Change {
		sooner, fits := detectingWithin(readiness.advised(), liveness.advised().DetectSeconds()-1)
		if fits && !fails(readiness.sure, readiness.Role, sooner, j.Gate) {
			readiness.advise(report.Change, &sooner, readiness.Reason+" It is set to trip before liveness does.")
		}
	}
}
