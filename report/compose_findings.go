package report

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/probebench/probebench/report/internal/doc"
)

// groupBy collects the items that share a key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// findingSections has a section for each kind of finding, so that what several
// probes have in common reads once. Notes and waived findings are the slight ones.
func findingSections(r *Record) (weighty, slight []doc.Block) {
	kind := func(f Finding) Finding {
		return Finding{ID: f.ID, Severity: f.Severity, Basis: f.Basis, Waived: f.Waived, WaiverReason: f.WaiverReason}
	}
	for _, group := range groupBy(r.Findings, kind) {
		section := findingSection(group, r.Command)
		if group[0].Waived || group[0].Severity == SeverityNote {
			section.Folded = true
			slight = append(slight, section)
		} else {
			weighty = append(weighty, section)
		}
	}
	return weighty, slight
}

func findingSection(group []Finding, command Command) doc.Section {
	first := group[0]
	section := doc.Section{Badge: first.badge(), Title: string(first.ID)}
	if command == CommandRun {
		section.Aside = string(first.Basis)
	}
	for _, sameFix := range groupBy(group, func(f Finding) [2]string { return [2]string{f.Remedy, f.Snippet} }) {
		for _, same := range groupBy(sameFix, func(f Finding) string { return f.Message }) {
			for _, place := range places(same) {
				section.Add(doc.Span{Text: place, Tone: doc.Quiet})
			}
			section.Add(doc.Span{Text: same[0].Message})
		}
		if !first.Waived {
			section.Add(sameFix[0].fix()...)
		}
	}
	if first.Waived {
		section.Add(doc.Facts{{Label: "Waived", Text: cmp.Or(first.WaiverReason, "No reason was given.")}})
	}
	return section
}

func (f Finding) fix() []doc.Block {
	var blocks []doc.Block
	if f.Remedy != "" {
		blocks = append(blocks, doc.Facts{{Label: "Fix", Text: f.Remedy}})
	}
	if f.Snippet != "" {
		blocks = append(blocks, doc.Code{Text: f.Snippet})
	}
	return blocks
}

func (f Finding) badge() doc.Span {
	switch {
	case f.Waived:
		return doc.Span{Text: "waived " + string(f.Severity)}
	case f.Severity == SeverityError:
		return doc.Span{Text: string(f.Severity), Tone: doc.Bad}
	case f.Severity == SeverityWarning:
		return doc.Span{Text: string(f.Severity), Tone: doc.Unsure}
	default:
		return doc.Span{Text: string(f.Severity)}
	}
}

// blindProbes has the IDs of the probes that would not notice a hang, whatever their settings promise.
func (r *Record) blindProbes() map[string]bool {
	blind := map[string]bool{}
	for _, f := range r.Findings {
		if f.ID == ExecCannotFail || f.ID == ExecNeedsShell || f.ID == BlindProbe && f.Severity == SeverityError {
			blind[f.Probe] = true
		}
	}
	return blind
}

// places names the findings' probes, a line for each container.
func places(findings []Finding) []string {
	container := func(f Finding) [2]string {
		file, _ := splitSource(f.Source)
		return [2]string{file, path.Dir(f.Probe)}
	}
	var all []string
	for _, group := range groupBy(findings, container) {
		probes := make([]Probe, len(group))
		for i, f := range group {
			probes[i] = Probe{ID: f.Probe, Source: f.Source}
		}
		if ids, sources := nameAll(probes); ids+sources != "" {
			all = append(all, strings.TrimSpace(sources+" "+ids))
		}
	}
	return all
}

// nameAll names probes of one container, as in "deployment/api/web/liveness
// and readiness" and "api.yaml:41,48".
func nameAll(probes []Probe) (ids, sources string) {
	names, places := []string{probes[0].ID}, []string{probes[0].Source}
	for i, p := range probes[1:] {
		if _, line := splitSource(p.Source); line > 0 && p.Source != probes[i].Source {
			places = append(places, strconv.Itoa(line))
		}
		if p.ID != probes[i].ID {
			names = append(names, path.Base(p.ID))
		}
	}
	return series(names, "and"), strings.Join(places, ",")
}

// splitSource takes "file:line" apart. The line is 0 where there is none.
func splitSource(source string) (file string, line int) {
	colon := strings.LastIndexByte(source, ':')
	line, err := strconv.Atoi(source[colon+1:])
	if colon < 0 || err != nil || line < 1 {
		return source, 0
	}
	return source[:colon], line
}
