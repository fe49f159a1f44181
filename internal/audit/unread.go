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

// unreadWords say what each source is, what stays unknown without it, and how to get it.
var unreadWords = map[report.Evidence][3]string{
	report.EvidenceWorkloads: {"some workloads", "Those without a pod are left out.", "Ask for list on them."},
	report.EvidencePods:      {"the pods", "Only settings were judged.", "Ask for list on pods."},
	report.EvidenceServices:  {"the Services", "A missing readiness probe is not reported.", "Ask for list on services."},
	report.EvidenceEvents:    {"the events", "Only they prove that a probe killed a container.", "Ask for list on events."},
	report.EvidenceCounters: {
		"the kubelet's probe counters", "Without them a probe that is near its timeout looks healthy.",
		"Point --prometheus at a Prometheus that scrapes the kubelet. Reading them from the nodes takes get on nodes/proxy, which also allows running commands in pods, so do not grant it for this.",
	},
}

// Unread has a doubt for each source that could not be read: no data is not a pass.
func Unread(h *report.History) []findings.Conclusion {
	return lo.Map(h.Unread, func(u report.Unread, _ int) findings.Conclusion {
		text, known := unreadWords[u.Evidence]
		what := lo.Ternary(known, text[0], string(u.Evidence))
		return findings.Conclusion{
			Kind: findings.NotRead, Effect: findings.Doubt, Reason: what + " could not be read", Evidence: u.Reason,
			Message: fmt.Sprintf("%s could not be read: %s. %s", words.Capitalised(what), u.Reason, text[1]), Remedy: text[2],
		}
	})
}

// Gaps is for a workload of which the sources that were read say too little. That is a doubt only if it has probes to judge.
func Gaps(h *report.History, w report.Workload, hasProbes bool) []findings.Conclusion {
	c := absentPods(h, w)
	if c.Evidence == "" && hasProbes {
		c.Evidence, c.Remedy = absentResults(h, w)
	}
	if c.Evidence == "" || !wasRead(h, report.EvidencePods) {
		return nil
	}
	c.Kind, c.Effect, c.Workload, c.Namespace = findings.NotRead, lo.Ternary(hasProbes, findings.Doubt, findings.NoEffect), w.Name, w.Namespace
	c.Reason, c.Message = "there is too little evidence on "+w.Name, fmt.Sprintf("Too little is known of %s: %s.", w.Name, c.Evidence)
	return []findings.Conclusion{c}
}

func wasRead(h *report.History, source report.Evidence) bool {
	return !slices.ContainsFunc(h.Unread, func(u report.Unread) bool { return u.Evidence == source })
}

// absentPods finds pods that do not run. Those that do may be of an older revision, so they do not speak for them.
func absentPods(h *report.History, w report.Workload) findings.Conclusion {
	if w.Pods < w.Replicas {
		return findings.Conclusion{
			Evidence: fmt.Sprintf("it has %d of its %s", w.Pods, words.Count(w.Replicas, "pod")),
			Remedy:   "No probe is the cause. This shows whether a quota or a policy refuses the others.",
			Snippet:  "kubectl get events" + flagsFor(h, w) + " --field-selector reason=FailedCreate",
		}
	}
	if c, found := lo.Find(w.Containers, func(c report.ContainerHistory) bool { return cannotStart(c, h.ReadAt) }); found {
		return findings.Conclusion{
			Evidence: fmt.Sprintf("container %s of pod %s has never run (%s)", c.Container, c.Pod, cmp.Or(c.Waiting, "Pending")),
			Remedy:   "No probe is the cause. This shows what it waits for.",
			Snippet:  "kubectl describe pod " + words.ForShell(c.Pod) + flagsFor(h, w),
		}
	}
	return findings.Conclusion{}
}

// absentResults finds pods whose probes have left too little to judge.
func absentResults(h *report.History, w report.Workload) (gap, remedy string) {
	const later = "Audit it again once it has run for some minutes."
	// A pass of a startup probe says nothing of the running app.
	probes := lo.FlatMap(w.Containers, func(c report.ContainerHistory, _ int) []report.ProbeHistory {
		return lo.Reject(c.Probes, func(p report.ProbeHistory, _ int) bool { return p.Role == targets.Startup })
	})
	switch {
	case w.Pods == 0:
	case !slices.ContainsFunc(w.Containers, func(c report.ContainerHistory) bool { return c.Started || c.LastExit != nil }):
		return "no container of it has finished starting", later
	case len(probes) == 0 || !wasRead(h, report.EvidenceCounters):
	case !slices.ContainsFunc(probes, func(p report.ProbeHistory) bool { return p.Counters != nil }):
		return "the kubelet's counters have none of its probes yet", later
	case !slices.ContainsFunc(probes, func(p report.ProbeHistory) bool { return len(lo.FromPtr(p.Counters).Buckets) > 0 }):
		return "the kubelet's counters have no durations of its probes", "Kubelets 1.37.0 to 1.37.2 give none, and a Prometheus may drop them."
	}
	return "", ""
}

// cannotStart holds for a container that has never run, and waits on an error or for longer than a start takes.
func cannotStart(c report.ContainerHistory, now time.Time) bool {
	onItsWay := slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.Waiting) && now.Sub(c.PodStarted) < usualStart
	return c.RunningSince.IsZero() && c.LastExit == nil && !onItsWay
}
