// Package bench runs a list of stages, and writes what it measures into a run
// record. It concludes nothing, and is handed its probers, its load and its app.
//
// Probes that send the same request share a stream. A stream sends samples,
// several a second, which wait past the timeout so that their latency is known.
// Beside it, each probe is sent as the kubelet would, at its own period and timeout.
//
// Each stage, in a file named stage_*, says when sampling begins and ends and
// which load is on meanwhile. A driver follows that load ten times a second. On
// a live pod, its guard takes the load off before the real kubelet could act.
package bench

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/selfwatch"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Probe is a probe and the prober that sends it.
type Probe struct {
	targets.Probe
	Prober Prober
	// Skip is the reason not to send it.
	Skip string
	// StandIn says that its requests use [report.StandInIP] in place of a pod's IP.
	StandIn bool
	// GuardOnly says that it is sent only so that the guard sees it fail. It stays out of the record.
	GuardOnly bool
}

// NewProbe skips a probe that describes no request.
func NewProbe(p targets.Probe) Probe {
	probe := Probe{Probe: p}
	switch request := p.Request; {
	case probe.IsExec() && len(request.Command) > 0:
	case request.Port == 0 && request.PortName != "" && len(p.Problems) == 0:
		probe.Skip = "the container declares no port named " + request.PortName
	case request.Handler == "" || request.Port == 0:
		probe.Skip = "it is invalid"
	}
	return probe
}

// IsExec says that the probe runs a command.
func (p Probe) IsExec() bool { return p.Request.Handler == targets.Exec }

// Plan is what one run does.
type Plan struct {
	// Probes begins with those of the record, in its order.
	Probes []Probe
	Stages []Stage

	// App is set where the run starts the app itself.
	App App
	// NewLoad is called once the app is up. It is nil in a run without load.
	NewLoad func(ctx context.Context) (Load, error)
	// Traffic is what the load sends. A rollout makes clients of its own from it.
	Traffic *load.Config
	// SampleRate overrides the sampler's own pace. 0 leaves only the kubelet's.
	SampleRate *float64
	// Seed draws the samples' jitter, so that a run on a fake clock can be repeated.
	Seed uint64

	// Live lists every probe that a real kubelet sends to the pod, with its real
	// settings. The load is taken off before one of them can trip, unless Disrupt allows it to.
	Live    []targets.Probe
	Disrupt bool
	// Danger, if set, gives any other reason to take the load off.
	Danger func() report.StopReason

	Judge Judge
	// Watch times the process's own pauses. It is nil on a fake clock.
	Watch func(origin time.Time) *selfwatch.Watch

	// Progress is called when a stage begins, and a few times a second.
	Progress func(Status)
}

// Stage is one part of a run. It adds one or more stages to the record.
type Stage interface {
	// Outline says what the stage would do in a plan.
	Outline(Plan) Outline
	// run returns an error only if the app or the load cannot be started. The run then has no record.
	run(ctx context.Context, r *run) error
}

// Outline is what is known of a stage before it runs.
type Outline struct {
	// Description is a line for a dry run, or empty.
	Description string
	// Planned is the length that was asked for, and Longest the most that it can take on any app.
	Planned, Longest time.Duration
}

// Outline adds up the stages. Its description has a line for each.
func (p Plan) Outline() Outline {
	var sum Outline
	var lines []string
	for _, stage := range p.Stages {
		outline := stage.Outline(p)
		lines, sum.Planned, sum.Longest = append(lines, outline.Description), sum.Planned+outline.Planned, sum.Longest+outline.Longest
	}
	if g := newGuard(p, 0); g != nil && p.NewLoad != nil {
		lines = append(lines, fmt.Sprintf("The load comes off before a probe has failed for %s, half of what the kubelet needs to act", g.halfTrip))
	}
	sum.Description = strings.Join(lo.Compact(lines), "\n")
	return sum
}

// longestProbe is how long a stage may have to wait for its last probe, which the kubelet tries three times.
func (p Plan) longestProbe() time.Duration {
	return max(shortestCap, 3*lo.Max(lo.Map(p.Probes, func(probe Probe, _ int) time.Duration { return probe.Settings.Timeout() })))
}

// longestGap is the most that a stream may leave between two samples.
func (p Plan) longestGap() time.Duration {
	gap := longestGap
	for _, s := range streamsOf(p) {
		gap = max(gap, s.fixedGap, s.leastGap(), s.kubeletGap())
	}
	return gap * 3 / 2
}

// Status is the progress of a run.
type Status struct {
	// Stage counts up through the run, and Title says what it does.
	Stage int
	Kind  report.StageKind
	Title string
	// Length is 0 where it is not known.
	Elapsed, Length time.Duration

	// Unsettled says why the stage goes on past its usual length.
	Unsettled string

	Samples, Misses int
	Slowest         time.Duration
	// Failure is the kubelet's message, while the latest sample is a failure.
	Failure string
}
