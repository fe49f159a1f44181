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
		"Give --prometheus URL. Reading them from the nodes takes get on nodes/proxy, which also allows running commands in pods, so do not grant it for this.",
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

// Gaps is for a workload with probes, of which the sources that were read say too little.
func Gaps(h *report.History, w report.Workload) []findings.Conclusion {
	unread := func(source report.Evidence) bool {
		return slices.ContainsFunc(h.Unread, func(u report.Unread) bool { return u.Evidence == source })
	}
	// A pass of a startup probe says nothing of the running app.
	probes := lo.FlatMap(w.Containers, func(c report.ContainerHistory, _ int) []report.ProbeHistory {
		return lo.Reject(c.Probes, func(p report.ProbeHistory, _ int) bool { return p.Role == targets.Startup })
	})
	stuck, isStuck := lo.Find(w.Containers, func(c report.ContainerHistory) bool { return cannotStart(c, h.ReadAt) })
	gap, remedy := "", "Audit it again once it has run for some minutes."
	switch {
	case unread(report.EvidencePods):
	case w.Pods < w.Replicas:
		gap = fmt.Sprintf("it has %d of its %s", w.Pods, words.Count(w.Replicas, "pod"))
		remedy = "A quota or an admission policy may refuse the others. kubectl get events says why."
	case w.Pods == 0:
	case isStuck:
		// The pods that do run may be of an older revision, so they do not speak for this one.
		gap = fmt.Sprintf("container %s of pod %s has never run (%s)", stuck.Container, stuck.Pod, cmp.Or(stuck.Waiting, "Pending"))
		remedy = "No probe is the cause. kubectl describe pod says what it waits for."
	case !slices.ContainsFunc(w.Containers, func(c report.ContainerHistory) bool { return c.Started || c.LastExit != nil }):
		gap = "no container of it has finished starting"
	case len(probes) == 0 || unread(report.EvidenceCounters):
	case !slices.ContainsFunc(probes, func(p report.ProbeHistory) bool { return p.Counters != nil }):
		gap = "the kubelet's counters have none of its probes yet"
	case !slices.ContainsFunc(probes, func(p report.ProbeHistory) bool { return len(lo.FromPtr(p.Counters).Buckets) > 0 }):
		gap, remedy = "the kubelet's counters have no durations of its probes", "Kubelets 1.37.0 to 1.37.2 give none, and a Prometheus may drop them."
	}
	if gap == "" {
		return nil
	}
	return []findings.Conclusion{{
		Kind: findings.NotRead, Effect: findings.Doubt, Workload: w.Name, Namespace: w.Namespace, Reason: "there is too little evidence on " + w.Name, Evidence: gap,
		Message: fmt.Sprintf("Too little is known of %s: %s.", w.Name, gap),
		Remedy:  remedy,
	}}
}

// cannotStart holds for a container that has never run, and waits on an error or for longer than a start takes.
func cannotStart(c report.ContainerHistory, now time.Time) bool {
	onItsWay := slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, c.Waiting) && now.Sub(c.PodStarted) < usualStart
	return c.RunningSince.IsZero() && c.LastExit == nil && !onItsWay
}
