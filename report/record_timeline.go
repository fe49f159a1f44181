package report

import (
	"net/http"

	"github.com/probebench/probebench/prober"
)

// StageKind says what a stage is for.
type StageKind string

// The kinds of stage, in the order in which a run has them. A later release may add kinds.
const (
	StageColdStart   StageKind = "cold-start"
	StageIdle        StageKind = "idle"
	StageSilence     StageKind = "silence"
	StageWarmup      StageKind = "warmup"
	StageMeasured    StageKind = "measured"
	StageLimitStep   StageKind = "limit-step"
	StagePaceTest    StageKind = "pace-test"
	StageRecovery    StageKind = "recovery"
	StageLostReplica StageKind = "lost-replica"
	StageHangTest    StageKind = "hang-test"
)

// Span is a stretch of a run.
type Span struct {
	Start Millis `json:"startMs"`
	End   Millis `json:"endMs"`
}

// Length is the time from Start to End.
func (s Span) Length() Millis { return s.End - s.Start }

// Stage is one part of a run. A cold start begins when the container does,
// and a hang test when the app is frozen.
type Stage struct {
	Kind StageKind `json:"kind"`
	Span
	// Verdict is set on measured stages and on the steps of a limit search.
	Verdict Verdict `json:"verdict,omitempty"`
	Load    *Load   `json:"load,omitempty"`
	// Ticks follow the load through the stage, about one a second.
	Ticks []LoadTick `json:"ticks,omitempty"`
	// Stopped says why the load was taken off early.
	Stopped StopReason `json:"stopped,omitempty"`
	// Repeated says that the samples were suspected of causing this stage's misses, so that it was run again.
	Repeated bool `json:"repeated,omitempty"`
	// Slowed marks that second run, which has fewer samples. A cold start that is Slowed began with the kubelet's probes alone.
	Slowed bool `json:"slowed,omitempty"`
	// Confirms marks a longer step, which tests the result of a limit search.
	Confirms bool `json:"confirms,omitempty"`
}

// CountsAs is the kind that the stage is judged as: a warm-up that endangered a live pod is a result.
func (s Stage) CountsAs() StageKind {
	if s.Kind == StageWarmup && s.Stopped != "" {
		return StageMeasured
	}
	return s.Kind
}

// StopReason is why probebench took the load off a live pod.
type StopReason string

// The first two mean that the real kubelet could soon have acted. A later release may add reasons.
const (
	StopProbeFailing StopReason = "probe-failing"
	StopBacklog      StopReason = "backlog"
	StopMemory       StopReason = "memory"
	StopExit         StopReason = "exit"
)

// Stream is every attempt of one request.
type Stream struct {
	ID string `json:"id"`
	// Endpoint is the URL, address or program, as the kubelet's messages name it.
	Endpoint string `json:"endpoint"`
	// Gap is the mean time between samples, and Cap how long one was waited for.
	Gap Millis `json:"gapMs"`
	Cap Millis `json:"capMs"`
	// Serial says that the stream waited for each answer, as the kubelet does, and had no kubelet stream beside it.
	Serial bool `json:"serial,omitempty"`
	// Crowded says that it became so because its samples caused misses.
	Crowded bool     `json:"crowded,omitempty"`
	Samples []Sample `json:"samples"`
	// Kubelet has the probes that were sent with the real period and timeout, by probe ID.
	Kubelet map[string][]Sample `json:"kubelet,omitempty"`
	// HostRejection is set where the app answers one Host header and not another.
	HostRejection *HostRejection `json:"hostRejection,omitempty"`
}

// HostRejection is a request that passed or failed by its Host header alone.
type HostRejection struct {
	Accepted string `json:"accepted"`
	Rejected string `json:"rejected"`
	// Status is 0 where the app closed the connection instead.
	Status int `json:"status"`
	// Adopted says that the stream went on with the accepted Host, since the
	// app is told its real pod IP and the rejected one was only a stand-in.
	Adopted bool `json:"adopted,omitempty"`
}

// Sample is one attempt, sent in the stage Record.Stages[Stage].
type Sample struct {
	Stage int    `json:"stage"`
	Due   Millis `json:"dueMs"`
	Sent  Millis `json:"sentMs"`
	// These count from Sent, as in [prober.Timing].
	Connected Millis `json:"connectedMs,omitempty"`
	Secured   Millis `json:"securedMs,omitempty"`
	Answered  Millis `json:"answeredMs,omitempty"`
	Finished  Millis `json:"finishedMs"`
	CPU       Millis `json:"cpuMs,omitempty"`

	// Outcome is what a kubelet that waited as long would have concluded.
	Outcome prober.Outcome `json:"outcome"`
	Cause   prober.Cause   `json:"cause,omitempty"`
	Status  int            `json:"status,omitempty"`
	Message string         `json:"message,omitempty"`
	// CutOff says that the attempt was given up, so Finished is a lower bound.
	CutOff bool `json:"cutOff,omitempty"`
	// Paced says that the sampler had slowed to the kubelet's pace after a 429.
	Paced bool `json:"paced,omitempty"`
}

// Result is the attempt as a prober gave it, without what a record must not hold.
func (s Sample) Result() prober.Result {
	return prober.Result{
		Outcome: s.Outcome, Cause: s.Cause, Status: s.Status, Summary: s.Message, TimedOut: s.CutOff, CPU: s.CPU.Duration(),
		Timing: prober.Timing{Connected: s.Connected.Duration(), Secured: s.Secured.Duration(), Answered: s.Answered.Duration(), Finished: s.Finished.Duration()},
	}
}

// RateLimited says that the app answered 429.
func (s Sample) RateLimited() bool {
	return s.Cause == prober.CauseStatus && s.Status == http.StatusTooManyRequests
}

// EndReason is why a run ended early.
type EndReason string

// Only EndHopeless is a planned ending: no timeout could save any probe.
const (
	EndInterrupted EndReason = "interrupted"
	EndHopeless    EndReason = "hopeless"
	EndNeverReady  EndReason = "never-ready"
	EndAppExited   EndReason = "app-exited"
	EndTargetLost  EndReason = "target-lost"
	EndStageFailed EndReason = "stage-failed"
)

// Ending says when and why a run ended early.
type Ending struct {
	At     Millis    `json:"atMs"`
	Reason EndReason `json:"reason"`
	// Detail is a clause such as "exit status 1".
	Detail string `json:"detail,omitempty"`
}

// Fault is a time in which probebench itself, or its route to the app, failed. It makes the run inconclusive.
type Fault struct {
	// ID is TunnelFault, GeneratorLimit or UnreachableFromJob.
	ID FindingID `json:"id"`
	Span
	Count   int    `json:"count"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Generator is how well probebench's own process kept time.
type Generator struct {
	// SchedulingDelay is how late its timers fired.
	SchedulingDelay Latency `json:"schedulingDelayMs"`
	// Pauses are the times in which it did not get to run, the longest if there were many.
	Pauses []Span `json:"pauses,omitempty"`
	// Cores is the CPU that it may use, and PeakCPU the share of that, from 0
	// to 1, which it used in its busiest few seconds.
	Cores   float64 `json:"cores"`
	PeakCPU float64 `json:"peakCPU"`
	// ThrottledShare is the share of scheduler periods in which a CPU limit held it back.
	ThrottledShare float64 `json:"throttledShare"`
}
