package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

// mostQuiet bounds the rows of workloads without an error or a warning, and mostReplicas those of one workload's pods.
const mostQuiet, mostReplicas = 30, 20

// auditBlocks tell one workload's story, or rank several.
func auditBlocks(r *Record, f Format) []doc.Block {
	workloads := lo.FromPtr(r.History).Workloads
	if len(workloads) == 1 {
		weighty, slight := findingSections(r)
		return slices.Concat(weighty, r.History.replicaSection(), r.History.kubeletSections(), listingSection(r), slight)
	}
	own, general := lo.FilterReject(r.Findings, func(f Finding, _ int) bool { return f.Workload != "" })
	unread, _ := findingSections(&Record{Command: r.Command, Findings: general})
	blocks := append(rankingSection(workloads, own), unread...)
	if details, _ := findingSections(&Record{Command: r.Command, Probes: r.Probes, Findings: own}); f != Text && len(details) > 0 {
		blocks = append(blocks, doc.Section{Title: "Findings in full", Folded: true, Blocks: details})
	}
	return blocks
}

func rankingSection(workloads []Workload, found []Finding) []doc.Block {
	if len(workloads) == 0 {
		return nil
	}
	weighty := lo.GroupBy(lo.Reject(found, func(f Finding, _ int) bool { return f.Waived || f.Severity == SeverityNote }),
		func(f Finding) [2]string { return [2]string{f.Namespace, f.Workload} })
	oneNamespace := lo.EveryBy(workloads, func(w Workload) bool { return w.Namespace == workloads[0].Namespace })
	table, quiet := doc.Table{TextColumns: 2, Head: []string{"what is happening", "evidence"}}, 0
	for _, w := range workloads {
		name, own := lo.Ternary(oneNamespace, w.Name, w.Name+" -n "+w.Namespace), weighty[[2]string{w.Namespace, w.Name}]
		if len(own) > 0 {
			table.Rows = append(table.Rows, findingRows(name+lo.Ternary(w.Pods == 0, " (no pod seen)", ""), own)...)
			continue
		}
		if quiet++; quiet == 1 {
			table.Rows = append(table.Rows, doc.Row{Heading: "Without an error or a warning"})
		}
		if quiet <= mostQuiet {
			table.Add("", w.standing(), name+": "+w.margin())
		}
	}
	footer := "probebench audit TYPE/NAME tells one workload's story."
	if quiet > mostQuiet {
		footer = fmt.Sprintf("%s more have no error or warning. %s", words.Int(quiet-mostQuiet), footer)
	}
	return []doc.Block{doc.Section{
		Title: "Workloads, the worst first", Aside: lo.Ternary(oneNamespace, "namespace "+workloads[0].Namespace, ""),
		Blocks: []doc.Block{table, doc.Span{Text: footer, Tone: doc.Quiet}},
	}}
}

// findingRows has a workload's name, a row for each of its findings, and then the command that settles the first.
func findingRows(name string, found []Finding) []doc.Row {
	rows := []doc.Row{{Heading: name}}
	for _, f := range lo.UniqBy(found, func(f Finding) [2]string { return [2]string{string(f.ID), f.Evidence} }) {
		evidence := lo.Ternary(f.Severity == SeverityWarning, "warning: ", "") + cmp.Or(f.Evidence, f.Message) + lo.Ternary(f.Basis == Inferred, " (inferred)", "")
		rows = append(rows, doc.Row{Cells: []doc.Span{{Text: string(f.ID), Tone: f.badge().Tone}, {Text: evidence}}})
	}
	first := found[0]
	if first.Evidence == "" || first.Snippet == "" {
		return rows
	}
	return append(rows, doc.Row{Command: first.Snippet})
}

// standing is for a workload without a finding. One without a probe has earned no pass.
func (w Workload) standing() string {
	switch {
	case w.Pods > 0 && !w.HasEvidence():
		return "not judged"
	case w.Verdict == Pass:
		return "no fault"
	}
	return "too little known"
}

// margin sets the slowest of a workload's passes beside its timeout.
func (w Workload) margin() string {
	var slowest Bucket
	var timeout int
	for _, p := range lo.FlatMap(w.Containers, func(c ContainerHistory, _ int) []ProbeHistory { return c.Probes }) {
		last := lo.LastOrEmpty(lo.FromPtr(p.Counters).Buckets)
		if last.Count > 0 && p.Role != targets.Startup && (timeout == 0 || last.Above/Millis(p.Settings.TimeoutSeconds) > slowest.Above/Millis(timeout)) {
			slowest, timeout = last, p.Settings.TimeoutSeconds
		}
	}
	switch {
	case w.Pods == 0:
		return "no pod seen; settings only"
	case !w.HasEvidence():
		return "no probe, and no restart"
	case timeout == 0:
		return "latency unknown"
	}
	return fmt.Sprintf("slowest pass %s; timeout %s", slowest.label(), seconds(timeout))
}

func (b Bucket) label() string {
	return lo.Ternary(b.UpTo == 0, "over "+b.Above.round(), "up to "+b.UpTo.round())
}

