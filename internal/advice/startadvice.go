package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// judgeStarts replays the kubelet from container start, and recommends a startup probe where it would kill.
func (j *judgement) judgeStarts(c *container) {
	var killed *subject
	for _, s := range []*subject{c.readiness, c.liveness, c.startup} {
		if s == nil {
			continue
		}
		s.Starts = c.startResults(s)
		if killShare(s.Starts) > 0 && (!s.hopeless() || j.stillStarting(s)) {
			killed = s
		}
	}
	guard := cmp.Or(c.startup, c.liveness)
	switch {
	case killed != nil:
		j.findKilled(c, killed)
	case guard != nil && len(guard.Starts) > 0 && !guard.hopeless():
		j.warnOfThinStart(guard)
	}
}

// stillStarting says that an app which probebench started had not yet answered at all.
func (j *judgement) stillStarting(s *subject) bool {
	if j.Ended == nil || j.Ended.Reason != report.EndNeverReady || !s.hopeless() {
		return false
	}
	idle := s.idle()
	last := idle[len(idle)-1]
	return last.CutOff || last.Cause == prober.CauseRefused
}

func killShare(starts []report.StartResult) float64 {
	var highest float64
	for _, start := range starts {
		highest = max(highest, start.KillShare)
	}
	return highest
}

// longestStart is 0 if some start never settled.
func longestStart(starts []report.StartResult) report.Millis {
	var longest report.Millis
	for _, start := range starts {
		if start.Settled == 0 {
			return 0
		}
		longest = max(longest, start.Settled)
	}
	return longest
}

func (j *judgement) findKilled(c *container, s *subject) {
	worst := slices.MaxFunc(s.Starts, func(a, b report.StartResult) int {
		return cmp.Or(cmp.Compare(a.KillShare, b.KillShare), cmp.Compare(a.Settled, b.Settled))
	})
	seen := fmt.Sprintf("The app first answered %s after it started", worst.FirstAnswer)
	switch {
	case worst.FirstAnswer == 0:
		seen = "The app had not answered when probebench stopped waiting"
	case worst.Settled == 0:
		seen += ", and then stopped answering"
	case worst.Settled > worst.FirstAnswer:
		seen += fmt.Sprintf(", then stalled, and answered steadily from %s", worst.Settled)
	}
	often := "and again on every retry"
	if worst.KillShare < 1 {
		often = fmt.Sprintf("in %s of starts, depending on where its ticks fall", percent(worst.KillShare))
	}
	j.findIn(s, report.Finding{
		ID: report.KilledDuringStartup, Severity: report.SeverityError, Basis: report.Observed,
		Message: fmt.Sprintf("%s. The %s probe would have the kubelet kill it between %s and %s, %s.", seen, s.Role, worst.KilledFrom, worst.KilledUntil, often),
		Remedy:  "Give it a startupProbe that allows for the start. Unlike a longer initial delay, that hands over to liveness as soon as the app is up.",
	})
	if s.headline == "" {
		s.headline = fmt.Sprintf("kills the app %s to %s into its start", worst.KilledFrom, worst.KilledUntil)
		if worst.Settled > 0 {
			s.headline += fmt.Sprintf(", which takes %s", worst.Settled)
		}
	}
	s.Events = append(slices.DeleteFunc(s.eventsOf(c.killSteps(s)), func(e report.Event) bool { return slices.Contains(s.Events, e) }), s.Events...)
	j.recommendStartup(c, s)
}

// recommendStartup allows headroom × the longest start, and replays that before it is given.
func (j *judgement) recommendStartup(c *container, killed *subject) {
	guard := cmp.Or(c.startup, killed)
	longest := max(longestStart(killed.Starts), longestStart(guard.Starts))
	if longestStart(killed.Starts) == 0 {
		killed.advise(report.Decline, nil, "The app never finished starting, so there is no start time to allow for. Check the port, or raise --wait-ready.")
		return
	}
	needed := wholeSeconds(report.Millis(j.Gate.Headroom) * longest)
	reason := fmt.Sprintf("The longest start took %s; this is sure to allow %s× that, %d s.", longest, number(j.Gate.Headroom), needed)

	settings := guard.advised()
	if c.startup == nil {
		settings = targets.DefaultSettings()
		settings.TimeoutSeconds = guard.advised().TimeoutSeconds
		settings.PeriodSeconds = min(max(needed/10, 1), 5)
	}
	// An app that answers before it stalls would let the startup probe pass too soon.
	delays := []int{settings.InitialDelaySeconds, wholeSeconds(report.Millis(j.Gate.Headroom)*killed.lastStallStart()) + 1, needed + 1}
	for i, delay := range delays {
		settings.InitialDelaySeconds = max(delay, delays[0])
		settings = allowing(settings, needed)
		if c.survivesStarts(guard, settings) {
			why := ""
			if i > 0 {
				why = " The delay keeps it from passing before the app has really loaded."
			}
			j.giveStartup(c, killed, settings, reason+why)
			return
		}
	}
	killed.advise(report.Decline, nil, "No startup probe carried the app through the starts that were measured.")
}

// allowing raises the threshold until the container is sure to get some seconds.
func allowing(settings targets.Settings, seconds int) targets.Settings {
	if short := seconds - settings.StartBudgetSeconds(); short > 0 {
		settings.FailureThreshold += (short + settings.PeriodSeconds - 1) / settings.PeriodSeconds
	}
	return settings
}

func (j *judgement) giveStartup(c *container, killed *subject, settings targets.Settings, reason string) {
	if killed.Role == targets.Liveness && killed.Action == report.Keep {
		killed.Reason = "These settings pass once the app is up. The startup probe holds this one back until then."
	}
	if c.startup != nil {
		c.startup.advise(report.Change, &settings, reason)
		return
	}
	added := *killed.Probe
	added.ID = strings.Replace(killed.ID, "/"+string(targets.Liveness), "/"+string(targets.Startup), 1)
	added.Role, added.Settings, added.Declared, added.SentWith, added.Stream = targets.Startup, nil, nil, nil, ""
	added.Assessment = &report.Assessment{Verdict: report.Pass, Action: report.Add, Reason: reason, Recommended: &settings}
	j.added = append(j.added, added)
}

func (j *judgement) warnOfThinStart(s *subject) {
	longest := longestStart(s.Starts)
	budget := time.Duration(s.Settings.StartBudgetSeconds()) * time.Second
	if s.Role == targets.Liveness && s.HasStartupProbe || longest < 1000 || (report.Millis(j.Gate.Headroom)*longest).Duration() <= budget {
		return
	}
	j.findIn(s, report.Finding{
		ID: report.ThinMargin, Severity: report.SeverityWarning, Basis: report.Observed,
		Message: fmt.Sprintf("The app took %s to start and is sure to get %d s, which is less than %s× headroom.",
			longest, s.Settings.StartBudgetSeconds(), number(j.Gate.Headroom)),
		Remedy: "Add a startupProbe or raise its failureThreshold: starts are slower on a busy node.",
	})
}
