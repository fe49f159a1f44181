package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/engine"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// image is an app that a container engine on this machine runs.
type image struct {
	*local
	spec      engine.Spec
	container *engine.Container
	hasExec   bool
	// facts are those of the instance that was measured, once a rollout has replaced it.
	facts *report.PodContainer
}

func newImage(s *local, o Options, container targets.Container, env environment) (_ *image, err error) {
	if host, _ := s.LoadAddress(0); !address.IsLoopback(host) {
		return nil, fmt.Errorf("--run-image publishes its ports on loopback, and the probes go to %s", host)
	}
	spec := engine.Spec{
		Image: o.RunImage, Process: lo.FromPtr(container.Process), CPULimit: container.CPULimit,
		Variables: env.literal, Secrets: env.given, Extra: o.EngineArgs, Init: container.Stopping().SharesProcesses,
	}
	spec.Command, spec.Args = targets.Expand(spec.Command, env.all()), targets.Expand(spec.Args, env.all())
	for _, path := range spec.Mounts {
		if !strings.Contains(strings.Join(o.EngineArgs, " "), path) {
			s.missing = append(s.missing, "the volume at "+path)
		}
	}
	if spec.Restricted {
		s.missing = append(s.missing, "the restrictions of its securityContext")
	}
	for _, name := range spec.Neighbours {
		s.missing = append(s.missing, "container "+name)
	}
	if spec.Program, err = engine.Find(o.Engine); err != nil {
		return nil, err
	}
	i := &image{local: s, spec: spec}
	s.prober.Exec = func(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
		return i.container.Exec(ctx, command, timeout)
	}
	return i, spec.Validate()
}

func (s *image) Describe(probe bench.Probe) string {
	if probe.IsExec() {
		return "runs " + s.prober.Endpoint(probe.Request) + " in the container"
	}
	return s.local.Describe(probe)
}

func (s *image) App() bench.App { return imageApp{s} }

// Fit publishes every port that the run will use.
func (s *image) Fit(plan *bench.Plan) error {
	if err := s.local.Fit(plan); err != nil {
		return err
	}
	ports := append(lo.Keys(s.ports), lo.FromPtr(s.spec.PostStart).Port)
	for i := range plan.Probes {
		probe := &plan.Probes[i]
		probe.Prober, s.hasExec = s.proberOf(probe.Request), s.hasExec || probe.IsExec()
		ports = append(ports, probe.Request.Port, lo.FromPtr(probe.Container.Stopping().PreStop).Port)
	}
	for _, endpoint := range lo.FromPtr(plan.Traffic).Endpoints {
		if address.IsLoopback(endpoint.Host) && !lo.Contains(lo.Values(s.ports), endpoint.Port) {
			ports = append(ports, endpoint.Port)
		}
	}
	for _, port := range lo.Uniq(lo.Compact(ports)) {
		s.addresses, s.spec.Published = lo.Uniq(append(s.addresses, s.published(port))), append(s.spec.Published, s.published(port)+":"+strconv.Itoa(port))
	}
	return nil
}

func (s *image) published(podPort int) string {
	host, port := s.LoadAddress(podPort)
	return address.Join(lo.Ternary(net.ParseIP(host) == nil, DefaultAddress, host), port)
}

// imageProber keeps samples apart where each is costly to the engine or to the app.
type imageProber struct {
	prober.Prober
	site *image
}

func (s *image) proberOf(request targets.Request) imageProber {
	p := imageProber{s.prober, s}
	p.Dial = func(ctx context.Context, named string) (net.Conn, error) {
		port, err := portOf(named)
		if err != nil {
			return nil, err
		}
		return s.container.Dial(ctx, s.published(port), port, request.Handler == targets.TCPSocket)
	}
	return p
}

// LeastGap implements [bench.Pacer].
func (p imageProber) LeastGap(request targets.Request) time.Duration {
	switch c := p.site.container; {
	case c == nil:
	case request.Handler == targets.Exec:
		return 3 * c.Overhead()
	case request.Handler == targets.TCPSocket && !c.SeesSockets():
		return time.Second
	}
	return 0
}

func (s *image) Connect(ctx context.Context, plan *bench.Plan) (_ context.Context, err error) {
	if _, err := s.local.Connect(ctx, plan); err != nil {
		return nil, err
	}
	s.container, err = engine.New(ctx, s.spec)
	return ctx, err
}

