// Package audit draws conclusions from what a cluster already knows of its
// workloads: their status, their events and the kubelet's counters. The audit
// command and a run on a live pod share it. It has no clock and does no I/O.
//
// Each rule reads one container of one pod. Any evidence may be missing: the
// kubelet drops events of a pod that has many, and few users may read its
// counters. So a rule names a cause only where the evidence rules out the
// others, marks what it infers, and otherwise says that it cannot tell.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// DefaultSince is the age from which evidence is left out, unless the user says otherwise.
	DefaultSince = 24 * time.Hour
	// recent is how long events live by default. A fault within it is an error, and an older one a warning.
	recent = time.Hour
	// slack allows for times that Kubernetes rounds down to a second, and for the kubelet's own delays.
	slack = 2 * time.Second
)

// Finding is a conclusion about a workload's container, and about one of its probes if Role is set.
type Finding struct {
	findings.Conclusion
	Container string
	Role      targets.Role
	// Pods are those in which it was found, the worst first.
	Pods []string

	// command is the one that would settle it, given the flags that lead to the cluster.
	command func(target, flags string) string
	// restarts ranks the pods.
	restarts int
}

// IsRestart says that the finding is about a container that keeps ending.
func (f Finding) IsRestart() bool {
	return f.restarts > 0 && (f.Severity == findings.Error || f.Effect == findings.Doubt)
}

// container is one container of one pod, as the rules read it.
type container struct {
	report.ContainerHistory
	now        time.Time
	since      time.Duration
	eventsRead bool
	// alone says that no other container of the pod has a probe.
	alone bool
}

func (c container) age(moment time.Time) time.Duration { return c.now.Sub(moment) }

func (c container) ago(moment time.Time) string { return words.Age(c.age(moment)) + " ago" }

func (c container) running() bool { return !c.RunningSince.IsZero() }

// title is "container web of pod api-1".
func (c container) title() string { return "container " + c.Container + " of pod " + c.Pod }

func (c container) severityAt(moment time.Time) findings.Severity {
	return lo.Ternary(c.age(moment) <= recent, findings.Error, findings.Warning)
}

func (c container) probe(role targets.Role) (report.ProbeHistory, bool) {
	return lo.Find(c.Probes, func(p report.ProbeHistory) bool { return p.Role == role })
}

// check applies the rules. A container that keeps ending fails its probes as it
// goes down and comes up, which says nothing more about them.
func (c container) check() []Finding {
	found := c.restarts()
	if slices.ContainsFunc(found, Finding.IsRestart) {
		return found
	}
	for _, p := range c.Probes {
		for _, rule := range []func(report.ProbeHistory) *Finding{c.discards, c.neverReady, c.flaps, c.strayFailures, c.thinMargin} {
			if f := rule(p); f != nil {
				f.Role = p.Role
				found = append(found, *f)
				break
			}
		}
	}
	return found
}

// Check gives a workload's findings, the worst first. What several replicas share is one finding.
func Check(h *report.History, w report.Workload) []Finding {
	eventsRead := wasRead(h, report.EvidenceEvents)
	probed := lo.CountValuesBy(w.Containers, func(c report.ContainerHistory) string { return lo.Ternary(len(c.Probes) > 0, c.Pod, "") })
	var all []Finding
	for _, facts := range w.Containers {
		c := container{facts, h.ReadAt, time.Duration(h.SinceSeconds) * time.Second, eventsRead, probed[facts.Pod] == 1}
		for _, f := range c.check() {
			f.Container, f.Pods, f.Severity = c.Container, []string{c.Pod}, cmp.Or(f.Severity, f.Kind.Severity)
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(compare(a.Kind, a.Severity, b.Kind, b.Severity), b.restarts-a.restarts)
	})

	sameFault := func(f Finding) [3]string { return [3]string{f.Kind.ID, f.Container, string(f.Role)} }
	return lo.Map(lo.PartitionBy(all, sameFault), func(same []Finding, _ int) Finding { return merge(same, w, flagsFor(h, w)) })
}

// flagsFor leads a command to the workload's namespace and cluster.
func flagsFor(h *report.History, w report.Workload) string {
	return " -n " + words.ForShell(w.Namespace) + lo.Ternary(h.Context == "", "", " --context "+words.ForShell(h.Context))
}

func merge(same []Finding, w report.Workload, flags string) Finding {
	f := same[0]
	f.Workload, f.Namespace, f.Pods = w.Name, w.Namespace, lo.Map(same, func(f Finding, _ int) string { return f.Pods[0] })
	f.Snippet = f.command(words.ForShell(lo.Ternary(len(same) < w.Pods || w.Unnamed, "pod/"+f.Pods[0], w.Name)), flags)
	switch {
	case w.Pods <= 1:
	case len(same) == 1:
		f.Evidence += fmt.Sprintf("; only pod %s of %d", f.Pods[0], w.Pods)
		f.Message += fmt.Sprintf(" It is the only one of %d replicas with this fault, so look at its node and its share of the traffic too.", w.Pods)
	default:
		f.Evidence += fmt.Sprintf("; %d of %d pods", len(same), w.Pods)
		f.Message += fmt.Sprintf(" %d of %d replicas have this fault.", len(same), w.Pods)
	}
	return f
}

// probebench is a command of probebench's own on the workload, or on the pod where only some have the fault.
func probebench(command, options string) func(target, flags string) string {
	return func(target, flags string) string { return "probebench " + command + " " + target + flags + options }
}

// watch samples the live pod under its real traffic, and adds none.
var watch = probebench("run", " -d 10m")

func (c container) kubectl(command, options string) func(target, flags string) string {
	return func(_, flags string) string {
		return "kubectl " + command + " " + words.ForShell(c.Pod) + flags + options
	}
}
