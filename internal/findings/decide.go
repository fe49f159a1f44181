package findings

import (
	"cmp"
	"slices"
)

// Effect is what a conclusion does to a verdict. A later one outranks an earlier one.
type Effect int

const (
	// NoEffect leaves a pass as it is.
	NoEffect Effect = iota
	// Doubt turns a pass into an inconclusive verdict.
	Doubt
	// Fail is a fault of the app or its probe.
	Fail
	// ToolError means that probebench may have caused what it saw, so nothing can be said of the app.
	ToolError
)

// Verdict is "pass", "fail" or "inconclusive".
func (e Effect) Verdict() string {
	return [...]string{"pass", "inconclusive", "fail", "inconclusive"}[e]
}

// Conclusion is what a rule returns: a finding, an effect on the verdict, a note, or several of these.
type Conclusion struct {
	// Kind is nil where there is no finding.
	Kind *Kind
	// Probe is a probe's id, or empty for the whole run. Place is "file:line".
	Probe, Place string
	// Severity is empty for the kind's usual one.
	Severity Severity
	// Inferred says that the cause is the likeliest reading of what was seen.
	Inferred                 bool
	Message, Remedy, Snippet string

	// Effect is what the evidence does to the verdict by itself. No waiver changes it.
	Effect Effect
	// Reason is a clause for the summary. That of a failing probe follows the words "The liveness probe".
	Reason string
	// NoAdvice says why no setting helps.
	NoAdvice string
	// Note says what the run could not see.
	Note string
	// Waived is set by [Decide].
	Waived bool
}

// Decision is what comes of a set of conclusions.
type Decision struct {
	Effect
	// Standing has the conclusions that were not withdrawn or superseded, the weightiest first.
	Standing []Conclusion
}

// Decide gives the verdict of a run, a stage, a step or a probe.
//
// An error fails unless its id is waived, and that is all that a waiver does:
// it hides no probe that missed, and lifts no doubt.
func Decide(conclusions []Conclusion, waived ...string) Decision {
	var d Decision
	conclusions = slices.Clone(conclusions)
	for i := range conclusions {
		c := &conclusions[i]
		if c.Kind != nil {
			c.Severity, c.Waived = cmp.Or(c.Severity, c.Kind.Severity), slices.Contains(waived, c.Kind.ID)
		}
		if c.blocks() {
			c.Effect = max(c.Effect, Fail)
		}
		d.Effect = max(d.Effect, c.Effect)
	}
	if d.Effect == ToolError {
		conclusions = slices.DeleteFunc(conclusions, func(c Conclusion) bool { return c.Kind != nil && c.Kind.Source == Samples })
	}
	for _, c := range conclusions {
		if slices.ContainsFunc(conclusions, c.isSupersededBy) {
			continue
		}
		// A finding about the whole run is given once, and its further reasons stay.
		if c.Probe == "" && slices.ContainsFunc(d.Standing, func(other Conclusion) bool { return other.Probe == "" && other.Kind == c.Kind }) {
			c.Kind = nil
		}
		d.Standing = append(d.Standing, c)
	}
	slices.SortStableFunc(d.Standing, func(a, b Conclusion) int { return cmp.Compare(b.weight(), a.weight()) })
	return d
}

func (c Conclusion) blocks() bool { return c.Severity == Error && !c.Waived }

// isSupersededBy also lets an error stand for a warning of its own kind.
func (c Conclusion) isSupersededBy(other Conclusion) bool {
	return other.blocks() && c.Kind != nil && (c.Probe == other.Probe || c.Probe == "") &&
		(slices.Contains(other.Kind.Supersedes, c.Kind) || other.Kind == c.Kind && c.Severity != Error)
}

func (c Conclusion) weight() int {
	switch {
	case c.Waived:
		return -2
	case c.Severity == Note:
		return -1
	}
	return int(c.Effect)
}

// Reasons lists, once each, the reasons of the conclusions that decided.
func (d Decision) Reasons() []string {
	reasons := []string{}
	for _, c := range d.Standing {
		if c.Effect == d.Effect && c.Reason != "" && !slices.Contains(reasons, c.Reason) {
			reasons = append(reasons, c.Reason)
		}
	}
	return reasons
}
