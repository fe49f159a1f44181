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

// lostReplica checks that the loss was rehearsed in full, and says what a rehearsal leaves out.
func lostReplica(r *run) []conclusion {
	stages := r.stagesOf(report.StageLostReplica)
	switch {
	case r.LostReplica == nil:
		return nil
	case r.Replicas == 1:
		return []conclusion{{
			Kind: findings.RestartCascade, Severity: findings.Warning, Message: "With one replica, any restart is an outage: no other pod takes its traffic.",
			Remedy: "Run at least two. If an autoscaler that probebench was not given keeps more, give its minimum as --replicas.",
		}}
	case len(stages) == 0:
		return doubt("the run ended before a replica was lost")
	}
	stage, lost := r.Stages[stages[0]], r.LostReplica
	all := []conclusion{{Note: fmt.Sprintf("For %s the app got %s in place of %s, as one of %d replicas does while another is away. "+
		"Not modelled: retries, uneven balancing, a database that the replicas share, an autoscaler, and the traffic that readiness moves.",
		lost.Away, perSecond(lost.RaisedRate), words.Number(lost.UsualRate), r.Replicas)}}
	switch load := lo.FromPtr(stage.Load); {
	case stage.Stopped != "":
		return append(all, doubt("the load of a lost replica was taken off early to protect the live pod; --clone measures it in full")...)
	case fellBehind(stage):
		return append(all, doubt("this machine could not make the load of a lost replica")...)
	case load.Unsent > 0 || lo.SomeBy(stage.Ticks, func(tick report.LoadTick) bool { return load.Concurrency > 0 && tick.Backlog > int64(load.Concurrency) }):
		return append(all, doubt("--concurrency held back some of the load of a lost replica")...)
	}
	return all
}

// whileReplicaLost is the probe's timeline from the loss until the queue had gone, as measured and without probebench's own pauses.
func (p *probe) whileReplicaLost() (raw, corrected timeline) {
	raw = timelineOf(p.samples, p.run.Stages, p.run.in(report.StageLostReplica))
	return raw, raw.withoutPauses(p.run.toolPauses, p.Settings.Timeout())
}

func (p *probe) tripShare(t timeline, settings targets.Settings) float64 {
	return t.model().Replay(p.Role, settings).TripShare
}

// cascade finds a probe that trips on the pods that are left.
func cascade(p *probe) []conclusion {
	if !p.run.has(report.StageLostReplica) || p.Skipped != nil || p.Role == targets.Startup || p.neverPassed() {
		return nil
	}
	raw, t := p.whileReplicaLost()
	lost, share, timeout := p.run.LostReplica, p.tripShare(t, *p.Settings), p.Settings.Timeout()
	when := fmt.Sprintf("while one of %d replicas is away", p.run.Replicas)
	c := conclusion{Kind: findings.RestartCascade, Severity: findings.Warning, Remedy: p.replicaRemedy(), Message: fmt.Sprintf(
		"%s, the others get %s for %s. %d of %s then missed, and the slowest took %s.",
		words.Capitalised(when), perSecond(lost.RaisedRate), lost.Away, tallyOf(t, timeout).misses(), words.Count(len(t), string(p.Role)+" probe"), t.longest())}
	switch {
	case len(raw) < leastSamples:
		return doubt(p.title() + " got " + words.Count(len(raw), "sample") + " " + when)
	case p.Role == targets.Readiness && share > 0:
		c.Message += " That takes them out of service too, and a Service without a ready pod refuses every request."
	case p.Role == targets.Readiness:
		return nil
	case share > 0 && p.turnsUnreadyLongBefore():
		c.Effect, c.Reason = findings.Doubt, p.title()+" would fail too often in a row "+when+", unless readiness takes the load off first"
		c.Message += " That is enough for a restart. Readiness fails much sooner and may relieve the pod, but clients that keep their connections stay on it."
	case share > 0:
		c.Severity, c.Reason = findings.Error, "restarts the container "+when+", so losing one "+lo.Ternary(share == 1, "takes", "can take")+" the rest down"
		c.Message += fmt.Sprintf(" The chance that the kubelet restarts one is %s, and each restart adds to the load of the rest.", words.Percent(share))
	case p.tripShare(raw, *p.Settings) > 0:
		return p.uncertainMisses()
	case t[len(t)-1].misses(timeout) && !p.run.appEnded():
		return doubt(p.title() + " was still missing when the run ended, after the lost replica was back")
	case p.tripShare(t.slowerBy(p.run.Gate.Headroom), *p.Settings) > 0:
		c.Effect, c.Reason = findings.Doubt, p.title()+" comes close to tripping "+when
		c.Message += fmt.Sprintf(" Waits of %s× that would make the kubelet act, and the next loss may have them.", words.Number(p.run.Gate.Headroom))
	default:
		return nil
	}
	return []conclusion{c}
}

