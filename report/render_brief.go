package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// screenLines is the most that a brief report takes for each container.
const screenLines = 40

// A part of a brief report gives way to those of a lower rank where the screen is full.
type part struct {
	rank  int
	block doc.Block
}

const (
	essential = iota
	important
	useful
	minor
)

// brief is a run in one screen: the verdict, the cause, the latency, the settings and the next command.
func brief(r *Record, next []string) doc.Document {
	parts := slices.Concat(r.briefFindings(), r.briefLatency(), r.briefAdvice(), r.briefRest())
	if len(next) > 0 {
		commands := lo.Map(next, func(command string, _ int) doc.Block { return doc.Command(command) })
		parts = append(parts, part{essential, doc.Section{Title: "Next", Blocks: commands}})
	}
	room := screenLines * max(len(lo.UniqBy(r.Probes, Probe.owner)), 1)
	for {
		d := doc.Document{Verdict: r.Verdict.badge(), Summary: r.Summary, Blocks: lo.Map(parts, func(p part, _ int) doc.Block { return p.block })}
		if strings.Count(d.Terminal(false), "\n") <= room || len(parts) <= 1 {
			return d
		}
		// The next command stays. Of the others, the last of the highest rank goes.
		others := parts[:len(parts)-1]
		worst := slices.MaxFunc(others, func(a, b part) int { return cmp.Compare(a.rank, b.rank) }).rank
		_, last, _ := lo.FindLastIndexOf(others, func(p part) bool { return p.rank == worst })
		parts = slices.Delete(parts, last, last+1)
	}
}

// briefFindings names every error and warning, and explains as many as fit.
func (r *Record) briefFindings() (parts []part) {
	found := lo.UniqBy(lo.Filter(r.Findings, func(f Finding, _ int) bool { return f.Severity != SeverityNote && !f.Waived }), func(f Finding) [2]string {
		return [2]string{string(f.ID), f.Message}
	})
	slices.SortStableFunc(found, func(a, b Finding) int {
		// The summary is about a probe's fault, where there is one.
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(min(len(b.Probe), 1), min(len(a.Probe), 1)))
	})
	for i, f := range lo.UniqBy(found, func(f Finding) FindingID { return f.ID }) {
		section := doc.Section{Badge: f.badge(), Title: string(f.ID), Aside: cmp.Or(f.Source, f.Probe)}
		if f.Message != r.Summary {
			section.Add(doc.Span{Text: f.Message})
		}
		section.Add(f.fix()...)
		parts = append(parts, part{lo.If(i == 0, essential).ElseIf(f.Severity == SeverityError, important).Else(minor), section})
	}
	return parts
}

// briefLatency draws the stage in which each request was slowest, on the scale of its timeout.
func (r *Record) briefLatency() (parts []part) {
	for _, g := range streamGroups(r) {
		if g.lead.Samples == 0 || g.neverPassed || len(g.lead.ByStage) == 0 || g.lead.Role == targets.Startup && len(r.Probes) > len(g.probes) {
			continue
		}
		stages := lo.Filter(g.lead.ByStage, func(s StageFigures, _ int) bool { return s.Stage >= 0 && s.Stage < len(r.Stages) })
		worst := lo.MaxBy(stages, func(a, b StageFigures) bool {
			return a.missed() > b.missed() || a.missed() == b.missed() && (r.isStage(a.Stage, StageMeasured) || r.isStage(a.Stage, StageLimitStep))
		})
		latency, timeouts := worst.Latency, g.timeouts()
		timeout := lo.Min(lo.Keys(timeouts))
		bars := doc.Bars{Title: fmt.Sprintf("%s, %s: %s, %s missed", g.lead.request(), r.stageName(worst.Stage), words.Count(worst.Samples, "probe"), words.Int(worst.missed()))}
		add := func(label, value string, length Millis, tone doc.Tone) {
			bars.Rows = append(bars.Rows, doc.Bar{Label: label, Value: value, Share: float64(length / max(latency.Max, timeout)), Tone: tone})
		}
		for i, length := range []Millis{latency.P50, latency.P99, latency.Max} {
			add([]string{"half within", "99% within", "slowest"}[i], latency.show(length), length, lo.Ternary(length > timeout, doc.Bad, ""))
		}
		add("timeout", timeout.round(), timeout, doc.Unsure)
		parts = append(parts, part{lo.Ternary(len(parts) == 0 && !r.Propose, important, minor), doc.Beside{{bars}}})
	}
	return parts
}

