package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// The tightest settings that are proposed. A run of minutes cannot see rare stalls, so they leave room for those.
var (
	tightReadiness = targets.Settings{PeriodSeconds: 5, TimeoutSeconds: 2, SuccessThreshold: 1, FailureThreshold: 3}
	tightLiveness  = targets.Settings{PeriodSeconds: 10, TimeoutSeconds: 2, SuccessThreshold: 1, FailureThreshold: 4}
)

const (
	// leastStart allows for a node that is busier than the machine of the run, and unmeasuredStart for a start that was not timed.
	leastStart, unmeasuredStart = 30, 300
	// proposedDetect is the default of --detect-within for a proposal.
	proposedDetect = 120
)

// tighten judges a copy of the record under the tightest settings, and gives each of its liveness
// and readiness probes the smallest change from those that holds. A probe that the container lacks is then judged under that.
func tighten(record *report.Record) map[string]proposal {
	trial := *record
	trial.Propose, trial.Findings, trial.Stages, trial.Rollout = false, nil, slices.Clone(record.Stages), nil
	trial.Gate.DetectWithinSeconds = cmp.Or(trial.Gate.DetectWithinSeconds, proposedDetect)
	trial.Probes = lo.Map(record.Probes, func(p report.Probe, _ int) report.Probe {
		if p.Assessment = nil; p.Role != targets.Startup {
			settings := lo.Ternary(p.Role == targets.Liveness, tightLiveness, tightReadiness)
			settings.SuccessThreshold = p.Settings.SuccessThreshold
			p.Settings, p.HasStartupProbe = &settings, true
		}
		return p
	})
	r := judge(&trial)
	proposals := map[string]proposal{}
	for _, p := range r.probes {
		if p.Role != targets.Startup && p.Skipped == nil {
			proposals[p.ID] = p.tightest()
		}
	}
	for _, c := range r.containers {
		if c.liveness != nil && c.readiness != nil {
			proposals[c.liveness.ID] = proposals[c.liveness.ID].after(proposals[c.readiness.ID].settings)
		}
	}
	for i, p := range record.Probes {
		if p.Absent {
			record.Probes[i].Settings = cmp.Or(proposals[p.ID].settings, trial.Probes[i].Settings)
		}
	}
	return proposals
}

// tightest gives the reason for each number.
func (p *probe) tightest() proposal {
	if p.Action == report.Decline {
		return proposal{reason: p.Reason}
	}
	settings := p.Recommended
	if settings == nil {
		// This adds the headroom to a timeout that only just passes.
		settings = cmp.Or(p.search().settings, p.Settings)
	}
	settings = new(*settings)
	settings.InitialDelaySeconds = 0
	period := lo.Ternary(p.Role == targets.Liveness, "a short pause must not cause a restart", "a pod joins and leaves its Service soon")
	if settings.PeriodSeconds < p.Settings.PeriodSeconds {
		period = fmt.Sprintf("a hang is noticed within %d s", p.detectWithin())
	}
	return proposal{settings, fmt.Sprintf("Timeout %d s: nearly all probes took under %s; it is at least %s× that, and never under 2 s. Period %d s: %s.",
		settings.TimeoutSeconds, p.commonLatency(), words.Number(p.run.Gate.Headroom), settings.PeriodSeconds, period)}
}

// after raises the threshold of liveness until readiness trips first.
func (liveness proposal) after(readiness *targets.Settings) proposal {
	if liveness.settings == nil || readiness == nil {
		return liveness
	}
	settings := *liveness.settings
	for settings.SurvivesSeconds() < readiness.DetectSeconds() {
		settings.FailureThreshold++
	}
	return proposal{&settings, liveness.reason}
}

// propose replaces the advice for a container with three probes that fit together. It returns the startup probe, if that is new.
func (c *container) propose(proposals map[string]proposal) (added []report.Probe) {
	live, ready := c.liveness, c.readiness
	if live == nil || ready == nil {
		return nil
	}
	// Without its delay, a liveness probe would need a startup probe that the run cannot give.
	if proposals[live.ID].settings == nil || proposals[ready.ID].settings == nil {
		for _, p := range lo.Filter([]*probe{live, ready}, func(p *probe, _ int) bool { return p.Absent }) {
			p.setAdvice(proposal{reason: cmp.Or(lo.Ternary(proposals[p.ID].settings == nil, proposals[p.ID].reason, ""), "The container's other probe must hold first.")})
		}
		return nil
	}
	before := []proposal{{live.Recommended, live.Reason}, {ready.Recommended, ready.Reason}}
	ready.adopt(ready.keptIfTighter(proposals[ready.ID]), "leaves the Service")
	live.adopt(live.keptIfTighter(proposals[live.ID]).after(new(ready.advised())), "is restarted, by when it has left the Service")
	startup := c.proposeStartup()
	switch {
	case startup.settings == nil:
		live.setAdvice(proposal{before[0].settings, startup.reason})
		ready.setAdvice(proposal{before[1].settings, startup.reason})
	case c.startup == nil:
		return []report.Probe{live.addedStartup(startup)}
	case *startup.settings != *c.startup.Settings:
		c.startup.setAdvice(startup)
	}
	return nil
}