func (s *image) BeforeLoad(ctx context.Context) { s.container.MarkThrottling(ctx) }

func (s *image) AddFacts(ctx context.Context, record *report.Record) {
	s.local.AddFacts(ctx, record)
	s.showLastOutput(record, s.container.Tail())
	latest := s.container.Facts(context.WithoutCancel(ctx))
	facts := lo.FromPtrOr(s.facts, latest)
	facts.Name, facts.OOMKilled = record.Probes[0].Container, facts.OOMKilled || latest.OOMKilled
	record.Container = &report.LocalContainer{Engine: s.spec.Program, Image: s.spec.Image, CPULimit: s.spec.CPULimit, MemoryLimit: s.spec.MemoryLimit, Facts: facts}
}

func (s *image) Close() {
	s.local.Close()
	if s.container != nil {
		if err := s.container.Close(); err != nil {
			s.console.Warn("the container could not be removed: " + err.Error())
		}
	}
}

// imageApp is the container, as the app that a run starts, freezes and stops.
type imageApp struct{ site *image }

// longestHook bounds a postStart hook, which the kubelet would wait for without end.
const longestHook = 5 * time.Minute

// Outline implements [bench.App].
func (a imageApp) Outline() (name string, longest time.Duration) {
	spec := a.site.spec
	limits := lo.Compact([]string{spec.Image + " with " + spec.Program, lo.Ternary(spec.CPULimit != "", "CPU "+spec.CPULimit, ""), lo.Ternary(spec.MemoryLimit != "", "memory "+spec.MemoryLimit, "")})
	return strings.Join(limits, ", "), engine.StartTimeout + longestHook
}

// Start implements [bench.App]. As under the kubelet, no probe is sent before the postStart hook has ended.
func (a imageApp) Start(ctx context.Context) (time.Time, error) {
	s := a.site
	started, err := s.container.Start(ctx)
	if err != nil {
		return started, err
	}
	if hook := s.spec.PostStart; hook != nil {
		if failure := runHook(ctx, s.proberOf(hook.Request).Prober, inContainer{s.container, ctx}, *hook, longestHook); failure != "" {
			return started, errors.New("the postStart hook fails, for which the kubelet would kill the container: " + failure)
		}
	}
	if s.hasExec {
		s.container.TimeExec(ctx)
	}
	return started, nil
}

// Exited implements [bench.App].
func (a imageApp) Exited() <-chan string { return a.site.container.Exited() }

// Freeze implements [bench.Freezer].
func (a imageApp) Freeze(ctx context.Context) error { return a.site.container.Freeze(ctx) }

// Thaw implements [bench.Freezer].
func (a imageApp) Thaw() error { return a.site.container.Thaw() }

// CheckStop implements [bench.Stoppable].
func (a imageApp) CheckStop(container targets.Container) error {
	return launch.CheckSignal(cmp.Or(a.site.stopSignal, container.Stopping().Signal, defaultSignal))
}

// StartToStop implements [bench.Stoppable].
func (a imageApp) StartToStop(ctx context.Context, _ targets.Container) (time.Time, error) {
	a.site.facts = new(a.site.container.Facts(ctx))
	return a.Start(ctx)
}

// Reach implements [bench.Stoppable].
func (imageApp) Reach(_ context.Context, config load.Config) (load.Config, time.Duration, error) {
	return config, 0, nil
}

// Stop implements [bench.Stoppable].
func (a imageApp) Stop(ctx context.Context, container targets.Container, started time.Time, deleted func(time.Time)) (report.Stop, error) {
	s, settings := a.site, container.Stopping()
	if _, err := s.container.BeginStop(); err != nil {
		return report.Stop{}, err
	}
	settings.Signal = cmp.Or(s.stopSignal, settings.Signal, s.container.StopSignal(), defaultSignal)
	return stopAsKubelet(ctx, s.proberOf(targets.Request{}).Prober, inContainer{s.container, ctx}, settings, started, deleted)
}

// inContainer is the [process] of a container.
type inContainer struct {
	*engine.Container
	ctx context.Context
}

func (c inContainer) Signal(name string) error { return c.Container.Signal(c.ctx, name) }

// Kill leaves any failure to the container's removal.
func (c inContainer) Kill() { _ = c.Container.Kill(c.ctx) }

func (inContainer) DiedOfSignal() bool { return false }
