package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const defaultAddress = "127.0.0.1"

// localFlags say where a manifest's pod is, as seen from this machine.
type localFlags struct {
	flags          *pflag.FlagSet
	address, podIP string
	portMap        []string
	kubeletVersion string
	exec           bool
}

func (o *localFlags) register(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Probe", func(f *pflag.FlagSet) {
		f.StringVar(&o.kubeletVersion, "kubelet-version", "", "send what this `VERSION` of the kubelet sends (default the node's, or "+prober.DefaultKubeletVersion+")")
	})
	addFlags(cmd, "Where a manifest's pod is", func(f *pflag.FlagSet) {
		f.StringVar(&o.address, "address", defaultAddress, "`HOST[:PORT]` that every connection goes to")
		f.StringSliceVar(&o.portMap, "port-map", nil, "reach a pod's port at another, as in `8080=18080` (repeatable)")
		f.StringVar(&o.podIP, "pod-ip", "", "`HOST` that requests name (default --address, or "+report.StandInIP+" if that is loopback)")
		f.BoolVar(&o.exec, "local-exec", false, "run exec probes' commands on this machine")
	})
}

// localSite is an app that this machine reaches by itself.
type localSite struct {
	// host is where every dial goes. It is empty for URLs, which name their own.
	host    string
	urlHost string
	ports   map[int]int
	prober  prober.Prober
	loads   []*load.Generator
}

func (o *localFlags) site(probes []targets.Probe) (*localSite, error) {
	s := &localSite{prober: prober.Prober{KubeletVersion: o.kubeletVersion}}
	if _, err := prober.CheckKubeletVersion(cmp.Or(o.kubeletVersion, prober.DefaultKubeletVersion)); err != nil {
		return nil, fmt.Errorf("--kubelet-version: %w", err)
	}
	if probes[0].Kind == targets.KindURL {
		if flag := firstChanged(o.flags, "address", "port-map", "pod-ip"); flag != "" {
			return nil, fmt.Errorf("%s is for manifests; a URL already says where the app is", flag)
		}
		s.urlHost = probes[0].Request.Host
		return s, nil
	}

	host, port, err := parseAddress(o.address)
	if err != nil {
		return nil, fmt.Errorf("--address: %w", err)
	}
	if s.ports, err = parsePortMap(o.portMap); err != nil {
		return nil, fmt.Errorf("--port-map: %w", err)
	}
	if err := s.mapProbedPort(probes, port); err != nil {
		return nil, err
	}
	s.host, s.prober.Dial, s.prober.PodIP = host, s.dial, host
	if bench.IsLoopback(host) {
		s.prober.PodIP = report.StandInIP
	}
	if o.podIP != "" {
		if s.prober.PodIP, port, err = parseAddress(o.podIP); err != nil || port != 0 {
			return nil, fmt.Errorf("--pod-ip: %q is not an address or a host name", o.podIP)
		}
	}
	if o.exec {
		s.prober.Exec = launch.Exec
	}
	return s, nil
}

// mapProbedPort lets the port of --address stand for the one port that is probed.
func (s *localSite) mapProbedPort(probes []targets.Probe, local int) error {
	if local == 0 {
		return nil
	}
	var unmapped []int
	for _, p := range probes {
		if port := p.Request.Port; port != 0 && s.ports[port] == 0 && !slices.Contains(unmapped, port) {
			unmapped = append(unmapped, port)
		}
	}
	if len(unmapped) > 1 {
		return fmt.Errorf("--address has one port, and the probes use %d and %d; give each with --port-map, or pick with -c or --role", unmapped[0], unmapped[1])
	}
	for _, port := range unmapped {
		s.ports[port] = local
	}
	return nil
}

// dial ignores the host that a request names, which may be the stand-in or anything in a manifest.
func (s *localSite) dial(ctx context.Context, named string) (net.Conn, error) {
	_, portText, err := net.SplitHostPort(named)
	if err != nil {
		return nil, err
	}
	port, err := parsePort(portText)
	if err != nil {
		return nil, err
	}
	return prober.Dial(ctx, joinAddress(s.loadAddress(port)))
}

func joinAddress(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func (s *localSite) loadAddress(podPort int) (host string, port int) {
	return cmp.Or(s.host, s.urlHost), cmp.Or(s.ports[podPort], podPort)
}

// addressOf is where a network probe's connections go.
func (s *localSite) addressOf(request targets.Request) string {
	host, port := s.loadAddress(request.Port)
	return joinAddress(cmp.Or(s.host, request.Host, host), port)
}

const execNeedsFlag = "an exec probe runs only with --local-exec, or against a live pod"

func (s *localSite) describe(plan bench.Plan) []string {
	var lines []string
	for _, target := range plan.Targets {
		request := target.Probe.Request
		where := fmt.Sprintf("%s %s, dialling %s", request.Handler, s.prober.Endpoint(request), s.addressOf(request))
		switch {
		case target.Skip != "":
			where = "skipped: " + target.Skip
		case request.Handler == targets.Exec && s.prober.Exec == nil:
			where = "skipped: " + execNeedsFlag
		case request.Handler == targets.Exec:
			where = fmt.Sprintf("runs %q on this machine", request.Command)
		}
		lines = append(lines, target.Probe.ID()+": "+where)
	}
	return lines
}

func (s *localSite) connect(ctx context.Context, plan *bench.Plan, record *report.Record) (context.Context, error) {
	var addresses []string
	for i := range plan.Targets {
		target := &plan.Targets[i]
		target.Prober, target.StandIn = s.prober, s.prober.PodIP == report.StandInIP
		switch request := target.Probe.Request; {
		case target.Skip != "":
		case request.Handler == targets.Exec && s.prober.Exec == nil:
			target.Skip = execNeedsFlag
		case request.Handler != targets.Exec && !slices.Contains(addresses, s.addressOf(request)):
			addresses = append(addresses, s.addressOf(request))
		}
	}
	if plan.App != nil {
		if err := checkVacant(ctx, addresses); err != nil {
			return nil, err
		}
	}
	// The version was checked when the site was made.
	kubelet, _ := prober.CheckKubeletVersion(cmp.Or(s.prober.KubeletVersion, prober.DefaultKubeletVersion))
	record.Route = &report.Route{Via: report.ViaDirect, Address: strings.Join(addresses, ", "), KubeletVersion: kubelet}
	return ctx, nil
}

// checkVacant keeps a run from timing the start of one process while another answers.
func checkVacant(ctx context.Context, addresses []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, address := range addresses {
		if conn, err := prober.Dial(ctx, address); err == nil {
			conn.Close()
			return fmt.Errorf("something already listens on %s, and would answer for the app that is to be started; stop it, or leave out the command", address)
		}
	}
	return nil
}

func (s *localSite) newLoad(ctx context.Context, config load.Config) (bench.Load, error) {
	generator, err := load.New(ctx, config)
	if err != nil {
		return nil, err
	}
	s.loads = append(s.loads, generator)
	return generator, nil
}

func (*localSite) finish(context.Context, *report.Record) {}

func (s *localSite) close() {
	for _, generator := range s.loads {
		generator.Close()
	}
}
