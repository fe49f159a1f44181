package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/targets"
)

// prediction says what the kubelet would do about a probe's misses.
func (g streamGroup) prediction(p Probe) string {
	act := "restart the container"
	if p.Role == targets.Readiness {
		act = "mark the pod unready"
	}
	s := p.Settings
	var length Millis
	for _, stage := range g.record.mainStages(p) {
		length += stage.Length()
	}
	switch {
	case p.AlwaysFails && g.neverPassed && p.Role == targets.Readiness:
		return "would never mark the pod ready"
	case p.AlwaysFails && p.TripShare < 1:
		return fmt.Sprintf("would %s within %d s if this goes on; the run was too short for a period of %d s to show it",
			act, s.DetectSeconds(), s.PeriodSeconds)
	case p.TripShare > 0:
		return g.record.tripSentence(p, act)
	case p.missed() == 0:
		return ""
	case p.Discarded == p.missed():
		return "counts a discarded result neither as a success nor as a failure"
	case length < millisOfSeconds((s.FailureThreshold-1)*s.PeriodSeconds):
		return fmt.Sprintf("may %s; the run was too short to hold %d probes %d s apart", act, s.FailureThreshold, s.PeriodSeconds)
	default:
		return "would not " + act + " within this run"
	}
}

func (r *Record) tripSentence(p Probe, act string) string {
	sentence := "would " + act
	if p.TripShare < 1 {
		sentence = fmt.Sprintf("may %s (%s chance within this run), at worst", act, words.Percent(p.TripShare))
	}
	trips := slices.DeleteFunc(slices.Clone(p.Marks), func(m Mark) bool { return m.Kind == MarkReady })
	switch len(trips) {
	case 0:
		return strings.TrimSuffix(sentence, ", at worst")
	case 1:
		return sentence + " " + r.moment(trips[0].At)
	case 2:
		return sentence + " twice, first " + r.moment(trips[0].At)
	default:
		return fmt.Sprintf("%s %d times, first %s", sentence, len(trips), r.moment(trips[0].At))
	}
}

// moment counts from the start of the load, if that had begun.
func (r *Record) moment(at Millis) string {
	for _, stage := range r.Stages {
		if stage.Load != nil && stage.Start <= at {
			return (at - stage.Start).String() + " after the load began"
		}
	}
	return at.String() + " into the run"
}

func (p Probe) tripNoun() string {
	if p.Role == targets.Readiness {
		return "Unready"
	}
	return "Restarts"
}

func (p Probe) rateSentence() string {
	switch {
	case p.RestartsPerHour == nil:
		return ""
	case p.AlwaysFails:
		// A rate would leave out the back-off, which is most of the time between two restarts.
		return "over and over while this goes on, into CrashLoopBackOff"
	}
	return p.RestartsPerHour.sentence()
}

// sentence never gives a rate of 0: a run cannot see a stall that did not happen in it.
func (r Rate) sentence() string {
	const least = 0.01
	roughly := func(n float64) string { return words.Number(math.Round(words.Round(n, 2)*100) / 100) }
	estimate, low, high := roughly(r.Estimate), roughly(r.Low), roughly(r.High)
	var rate string
	switch {
	case r.High < least:
		rate = "too rare to put a rate on"
	case r.Estimate < least:
		rate = "up to " + high + " an hour"
	case r.Low < least:
		rate = fmt.Sprintf("about %s an hour (up to %s)", estimate, high)
	case low == high:
		rate = "about " + estimate + " an hour"
	default:
		rate = fmt.Sprintf("about %s an hour (%s to %s)", estimate, low, high)
	}
	return fmt.Sprintf("%s, going by %s of misses; a run cannot see what is rarer", rate, words.Count(r.Episodes, "burst"))
}
