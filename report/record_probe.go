package report

import (
	"slices"
	"strings"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// Probe is one probe of a record.
type Probe struct {
	ID        string          `json:"id"`
	Source    string          `json:"source"`
	Namespace string          `json:"namespace"`
	Kind      string          `json:"kind"`
	Workload  string          `json:"workload"`
	Container string          `json:"container"`
	Role      targets.Role    `json:"role"`
	Handler   targets.Handler `json:"handler"`
	Port      int             `json:"port,omitempty"`
	Path      string          `json:"path,omitempty"`
	Service   string          `json:"service,omitempty"`
	TLS       bool            `json:"tls,omitempty"`
	// Program is the first word of an exec probe's command.
	Program    string `json:"program,omitempty"`
	Sidecar    bool   `json:"sidecar,omitempty"`
	CPULimit   string `json:"cpuLimit,omitempty"`
	KnowsPodIP bool   `json:"knowsPodIP,omitempty"`
	// HasStartupProbe says that the container has one, whether or not it is in the record.
	HasStartupProbe bool `json:"hasStartupProbe,omitempty"`
	// Absent says that the container has no such probe. It was sent so that one could be proposed, and is judged under that proposal.
	Absent bool `json:"absent,omitempty"`
	// NeverRestarts says that its restartPolicy is Never: a trip ends the container for good.
	NeverRestarts bool `json:"neverRestarts,omitempty"`
	// OutlivesTimeout says that its command starts others, which a runtime does not end at the timeout.
	OutlivesTimeout bool `json:"outlivesTimeout,omitempty"`
	// TryTimeout is set where Knative sends it, and gives each try only this long.
	TryTimeout Millis `json:"tryTimeoutMs,omitempty"`
	// Settings are the ones that were judged. They are nil for a probe to be
	// added, which sends the request of its container's liveness probe.
	Settings *targets.Settings `json:"settings"`
	// Declared and Fingerprint are the settings and the request as the target
	// has them, before any flag overrode them.
	Declared    *targets.Settings `json:"declared,omitempty"`
	Fingerprint string            `json:"fingerprint,omitempty"`
	// AddedHeaders says that --probe-header changed the request.
	AddedHeaders bool `json:"addedHeaders,omitempty"`
	// SentWith are the settings that the kubelet stream was sent with.
	SentWith *targets.Settings `json:"sentWith,omitempty"`
	// BetterCheck is YAML for a command that can notice a hang, where one is known.
	BetterCheck string `json:"betterCheck,omitempty"`
	// Skipped is the reason why the probe was not sent.
	Skipped *string `json:"skipped"`

	// Result and Message are the outcome of the probe command, the only one
	// that shows what came back.
	Result  prober.Outcome `json:"result,omitempty"`
	Message string         `json:"message,omitempty"`
	Took    Millis         `json:"tookMs,omitempty"`

	// Stream is the ID of the stream that sampled the probe's request.
	Stream string `json:"stream,omitempty"`
	// Assessment is set on every probe of a run, and on no other.
	*Assessment
}

// ProbeOf describes a target's probe, leaving out what must not be shared.
func ProbeOf(p targets.Probe) Probe {
	settings, declared := p.Settings, p.Settings
	probe := Probe{
		ID: p.ID(), Source: p.Source.String(), Namespace: p.Namespace, Kind: p.Kind, Workload: p.Workload,
		Container: p.Container.Name, Role: p.Role, Handler: p.Request.Handler, Port: p.Request.Port,
		Path: p.Request.Path, Service: p.Request.Service, TLS: p.Request.TLS,
		Sidecar: p.Container.Sidecar, CPULimit: p.Container.CPULimit, KnowsPodIP: p.Container.KnowsPodIP,
		HasStartupProbe: slices.Contains(p.Container.Roles, targets.Startup),
		NeverRestarts:   p.Container.NeverRestarts, TryTimeout: MillisOf(p.TryTimeout),
		Settings: &settings, Declared: &declared, Fingerprint: p.Request.Fingerprint(),
	}
	if len(p.Request.Command) > 0 {
		// A whole command line in one argument can begin with NAME=secret.
		words := slices.DeleteFunc(strings.Fields(p.Request.Command[0]), func(word string) bool { return strings.Contains(word, "=") })
		if len(words) > 0 {
			probe.Program = words[0]
		}
	}
	return probe
}

// Action is what probebench advises for a probe's settings.
type Action string

// Decline means that no setting helps, or that too little is known.
const (
	Keep    Action = "keep"
	Change  Action = "change"
	Add     Action = "add"
	Decline Action = "decline"
)

// Assessment is what was concluded about one probe.
type Assessment struct {
	Verdict Verdict `json:"verdict"`
	// Figures are of the measured stages, or of the idle one for a probe that
	// was not sent in those.
	Figures
	// ByStage has the idle, measured and recovery stages in which the probe was sent.
	ByStage []StageFigures `json:"byStage,omitempty"`
	// LongestStall is the longest time for which every sample missed.
	LongestStall Millis `json:"longestStallMs"`
	// CPUPerCheck is the mean cost of an exec probe's command.
	CPUPerCheck Millis `json:"cpuPerCheckMs,omitempty"`

	// TripShare is the share of the kubelet's possible phases at which the
	// replay trips, and Marks what happens at the worst of them.
	TripShare float64 `json:"tripShare"`
	Marks     []Mark  `json:"marks,omitempty"`
	Events    []Event `json:"events,omitempty"`
	// AlwaysFails says that no sample behind Figures passed in time. The probe
	// then trips if that goes on, however short the run was for its period.
	AlwaysFails bool `json:"alwaysFails,omitempty"`
	// RestartsPerHour counts turns to unready for a readiness probe. It is nil
	// where the run saw no miss to build on, or the pod would simply stay unready.
	RestartsPerHour *Rate `json:"restartsPerHour"`

	Starts []StartResult `json:"starts,omitempty"`
	Hang   *HangResult   `json:"hang,omitempty"`

	Action      Action            `json:"action"`
	Reason      string            `json:"reason"`
	Recommended *targets.Settings `json:"recommended"`
	// Alternatives also keep the kubelet from acting, at a price.
	Alternatives []Alternative `json:"alternatives,omitempty"`
	// Grid tries timeouts against thresholds, at the probe's own period.
	Grid []GridCell `json:"grid,omitempty"`
}

// Alternative is settings under which probes go on missing, but not often enough in a row to trip.
type Alternative struct {
	Settings targets.Settings `json:"settings"`
	// MaxMissRate is what a gate must then allow, from 0 to 1.
	MaxMissRate float64 `json:"maxMissRate"`
	// Reason gives the price, in a sentence.
	Reason string `json:"reason"`
}

// Figures describe a probe's samples under its settings.
type Figures struct {
	Samples   int `json:"samples"`
	Timeouts  int `json:"timeouts"`
	Failures  int `json:"failures"`
	Discarded int `json:"discarded"`
	// MissRate is the share of the time, from 0 to 1, that those three stand for.
	MissRate float64 `json:"missRate"`
	Latency  Latency `json:"latencyMs"`
	Phases   Phases  `json:"phasesMs"`
}

// StageFigures are a probe's figures in the stage Record.Stages[Stage].
type StageFigures struct {
	Stage   int     `json:"stage"`
	Verdict Verdict `json:"verdict"`
	Figures
}

// Phases say where the time went, on average.
type Phases struct {
	Connect   Millis `json:"connect"`
	TLS       Millis `json:"tls"`
	FirstByte Millis `json:"firstByte"`
	Body      Millis `json:"body"`
}

// MarkKind is something that the kubelet does to a container.
type MarkKind string

// Only a readiness probe leads to Unready and Ready. A later release may add kinds.
const (
	MarkRestart MarkKind = "restart"
	MarkUnready MarkKind = "unready"
	MarkReady   MarkKind = "ready"
)

// Mark is a moment at which the kubelet would act.
type Mark struct {
	At   Millis   `json:"atMs"`
	Kind MarkKind `json:"kind"`
}

// Event is a line of what kubectl describe shows.
type Event struct {
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Count   int    `json:"count"`
	// Predicted says that no kubelet wrote it: it is what one would.
	Predicted bool `json:"predicted,omitempty"`
	// Last is when a real one was last written.
	Last time.Time `json:"last,omitzero"`
}

// Rate is an estimate with its range, and the number of episodes of misses that it rests on.
type Rate struct {
	Estimate float64 `json:"estimate"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
	Episodes int     `json:"episodes"`
}

// StartResult is one cold start as a probe saw it. Its times count from the container's start.
type StartResult struct {
	// FirstAnswer is the first success, and Settled the one after which no
	// sample missed. They are 0 where there was none.
	FirstAnswer Millis `json:"firstAnswerMs"`
	Settled     Millis `json:"settledMs"`
	// KillShare is the share of the kubelet's phases at which it would kill
	// the container, between KilledFrom and KilledUntil.
	KillShare   float64 `json:"killShare"`
	KilledFrom  Millis  `json:"killedFromMs,omitempty"`
	KilledUntil Millis  `json:"killedUntilMs,omitempty"`
}

// HangResult is how a probe took a frozen app. Its times count from the
// freeze, and are 0 for what did not happen.
type HangResult struct {
	Frozen       Millis `json:"frozenMs"`
	Probes       int    `json:"probes"`
	FirstFailure Millis `json:"firstFailureMs"`
	Tripped      Millis `json:"trippedMs"`
}

// GridCell says how one pair of settings does on the measured timeline.
type GridCell struct {
	TimeoutSeconds   int `json:"timeoutSeconds"`
	FailureThreshold int `json:"failureThreshold"`
	// Trips says that the replay trips; Passes that it does not, and that misses are within the gate.
	Trips         bool    `json:"trips"`
	Passes        bool    `json:"passes"`
	MissRate      float64 `json:"missRate"`
	DetectSeconds int     `json:"detectSeconds"`
}
