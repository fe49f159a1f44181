package advice

import (
	"slices"
	"time"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// starts has a timeline for each cold start, counted from the container's start.
func (s *subject) starts() []timeline {
	var starts []timeline
	for index, stage := range s.stages {
		if stage.Kind != report.StageColdStart {
			continue
		}
		t := timelineOf(s.samples, s.stages, func(i int) bool { return i == index })
		if len(t) == 0 {
			continue
		}
		lead := (t[0].Sent - stage.Start).Duration()
		for i := range t {
			t[i].at += lead
			t[i].Sent -= stage.Start
		}
		starts = append(starts, t)
	}
	return starts
}

// startSteps is one worker's passes from container start, up to its first
// kill or a startup probe's success. It sends nothing before gate. The kubelet
// rounds the start down to a second, so an initial delay ends up to that early.
func startSteps(t timeline, role targets.Role, settings targets.Settings, phase, early, gate time.Duration) []step {
	w := &worker{role: role, settings: settings}
	first := firstTickFrom(phase, settings.Period(), max(settings.InitialDelay()-early, gate))
	var steps []step
	for s := range w.run(t.app(settings.Timeout()), first, t.length()) {
		steps = append(steps, s)
		if s.mark == report.MarkRestart || role == targets.Startup && s.outcome.Passed() {
			break
		}
	}
	return steps
}

// startReplay is what one probe does to one start, over all phases.
type startReplay struct {
	killShare               float64
	killedFrom, killedUntil time.Duration
	// soonestPass is when a startup probe can first open the gate for liveness.
	soonestPass time.Duration
	// killing is the steps of the soonest kill.
	killing []step
}

func replayStart(t timeline, role targets.Role, settings targets.Settings, gate time.Duration) startReplay {
	r := startReplay{soonestPass: t.length()}
	var runs, kills int
	for phase := range phasesOf(settings.Period()) {
		for _, early := range []time.Duration{0, time.Second - time.Millisecond} {
			runs++
			steps := startSteps(t, role, settings, phase, early, gate)
			if len(steps) == 0 {
				continue
			}
			switch last := steps[len(steps)-1]; {
			case last.mark == report.MarkRestart:
				if kills++; kills == 1 || last.end < r.killedFrom {
					r.killedFrom, r.killing = last.end, steps
				}
				r.killedUntil = max(r.killedUntil, last.end)
			case last.outcome.Passed():
				r.soonestPass = min(r.soonestPass, last.end)
			}
		}
	}
	r.killShare = float64(kills) / float64(runs)
	return r
}

// startSettings are the probe's own, with any advised timeout: a check that is
// too slow at all times has that finding, and is no fault of the start.
func (s *subject) startSettings() targets.Settings {
	settings := *s.Settings
	settings.TimeoutSeconds = s.advised().TimeoutSeconds
	return settings
}

// gate is the soonest that the kubelet would send s in start number i.
func (c *container) gate(s *subject, i int, t timeline) time.Duration {
	if s.Role == targets.Startup || !s.HasStartupProbe {
		return 0
	}
	if c.startup != nil {
		if starts := c.startup.starts(); i < len(starts) {
			return replayStart(starts[i], targets.Startup, c.startup.startSettings(), 0).soonestPass
		}
	}
	// The startup probe is not in this run; nothing can be held against the start.
	return t.length()
}

func (c *container) startResults(s *subject) []report.StartResult {
	var results []report.StartResult
	settings := s.startSettings()
	for i, t := range s.starts() {
		var result report.StartResult
		if first := slices.IndexFunc(t, func(p point) bool { return p.Outcome.Passed() }); first >= 0 {
			result.FirstAnswer = report.MillisOf((t[first].Sent + t[first].Finished).Duration())
			result.Settled = settledAt(t, first, settings.Timeout())
		}
		if s.Role != targets.Readiness {
			r := replayStart(t, s.Role, settings, c.gate(s, i, t))
			result.KillShare, result.KilledFrom, result.KilledUntil = r.killShare, report.MillisOf(r.killedFrom), report.MillisOf(r.killedUntil)
		}
		results = append(results, result)
	}
	return results
}

// settledAt is the answer after which no sample missed, or 0.
func settledAt(t timeline, first int, timeout time.Duration) report.Millis {
	i := len(t) - 1
	for i > first && !t[i].misses(timeout) {
		i--
	}
	if !t[i].Outcome.Passed() {
		i++
	}
	if i == len(t) {
		return 0
	}
	return report.MillisOf((t[i].Sent + t[i].Finished).Duration())
}

// lastStallStart is when, at the latest, a start began its last run of misses.
func (s *subject) lastStallStart() report.Millis {
	var latest report.Millis
	for _, t := range s.starts() {
		if episodes := t.episodes(s.startSettings().Timeout()); len(episodes) > 0 {
			latest = max(latest, episodes[len(episodes)-1][0].Sent)
		}
	}
	return latest
}

func (c *container) killSteps(s *subject) []step {
	for i, t := range s.starts() {
		if r := replayStart(t, s.Role, s.startSettings(), c.gate(s, i, t)); r.killing != nil {
			return r.killing
		}
	}
	return nil
}

// survivesStarts replays every start with a startup probe that sends guard's request.
func (c *container) survivesStarts(guard *subject, startup targets.Settings) bool {
	var livenessStarts []timeline
	if c.liveness != nil {
		livenessStarts = c.liveness.starts()
	}
	for i, t := range guard.starts() {
		r := replayStart(t, targets.Startup, startup, 0)
		if r.killShare > 0 {
			return false
		}
		if i < len(livenessStarts) && replayStart(livenessStarts[i], targets.Liveness, c.liveness.advised(), r.soonestPass).killShare > 0 {
			return false
		}
	}
	return true
}
