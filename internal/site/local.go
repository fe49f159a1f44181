package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/engine"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// DefaultAddress is where a manifest's pod is unless the options say otherwise.
const DefaultAddress = "127.0.0.1"

// local is an app that this machine reaches by itself, and may start.
type local struct {
	console Console
	// host is where every connection goes. It is empty for URLs, which name their own.
	host, urlHost string
	ports         map[int]int
	prober        prober.Prober
	app           *launch.App
	generator     *load.Generator
	stopSignal    string
	// addresses are those that the probes dial.
	addresses []string
	// starts says that the run starts the app, and missing names what the manifest gives it and the run cannot.
	starts  bool
	missing []string
}

// Local is the site of probes that come from URLs or manifests.
func Local(o Options, probes []targets.Probe, console Console) (_ Site, err error) {
	s := &local{console: console, stopSignal: o.StopSignal, starts: o.StartsHere(), prober: prober.Prober{KubeletVersion: o.kubeletVersion("")}}
	switch {
	case probes[0].Kind != targets.KindURL:
		err = s.placePod(o, probes)
	case o.addressFlag() != "":
		err = fmt.Errorf("%s is for manifests; a URL already says where the app is", o.addressFlag())
	default:
		s.urlHost = probes[0].Request.Host
	}
	if err != nil || !s.starts {
		return s, err
	}
	started, err := s.startedBy(o, probes)
	if err == nil && len(s.missing) > 0 {
		console.Warn("the app is started without " + words.List(s.missing, "and") + "; --env passes a variable" + lo.Ternary(o.RunImage != "", ", and --engine-arg a volume", ""))
	}
	return started, err
}

// startedBy adds the app's command or its image.
func (s *local) startedBy(o Options, probes []targets.Probe) (Site, error) {
	var container targets.Container
	if o.RunImage != "" || o.ManifestEnv {
		container = probes[0].Container
		if slices.ContainsFunc(probes, func(p targets.Probe) bool { return p.Container.Process != container.Process }) {
			return nil, errors.New("the probes belong to several containers, and one is started; pick it with -c, or with TYPE/NAME")
		}
	}
	if o.ManifestEnv && container.Process == nil {
		return nil, errors.New("--manifest-env needs a manifest; give it with -f")
	}
	env, err := environmentOf(lo.FromPtr(container.Process), o.Env)
	if err != nil {
		return nil, err
	}
	if s.missing = env.missing; o.RunImage != "" {
		return newImage(s, o, container, env)
	}
	environment := launch.Environment{Variables: engine.Assignments(env.all())}
	if o.LocalExec {
		s.prober.Exec = environment.Exec
	}
	s.app, err = launch.New(o.Command, environment)
	return s, err
}

func (s *local) placePod(o Options, probes []targets.Probe) error {
	host, port, err := parseAddress(cmp.Or(o.Address, DefaultAddress))
	if err != nil {
		return fmt.Errorf("--address: %w", err)
	}
	if s.ports, err = parsePortMap(o.PortMap); err != nil {
		return fmt.Errorf("--port-map: %w", err)
	}
	// The port of --address stands for the one port that is probed and not mapped.
	unmapped := lo.Uniq(lo.FilterMap(probes, func(p targets.Probe, _ int) (int, bool) {
		return p.Request.Port, port != 0 && p.Request.Port != 0 && s.ports[p.Request.Port] == 0
	}))
	if len(unmapped) > 1 {
		return fmt.Errorf("--address has one port, and the probes use %d and %d; give each with --port-map, or pick with -c or --role", unmapped[0], unmapped[1])
	}
	for _, podPort := range unmapped {
		s.ports[podPort] = port
	}

	s.host, s.prober.Dial, s.prober.PodIP = host, s.dial, lo.Ternary(address.IsLoopback(host), report.StandInIP, host)
	if o.PodIP != "" {
		if s.prober.PodIP, port, err = parseAddress(o.PodIP); err != nil || port != 0 {
			return fmt.Errorf("--pod-ip: %q is not an address or a host name", o.PodIP)
		}
	}
	if o.LocalExec {
		s.prober.Exec = launch.Environment{}.Exec
	}
	return nil
}

