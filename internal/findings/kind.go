// Package findings has the one table of all kinds of finding, and the one
// function that turns conclusions into a verdict.
package findings

import "slices"

// Severity says how serious a finding is.
type Severity string

// An Error fails the run unless it is waived.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Source says what a kind of finding is read from.
type Source int

const (
	// Samples are the app's answers. Such a finding is withdrawn where probebench may have caused what it saw.
	Samples Source = iota
	// Manifest findings need only the settings. They cannot be derived from a record, so judging it again keeps them.
	Manifest
	// Environment findings are about the app's process, its pod, or probebench itself. They are never withdrawn.
	Environment
)

// Kind is a row of the table.
type Kind struct {
	ID string
	// Severity is the usual one. A rule may give another.
	Severity Severity
	Source   Source
	// Supersedes lists the findings that this one is the cause of. They are left out where it is an error.
	Supersedes []*Kind
	// Blind marks the kinds whose errors mean that the probe would not notice a hang.
	Blind bool
	// CheckedByRun marks a manifest finding that the run command checks by measuring, and so reports only as a warning.
	CheckedByRun bool
	// Summary is one sentence, which SARIF shows as the rule's description.
	Summary string
	// These fill docs/findings.md. Verdict is empty where the severity says it all.
	Section, Verdict, Detection, Remedy string
}

var table []*Kind

func row(kind Kind) *Kind {
	table = append(table, &kind)
	return &kind
}

// All lists every kind.
func All() []*Kind { return slices.Clone(table) }

// Lookup finds a kind by its id. An id from a later release counts as a
// manifest finding, so that judging a record again does not lose it.
func Lookup(id string) *Kind {
	if i := slices.IndexFunc(table, func(k *Kind) bool { return k.ID == id }); i >= 0 {
		return table[i]
	}
	return &Kind{ID: id, Source: Manifest}
}
