package fix

import (
	"fmt"
	"iter"
	"slices"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/targets"
)

// verify trusts no edit: it compares what the two texts parse to.
func verify(before, after *document, goals []goal) error {
	added, err := verifyProbes(before, after, goals)
	if err != nil {
		return err
	}
	c := comparison{probes: map[int]bool{}, added: added}
	for _, site := range before.sites {
		if site.field.Key != nil {
			c.probes[site.field.Key.Offset] = true
		}
	}
	next, stop := iter.Pull2(after.Documents())
	defer stop()
	for old, err := range before.Documents() {
		now, nowErr, more := next()
		if err != nil || nowErr != nil || !more {
			return before.errUnsafe()
		}
		if differing := c.firstDifference(old, now, false); differing != nil {
			return fmt.Errorf("%s:%d: the edit would also change this value, which is no setting of a probe; "+
				"if an anchor ties them together, write the value out here, or use -o patch", before.Name, differing.Line)
		}
	}
	if _, _, more := next(); more {
		return before.errUnsafe()
	}
	return nil
}

// verifyProbes returns the offsets of the added probes' keys.
func verifyProbes(before, after *document, goals []goal) (added map[int]bool, err error) {
	added = map[int]bool{}
	rest := after.sites
	expect := func(like site, role targets.Role, settings targets.Settings) error {
		if len(rest) == 0 {
			return before.errUnsafe()
		}
		got := rest[0]
		rest = rest[1:]
		if got.Role == targets.Startup && role != targets.Startup {
			return fmt.Errorf("%s: through an anchor, %s would get the new startupProbe too; write that container out, or use -o patch",
				like.Source, like.ID())
		}
		if got.Role != role || got.Settings != settings || len(got.Problems) != len(like.Problems) ||
			got.Request.Fingerprint() != like.Request.Fingerprint() || !slices.Equal(got.Request.Headers, like.Request.Headers) {
			return before.errUnsafe()
		}
		if role != like.Role && got.field.Key != nil {
			added[got.field.Key.Offset] = true
		}
		return nil
	}
	for i, site := range before.sites {
		if startup := goals[i].startup; startup != nil {
			if err := expect(site, targets.Startup, *startup); err != nil {
				return nil, err
			}
		}
		if err := expect(site, site.Role, goals[i].settings); err != nil {
			return nil, err
		}
	}
	if len(rest) > 0 {
		return nil, before.errUnsafe()
	}
	return added, nil
}

// comparison overlooks what verifyProbes has checked: the settings of the old
// text's probes and the new text's added probes, known by their keys' offsets.
type comparison struct{ probes, added map[int]bool }

// firstDifference returns a node of the old text, or nil.
func (c comparison) firstDifference(old, now *manifest.Node, isProbe bool) *manifest.Node {
	isSetting := func(f manifest.Field) bool {
		return isProbe && slices.ContainsFunc(settingsOf(targets.Settings{}), func(s setting) bool { return s.key == f.Key.Text })
	}
	oldFields := filter(old.Fields, func(f manifest.Field) bool { return !isSetting(f) })
	nowFields := filter(now.Fields, func(f manifest.Field) bool { return !isSetting(f) && !c.added[f.Key.Offset] })
	if old.Kind != now.Kind || old.Text != now.Text || len(old.Items) != len(now.Items) || len(oldFields) != len(nowFields) {
		return old
	}
	for i, item := range old.Items {
		if differing := c.firstDifference(item, now.Items[i], false); differing != nil {
			return outermostAlias(old, differing)
		}
	}
	for i, field := range oldFields {
		if field.Key.Text != nowFields[i].Key.Text {
			return old
		}
		if differing := c.firstDifference(field.Value, nowFields[i].Value, c.probes[field.Key.Offset]); differing != nil {
			return outermostAlias(old, differing)
		}
	}
	return nil
}

// outermostAlias prefers the place where a value is used to the one where it is anchored.
func outermostAlias(parent, child *manifest.Node) *manifest.Node {
	if parent.Alias {
		return parent
	}
	return child
}
