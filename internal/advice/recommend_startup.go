package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// recommendStartupProbes changes the startup probe of each container that is
// killed while it starts. It returns the probes to add where there is none.
func (r *run) recommendStartupProbes(d findings.Decision) (added []report.Probe) {
	for _, killed := range r.probes {
		if !slices.ContainsFunc(d.Standing, func(c conclusion) bool { return c.Probe == killed.ID && c.Kind == findings.KilledDuringStartup }) {
			continue
		}
		startup := killed.container.startupFor(killed)
		switch {
		case startup.settings == nil:
			killed.setAdvice(startup)
		case killed.container.startup != nil:
			killed.container.startup.setAdvice(startup)
		default:
			added = append(added, killed.addedStartup(startup))
		}
		if killed.Action == report.Keep {
			killed.Reason = "These settings pass once the app is up. The startup probe holds this one back until then."
		}
	}
	return added
}

// addedStartup is a new startup probe that sends p's request.
func (p *probe) addedStartup(startup proposal) report.Probe {
	probe := *p.Probe
	probe.ID = targets.Probe{Kind: probe.Kind, Workload: probe.Workload, Container: targets.Container{Name: probe.Container}, Role: targets.Startup}.ID()
	probe.Role, probe.Settings, probe.Declared, probe.SentWith, probe.Stream, probe.Absent = targets.Startup, nil, nil, nil, "", false
	probe.Assessment = &report.Assessment{Verdict: report.Pass, Action: report.Add, Reason: startup.reason, Recommended: startup.settings}
	return probe
}

// startupFor proposes a startup probe that allows headroom × the longest start, and checks it by a replay.
func (c *container) startupFor(killed *probe) proposal {
	if killed.longestStart() == 0 {
		return proposal{reason: "The app never finished starting, so there is no start time to allow for. Check the port, or raise --wait-ready."}
	}
	r, template := killed.run, cmp.Or(c.startup, killed)
	longest := max(killed.longestStart(), template.longestStart())
	needed := r.withHeadroom(longest)
	reason := fmt.Sprintf("The longest start took %s. These settings give the app at least %s× that, %d s.", longest, words.Number(r.Gate.Headroom), needed)

	settings := template.advised()
	if c.startup == nil {
		settings = targets.DefaultSettings()
		settings.TimeoutSeconds, settings.PeriodSeconds = template.advised().TimeoutSeconds, min(max(needed/10, 1), 5)
	}
	if _, _, counted := killed.killedAtKubeletPace(); counted && r.withHeadroom(killed.countedStart(settings)) > needed {
		needed = r.withHeadroom(killed.countedStart(settings))
		reason = fmt.Sprintf("The app's first requests are slow however late they come. These settings give it %s× the time that those take, %d s.", words.Number(r.Gate.Headroom), needed)
	}
	// An app that answers before it stalls would let the startup probe pass too soon.
	delays := []int{settings.InitialDelaySeconds, r.withHeadroom(killed.lastStallInStarts()) + 1, needed + 1}
	for i, delay := range delays {
		settings.InitialDelaySeconds = max(delay, delays[0])
		if settings = withBudget(settings, needed); c.survivesStarts(template, settings) {
			return proposal{&settings, reason + lo.Ternary(i > 0, " The delay keeps it from passing before the app has really loaded.", "")}
		}
	}
	return proposal{reason: "No startup probe carried the app through the starts that were measured."}
}

// lastStallInStarts is when, at the latest, a start began its last run of misses.
func (p *probe) lastStallInStarts() (latest report.Millis) {
	for _, t := range p.starts() {
		for _, episode := range t.episodes(p.startSettings().Timeout()) {
			latest = max(latest, episode[0].Sent)
		}
	}
	return latest
}

// survivesStarts replays every start with a startup probe that sends the request of template.
func (c *container) survivesStarts(template *probe, startup targets.Settings) bool {
	for i, t := range template.starts() {
		replay := t.model().ReplayStart(targets.Startup, startup, 0)
		if live := c.liveness; replay.KillShare == 0 && live != nil && i < len(live.starts()) {
			replay = live.starts()[i].model().ReplayStart(targets.Liveness, live.advised(), replay.SoonestPass)
		}
		if replay.KillShare > 0 {
			return false
		}
	}
	return true
}
