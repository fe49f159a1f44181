package report

import (
	"slices"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// History is what a cluster knew of some live workloads at one moment. Its times are on the cluster's clocks.
type History struct {
	ReadAt time.Time `json:"readAt"`
	// SinceSeconds is the age from which evidence is left out.
	SinceSeconds int `json:"sinceSeconds"`
	// Context is the kubeconfig's context, where the user named one.
	Context string   `json:"context,omitempty"`
	Unread  []Unread `json:"unread,omitempty"`
	// Workloads are in the order of an audit's ranking, the worst first.
	Workloads []Workload `json:"workloads"`
}

// Evidence is a source of a [History].
type Evidence string

// EvidenceCounters are the kubelet's own counts and durations of probes. A later release may add sources.
const (
	EvidenceWorkloads Evidence = "workloads"
	EvidencePods      Evidence = "pods"
	EvidenceServices  Evidence = "services"
	EvidenceEvents    Evidence = "events"
	EvidenceCounters  Evidence = "counters"
)

// Unread says why some evidence is missing, in whole or in part.
type Unread struct {
	Evidence Evidence `json:"evidence"`
	Reason   string   `json:"reason"`
}

// Workload is one live workload of a [History].
type Workload struct {
	// Name is as in "deployment/api".
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Unnamed says that its type is none that TYPE/NAME takes, so that commands name one of its pods.
	Unnamed bool `json:"unnamed,omitempty"`
	// Pods counts those that have not ended, whether or not their containers have begun, and those that a probe ended.
	Pods int `json:"pods"`
	// Replicas is how many pods its spec asks for, where that is known.
	Replicas int `json:"replicas,omitempty"`
	// Verdict is set by an audit.
	Verdict Verdict `json:"verdict,omitempty"`
	// Containers has an entry for each pod's container that has a probe, has restarted, or does not run.
	Containers []ContainerHistory `json:"containers,omitempty"`
}

// HasEvidence says that one of its pods has a probe, or a container that has ended.
func (w Workload) HasEvidence() bool {
	return slices.ContainsFunc(w.Containers, func(c ContainerHistory) bool { return len(c.Probes) > 0 || c.LastExit != nil })
}

// ContainerHistory is what the cluster knew of one container of one pod.
type ContainerHistory struct {
	Pod         string    `json:"pod"`
	Container   string    `json:"container"`
	Node        string    `json:"node,omitempty"`
	PodStarted  time.Time `json:"podStarted,omitzero"`
	MemoryLimit string    `json:"memoryLimit,omitempty"`

	Restarts int `json:"restarts"`
	// RunningSince is zero unless it runs. Waiting is then the kubelet's reason, such as CrashLoopBackOff.
	RunningSince time.Time `json:"runningSince,omitzero"`
	Waiting      string    `json:"waiting,omitempty"`
	// Started says that its startup probe has passed, or that it has none.
	Started bool `json:"started"`
	Ready   bool `json:"ready"`
	// PodReady says that all of the pod's containers are ready, and ReadyChanged when that last changed.
	PodReady     bool      `json:"podReady"`
	ReadyChanged time.Time `json:"readyChanged,omitzero"`
	LastExit     *Exit     `json:"lastExit,omitempty"`
	// LastStart is the latest event of its start. It shows how far the pod's events go.
	LastStart time.Time `json:"lastStart,omitzero"`
	// LastStop is when the kubelet last stopped it for another reason than a probe.
	LastStop time.Time `json:"lastStop,omitzero"`

	// CountedAt is the time of its probes' counters, and zero where its node's were not read.
	CountedAt time.Time      `json:"countedAt,omitzero"`
	Probes    []ProbeHistory `json:"probes,omitempty"`
}

// Exit is how a container ended.
type Exit struct {
	// Reason is the runtime's, such as OOMKilled. It never names a probe.
	Reason     string    `json:"reason"`
	Status     int       `json:"status"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// ProbeHistory is what the real kubelet has said of one probe of one pod.
type ProbeHistory struct {
	Role     targets.Role     `json:"role"`
	Settings targets.Settings `json:"settings"`
	// GraceSeconds is how long the container may take to exit once this probe has tripped.
	GraceSeconds int `json:"graceSeconds"`
	// Kills counts the Killing events that name the probe. The kubelet drops events of a pod that has many.
	Kills    int         `json:"kills,omitempty"`
	LastKill time.Time   `json:"lastKill,omitzero"`
	Misses   []MissEvent `json:"misses,omitempty"`
	// Counters is nil where the kubelet has counted no result, or its counters were not read.
	Counters *Counters `json:"counters,omitempty"`
}

// MissEvent is one Unhealthy event, with its repeats.
type MissEvent struct {
	// Discarded says that the probe ended in an error, which the kubelet counts as no result.
	Discarded bool `json:"discarded,omitempty"`
	// Cause is empty where the kubelet's message does not tell.
	Cause  prober.Cause `json:"cause,omitempty"`
	Status int          `json:"status,omitempty"`
	// Message leaves out whatever the app sent.
	Message string    `json:"message"`
	Count   int       `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
}

// Counters are the kubelet's totals since the pod or the kubelet started.
type Counters struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Buckets time the passes only: a failure has no duration. Empty ones are left out.
	Buckets []Bucket `json:"buckets,omitempty"`
}

// Bucket counts the passes that took more than Above, and no more than UpTo. The last bucket has no UpTo.
type Bucket struct {
	Above Millis `json:"aboveMs"`
	UpTo  Millis `json:"upToMs,omitempty"`
	Count int    `json:"count"`
}
