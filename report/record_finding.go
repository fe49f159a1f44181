package report

import (
	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
)

// FindingID names a kind of finding. IDs are stable. [FindingIDs] lists them all, and not each has a constant.
type FindingID string

// Findings of a run.
const (
	SlowUnderLoad       FindingID = "slow-under-load"
	SlowWhenIdle        FindingID = "slow-when-idle"
	ThinMargin          FindingID = "thin-margin"
	Stalls              FindingID = "stalls"
	Overload            FindingID = "overload"
	FailsWhenIdle       FindingID = "fails-when-idle"
	FailsUnderLoad      FindingID = "fails-under-load"
	HostRejected        FindingID = "host-rejected"
	RateLimited         FindingID = "rate-limited"
	RedirectNotFollowed FindingID = "redirect-not-followed"
	ResultDiscarded     FindingID = "result-discarded"
	LoadRejected        FindingID = "load-rejected"
	BlindProbe          FindingID = "blind-probe"
	KilledDuringStartup FindingID = "killed-during-startup"
	ReadyTooEarly       FindingID = "ready-too-early"
	DropsOnStop         FindingID = "drops-on-stop"
	StopSignalIgnored   FindingID = "stop-signal-ignored"
	PreStopFails        FindingID = "prestop-fails"
	GraceTooShort       FindingID = "grace-too-short"
	RestartCascade      FindingID = "restart-cascade"
	AppExited           FindingID = "app-exited"
	SlowerThanBaseline  FindingID = "slower-than-baseline"
	CPUThrottled        FindingID = "cpu-throttled"
	LoopbackOnly        FindingID = "loopback-only"
	TunnelFault         FindingID = "tunnel-fault"
	GeneratorLimit      FindingID = "generator-limit"
	UnreachableFromJob  FindingID = "unreachable-from-job"
	SlowAfterSilence    FindingID = "slow-after-silence"
	CausedByProbes      FindingID = "caused-by-probes"
	LatencyRising       FindingID = "latency-rising"
	FlakyCheck          FindingID = "flaky-check"
	WaitsBehindLoad     FindingID = "waits-behind-load"
)

// Findings from what a cluster knows.
const (
	RestartedByProbe FindingID = "restarted-by-probe"
	ReadinessFlaps   FindingID = "readiness-flaps"
	NeverReady       FindingID = "never-ready"
	OOMKilled        FindingID = "oom-killed"
	Crashing         FindingID = "crashing"
	NotRead          FindingID = "not-read"
)

// Findings that need only the settings.
const (
	InvalidProbe         FindingID = "invalid-probe"
	UnknownPortName      FindingID = "unknown-port-name"
	ExecCannotFail       FindingID = "exec-cannot-fail"
	ExecNeedsShell       FindingID = "exec-needs-shell"
	RestartBeforeUnready FindingID = "restart-before-unready"
	StartupBudget        FindingID = "startup-budget"
	DefaultTimeout       FindingID = "default-timeout"
	TimeoutExceedsPeriod FindingID = "timeout-exceeds-period"
	SingleMissRestarts   FindingID = "single-miss-restarts"
	NoReadinessProbe     FindingID = "no-readiness-probe"
)

// FindingIDs lists every kind of finding.
func FindingIDs() []FindingID {
	return lo.Map(findings.All(), func(kind *findings.Kind, _ int) FindingID { return FindingID(kind.ID) })
}

// Severity says how much a finding weighs.
type Severity string

// An error fails the run unless it is waived.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityNote    Severity = "note"
)

// Basis says how probebench knows the cause that a finding names.
type Basis string

// From outside, a full pool and a blocked event loop look alike: that is Inferred.
const (
	Observed Basis = "observed"
	Inferred Basis = "inferred"
)

// Finding is something that was seen, what it means and what to do.
type Finding struct {
	ID FindingID `json:"id"`
	// Probe is a probe's ID, or empty where the finding is about a whole run or workload.
	Probe string `json:"probe"`
	// Workload is as in "deployment/api". It is empty where the finding is about several.
	Workload  string `json:"workload,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Source is "file:line", where the probe came from a manifest.
	Source   string   `json:"source,omitempty"`
	Severity Severity `json:"severity"`
	Basis    Basis    `json:"basis"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy"`
	// Evidence is what a cluster showed, with its age, in a few words. Other findings have none.
	Evidence string `json:"evidence,omitempty"`
	// Snippet is YAML or a command that goes with the remedy. It must not be wrapped.
	Snippet      string `json:"snippet,omitempty"`
	Waived       bool   `json:"waived,omitempty"`
	WaiverReason string `json:"waiverReason,omitempty"`
}

func (f Finding) fails() bool { return f.Severity == SeverityError && !f.Waived }
