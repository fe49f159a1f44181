// Package fix carries a run's recommendation into the manifest that it is for.
package fix

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// ErrNotFound marks a manifest that has none of the probes that the run has advice for.
var ErrNotFound = errors.New("none of the probes that the run has advice for is in this file")

// Result is an edited manifest. Its lists hold probe IDs.
type Result struct {
	// Fixed is in the manifest's own encoding.
	Fixed []byte
	// Diff is unified, in UTF-8, and empty where nothing changes.
	Diff                  string
	Changed, AlreadyFixed []string
	// Pinned probes would have inherited a change through an anchor. They now state their old value themselves.
	Pinned []string
	// Missing probes have advice, but belong to workloads that are not in this file.
	Missing []string
}

// Apply gives the manifest's probes their recommended settings and leaves
// every other byte as it is. It makes all of the changes or none.
func Apply(name string, manifest []byte, record *report.Record) (Result, error) {
	original, err := open(name, manifest)
	if err != nil {
		return Result{}, err
	}
	before, added, err := original.withAbsent(record)
	if err != nil {
		return Result{}, err
	}
	adjustments, missing, err := plan(before, record)
	if err != nil {
		return Result{}, err
	}
	result := Result{Fixed: manifest, Missing: missing}
	goals := before.goals()
	for _, adjustment := range adjustments {
		list := lo.Ternary(adjustment.done && !slices.Contains(added, adjustment.id), &result.AlreadyFixed, &result.Changed)
		switch *list = append(*list, adjustment.id); {
		case adjustment.done:
		case adjustment.adds:
			goals[adjustment.site].startup = &adjustment.to
		default:
			goals[adjustment.site].settings = adjustment.to
		}
	}
	stop, err := planStop(before, record)
	switch {
	case errors.Is(err, ErrNotFound) && len(adjustments) > 0:
		result.Missing = append(result.Missing, stop.id)
	case err != nil:
		return Result{}, err
	case stop.done:
		result.AlreadyFixed = append(result.AlreadyFixed, stop.id)
	case stop.id != "":
		result.Changed = append(result.Changed, stop.id)
	}
	if len(result.Changed) == 0 {
		return result, nil
	}
	after, edited, err := reach(before, goals)
	if err != nil {
		return Result{}, err
	}
	if err := verify(before, after, goals); err != nil {
		return Result{}, err
	}
	if after, err = after.withStop(record); err != nil {
		return Result{}, err
	}
	for i, site := range before.sites {
		if edited[i] && site.Settings == goals[i].settings {
			result.Pinned = append(result.Pinned, site.ID())
		}
	}
	if result.Diff, err = diff(original, after); err != nil {
		return Result{}, err
	}
	result.Fixed, err = original.Encode(after.Text)
	return result, err
}

// goal is what one of a manifest's probes must come to, be that what it has now.
type goal struct {
	settings targets.Settings
	// startup is set on a liveness probe that gets a startup probe beside it.
	startup *targets.Settings
}

// maxRounds is more than the longest chain of anchors that anyone writes.
const maxRounds = 10

// reach edits in rounds, since a change to an anchor also changes the probes
// that refer to it. The next round puts those right, each in its own place.
func reach(doc *document, goals []goal) (_ *document, edited map[int]bool, err error) {
	if err := checkSharedText(doc, goals); err != nil {
		return nil, nil, err
	}
	edited = map[int]bool{}
	for range maxRounds {
		var edits []udiff.Edit
		for _, i := range doc.nextToEdit(goals) {
			more, err := doc.retime(doc.sites[i], goals[i].settings)
			if err != nil {
				return nil, nil, err
			}
			edits, edited[i] = append(edits, more...), true
		}
		if len(edits) == 0 {
			break
		}
		if doc, err = doc.edited(edits); err != nil {
			return nil, nil, err
		}
		if len(doc.sites) != len(goals) {
			return nil, nil, doc.errUnsafe()
		}
	}
	var edits []udiff.Edit
	for i, goal := range goals {
		if goal.startup != nil {
			edit, err := doc.addStartup(doc.sites[i], *goal.startup)
			if err != nil {
				return nil, nil, err
			}
			edits = append(edits, edit)
		}
	}
	doc, err = doc.edited(edits)
	return doc, edited, err
}

// nextToEdit takes anchors first, so that a probe that needs the same change as its anchor inherits it.
func (d *document) nextToEdit(goals []goal) []int {
	var anchors, others []int
	for i, site := range d.sites {
		switch {
		case site.Settings == goals[i].settings:
		case site.isAnchor():
			anchors = append(anchors, i)
		default:
			others = append(others, i)
		}
	}
	if len(anchors) > 0 {
		return anchors
	}
	return others
}

// checkSharedText refuses to part two probes that are one piece of text, in a container or pod that has an anchor.
func checkSharedText(doc *document, goals []goal) error {
	first := map[int]int{}
	for i, site := range doc.sites {
		if site.field.Key == nil {
			continue
		}
		other, shared := first[site.field.Key.Offset]
		if !shared {
			first[site.field.Key.Offset] = i
		} else if goals[other].settings != goals[i].settings {
			return fmt.Errorf("%s: %s and %s are the same text, shared through an anchor on a container or above it, "+
				"and need different settings; give one of them a %s of its own, or use -o patch",
				site.Source, doc.sites[other].ID(), site.ID(), site.Role.Field())
		}
	}
	return nil
}

// setting is one timing of a probe.
type setting struct {
	key   string
	value int
}

func settingsOf(s targets.Settings) []setting {
	return []setting{
		{"initialDelaySeconds", s.InitialDelaySeconds},
		{"periodSeconds", s.PeriodSeconds},
		{"timeoutSeconds", s.TimeoutSeconds},
		{"successThreshold", s.SuccessThreshold},
		{"failureThreshold", s.FailureThreshold},
	}
}

// changes lists the settings of to that from does not have.
func changes(from, to targets.Settings) []setting {
	old := settingsOf(from)
	return slices.DeleteFunc(settingsOf(to), func(s setting) bool { return slices.Contains(old, s) })
}

// changesAt also states the period where Knative allows the other settings only beside it.
func changesAt(s site, from, to targets.Settings) []setting {
	if s.TryTimeout > 0 && from != to {
		from.PeriodSeconds = 0
	}
	return changes(from, to)
}