func (r *Record) briefAdvice() (parts []part) {
	var settings, reasons doc.Facts
	for _, p := range r.Probes {
		switch name := lo.Ternary(r.Probes[0].owner() == r.Probes[len(r.Probes)-1].owner(), "", p.Container+" ") + p.Role.Field(); {
		case p.Assessment == nil || p.Skipped != nil:
		case p.Recommended != nil:
			settings.Add(name, p.changeInWords())
			reasons.Add(string(p.Role), p.Reason)
		case p.Action == Decline && p.Verdict != Inconclusive:
			settings.Add(name, "nothing to recommend. "+p.Reason)
		default:
			settings.Add(name, p.overrides())
		}
	}
	if o := lo.FromPtr(r.Rollout); o.Recommended != nil {
		settings.Add("stop", changed("preStop sleep", o.Settings.SleepSeconds, o.Recommended.SleepSeconds), changed("terminationGracePeriodSeconds", o.Settings.GraceSeconds, o.Recommended.GraceSeconds))
		reasons.Add("stop", o.Reason)
	}
	if len(settings) > 0 {
		parts = append(parts, part{essential, doc.Section{Title: "Recommended settings", Blocks: []doc.Block{settings}}})
	}
	if reasons = lo.UniqBy(reasons, func(f doc.Fact) string { return f.Text }); len(reasons) > 0 {
		parts = append(parts, part{lo.Ternary(r.Propose, important, useful), doc.Section{Title: "Why", Blocks: []doc.Block{reasons}}})
	}
	return parts
}

// changed is empty for a value that stays.
func changed(key string, now, to int) string {
	return lo.Ternary(now == to, "", fmt.Sprintf("%s: %d (now %d)", key, to, now))
}

// changeInWords is as in "timeoutSeconds: 5 (now 1); a hang is then noticed within 35 s".
func (p Probe) changeInWords() string {
	var changes []string
	for _, field := range settingFields {
		switch to := field.of(*p.Recommended); {
		case p.Action == Add && (!field.minor || to != field.least):
			changes = append(changes, fmt.Sprintf("%s: %d", field.key, to))
		case p.Action != Add && p.Settings != nil:
			changes = append(changes, changed(field.key, field.of(*cmp.Or(p.Declared, p.Settings)), to))
		}
	}
	switch all := strings.Join(lo.Compact(changes), ", "); {
	case p.Action == Add:
		return "add it, with " + all
	case p.Role != targets.Startup:
		return all + "; a hang is then noticed within " + p.detects(*p.Recommended)
	default:
		return all
	}
}

// briefRest has what the run could not see, and names whatever else --details explains.
func (r *Record) briefRest() (parts []part) {
	for _, p := range r.Probes {
		if p.Assessment != nil && p.Hang != nil {
			parts = append(parts, part{important, doc.List{"In the hang test, " + string(p.Role) + " " + p.hangSentence() + "."}})
		}
	}
	if l := r.Load; l != nil && l.Command == nil {
		sent := "Load: " + l.sentSentence(true) + lo.Ternary(l.Answered > 0, "; answers: "+tally(l.Statuses), "") + lo.Ternary(l.Errors > 0, "; errors: "+tally(l.ErrorClasses), "")
		parts = append(parts, part{minor, doc.Span{Text: sent}})
	}
	for _, note := range slices.Concat(r.furtherReasons(), r.Notes, lo.FromPtr(r.Pod).Notes) {
		parts = append(parts, part{lo.Ternary(r.Verdict == Fail, minor, important), doc.List{words.Capitalised(note)}})
	}
	ids := lo.Uniq(lo.FilterMap(r.Findings, func(f Finding, _ int) (string, bool) {
		return string(f.ID) + lo.Ternary(f.Waived, " (waived)", ""), f.Severity != SeverityNote
	}))
	if len(ids) > 1 || slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Waived }) {
		parts = append(parts, part{essential, doc.Span{Text: "All findings: " + strings.Join(ids, ", ")}})
	}
	return parts
}
