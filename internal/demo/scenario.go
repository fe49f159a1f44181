package demo

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

//go:embed manifests
var manifests embed.FS

// Scenario is a faulty app, and the run that finds its fault.
type Scenario struct {
	Name  string
	Story string
	// Run is the run, without its manifest and the app's place, and Flags the same as a user would type it.
	Run     experiment.Spec
	Flags   string
	Finding report.FindingID
	// Started says that the run starts the app itself.
	Started bool
	// Mend is a change to the manifest that no timing can stand in for: the old text and the new.
	Mend [2]string

	// handler is nil for an app without a port.
	handler func(ctx context.Context) http.Handler
	delay   time.Duration
}

// Scenarios lists them all. The first is the default.
func Scenarios() []Scenario {
	return []Scenario{{
		Name:  "busy-workers",
		Story: "An API has 2 workers, and its /orders route takes about 2 s. Its health route\nanswers at once, when a worker is free.",
		Flags: "--load /orders --concurrency 4 -d 10s --idle 1s --recovery 2s",
		Run: experiment.Spec{
			Load:   experiment.Load{Endpoints: []string{"/orders"}, Concurrency: new(4)},
			Timing: experiment.Timing{Duration: new(10 * time.Second), Idle: new(time.Second), Recovery: new(2 * time.Second)},
		},
		Finding: report.SlowUnderLoad, handler: busyWorkers,
	}, {
		Name:  "slow-start",
		Story: "An app needs 6 s to open its port. Its liveness probe does not wait that long.",
		Flags: "-d 2s --idle 1s", Run: brief(2 * time.Second),
		Finding: report.KilledDuringStartup, Started: true, handler: healthy, delay: startTime,
	}, {
		Name:  "heartbeat",
		Story: "A queue consumer rewrites a file on each pass of its loop. Its liveness probe\nreads that file, however old it is.",
		Flags: "--local-exec --hang-test 8s -d 3s --idle 1s --sample-rate 4",
		Run: experiment.Spec{
			Site:   site.Options{LocalExec: true},
			Timing: experiment.Timing{Duration: new(3 * time.Second), Idle: new(time.Second), HangTest: 8 * time.Second, SampleRate: new(4.0)},
		},
		Finding: report.BlindProbe, Started: true,
		Mend: [2]string{`[cat, "FILE"]`, `[sh, -c, 'test $(( $(date +%s) - $(date -r "FILE" +%s) )) -lt 4']`},
	}, {
		Name:  "stalls",
		Story: "An app stops for 2 s every 8 s, as it might for garbage collection.",
		Flags: "-d 17s --idle 1s", Run: brief(17 * time.Second),
		Finding: report.Stalls, handler: stalls,
	}, {
		Name:  "wrong-host",
		Story: "An app answers only to the host names on its allow-list. curl to localhost\nworks; the kubelet sends the pod's IP.",
		Flags: "-d 2s --idle 1s", Run: brief(2 * time.Second),
		Finding: report.HostRejected, handler: wrongHost,
		Mend: [2]string{"port: 8080\n", "port: 8080\n              httpHeaders:\n                - name: Host\n                  value: localhost\n"},
	}, {
		Name:  "rollout",
		Story: "An API stops in good order: on SIGTERM it closes its port and finishes its\nrequests. But traffic goes on arriving for a while after a pod is deleted.",
		Flags: "--load /orders --rate 20 --rollout --routing-lag 2s -d 2s --idle 1s --recovery 0s",
		Run: experiment.Spec{
			Load:    experiment.Load{Endpoints: []string{"/orders"}, Rate: new(20.0)},
			Timing:  experiment.Timing{Duration: new(2 * time.Second), Idle: new(time.Second), Recovery: new(time.Duration(0))},
			Rollout: experiment.Rollout{Rehearse: true, RoutingLag: new(2 * time.Second)},
		},
		Finding: report.DropsOnStop, Started: true, handler: steadyOrders,
	}}
}

func brief(length time.Duration) experiment.Spec {
	return experiment.Spec{Timing: experiment.Timing{Duration: &length, Idle: new(time.Second)}}
}

// Names lists the scenarios' names.
func Names() []string { return lo.Map(Scenarios(), func(s Scenario, _ int) string { return s.Name }) }

// Find looks a scenario up by its name.
func Find(name string) (Scenario, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Scenario{}, fmt.Errorf("there is no scenario %q; there are %s", name, strings.Join(Names(), ", "))
	}
	return Scenarios()[i], nil
}

// HasPort is false for an app that writes a file instead.
func (s Scenario) HasPort() bool { return s.handler != nil }

// Serve runs the app at an address, or on a file if it has no port, until ctx
// ends. It calls ready with the place that it got.
func (s Scenario) Serve(ctx context.Context, place string, ready func(place string)) error {
	if !sleep(ctx, s.delay) {
		return nil
	}
	if !s.HasPort() {
		ready(place)
		return beat(ctx, place)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", place)
	if err != nil {
		return err
	}
	ready(listener.Addr().String())
	return serveHTTP(ctx, listener, s.handler(ctx))
}

// Setup is a scenario that is ready to be run.
type Setup struct {
	scenario Scenario
	// Place is the app's address or file.
	Place            string
	Manifest, Mended string
	// Close ends the app, and removes its file.
	Close func()
}

// Prepare finds the app a place, and serves it there unless the run is to start it.
func (s Scenario) Prepare(ctx context.Context) (Setup, error) {
	setup, err := s.place(ctx)
	if err != nil {
		return Setup{}, err
	}
	manifest, err := manifests.ReadFile("manifests/" + s.Name + ".yaml")
	if err != nil {
		setup.Close()
		return Setup{}, err
	}
	fill := strings.NewReplacer("FILE", filepath.ToSlash(setup.Place)).Replace
	setup.scenario, setup.Manifest = s, fill(string(manifest))
	if s.Mend[0] != "" {
		setup.Mended = fill(strings.Replace(string(manifest), s.Mend[0], s.Mend[1], 1))
	}
	return setup, nil
}

// Spec is the run on a manifest, which reports call by some name.
func (s Setup) Spec(name, manifest string) (spec experiment.Spec, err error) {
	spec = s.scenario.Run
	self, selfErr := os.Executable()
	if s.scenario.HasPort() {
		spec.Site.Address = s.Place
	}
	if s.scenario.Started {
		spec.Site.Command = []string{self, "demo", s.scenario.Name, "--serve", s.Place}
	}
	spec.Targets.FromFiles = true
	spec.Targets.Manifests, err = targets.Parse(name, []byte(manifest))
	return spec, cmp.Or(selfErr, err)
}

func (s Scenario) place(ctx context.Context) (Setup, error) {
	if !s.HasPort() {
		folder, err := os.MkdirTemp("", "probebench-demo-")
		return Setup{Place: filepath.Join(folder, "heartbeat"), Close: func() { os.RemoveAll(folder) }}, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Setup{}, err
	}
	setup := Setup{Place: listener.Addr().String(), Close: func() {}}
	if s.Started {
		return setup, listener.Close()
	}

	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error)
	// A server that fails shows in the run, as refused probes.
	go func() { served <- serveHTTP(ctx, listener, s.handler(ctx)) }()
	setup.Close = func() {
		stop()
		<-served
	}
	return setup, nil
}
