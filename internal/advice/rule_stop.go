package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// reaction is how long an app may take to act on the stop signal.
const reaction report.Millis = 500

// stop is a rollout as the rules read it.
type stop struct {
	*report.Rollout
	run *run
	// up ended before the deletion, steady is its last part, and down ended after it.
	up, steady, down requests
}

func (r *run) stopOf() stop {
	s, deleted := stop{Rollout: r.Rollout, run: r}, lo.FromPtr(r.Rollout.Stop).Deleted
	s.up, s.down = lo.FilterReject(requests(s.Requests), func(r report.RolloutRequest, _ int) bool { return r.Ended() < deleted })
	s.steady = s.up.where(func(r report.RolloutRequest) bool { return r.Ended() > deleted-steadyWindow })
	return s
}

func (s stop) assumption() string {
	return fmt.Sprintf("assuming that new connections arrive for %s after the deletion", s.RoutingLag)
}

// signalled is the latest that the signal can have come, where a hook's length is not known.
func (s stop) signalled() report.Millis { return cmp.Or(s.Stop.Signalled, s.Stop.Exited) }

// servesUntilKilled says that the app was still taking requests shortly before SIGKILL.
func (s stop) servesUntilKilled() bool {
	from := max(cmp.Or(s.Stop.Signalled, s.Stop.Exited-2*reaction), s.Stop.Deleted+s.RoutingLag)
	takenLater := s.down.with(report.ResultAnswered, report.ResultKilled).where(func(r report.RolloutRequest) bool { return r.Sent > min(from+reaction, s.Stop.Exited-reaction) })
	return s.Stop.Killed && len(takenLater) > 0
}

// ignoresSignal holds for an app that was killed idle, or as it went on serving, unless it had too little time for even one request.
func (s stop) ignoresSignal() bool {
	hadTime := s.Stop.Signalled == 0 || s.Stop.Exited-s.Stop.Signalled > s.steady.took(1)
	return s.Stop.Killed && len(s.down.with(report.ResultKilled)) == 0 || s.servesUntilKilled() && hadTime
}

// dropsKeptAlive says that the app lost requests that no sleep would keep from it, since they come on connections that it has left open.
func (s stop) dropsKeptAlive() bool {
	return slices.ContainsFunc(s.down.with(report.ResultCut, report.Result4xx, report.Result5xx, report.ResultTimeout, report.ResultUnknown), func(r report.RolloutRequest) bool { return r.Reused })
}

// goingDown gives the stop one finding, for its first cause.
func (s stop) goingDown() []conclusion {
	lost, signal := s.down.lost(), cmp.Or(s.Stop.Signal, "the stop signal")
	c := conclusion{Severity: findings.Warning, Message: "A pod that is stopped loses no request. "}
	if len(lost) > 0 {
		c.Severity, c.Message = findings.Error, fmt.Sprintf("A pod that is stopped loses %s (%s), %s. ", words.Count(len(lost), "request"), lost.inWords(), s.assumption())
	}
	switch {
	case s.Stop.HookFailure != "":
		c.Kind, c.Message = findings.PreStopFails, c.Message+fmt.Sprintf("Its preStop hook fails: %s.", s.Stop.HookFailure)
		c.Remedy = "Mend the hook. If it is only meant to wait, use the kubelet's own sleep, which needs nothing in the image."
		c.Snippet = fmt.Sprintf("lifecycle:\n  preStop:\n    sleep:\n      seconds: %d", wholeSeconds(s.RoutingLag))
	case s.ignoresSignal():
		c.Kind, c.Message = findings.StopSignalIgnored, c.Message+fmt.Sprintf("It runs on after %s until SIGKILL, %s after the deletion.", signal, s.Stop.Exited-s.Stop.Deleted)
		c.Remedy = drainRemedy + " If it never sees the signal: a container's first process ignores one that it has no handler for, and a shell passes none on without exec."
	case s.Stop.Killed:
		c.Kind, c.Message = findings.GraceTooShort, c.Message+fmt.Sprintf("It is still finishing requests of up to %s at SIGKILL, %s after the deletion.", s.steady.took(1), s.Stop.Exited-s.Stop.Deleted)
		c.Remedy = s.settingsRemedy()
	case s.dropsKeptAlive():
		c.Kind, c.Message = findings.DropsOnStop, c.Message+"It does not finish the requests of kept-alive connections. A preStop sleep does not help, since those clients stay connected."
		c.Remedy = drainRemedy + lo.Ternary(s.stopsEarly(), fmt.Sprintf(" It then needs a preStop sleep of %d s too.", wholeSeconds(s.RoutingLag)), "")
	case len(lost) > 0:
		c.Kind, c.Remedy = findings.DropsOnStop, s.settingsRemedy()
		c.Message += lo.Ternary(s.stopsEarly(), "It stops serving while new connections still arrive.", "It drops the requests that it holds when "+signal+" comes.")
	default:
		return s.doubts()
	}
	if c.Severity == findings.Warning {
		return append(s.doubts(), c)
	}
	untested := c.Kind == findings.DropsOnStop && len(s.down.with(report.ResultCut)) == 0 && !s.testedDraining()
	return []conclusion{c, {Note: lo.Ternary(s.Stop.NotFirstProcess, notFirstProcess, "")}, {Note: lo.Ternary(untested, words.Capitalised(drainingUntested)+".", "")}}
}

