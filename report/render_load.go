package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

func loadSection(r *Record) []doc.Block {
	l := r.Load
	if l == nil {
		return nil
	}
	section := doc.Section{Title: "Load", Folded: true}
	if len(l.Targets) == 1 {
		section.Aside = l.Targets[0].name()
	}
	stages := stageTable(r, StageMeasured)
	if len(stages.Rows) > 1 {
		section.Add(stages)
	}
	if len(l.Targets) > 1 {
		section.Add(targetTable(l.Targets))
	}

	var facts doc.Facts
	facts.Add("Sent", l.sentSentence(len(stages.Rows) == 1))
	if t := r.Traffic; t != nil && t.File != nil {
		facts.Add("File", fmt.Sprintf("it has %s, which the load draws on in an order from --seed %d", words.Count(t.File.Requests, "request"), t.Seed))
	} else if t != nil {
		facts.Add("Values", fmt.Sprintf("from --seed %d", t.Seed))
	}
	if r.Arrivals != nil {
		facts.Add("Arrivals", fmt.Sprintf("at random, from --seed %d", r.Arrivals.Seed))
	}
	facts.Add("Answered", l.answeredSentence())
	facts.Add("Errors", tally(l.ErrorClasses))
	if l.Latency.Max > 0 {
		facts.Add("Latency", l.Latency.sentence())
	}
	for _, stage := range r.Stages {
		if stage.Stopped != "" {
			facts.Add("Stopped", fmt.Sprintf("after %s, to protect the live pod: %s", stage.Length(), stage.Stopped.clause()))
		}
	}
	section.Add(facts)
	return []doc.Block{section}
}

func (l *Load) sentSentence(steady bool) string {
	if l.Command != nil {
		return fmt.Sprintf("by a command, for %s; probebench could not count its requests", l.Duration)
	}
	sentence := fmt.Sprintf("%s in %s", words.Count(l.Requests, "request"), l.Duration)
	switch {
	case l.OfferedRate > 0 && steady:
		sentence += ", offered at " + l.pace()
	case l.OfferedRate > 0:
		sentence += ", offered at " + l.pace() + " on average"
	default:
		sentence += " by " + l.pace()
	}
	if l.Pods > 1 {
		sentence += ", from " + words.Count(l.Pods, "pod")
	}
	if l.Unsent > 0 {
		sentence += "; " + words.Int(l.Unsent) + " more were due and never sent"
	}
	return sentence
}

func (l *Load) answeredSentence() string {
	if l.Answered == 0 {
		return lo.Ternary(l.Command == nil, "none", "")
	}
	return fmt.Sprintf("%s/s: %s", words.Number(l.AchievedRate), tally(l.Statuses))
}

func (l Latency) sentence() string {
	return fmt.Sprintf("p50 %s, p99 %s, max %s", l.show(l.P50), l.show(l.P99), l.show(l.Max))
}

func (s StopReason) clause() string {
	return cmp.Or(map[StopReason]string{
		StopProbeFailing: "a probe was failing", StopBacklog: "the app's queue had grown too long",
		StopMemory: "its memory was near the limit", StopExit: "a container had ended",
	}[s], string(s))
}

func (t LoadTarget) name() string { return strings.TrimSpace(t.Method + " " + t.URL) }

// tally lists counts, the largest first, as in "200 (x1,480), 503 (x20)".
func tally[K ~string](counts map[K]int64) string {
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = fmt.Sprintf("%s (x%s)", key, words.Int(counts[key]))
	}
	return strings.Join(parts, ", ")
}

func targetTable(mix []LoadTarget) doc.Table {
	table := doc.Table{TextColumns: 1, Head: []string{"target", "sent", "accepted", "errors", "p50", "p99"}}
	for _, t := range mix {
		p := t.Latency.percentiles()
		table.Add("", t.name(), words.Int(t.Requests), words.Int(t.Accepted), words.Int(t.Errors), p[0], p[2])
	}
	return table
}

// stageTable has a row for each stage of a kind, with its verdict.
func stageTable(r *Record, kind StageKind) doc.Table {
	table := doc.Table{TextColumns: 1, Head: []string{"verdict", "offered", "answered", "for", "errors", "load p99", "slowest probe"}}
	slowest := r.slowestSamples()
	for i, stage := range r.Stages {
		if stage.CountsAs() != kind {
			continue
		}
		cells := []string{string(stage.Verdict), "no load", "-", stage.Length().String(), "-", "-", slowest[i].took()}
		if l := stage.Load; l != nil && l.Command != nil {
			cells[1] = "by a command"
		} else if l != nil {
			cells[1], cells[2] = l.pace(), words.Number(l.AchievedRate)+"/s"
			cells[4], cells[5] = words.Int(l.Errors), l.Latency.percentiles()[2]
		}
		table.Add(stage.Verdict.alarm(), cells...)
	}
	return table
}

func (s Sample) took() string {
	switch {
	case s.Finished == 0:
		return "-"
	case s.CutOff:
		return "≥ " + s.Finished.String()
	default:
		return s.Finished.String()
	}
}

func limitSection(r *Record, f Format) []doc.Block {
	table := stageTable(r, StageLimitStep)
	if r.Limit == nil && len(table.Rows) == 0 {
		return nil
	}
	section := doc.Section{Title: "Limit search", Aside: r.Limit.sentence()}
	if len(table.Rows) > 0 && f == HTML {
		section.Add(limitPlot(r))
	}
	if len(table.Rows) > 0 {
		section.Add(table, doc.Span{Tone: doc.Quiet, Text: "A rate fails where a probe does, or where the app's queue keeps growing."})
	}
	return []doc.Block{section}
}

func (l *Limit) sentence() string {
	switch {
	case l == nil || l.HoldsRate == 0 && l.BreaksRate == 0:
		return "no limit was found"
	case l.HoldsRate == 0:
		return "no rate held; it breaks at " + words.Number(l.BreaksRate) + "/s"
	case l.BreaksRate == 0:
		return "holds at " + words.Number(l.HoldsRate) + "/s; no rate broke it"
	default:
		return fmt.Sprintf("holds at %s/s, breaks at %s/s", words.Number(l.HoldsRate), words.Number(l.BreaksRate))
	}
}
