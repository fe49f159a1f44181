package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// probeSections say how each probe did under its settings, once for those that did the same.
func (g streamGroup) probeSections(f Format) []doc.Block {
	content := func(p Probe) []doc.Block {
		blocks := []doc.Block{g.probeFacts(p)}
		if f == HTML && len(p.Starts) > 0 && p.guardsStart() {
			blocks = append(blocks, drawn(g.record.startBars(p))...)
		}
		if f == HTML && p.gridTells() {
			blocks = append(blocks, p.settingsGrid())
		}
		return blocks
	}
	var sections []doc.Block
	for _, same := range lo.PartitionBy(g.probes, func(p Probe) string { return fmt.Sprint(p.owner(), p.Verdict, content(p)) }) {
		p := same[0]
		section := doc.Section{Badge: p.Verdict.badge(), Blocks: content(p)}
		section.Title, section.Aside = nameAll(same)
		if p.owner() == g.lead.owner() {
			section.Title = strings.TrimPrefix(section.Title, p.owner()+"/")
		}
		sections = append(sections, section)
	}
	return sections
}

func (g streamGroup) probeFacts(p Probe) doc.Facts {
	var facts doc.Facts
	facts.Add("Settings", settingsSentence(*p.Settings), p.overrides())
	facts.Add("Missed", p.misses(g.record)...)
	facts.Add("Kubelet", g.prediction(p))
	if !g.neverPassed {
		facts.Add(p.tripNoun(), p.rateSentence())
	}
	facts.Add("Would log", eventLines(p.Events, time.Time{})...)
	if !g.neverPassed && !g.record.blindProbes()[p.ID] {
		facts.Add("Margin", p.arithmetic(), p.marginCaveat())
	}
	facts.Add("CPU cost", p.cpuCost())
	facts.Add("Cold start", p.startLines()...)
	facts.Add("Hang test", p.hangSentence())
	if p.Action == Keep && p.Verdict != Pass {
		facts.Add("Keep", p.Reason)
	}
	return facts
}

func settingsSentence(s targets.Settings) string {
	sentence := fmt.Sprintf("timeout %d s, every %d s, acts after %s", s.TimeoutSeconds, s.PeriodSeconds, words.Count(s.FailureThreshold, "failure"))
	if s.SuccessThreshold > 1 {
		sentence += fmt.Sprintf(", ready after %d successes", s.SuccessThreshold)
	}
	if s.InitialDelaySeconds > 0 {
		sentence += ", delay " + seconds(s.InitialDelaySeconds)
	}
	return sentence
}

// overrides keeps a verdict on other settings from being taken for one on the workload's own.
func (p Probe) overrides() string {
	if p.Declared == nil || p.Kind == targets.KindURL {
		return ""
	}
	var declared []string
	for _, field := range settingFields {
		if n := field.of(*p.Declared); n != field.of(*p.Settings) {
			declared = append(declared, fmt.Sprintf("%s: %d", field.key, n))
		}
	}
	if declared == nil {
		return ""
	}
	return "overridden: the workload itself has " + words.List(declared, "and")
}

// misses has a line for each stage in which the probe missed.
func (p Probe) misses(r *Record) []string {
	var lines []string
	for _, stage := range p.ByStage {
		if sentence := stage.missSentence(); sentence != "" {
			lines = append(lines, r.stageName(stage.Stage)+": "+sentence)
		}
	}
	if lines == nil {
		return []string{p.missSentence()}
	}
	return lines
}

func (f Figures) missed() int { return f.Timeouts + f.Failures + f.Discarded }

func (f Figures) missSentence() string {
	var kinds []string
	add := func(n int, what string) {
		if n > 0 {
			kinds = append(kinds, words.Int(n)+" "+what)
		}
	}
	add(f.Timeouts, "late")
	add(f.Failures, "failed")
	add(f.Discarded, "discarded")
	if kinds == nil {
		return ""
	}
	return fmt.Sprintf("%s of %s, %s of the time", words.List(kinds, "and"), words.Int(f.Samples), words.Percent(f.MissRate))
}