// turnsUnreadyLongBefore says that readiness trips, and leaves the queue as long to drain as it had to grow before liveness can.
func (p *probe) turnsUnreadyLongBefore() bool {
	readiness := p.container.readiness
	if readiness == nil {
		return false
	}
	_, t := readiness.whileReplicaLost()
	return readiness.tripShare(t, *readiness.Settings) == 1 && 2*readiness.Settings.DetectSeconds() <= p.Settings.SurvivesSeconds()
}

// replicaRemedy counts on the measured stage: with one more replica, a loss leaves each of the others today's share.
func (p *probe) replicaRemedy() string {
	if p.failing {
		return "The probe already fails at the usual load, so mend that first."
	}
	return fmt.Sprintf("Let the probe ride out the queue, or run %d replicas for the same traffic: a loss then leaves each of the others the %s that it has passed at.",
		p.run.Replicas+1, perSecond(p.run.LostReplica.UsualRate))
}

// rideOutLostReplica changes a liveness probe's advice to the settings that hold through the loss, with headroom, and notice a hang soonest.
func (p *probe) rideOutLostReplica() {
	if p.Role != targets.Liveness || !p.run.has(report.StageLostReplica) || p.Skipped != nil || p.failing && p.Recommended == nil {
		return
	}
	_, t := p.whileReplicaLost()
	slower, from := t.slowerBy(p.run.Gate.Headroom), p.advised()
	if len(t) == 0 || p.tripShare(slower, from) == 0 {
		return
	}
	if t.anyCutOff() || p.run.Stages[t[0].Stage].Stopped != "" || t[len(t)-1].misses(from.Timeout()) {
		p.setAdvice(proposal{reason: "The run did not see the whole of the wait that a lost replica causes, so it cannot say which settings ride it out. Add a replica."})
		return
	}
	best := slices.MinFunc(lo.Map([]int{from.TimeoutSeconds, max(from.TimeoutSeconds, wholeSeconds(slower.longest()))}, func(timeout, _ int) targets.Settings {
		settings := from
		settings.TimeoutSeconds = timeout
		if streak := slower.model().LongestStreak(settings); streak >= settings.FailureThreshold {
			settings.FailureThreshold = int(math.Ceil(float64(streak+1) * p.run.Gate.Headroom))
		}
		return settings
	}), func(a, b targets.Settings) int { return cmp.Compare(a.DetectSeconds(), b.DetectSeconds()) })
	if within := p.detectWithin(); best.DetectSeconds() > within {
		p.setAdvice(proposal{reason: fmt.Sprintf("No settings that ride out a lost replica notice a hang within %d s. Add a replica, or raise --detect-within to %d s.", within, best.DetectSeconds())})
		return
	}
	p.setAdvice(proposal{&best, fmt.Sprintf("While a replica was away, %s missed and the slowest took %s. These settings allow for waits %s× as long.",
		words.Count(tallyOf(t, p.Settings.Timeout()).misses(), "probe"), t.longest(), words.Number(p.run.Gate.Headroom))})
	p.Alternatives = nil
}