const (
	drainRemedy = "On the signal the app must stop listening, finish its requests, close its kept-alive connections, and exit."

	drainingUntested = "the stop may have met no request in flight, so it does not show that the app finishes them; load a slower route, or raise --rate"

	notFirstProcess = "The app was not tested as PID 1, since this machine gives it no PID namespace. The signal ended it here, and in a container it may run on until SIGKILL."
)

// stopsEarly says that a request was lost which a longer wait for the signal would have kept away.
func (s stop) stopsEarly() bool {
	return slices.ContainsFunc(s.down.lost(), func(r report.RolloutRequest) bool {
		return !r.Reused && r.Sent > cmp.Or(s.Stop.Signalled, s.Stop.Deleted)
	})
}

// doubts say why a stop that lost nothing is no proof.
func (s stop) doubts() []conclusion {
	if unknown := s.down.with(report.ResultUnknown); len(unknown) > 0 {
		return doubt(fmt.Sprintf("probebench or its tunnel lost %s of the rollout; --in-cluster needs no tunnel", words.Count(len(unknown), "request")))
	}
	if s.Stop.NotFirstProcess {
		return []conclusion{{Effect: findings.Doubt, Reason: "the app's stop was not tested as that of PID 1; use --clone", Note: notFirstProcess}}
	}
	if !s.testedDraining() {
		return doubt(drainingUntested)
	}
	return nil
}

// testedDraining is false if kept-alive clients sent requests until the signal, and perhaps none was in flight then.
func (s stop) testedDraining() bool {
	inFlight := s.steady.took(0.5).Duration().Seconds() * s.Rate / 2
	stillSent := slices.ContainsFunc(s.Requests, func(r report.RolloutRequest) bool { return r.Reused && r.Sent > s.signalled()-steadyWindow })
	finished := slices.ContainsFunc(s.down.with(report.ResultAnswered), func(r report.RolloutRequest) bool {
		return s.Stop.Signalled != 0 && r.Ended() > s.Stop.Signalled+reaction/10
	})
	return !stillSent || finished || inFlight >= 1 && s.steady.took(0.5) > reaction/10
}

func (s stop) settingsRemedy() string {
	if settings, _ := s.advice(); settings != nil {
		return "Take the recommended settings."
	}
	needed := s.needed()
	if needed.SleepSeconds == s.Settings.SleepSeconds {
		return fmt.Sprintf("Set terminationGracePeriodSeconds to at least %d, and run it again. %s", needed.GraceSeconds, drainRemedy)
	}
	return fmt.Sprintf("Have the preStop hook wait %d s before it does anything else, and set terminationGracePeriodSeconds to at least %d.", needed.SleepSeconds, needed.GraceSeconds)
}

// needed has the sleep outlast the routing, and any requests that the app would drop. The grace period lets the slowest request finish after it.
func (s stop) needed() report.StopSettings {
	needed, slowest := s.Settings, max(s.steady.took(1), s.down.with(report.ResultAnswered).took(1))
	held := func(r report.RolloutRequest) bool {
		return r.Result != report.ResultKilled && r.Sent < s.signalled()-reaction/10
	}
	if slices.ContainsFunc(s.down.lost(), held) || !s.stopsEarly() && !s.Stop.Killed {
		needed.SleepSeconds = max(needed.SleepSeconds, wholeSeconds(s.RoutingLag)+s.run.withHeadroom(slowest))
	} else if s.stopsEarly() {
		needed.SleepSeconds = max(needed.SleepSeconds, wholeSeconds(s.RoutingLag))
	}
	drain := lo.Ternary(s.Stop.Killed, slowest, max(slowest, s.Stop.Exited-s.signalled()))
	needed.GraceSeconds = max(needed.GraceSeconds, needed.SleepSeconds+max(s.run.withHeadroom(drain), 2)+1)
	return needed
}

// advice is nil unless settings that fix can write would save every request of the stop.
func (s stop) advice() (*report.StopSettings, string) {
	if s.Stop == nil || len(s.down.lost()) == 0 || len(s.steady.lost()) > 0 || s.Stop.HookFailure != "" || s.Stop.NotFirstProcess && s.keepsAlive() || s.ignoresSignal() || s.servesUntilKilled() || !s.Stop.Killed && s.dropsKeptAlive() {
		return nil, ""
	}
	needed, now := s.needed(), s.Settings
	if needed == now || needed.SleepSeconds != now.SleepSeconds && s.Hook != "" && s.Hook != targets.Sleep {
		return nil, ""
	}
	var reason []string
	if more := needed.SleepSeconds - now.SleepSeconds; more > 0 {
		reason = append(reason, fmt.Sprintf("The sleep keeps the app serving until the requests of new connections have ended, %s. Each pod takes %d s longer to stop. It needs Kubernetes 1.30.", s.assumption(), more))
	}
	if needed.GraceSeconds != now.GraceSeconds {
		reason = append(reason, fmt.Sprintf("The grace period covers the sleep and the slowest request, with time to spare. A pod that hangs is killed %d s later than today.", needed.GraceSeconds-now.GraceSeconds))
	}
	return &needed, strings.Join(reason, " ")
}

func (s stop) keepsAlive() bool {
	return slices.ContainsFunc(s.steady, func(r report.RolloutRequest) bool { return r.Reused })
}