// dial ignores the host that a request names, which may be the stand-in or anything in a manifest.
func (s *local) dial(ctx context.Context, named string) (net.Conn, error) {
	port, err := portOf(named)
	if err != nil {
		return nil, err
	}
	return prober.Dial(ctx, address.Join(s.LoadAddress(port)))
}

func portOf(hostAndPort string) (int, error) {
	_, text, splitErr := net.SplitHostPort(hostAndPort)
	port, err := address.ParsePort(text)
	return port, cmp.Or(splitErr, err)
}

func (*local) Forward(_ context.Context, host string, port int) (string, int, error) {
	return host, port, nil
}

func (*local) BeforeLoad(context.Context) {}

func (s *local) LoadAddress(podPort int) (host string, port int) {
	return cmp.Or(s.host, s.urlHost), cmp.Or(s.ports[podPort], podPort)
}

// addressOf is where a network probe's connections go.
func (s *local) addressOf(request targets.Request) string {
	host, port := s.LoadAddress(request.Port)
	return address.Join(cmp.Or(s.host, request.Host, host), port)
}

func (s *local) Describe(probe bench.Probe) string {
	if probe.Request.Handler == targets.Exec {
		return "runs " + s.prober.Endpoint(probe.Request) + " on this machine"
	}
	return fmt.Sprintf("%s %s, dialling %s", probe.Request.Handler, s.prober.Endpoint(probe.Request), s.addressOf(probe.Request))
}

func (s *local) App() bench.App {
	if s.app == nil {
		return nil
	}
	return command{s.app, s}
}

func (s *local) Fit(plan *bench.Plan) error {
	for i := range plan.Probes {
		probe := &plan.Probes[i]
		probe.Prober, probe.StandIn = s.prober, s.prober.PodIP == report.StandInIP
		switch {
		case probe.Skip != "":
		case probe.Request.Handler != targets.Exec:
			s.addresses = lo.Uniq(append(s.addresses, s.addressOf(probe.Request)))
		case s.prober.Exec == nil:
			probe.Skip = "an exec probe runs only with --local-exec, or against a live pod"
		}
	}
	return nil
}

// Connect keeps a run from timing the start of one process while another answers.
func (s *local) Connect(ctx context.Context, _ *bench.Plan) (context.Context, error) {
	dialling, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, at := range lo.Ternary(s.starts, s.addresses, nil) {
		if conn, err := prober.Dial(dialling, at); err == nil {
			conn.Close()
			return nil, fmt.Errorf("something already listens on %s, and would answer for the app that is to be started; stop it, or move the app with --port-map", at)
		}
	}
	return ctx, nil
}

func (s *local) NewLoad(ctx context.Context, config load.Config) (_ bench.Load, err error) {
	if s.generator, err = load.New(ctx, config); err != nil {
		return nil, err
	}
	return s.generator, nil
}

func (s *local) AddFacts(_ context.Context, record *report.Record) {
	record.Route = &report.Route{
		Via: report.ViaDirect, Address: strings.Join(s.addresses, ", "), KubeletVersion: s.prober.KubeletVersion,
		StandIn: s.prober.PodIP == report.StandInIP && len(s.addresses) > 0,
	}
	if record.NotSupplied = s.missing; s.app != nil {
		s.showLastOutput(record, s.app.Tail())
	}
}

// showLastOutput uses the console, since a record is made to be shared.
func (s *local) showLastOutput(record *report.Record, tail string) {
	switch ended := lo.FromPtr(record.Ended); {
	case ended.Reason == report.EndAppExited:
		s.console.Warn(fmt.Sprintf("the app ended by itself (%s)", ended.Detail) + lo.Ternary(tail == "", ", and printed nothing", ". Its last output:\n"+tail))
	case tail != "" && (ended.Reason == report.EndHopeless || ended.Reason == report.EndNeverReady):
		s.console.Warn("the app did not pass its probes. Its last output:\n" + tail)
	}
}

func (s *local) Close() {
	if s.app != nil {
		s.app.Stop()
	}
	if s.generator != nil {
		s.generator.Close()
	}
}