// eventLines gives the age of real events, if now is known.
func eventLines(events []Event, now time.Time) []string {
	var lines []string
	for _, event := range events {
		line := event.Type + " " + event.Reason
		if event.Count > 1 {
			line += fmt.Sprintf(" (x%d)", event.Count)
		}
		if !now.IsZero() && !event.Last.IsZero() {
			line += ", " + words.Age(now.Sub(event.Last)) + " ago"
		}
		lines = append(lines, line+": "+event.Message)
	}
	return lines
}

func (p Probe) arithmetic() string {
	s := p.Settings
	if p.Role == targets.Startup {
		return "the app gets at least " + seconds(s.StartBudgetSeconds()) + " to start"
	}
	longest := "no probe missed"
	if p.LongestStall > 0 {
		longest = "one probe after another missed for " + p.LongestStall.String()
	}
	return fmt.Sprintf("the kubelet lets probes miss for %d s, and notices a hang within %s; in this run %s", s.SurvivesSeconds(), p.detects(*s), longest)
}

// detects is the time that the probe needs to notice a hang, under some settings.
func (p Probe) detects(s targets.Settings) string {
	if p.OutlivesTimeout {
		return fmt.Sprintf("%d to %d s", s.DetectSeconds(), kubelet.DetectSecondsWithChildren(s))
	}
	return seconds(s.DetectSeconds())
}

// marginCaveat explains a probe that trips although no stall was long enough.
func (p Probe) marginCaveat() string {
	if p.TripShare == 0 || p.AlwaysFails || p.Role == targets.Startup || p.LongestStall > millisOfSeconds(p.Settings.SurvivesSeconds()) {
		return ""
	}
	return "it also acts if each of its probes meets a separate, short pause"
}

func (p Probe) cpuCost() string {
	if p.CPUPerCheck == 0 || p.Settings.PeriodSeconds < 1 {
		return ""
	}
	cores := float64(p.CPUPerCheck / millisOfSeconds(p.Settings.PeriodSeconds))
	cost := fmt.Sprintf("%s every %d s, which is %s of a core", p.CPUPerCheck, p.Settings.PeriodSeconds, words.Percent(cores))
	if p.CPULimit != "" {
		cost += " (the limit is " + p.CPULimit + ")"
	}
	return cost
}

func (p Probe) startLines() []string {
	var lines []string
	for i, start := range p.Starts {
		line := start.sentence()
		if len(p.Starts) > 1 {
			line = fmt.Sprintf("start %d: %s", i+1, line)
		}
		lines = append(lines, line)
	}
	return lines
}

func (s StartResult) sentence() string {
	sentence := "first answered after " + s.FirstAnswer.String()
	switch {
	case s.FirstAnswer == 0:
		sentence = "never answered"
	case s.Settled == 0:
		sentence += ", but never steadily"
	case s.Settled > s.FirstAnswer:
		sentence += ", steadily after " + s.Settled.String()
	}
	if s.KillShare == 0 {
		return sentence
	}
	killed := "would be killed"
	if s.KillShare < 1 {
		killed = "may be killed (at " + words.Percent(s.KillShare) + " of the probes' timings)"
	}
	return fmt.Sprintf("%s; %s between %s and %s", sentence, killed, s.KilledFrom, s.KilledUntil)
}

func (p Probe) hangSentence() string {
	switch h := p.Hang; {
	case h == nil:
		return ""
	case h.Tripped > 0:
		return fmt.Sprintf("first failed %s after the app froze, and the kubelet would act after %s", h.FirstFailure, h.Tripped)
	case h.FirstFailure > 0:
		return fmt.Sprintf("first failed %s after the app froze, and the kubelet would not have acted after %s", h.FirstFailure, h.Frozen)
	default:
		return fmt.Sprintf("did not notice: none of %s failed while the app was frozen for %s", words.Count(h.Probes, "probe"), h.Frozen)
	}
}
