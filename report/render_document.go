package report

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// compose decides what the formats for people say, and in which order.
func compose(r *Record, f Format) doc.Document {
	d := doc.Document{
		Title:   strings.TrimSpace("probebench " + string(r.Command) + " " + r.subject()),
		Verdict: r.Verdict.badge(),
		Summary: r.Summary,
		Footer:  strings.TrimSpace("probebench " + r.ToolVersion),
	}
	if !r.StartedAt.IsZero() {
		d.Footer += ", " + r.StartedAt.UTC().Format(timeLayout)
	}
	if reasons := r.furtherReasons(); len(reasons) > 0 {
		d.Blocks = append(d.Blocks, doc.Section{Title: "Further doubts", Blocks: []doc.Block{doc.List(reasons)}})
	}

	if r.Command == CommandAudit {
		d.Blocks = auditBlocks(r, f)
		return d
	}
	weighty, slight := findingSections(r)
	var body []doc.Block
	switch {
	case r.Command == CommandLint && f == Text:
		body = slices.Concat(listingSection(r), podSection(r), weighty)
	case r.Command == CommandLint:
		body = slices.Concat(weighty, listingSection(r), podSection(r))
	case r.Command == CommandProbe:
		body = slices.Concat(resultSections(r), weighty, podSection(r))
	case f == Text:
		// A terminal is left showing the end, so that is where the fix goes.
		d.Blocks = slices.Concat(d.Blocks, weighty, evidence(r, f), slight, notesSection(r), adviceSections(r))
		return d
	default:
		body = slices.Concat(weighty, adviceSections(r), evidence(r, f))
	}
	d.Blocks = slices.Concat(d.Blocks, body, slight, notesSection(r))
	return d
}

const timeLayout = "2006-01-02 15:04 MST"

func evidence(r *Record, f Format) []doc.Block {
	blocks := slices.Concat(rolloutSection(r, f), limitSection(r, f), baselineSection(r))
	for _, group := range streamGroups(r) {
		blocks = append(blocks, group.section(f))
	}
	return slices.Concat(blocks, skippedSection(r), loadSection(r), podSection(r), r.History.replicaSection())
}

// subject names the workload, if the record is about only one.
func (r *Record) subject() string {
	subject := ""
	for _, p := range r.Probes {
		if subject != "" && subject != p.Workload {
			return ""
		}
		subject = p.Workload
	}
	return subject
}

// furtherReasons leaves out the first reason for doubt, which the summary gives.
func (r *Record) furtherReasons() []string { return lo.Drop(r.InconclusiveReasons, 1) }

func notesSection(r *Record) []doc.Block {
	if len(r.Notes) == 0 {
		return nil
	}
	return []doc.Block{doc.Section{Title: "Notes", Blocks: []doc.Block{doc.List(r.Notes)}}}
}

func skippedSection(r *Record) []doc.Block {
	var skipped doc.List
	for _, p := range r.Probes {
		if p.Skipped != nil {
			skipped = append(skipped, p.ID+": "+*p.Skipped)
		}
	}
	if skipped == nil {
		return nil
	}
	return []doc.Block{doc.Section{Title: "Skipped", Blocks: []doc.Block{skipped}}}
}

// resultSections show what came back to the probe command.
func resultSections(r *Record) []doc.Block {
	tones := map[prober.Outcome]doc.Tone{
		prober.Success: doc.Good, prober.Warning: doc.Unsure, prober.Failure: doc.Bad, prober.Discarded: doc.Bad,
	}
	var blocks []doc.Block
	for _, p := range r.Probes {
		if p.Skipped != nil {
			continue
		}
		took := p.request() + " took " + p.Took.String()
		if p.Settings != nil {
			took += " (timeout " + seconds(p.Settings.TimeoutSeconds) + ")"
		}
		var facts doc.Facts
		facts.Add("Request", took)
		facts.Add("Message", strings.TrimSpace(p.Message))
		if p.Result == prober.Discarded {
			facts.Add("Kubelet", "Counts this neither as a success nor as a failure.")
		}
		blocks = append(blocks, doc.Section{
			Badge: doc.Span{Text: string(p.Result), Tone: tones[p.Result]},
			Title: p.ID, Aside: p.Source, Blocks: []doc.Block{facts},
		})
	}
	return append(blocks, skippedSection(r)...)
}

// listingSection gives the effective settings, a line for each probe.
func listingSection(r *Record) []doc.Block {
	if len(r.Probes) == 0 {
		return nil
	}
	table := doc.Table{TextColumns: 2, Head: []string{"probe", "request", "delay", "period", "timeout", "fail/ok", "detects"}}
	previous, blind := [3]string{}, r.blindProbes()
	for _, p := range r.Probes {
		if p.container() != previous {
			previous = p.container()
			table.Rows = append(table.Rows, doc.Row{Heading: p.heading()})
		}
		s := p.Settings
		if s == nil {
			continue
		}
		detects := "-"
		if p.Role != targets.Startup && !blind[p.ID] && checkSettings(*s) == nil {
			detects = p.detects(*s)
		}
		table.Add("", string(p.Role), p.request(), seconds(s.InitialDelaySeconds), seconds(s.PeriodSeconds),
			seconds(s.TimeoutSeconds), words.Int(s.FailureThreshold)+"/"+words.Int(s.SuccessThreshold), detects)
	}
	return []doc.Block{doc.Section{Title: "Effective settings", Folded: true, Blocks: []doc.Block{
		table,
		doc.Span{Tone: doc.Quiet, Text: "fail/ok: failureThreshold and successThreshold. detects: the longest that a hang goes unnoticed."},
	}}}
}

func (p Probe) heading() string {
	heading := p.owner()
	if p.Namespace != "" {
		heading += " in " + p.Namespace
	}
	if p.Source != "" {
		heading += " (" + p.Source + ")"
	}
	return heading
}
