package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// Service is one of several records that are reported together.
type Service struct {
	Name string
	// Record is nil for a service that could not be run. Problem then says why.
	Record  *Record
	Problem string
}

func (s Service) verdict() Verdict { return cmp.Or(lo.FromPtr(s.Record).Verdict, "error") }

// WriteServices writes a table with a row for each service, as [Text] or as [Markdown].
// Markdown adds each one's findings and advice, folded, for as long as they fit a comment.
func WriteServices(w io.Writer, services []Service, f Format, style Style) error {
	table := doc.Table{TextColumns: 3, Head: []string{"service", "verdict", "why"}}
	for _, s := range services {
		table.Add(s.verdict().alarm(), s.Name, s.verdict().badge().Text, cmp.Or(lo.FromPtr(s.Record).Summary, s.Problem))
	}
	counts := lo.CountValuesBy(services, Service.verdict)
	worst := lo.FindOrElse([]Verdict{"error", Fail, Inconclusive}, Pass, func(v Verdict) bool { return counts[v] > 0 })
	d := doc.Document{
		Title: "probebench", Verdict: worst.badge(), Blocks: []doc.Block{doc.Beside{{table}}}, Footer: "probebench",
		Summary: fmt.Sprintf("%d of %s %s.", counts[Pass], words.Count(len(services), "service"), lo.Ternary(counts[Pass] == 1, "passes", "pass")),
	}
	switch f {
	case Text:
		_, err := io.WriteString(w, d.Terminal(style.Color))
		return err
	case Markdown:
		// Those that did not pass come first, so that a comment which is cut keeps them.
		passed, others := lo.FilterReject(services, func(s Service, _ int) bool { return s.verdict() == Pass })
		for _, s := range slices.Concat(others, passed) {
			if r := s.Record; r != nil {
				weighty, _ := findingSections(r)
				pictures := lo.Map(r.briefLatency(), func(p part, _ int) doc.Block { return p.block })
				d.Blocks = append(d.Blocks, doc.Section{
					Badge: r.Verdict.badge(), Title: s.Name, Folded: true,
					Blocks: slices.Concat([]doc.Block{doc.Span{Text: r.Summary}}, weighty, adviceSections(r), pictures, notesSection(r)),
				})
			}
		}
		_, err := io.WriteString(w, d.Markdown())
		return err
	}
	return fmt.Errorf("several records make one report only as text or markdown, not as %s", f)
}