func (h *History) ago(moment time.Time) string { return words.Age(h.ReadAt.Sub(moment)) + " ago" }

// replicaSection lists the containers of the one workload, those with the most restarts first.
func (h *History) replicaSection() []doc.Block {
	if h == nil || len(h.Workloads) != 1 || len(h.Workloads[0].Containers) == 0 {
		return nil
	}
	containers := slices.SortedStableFunc(slices.Values(h.Workloads[0].Containers), func(a, b ContainerHistory) int { return b.Restarts - a.Restarts })
	table := doc.Table{TextColumns: 4, Head: []string{"pod/container", "state", "restarts", "last exit"}}
	for _, c := range containers[:min(len(containers), mostReplicas)] {
		state, exit := cmp.Or(c.Waiting, "not running"), ""
		if !c.RunningSince.IsZero() {
			state = lo.Ternary(c.Ready, "ready", "unready") + ", up " + words.Age(h.ReadAt.Sub(c.RunningSince))
		}
		if e := c.LastExit; e != nil {
			exit = fmt.Sprintf("%s (%d), %s", e.Reason, e.Status, h.ago(e.FinishedAt))
		}
		table.Add("", c.Pod+"/"+c.Container, state, words.Int(c.Restarts), exit)
	}
	return []doc.Block{doc.Section{Title: "Replicas", Aside: words.Count(h.Workloads[0].Pods, "pod"), Folded: true, Blocks: []doc.Block{table}}}
}

// kubeletSections add up what the real kubelet has said of each probe, over the replicas that have the same settings.
func (h *History) kubeletSections() (sections []doc.Block) {
	type named struct {
		container string
		ProbeHistory
	}
	all := lo.FlatMap(h.Workloads[0].Containers, func(c ContainerHistory, _ int) []named {
		return lo.Map(c.Probes, func(p ProbeHistory, _ int) named { return named{c.Container, p} })
	})
	for _, same := range lo.PartitionBy(all, func(p named) string { return fmt.Sprint(p.container, p.Role, p.Settings) }) {
		probes := lo.Map(same, func(p named, _ int) ProbeHistory { return p.ProbeHistory })
		sections = append(sections, doc.Section{Title: same[0].container + "/" + string(same[0].Role), Aside: "as the real kubelet met it", Blocks: h.probeBlocks(probes)})
	}
	return sections
}

func (h *History) probeBlocks(probes []ProbeHistory) []doc.Block {
	counters := lo.FilterMap(probes, func(p ProbeHistory, _ int) (Counters, bool) { return lo.FromPtr(p.Counters), p.Counters != nil })
	var facts doc.Facts
	facts.Add("Settings", settingsSentence(probes[0].Settings))
	if len(counters) > 0 {
		facts.Add("Counted", fmt.Sprintf("%s passed and %s failed, starts included",
			words.Int(lo.SumBy(counters, func(c Counters) int { return c.Passed })), words.Int(lo.SumBy(counters, func(c Counters) int { return c.Failed }))))
	}
	misses := lo.FlatMap(probes, func(p ProbeHistory, _ int) []MissEvent { return p.Misses })
	slices.SortStableFunc(misses, func(a, b MissEvent) int { return b.Last.Compare(a.Last) })
	facts.Add("Real events", lo.Map(misses[:min(len(misses), 3)], func(m MissEvent, _ int) string {
		return fmt.Sprintf("%s (x%d, last %s)", m.Message, m.Count, h.ago(m.Last))
	})...)

	buckets := lo.FlatMap(counters, func(c Counters, _ int) []Bucket { return c.Buckets })
	if len(buckets) == 0 {
		return []doc.Block{facts}
	}
	return []doc.Block{facts, bucketBars(buckets, probes[0].Settings.TimeoutSeconds)}
}

// bucketBars draws the kubelet's histogram with the timeout in it.
func bucketBars(buckets []Bucket, timeoutSeconds int) doc.Bars {
	count := func(buckets []Bucket) int { return lo.SumBy(buckets, func(b Bucket) int { return b.Count }) }
	slices.SortStableFunc(buckets, func(a, b Bucket) int { return cmp.Compare(a.Above, b.Above) })
	bars, timeout := doc.Bars{Title: "Durations of the passes. The kubelet does not time a failure."}, millisOfSeconds(timeoutSeconds)
	within := 0
	for _, same := range lo.PartitionBy(buckets, Bucket.label) {
		bars.Rows = append(bars.Rows, doc.Bar{
			Label: strings.TrimPrefix(same[0].label(), "up to "), Value: words.Int(count(same)), Share: float64(count(same)) / float64(max(count(buckets), 1)),
			Tone: lo.Ternary(same[0].Above >= timeout/2, doc.Unsure, doc.Good),
		})
		within += lo.Ternary(same[0].Above < timeout, 1, 0)
	}
	bars.Rows = slices.Insert(bars.Rows, within, doc.Bar{Label: "timeout " + seconds(timeoutSeconds), Tone: doc.Bad, Rule: true})
	return bars
}
