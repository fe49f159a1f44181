package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/probebench/probebench/report/internal/doc"
)

// streamGroup is the probes that send the same request, and so share their latencies.
type streamGroup struct {
	record *Record
	stream Stream
	probes []Probe
	// lead is the probe that was judged in the most stages.
	lead Probe
}

func streamGroups(r *Record) []streamGroup {
	assessed := slices.DeleteFunc(slices.Clone(r.Probes), func(p Probe) bool { return p.Assessment == nil || p.Skipped != nil })
	streams := map[string]Stream{}
	for _, stream := range r.Streams {
		streams[stream.ID] = stream
	}
	var groups []streamGroup
	for _, probes := range groupBy(assessed, func(p Probe) string { return cmp.Or(p.Stream, p.ID) }) {
		lead := slices.MaxFunc(probes, func(a, b Probe) int { return cmp.Compare(len(a.ByStage), len(b.ByStage)) })
		groups = append(groups, streamGroup{r, streams[lead.Stream], probes, lead})
	}
	return groups
}

func (g streamGroup) passes() bool {
	return !slices.ContainsFunc(g.probes, func(p Probe) bool { return p.Verdict != Pass })
}

func (g streamGroup) section(f Format) doc.Section {
	section := doc.Section{Title: g.lead.request(), Aside: g.lead.owner(), Folded: true}
	if f == HTML && len(g.stream.Samples)+len(g.stream.Kubelet) > 0 {
		section.Add(g.timelinePlot())
		if g.record.Load != nil {
			section.Add(g.record.loadPlot())
		}
	}
	if g.lead.Samples > 0 {
		section.Add(g.latencyBlocks(f)...)
	}
	section.Add(g.probeSections(f)...)
	return section
}

func (g streamGroup) latencyBlocks(f Format) []doc.Block {
	histogram := drawn(g.histogram())
	if f == HTML {
		return []doc.Block{doc.Beside{{g.percentileTable(), g.percentilePlot()}, append(histogram, drawn(g.phaseBars())...)}}
	}
	var facts doc.Facts
	facts.Add("On average", g.lead.Phases.sentence())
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
		table.Add(verdict.alarm(), slices.Concat([]string{name, grouped(figures.Samples)}, figures.Latency.percentiles())...)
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

func (g streamGroup) measured() bool {
	return slices.ContainsFunc(g.lead.ByStage, func(s StageFigures) bool { return g.record.isStage(s.Stage, StageMeasured) })
}

// when says which stages the lead probe's own figures are of.
func (g streamGroup) when() string {
	switch {
	case !g.measured():
		return "when idle"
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
			labels[timeout] = series(slices.Compact(of), "and") + " " + labels[timeout]
		}
	}
	return labels
}

// histogram has buckets that get finer towards the usual timeouts, and an edge at each real one.
func (g streamGroup) histogram() doc.Bars {
	bars := doc.Bars{Title: "Share of the time " + g.when() + ", by latency"}
	h, err := g.lead.Latency.Histogram()
	if err != nil || h.TotalCount() == 0 {
		return bars
	}
	timeouts := g.timeouts()
	edges := slices.AppendSeq([]Millis{10, 100, 250, 500, 1000, 2000, 5000, 10_000, 20_000}, maps.Keys(timeouts))
	slices.Sort(edges)
	edges = slices.Compact(edges)

	counts := make([]int64, len(edges)+1)
	for _, bar := range h.Distribution() {
		// By its upper end, so that a request that was cut off at a timeout lies beyond it.
		bucket, _ := slices.BinarySearch(edges, Millis(bar.To+1)/1000)
		counts[bucket] += bar.Count
	}
	var tone doc.Tone
	for i, n := range counts {
		if n > 0 {
			share := float64(n) / float64(h.TotalCount())
			bars.Rows = append(bars.Rows, doc.Bar{Label: g.bucketName(edges, i), Share: share, Value: percent(share), Tone: tone})
		}
		if i < len(edges) && timeouts[edges[i]] != "" {
			bars.Rows = append(bars.Rows, doc.Bar{Label: timeouts[edges[i]], Rule: true, Tone: doc.Unsure})
			tone = doc.Bad
		}
	}
	return bars
}

func (g streamGroup) bucketName(edges []Millis, i int) string {
	atLeast := g.lead.Latency.AtLeast
	switch {
	case i == 0:
		return "under " + edges[0].round()
	case i == len(edges) || atLeast > 0 && atLeast < edges[i]:
		return "≥ " + edges[i-1].round()
	default:
		return edges[i-1].round() + " to " + edges[i].round()
	}
}

type phase struct {
	name string
	took Millis
}

// list leaves out the phases that the handler does not have.
func (p Phases) list() []phase {
	all := []phase{{"connect", p.Connect}, {"TLS", p.TLS}, {"first byte", p.FirstByte}, {"body", p.Body}}
	return slices.DeleteFunc(all, func(p phase) bool { return p.took == 0 })
}

func (p Phases) sentence() string {
	var parts []string
	for _, phase := range p.list() {
		parts = append(parts, fmt.Sprintf("%s %s", phase.name, phase.took))
	}
	return strings.Join(parts, ", ")
}
