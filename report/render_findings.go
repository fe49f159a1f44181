package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// findingSections has a section for each kind of finding, so that what several
// probes have in common reads once. Notes and waived findings are the slight ones.
func findingSections(r *Record) (weighty, slight []doc.Block) {
	probes := lo.KeyBy(r.Probes, func(p Probe) string { return p.ID })
	for _, group := range lo.PartitionBy(r.Findings, kindOf) {
		section := findingSection(group, r.Command, probes)
		if group[0].Waived || group[0].Severity == SeverityNote {
			section.Folded = true
			slight = append(slight, section)
		} else {
			weighty = append(weighty, section)
		}
	}
	return weighty, slight
}

func kindOf(f Finding) Finding {
	return Finding{ID: f.ID, Severity: f.Severity, Basis: f.Basis, Waived: f.Waived, WaiverReason: f.WaiverReason}
}

func findingSection(group []Finding, command Command, probes map[string]Probe) doc.Section {
	first := group[0]
	section := doc.Section{Badge: first.badge(), Title: string(first.ID)}
	if command == CommandRun || first.Basis == Inferred {
		section.Aside = string(first.Basis)
	}
	for _, sameFix := range lo.PartitionBy(group, func(f Finding) [2]string { return [2]string{f.Remedy, f.Snippet} }) {
		for _, same := range lo.PartitionBy(sameFix, func(f Finding) string { return f.Message }) {
			for _, place := range places(same, probes, command == CommandAudit || command == CommandLint) {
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
		if kind := findings.Lookup(string(f.ID)); kind.Blind && (f.Severity == SeverityError || kind.Source == findings.Manifest) {
			blind[f.Probe] = true
		}
	}
	return blind
}

// places names the findings' probes, a line for each container. In a record of many workloads, it names those and their namespaces too.
func places(found []Finding, byID map[string]Probe, byWorkload bool) []string {
	probes := lo.Map(found, func(f Finding, _ int) Probe {
		p := byID[f.Probe]
		p.ID, p.Source = f.Probe, f.Source
		if f.Probe == "" && byWorkload {
			p = Probe{ID: f.Workload, Workload: f.Workload, Namespace: f.Namespace, Source: f.Source}
		}
		return p
	})
	var all []string
	for _, group := range lo.PartitionBy(probes, Probe.container) {
		if ids, sources := nameAll(group); ids+sources != "" {
			namespace := lo.Ternary(byWorkload && sources == "" && group[0].Namespace != "", " -n "+group[0].Namespace, "")
			all = append(all, strings.TrimSpace(sources+" "+ids)+namespace)
		}
	}
	return all
}

// container tells a probe's container from others of the same name.
func (p Probe) container() [3]string {
	file, _ := splitSource(p.Source)
	return [3]string{file, p.Namespace, p.owner()}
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
			names = append(names, string(p.Role))
		}
	}
	return words.List(names, "and"), strings.Join(places, ",")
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
