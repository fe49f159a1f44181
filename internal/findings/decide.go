package findings

import (
	"cmp"
	"slices"
)

// Effect is what a conclusion does to a verdict. The effects are in rising order, and the highest decides.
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
	// Workload, as in "deployment/api", and Namespace may be left empty where they are the probe's or the run's.
	Workload, Namespace string
	// Severity is empty for the kind's usual one.
	Severity Severity
	// Inferred says that the cause was deduced, and not observed.
	Inferred                 bool
	Message, Remedy, Snippet string
	// Evidence is what a cluster showed, with its age, in a few words.
	Evidence string

	// Effect is what the evidence does to the verdict by itself. No waiver changes it.
	Effect Effect
	// Reason is a clause for the summary. That of a failing probe follows the words "The liveness probe".
	Reason string
	// NoAdvice is the reason why no probe setting helps, or empty if one may.
	NoAdvice string
	// Intermittent says that the misses come and go, so that a higher threshold can ride them out.
	Intermittent bool
	// Summary, if set, is the whole summary of a run that this doubt leads.
	Summary string
	// Note says what the run could not see.
	Note string
	// Waived is set by [Decide].
	Waived bool
}

// Policy is what the user asked of the verdict.
type Policy struct {
	// Waived lists ids of findings.
	Waived        []string
	FailOnWarning bool
}

// Decision is the verdict on a set of conclusions.
type Decision struct {
	Effect
	// Standing has the conclusions that were not withdrawn, the weightiest first.
	Standing []Conclusion
}

// Decide gives the verdict of a run, a stage, a step or a probe.
//
// An error fails unless its id is waived, and that is all that a waiver does:
// a conclusion's own Effect, such as that of missed probes or of a doubt, still counts.
func Decide(conclusions []Conclusion, policy Policy) Decision {
	var d Decision
	conclusions = slices.Clone(conclusions)
	for i := range conclusions {
		c := &conclusions[i]
		if c.Kind != nil {
			c.Severity, c.Waived = cmp.Or(c.Severity, c.Kind.Severity), slices.Contains(policy.Waived, c.Kind.ID)
		}
		// A warning that goes with a doubt says that the run cannot tell, which is no fault of the app.
		if !c.Waived && (c.Severity == Error || c.Severity == Warning && policy.FailOnWarning && c.Effect == NoEffect) {
			c.Effect = max(c.Effect, Fail)
		}
		d.Effect = max(d.Effect, c.Effect)
	}
	if d.Effect == ToolError {
		conclusions = slices.DeleteFunc(conclusions, func(c Conclusion) bool { return c.Kind != nil && c.Kind.Source == Samples })
	}
	// An error is the cause only of findings on its own probe, or on its workload as a whole.
	causes := map[subject][]Conclusion{}
	for _, c := range conclusions {
		if whole := (subject{workload: c.Workload, namespace: c.Namespace}); c.Severity == Error {
			causes[c.subject()] = append(causes[c.subject()], c)
			causes[whole] = append(causes[whole], c)
		}
	}
	given := map[*Kind]bool{}
	for _, c := range conclusions {
		// A finding that is superseded, or given for the whole run already, is left out. Its effect stays.
		aboutRun := c.subject() == subject{} && c.Evidence == ""
		if aboutRun && c.Effect != ToolError && given[c.Kind] || slices.ContainsFunc(causes[c.subject()], c.isSupersededBy) {
			c.Kind = nil
		}
		given[c.Kind] = given[c.Kind] || aboutRun
		d.Standing = append(d.Standing, c)
	}
	slices.SortStableFunc(d.Standing, func(a, b Conclusion) int { return cmp.Compare(b.weight(), a.weight()) })
	return d
}

// subject is what a conclusion is about: a probe, or else a workload or a file, or else the run.
type subject struct{ probe, workload, namespace, place string }

func (c Conclusion) subject() subject {
	if c.Probe != "" {
		return subject{probe: c.Probe}
	}
	if c.Kind == NotRead && c.Place != "" {
		return subject{place: c.Place}
	}
	return subject{workload: c.Workload, namespace: c.Namespace}
}

// isSupersededBy says that an error is the cause of c, or a more severe finding of the same kind.
func (c Conclusion) isSupersededBy(cause Conclusion) bool {
	return c.Kind != nil && (slices.Contains(cause.Kind.Supersedes, c.Kind) || cause.Kind == c.Kind && c.Severity != Error)
}

func (c Conclusion) weight() int {
	switch {
	case c.Waived && c.Effect == NoEffect:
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