// keptIfTighter leaves the pace of a probe that passes and already notices a hang sooner.
func (p *probe) keptIfTighter(advice proposal) proposal {
	own := *p.Settings
	if own.InitialDelaySeconds = 0; p.Absent || p.Action != report.Keep || own.DetectSeconds() > advice.settings.DetectSeconds() || own.FailureThreshold < 2 {
		return advice
	}
	return proposal{&own, fmt.Sprintf("Timeout %d s and period %d s stay, since they pass.", own.TimeoutSeconds, own.PeriodSeconds)}
}

func (p *probe) adopt(advice proposal, effect string) {
	s := advice.settings
	if *s == *p.Settings && !p.Absent {
		return
	}
	advice.reason += fmt.Sprintf(" Threshold %d: after a hang of %d to %d s the app %s.", s.FailureThreshold, s.SurvivesSeconds(), s.DetectSeconds(), effect)
	if p.Settings.InitialDelaySeconds > 0 {
		advice.reason += " The startup probe replaces the delay."
	}
	if p.setAdvice(advice); p.Absent {
		p.Action = report.Add
	}
}

// proposeStartup never takes away time that the container has to start in, unless the start was timed.
func (c *container) proposeStartup() proposal {
	live, template := c.liveness, cmp.Or(c.startup, c.liveness)
	timeout := max(live.advised().TimeoutSeconds, template.advised().TimeoutSeconds)
	settings := targets.Settings{PeriodSeconds: max(timeout, 2), TimeoutSeconds: timeout, SuccessThreshold: 1, FailureThreshold: 1}
	longest := max(live.longestStart(), template.longestStart())
	needed := max(2*live.run.withHeadroom(longest), leastStart)
	why := fmt.Sprintf("the longest start took %s", longest)
	switch {
	case len(live.Starts) > 0:
		timed := c.startupFor(live)
		if timed.settings == nil {
			return timed
		}
		// A delay is kept only where the app answers before it has really loaded.
		if !c.survivesStarts(template, withBudget(settings, needed)) {
			settings.InitialDelaySeconds = timed.settings.InitialDelaySeconds
		}
		if _, _, counted := live.killedAtKubeletPace(); counted {
			needed = max(needed, live.run.withHeadroom(live.countedStart(settings)))
		}
	case c.startup != nil:
		return proposal{settings: new(c.startup.advised()), reason: c.startup.Reason}
	default:
		needed, why = max(live.Settings.StartBudgetSeconds(), unmeasuredStart), "the start was not timed, which a command, --run-image or --clone would do"
	}
	settings = withBudget(settings, needed)
	return proposal{&settings, fmt.Sprintf("Threshold %d: the app gets at least %d s to start; %s. Period %d s: traffic begins soon after. Timeout %d s: no less than that of liveness.",
		settings.FailureThreshold, settings.StartBudgetSeconds(), why, settings.PeriodSeconds, settings.TimeoutSeconds)}
}

// withBudget raises the threshold until the app gets some seconds to start in.
func withBudget(settings targets.Settings, seconds int) targets.Settings {
	if short := seconds - settings.StartBudgetSeconds(); short > 0 {
		settings.FailureThreshold += (short + settings.PeriodSeconds - 1) / settings.PeriodSeconds
	}
	return settings
}

// proposalNotes say what a proposal rests on.
func proposalNotes(r *run) (all []conclusion) {
	if r.Propose && r.Load == nil && r.Ended == nil {
		all = append(all, conclusion{Note: "The proposed timeouts rest on an idle app. Add --load with its peak traffic before you rely on them."})
	}
	if slices.ContainsFunc(r.probes, func(p *probe) bool { return p.Absent && p.neverPassed() }) {
		return []conclusion{{Note: "The container does not have this probe yet. Check the path and port of --health-path."}}
	}
	for _, c := range r.containers {
		if live, ready := c.liveness, c.readiness; live != nil && ready != nil && live.Absent && live.Fingerprint == ready.Fingerprint {
			all = append(all, conclusion{Note: "Liveness sends the same check as readiness. If that check needs a database or another service, an outage of it restarts every pod: give liveness a path that does not."})
		}
	}
	return all
}
