package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// baselineSection sets the run beside an earlier one.
func baselineSection(r *Record) []doc.Block {
	b := r.Baseline
	if b == nil {
		return nil
	}
	section := doc.Section{Title: "Baseline"}
	if !b.StartedAt.IsZero() {
		section.Aside = "run of " + b.StartedAt.UTC().Format(timeLayout)
	}
	if len(b.Rows) > 0 {
		table := doc.Table{TextColumns: 1, Head: []string{"", "p50 before", "p50 now", "p99 before", "p99 now", ""}}
		for _, rows := range lo.PartitionBy(b.Rows, func(row ComparisonRow) string { return row.Probe }) {
			table.Rows = append(table.Rows, doc.Row{Heading: rows[0].Probe})
			for _, row := range rows {
				tone, change := doc.Tone(""), ""
				if row.Slower {
					tone, change = doc.Bad, "slower"
				}
				before, after := row.Before.percentiles(), row.After.percentiles()
				stage := string(row.Stage)
				if row.Stage == StageMeasured && r.Load != nil {
					stage = "under load"
				}
				table.Add(tone, stage, before[0], after[0], before[2], after[2], change)
			}
		}
		section.Add(table)
	}
	var facts doc.Facts
	facts.Add("Not compared", b.Differences...)
	section.Add(facts)
	return []doc.Block{section}
}

// podSection sets what the cluster says beside the prediction, and says how the app was reached.
func podSection(r *Record) []doc.Block {
	section := doc.Section{Title: "Route", Folded: true}
	var facts doc.Facts
	facts.Add("Reached", r.Route.sentence())
	hasMessages := func(p Probe) bool { return p.Message != "" || p.Assessment != nil && len(p.Events) > 0 }
	// The first release left StandIn out.
	namesStandIn := func(s Stream) bool { return r.Pod == nil && strings.Contains(s.Endpoint, StandInIP+":") }
	if (lo.FromPtr(r.Route).StandIn || slices.ContainsFunc(r.Streams, namesStandIn)) && slices.ContainsFunc(r.Probes, hasMessages) {
		facts.Add("Pod IP", StandInIP+" in the messages is a stand-in; nothing is sent there")
	}
	facts.Add("Container", r.Container.sentence())
	if pod := r.Pod; pod != nil {
		section.Title, section.Aside = "Live pod", pod.Namespace+"/"+pod.Name
		if pod.Node != "" {
			section.Aside += " on " + pod.Node
		}
		facts.Add("Copy of", pod.CloneOf)
		for _, c := range pod.Containers {
			facts.Add("Container", c.sentence())
		}
		facts.Add("Real events", eventLines(pod.Events, lo.FromPtr(r.History).ReadAt)...)
		facts.Add("Note", pod.Notes...)
	}
	if len(facts) == 0 && r.Pod == nil {
		return nil
	}
	section.Add(facts)
	return []doc.Block{section}
}

func (r *Route) sentence() string {
	if r == nil {
		return ""
	}
	var parts []string
	if r.Address != "" {
		parts = append(parts, "at "+r.Address)
	}
	switch {
	case r.Via == ViaJob:
		parts = append(parts, "from a Job in the cluster")
	case r.Via == ViaPortForward && r.TunnelDelay == nil:
		parts = append(parts, "through a port-forward")
	case r.Via == ViaPortForward:
		parts = append(parts, fmt.Sprintf("through a port-forward, which adds %s (p99 %s)", r.TunnelDelay.P50, r.TunnelDelay.P99))
	}
	if parts != nil && r.KubeletVersion != "" {
		parts = append(parts, "with the requests of kubelet "+r.KubeletVersion)
	}
	return strings.Join(parts, ", ")
}

func (c *LocalContainer) sentence() string {
	if c == nil {
		return ""
	}
	sentence := fmt.Sprintf("%s, run by %s; CPU limit %s, memory limit %s", c.Image, c.Engine, lo.CoalesceOrEmpty(c.CPULimit, "none"), lo.CoalesceOrEmpty(c.MemoryLimit, "none"))
	return sentence + c.Facts.throttling()
}

func (c PodContainer) throttling() string {
	share := lo.FromPtr(c.ThrottledShare)
	return lo.Ternary(share > 0, "; CPU throttled in "+words.Percent(share)+" of periods", "")
}

func (c PodContainer) sentence() string {
	during := "none during it"
	if n := c.RestartsAfter - c.RestartsBefore; n > 0 {
		during = strconv.Itoa(n) + " during it"
	}
	sentence := fmt.Sprintf("%s: %s before the run, %s", c.Name, words.Count(c.RestartsBefore, "restart"), during)
	if c.RestartsBefore == 0 {
		sentence = fmt.Sprintf("%s: no restart before the run, %s", c.Name, during)
	}
	sentence += c.throttling()
	for _, port := range c.LoopbackPorts {
		sentence += fmt.Sprintf("; port %d listens on loopback only", port)
	}
	return sentence
}
