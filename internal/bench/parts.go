package bench

import (
	"context"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Prober sends one container's probes. [prober.Prober] is one.
type Prober interface {
	// Probe sends one probe as the kubelet does, with its retries.
	Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error)
	// Sample is one attempt that waits past timeout, up to limit.
	Sample(ctx context.Context, request targets.Request, timeout, limit time.Duration) (prober.Result, error)
	// Endpoint is the URL, address or program, as the kubelet's messages name it.
	Endpoint(request targets.Request) string
}

// A Pacer is a [Prober] whose attempts can hold up the app.
type Pacer interface {
	// LeastGap is how far apart the samples of a request must be, by what its attempts have shown so far.
	LeastGap(request targets.Request) time.Duration
}

// Load makes the background load, in this process or in others.
type Load interface {
	// Set changes the shape at once. Connections stay open, and requests in flight go on.
	Set(shape load.Shape)
	// Counts is cheap enough to call ten times a second.
	Counts() load.Counts
	// Drain stops the load and waits for the requests in flight. Those left
	// when ctx ends are abandoned. Set may follow.
	Drain(ctx context.Context)
	// Take returns the figures since the last Take. An error means that some
	// load went missing; the figures are those of the rest.
	Take() (report.Load, error)
}

// App is an app that the run starts itself.
type App interface {
	// Outline names what is started, and says how long Start may take.
	Outline() (name string, longest time.Duration)
	// Start ends any earlier instance, starts a new one and says when it began to run.
	Start(ctx context.Context) (time.Time, error)
	// Exited delivers a clause such as "exit status 1" if the latest instance ends by itself.
	Exited() <-chan string
}

// Stoppable is an [App] whose last instance can be stopped as the kubelet stops a deleted pod's container.
type Stoppable interface {
	// CheckStop says why the container's stop cannot be rehearsed here, if it cannot.
	CheckStop(container targets.Container) error
	// StartToStop is Start for that instance.
	StartToStop(ctx context.Context, container targets.Container) (time.Time, error)
	// Reach leads one client's requests to it. The app's closing of a connection can take closeDelay to show there.
	Reach(ctx context.Context, config load.Config) (_ load.Config, closeDelay time.Duration, _ error)
	// Stop calls deleted as the stop begins, and returns once the app has ended. Its times count from the start.
	Stop(ctx context.Context, container targets.Container, started time.Time, deleted func(time.Time)) (report.Stop, error)
}

// Freezer stops and resumes every process of an app.
type Freezer interface {
	// Freeze returns once the app is seen to be frozen.
	Freeze(ctx context.Context) error
	Thaw() error
}

// Judge reads the record so far, where a run depends on what it shows. Each method takes the index of a stage.
type Judge interface {
	// Unsettled says why the latest stage should go on, or is empty.
	Unsettled(record *report.Record, stage int) string
	// Verdict says whether a step of a limit search held.
	Verdict(record *report.Record, stage int) report.Verdict
	// MissesAtAnyRate says that a step's misses look like those that a lower rate would have too.
	MissesAtAnyRate(record *report.Record, stage int) bool
}
