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

// streamGroup is the probes that send the same request, and so share their latencies.
type streamGroup struct {
	record *Record
	stream Stream
	probes []Probe
	// lead is the probe that was judged in the most stages.
	lead Probe
	// neverPassed says that no attempt passed when idle. How long they took is then beside the point.
	neverPassed bool
}

func streamGroups(r *Record) []streamGroup {
	assessed := slices.DeleteFunc(slices.Clone(r.Probes), func(p Probe) bool {
		return p.Assessment == nil || p.Skipped != nil || p.Settings == nil
	})
	streams := map[string]Stream{}
	for _, stream := range r.Streams {
		streams[stream.ID] = stream
	}
	var groups []streamGroup
	for _, probes := range lo.PartitionBy(assessed, func(p Probe) string { return cmp.Or(p.Stream, p.ID) }) {
		lead := slices.MaxFunc(probes, func(a, b Probe) int { return cmp.Compare(len(a.ByStage), len(b.ByStage)) })
		groups = append(groups, streamGroup{r, streams[lead.Stream], probes, lead, r.neverPassedIdle(streams[lead.Stream])})
	}
	return groups
}

func (r *Record) neverPassedIdle(stream Stream) bool {
	sent := false
	for _, sample := range stream.Samples {
		if r.isStage(sample.Stage, StageIdle) {
			if sent = true; sample.Outcome.Passed() {
				return false
			}
		}
	}
	return sent
}

func (g streamGroup) passes() bool {
	return !slices.ContainsFunc(g.probes, func(p Probe) bool { return p.Verdict != Pass })
}

func (g streamGroup) section(f Format) doc.Section {
	section := doc.Section{Title: g.lead.request(), Aside: g.lead.owner(), Folded: true}
	if f == HTML && len(g.stream.Samples)+len(g.stream.Kubelet) > 0 && (!g.neverPassed || len(g.lead.Starts) > 0) {
		section.Add(g.timelinePlot())
		if g.record.Load != nil {
			section.Add(g.record.loadPlot())
		}
	}
	if g.lead.Samples > 0 && !g.neverPassed {
		section.Add(g.latencyBlocks(f)...)
	}
	section.Add(g.probeSections(f)...)
	return section
}

func (g streamGroup) latencyBlocks(f Format) []doc.Block {
	histogram := drawn(g.histogram())
	if f == HTML {
		return []doc.Block{g.percentileTable(), doc.Beside{{g.percentilePlot()}, append(histogram, drawn(g.timePartBars())...)}}
	}
	var facts doc.Facts
	facts.Add("On average", g.timePartsSentence())
	return slices.Concat([]doc.Block{g.percentileTable()}, histogram, []doc.Block{facts})
}

// drawn leaves out bars of which there are none.
func drawn(bars doc.Bars) []doc.Block {
	if len(bars.Rows) == 0 {
		return nil
	}
	return []doc.Block{bars}
}

func (g streamGroup) percentileTable() doc.Table {
	table := doc.Table{TextColumns: 1, Head: slices.Concat([]string{"", "samples"}, percentileHeads)}
	add := func(name string, figures Figures, verdict Verdict) {
		table.Add(verdict.alarm(), slices.Concat([]string{name, words.Int(figures.Samples)}, figures.Latency.percentiles())...)
	}
	for _, stage := range g.lead.ByStage {
		// Recovery is worth a line only where there was something to recover from.
		if !g.record.isStage(stage.Stage, StageRecovery) || !g.passes() {
			add(g.record.stageName(stage.Stage), stage.Figures, stage.Verdict)
		}
	}
	if len(table.Rows) == 0 {
		add("all", g.lead.Figures, g.lead.Verdict)
	}
	return table
}

// mainStages are those that a probe's own figures are of: the measured ones,
// else the step of a limit search that held, else the idle one.
func (r *Record) mainStages(p Probe) []Stage {
	for _, kind := range []StageKind{StageMeasured, StageLimitStep, StageIdle} {
		var stages []Stage
		for _, figures := range p.ByStage {
			if r.isStage(figures.Stage, kind) {
				stages = append(stages, r.Stages[figures.Stage])
			}
		}
		if stages != nil {
			return stages
		}
	}
	return nil
}

const whenIdle = "when idle"

// when names the lead probe's main stages.
func (g streamGroup) when() string {
	switch stages := g.record.mainStages(g.lead); {
	case stages == nil || stages[0].Kind == StageIdle:
		return whenIdle
	case stages[0].Kind == StageLimitStep && stages[0].Load != nil:
		return "at " + stages[0].Load.pace()
	case g.record.Load == nil:
		return "without load"
	default:
		return "under load"
	}
}

// timeouts labels each timeout that the probes have.
func (g streamGroup) timeouts() map[Millis]string {
	roles := map[Millis][]string{}
	for _, p := range g.probes {
		if p.Settings != nil {
			timeout := millisOfSeconds(p.Settings.TimeoutSeconds)
			roles[timeout] = append(roles[timeout], string(p.Role))
		}
	}
	labels := map[Millis]string{}
	for timeout, of := range roles {
		labels[timeout] = "timeout " + timeout.round()
		if len(roles) > 1 {
			labels[timeout] = words.List(slices.Compact(of), "and") + " " + labels[timeout]
		}
	}
	return labels
}

// timePart is a part of a request's time.
type timePart struct {
	name string
	took Millis
}

// timeParts leaves out those that the handler does not have, or that are too short to show.
func (g streamGroup) timeParts() []timePart {
	if g.lead.Handler == targets.Exec {
		return nil
	}
	p := g.lead.Phases
	all := []timePart{{"connect", p.Connect}, {"TLS", p.TLS}, {"first byte", p.FirstByte}, {"body", p.Body}}
	return slices.DeleteFunc(all, func(p timePart) bool { return p.took < 0.05 })
}

func (g streamGroup) timePartsSentence() string {
	var parts []string
	for _, part := range g.timeParts() {
		parts = append(parts, fmt.Sprintf("%s %s", part.name, part.took))
	}
	return strings.Join(parts, ", ")
}
