package report

import (
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

const (
	// A lint of more than manyProbes leaves its table of settings to --details, and shows a few of each kind of finding.
	manyProbes, fewFindings = 20, 3
)

func (r *Record) isLargeLint() bool {
	return r.Command == CommandLint && (len(r.Probes) > manyProbes || len(r.Findings) > 2*manyProbes)
}

// briefLint keeps every error, and every file that was not read.
func briefLint(r *Record) doc.Document {
	shown := *r
	shown.Findings = lo.FlatMap(lo.PartitionBy(r.Findings, kindOf), func(group []Finding, _ int) []Finding {
		return lo.Ternary(group[0].fails() || group[0].ID == NotRead, group, lo.Slice(group, 0, fewFindings))
	})
	weighty, slight := findingSections(&shown)
	d := doc.Document{Verdict: r.Verdict.badge(), Summary: r.Summary, Blocks: slices.Concat(slight, weighty)}
	d.Blocks = append(d.Blocks, totalsSection(r, "--details lists every finding, and each probe's settings."))
	return d
}

func totalsSection(r *Record, remark string) doc.Section {
	table := doc.Table{TextColumns: 2, Head: []string{"finding", "severity", "count", "files"}}
	for _, group := range lo.PartitionBy(r.Findings, kindOf) {
		files := lo.UniqBy(group, func(f Finding) string { file, _ := splitSource(f.Source); return file })
		table.Add(group[0].badge().Tone, string(group[0].ID), group[0].badge().Text, words.Int(len(group)), words.Int(len(files)))
	}
	return doc.Section{Title: "Totals", Blocks: []doc.Block{table, doc.Span{Tone: doc.Quiet, Text: remark}}}
}
