package fix

import (
	"bytes"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"

	"github.com/probebench/probebench/targets"
)

// diff compares the stretches between one probe and the next, since the
// library stops looking for the shortest diff after a hundred changes.
func diff(before, after *document) (string, error) {
	old, now := string(before.Text), string(after.Text)
	var edits []udiff.Edit
	var oldFrom, nowFrom int
	compareUpTo := func(oldTo, nowTo int) {
		if oldTo < oldFrom || nowTo < nowFrom {
			return
		}
		for _, edit := range udiff.Lines(old[oldFrom:oldTo], now[nowFrom:nowTo]) {
			edits = append(edits, udiff.Edit{Start: oldFrom + edit.Start, End: oldFrom + edit.End, New: edit.New})
		}
		oldFrom, nowFrom = oldTo, nowTo
	}
	oldMarks, nowMarks := before.landmarks(), after.landmarks()
	for i := range lo.Ternary(len(oldMarks) == len(nowMarks), len(oldMarks), 0) {
		compareUpTo(oldMarks[i], nowMarks[i])
	}
	compareUpTo(len(old), len(now))

	label := strings.TrimPrefix(filepath.ToSlash(filepath.Clean(before.Name)), "/")
	if strings.Contains(label, " ") {
		// Without a tab after it, patch ends a name at its first space.
		label += "\t"
	}
	return udiff.ToUnified("a/"+label, "b/"+label, old, edits, udiff.DefaultContextLines)
}

// landmarks are the starts of the probes' lines. Startup probes are left out, since an edit can add some.
func (d *document) landmarks() []int {
	var starts, marks []int
	offset := 0
	for line := range bytes.Lines(d.Text) {
		starts, offset = append(starts, offset), offset+len(line)
	}
	for _, site := range d.sites {
		if site.Role != targets.Startup {
			marks = append(marks, starts[min(site.Source.Line, len(starts))-1])
		}
	}
	return marks
}
