package bench

import (
	"context"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Target is a probe and the means to send it.
type Target struct {
	Probe  targets.Probe
	Prober Prober
	// Skip is the reason not to send it.
	Skip string
	// StandIn says that its requests name [report.StandInIP].
	StandIn bool
}

// Step is one measured stage.
type Step struct {
	// Length 0 means [DefaultLength], or ten sample gaps if that is longer.
	Length time.Duration
	Shape  load.Shape
}

// The usual lengths of a measured stage and of a step of a limit search.
const (
	DefaultLength    = 30 * time.Second
	DefaultLimitStep = 10 * time.Second
)

// Plan is one experiment.
type Plan struct {
	Targets []Target

	// App, if set, is started Starts times, and each start is measured.
	App    App
	Starts int
	// WaitReady is how long the app may take to answer.
	WaitReady time.Duration

	Idle, Warmup, Recovery time.Duration
	Steps                  []Step
	// FindLimit searches from the first step's rate, instead of running the steps.
	FindLimit bool
	// NewLoad is called once the app is up. It is nil in a run without load.
	NewLoad func(ctx context.Context) (Load, error)
	// SampleRate overrides the sampler's own pace. 0 leaves only the kubelet's.
	SampleRate *float64

	HangTest time.Duration
	Freezer  Freezer

	// Watched lists every probe that a real kubelet sends to the pod. The load
	// is taken off before one of them can trip, unless Disrupt allows it to.
	Watched []targets.Probe
	Disrupt bool

	// Judge gives the verdict on a step of a limit search.
	Judge func(record *report.Record, stage int) report.Verdict
	// Progress is told how things stand, when a stage begins and a few times a second.
	Progress func(Status)
}

// Status is how a run stands.
type Status struct {
	// Stage counts up through the run. Kind is empty while the run waits for the app.
	Stage int
	Kind  report.StageKind
	Shape load.Shape
	// Length is 0 where it is not known.
	Elapsed, Length time.Duration
	Samples, Misses int
	Slowest         time.Duration
	// Failure is the kubelet's message, while the latest sample is a failure.
	Failure  string
	Answered int64
}
