package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/targets"
)

const defaultRate = 10

// loadFlags describe the background load.
type loadFlags struct {
	flags                            *pflag.FlagSet
	targets, headers                 []string
	rate                             float64
	concurrency                      int
	stages                           string
	findLimit, newConnections        bool
	method, body, protocol, protoset string
	timeout                          time.Duration
}

func (o *loadFlags) register(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Load", func(f *pflag.FlagSet) {
		f.StringArrayVar(&o.targets, "load", nil, "`TARGET` to load: /path, :8080/path, a URL, grpc://host:port/pkg.Service/Method or tcp://host:port; 3=/path weights it (repeatable)")
		f.Float64Var(&o.rate, "rate", defaultRate, "requests a second in total, sent whether or not the app keeps up")
		f.IntVar(&o.concurrency, "concurrency", 0, "clients that each wait for their answer; beside a rate, the cap on requests in flight")
		f.StringVar(&o.stages, "stages", "", "lengths and rates in turn, as in `30s:100,1m:500`")
		f.BoolVar(&o.findLimit, "find-limit", false, "search from --rate for the rate at which the probe fails or a queue grows")
		f.StringVar(&o.method, "load-method", "", "HTTP `METHOD` (default GET, or POST with a body)")
		f.StringArrayVar(&o.headers, "load-header", nil, "send a `HEADER`, \"Name: value\" (repeatable)")
		f.StringVar(&o.body, "load-body", "", "request `BODY`, or @FILE; JSON for gRPC")
		f.DurationVar(&o.timeout, "load-timeout", load.DefaultTimeout, "give up on a load request after this")
		f.StringVar(&o.protocol, "load-protocol", string(load.HTTP1), "`VERSION` of HTTP: http1 or h2")
		f.BoolVar(&o.newConnections, "load-new-connections", false, "open a connection for each request")
		f.StringVar(&o.protoset, "protoset", "", "descriptor set `FILE`, for a gRPC server without reflection")
	})
	completeWith(cmd, "load-protocol", load.HTTP1, load.H2)
}

// steps are the measured stages. A length of 0 is the default one.
func (o *loadFlags) steps(length time.Duration) ([]bench.Step, error) {
	if len(o.targets) == 0 {
		if flag := firstChanged(o.flags, "rate", "concurrency", "stages", "find-limit", "load-method", "load-header", "load-body",
			"load-timeout", "load-protocol", "load-new-connections", "protoset", "warmup"); flag != "" {
			return nil, fmt.Errorf("%s needs --load with a route that does real work, such as --load /orders; loading the health route alone hides most faults", flag)
		}
		return []bench.Step{{Length: length}}, nil
	}
	if o.flags.Changed("concurrency") && (o.concurrency < 1 || o.concurrency > load.MaxConcurrency) {
		return nil, fmt.Errorf("--concurrency must be from 1 to %d, not %d", load.MaxConcurrency, o.concurrency)
	}
	if o.flags.Changed("stages") {
		if flag := firstChanged(o.flags, "rate", "duration", "find-limit"); flag != "" {
			return nil, fmt.Errorf("--stages gives the rates and lengths, so it cannot go with %s", flag)
		}
		return parseStages(o.stages, o.concurrency)
	}

	shape := load.Shape{Concurrency: o.concurrency}
	if o.concurrency == 0 || o.flags.Changed("rate") || o.findLimit {
		shape.Rate = o.rate
		if err := checkRate("--rate", o.rate); err != nil {
			return nil, err
		}
	}
	return []bench.Step{{Length: length, Shape: shape}}, nil
}

func (o *loadFlags) config(probes []targets.Probe, at site) (config load.Config, err error) {
	config = load.Config{Method: o.method, Timeout: o.timeout, Protocol: load.Protocol(o.protocol), NewConnections: o.newConnections, Body: []byte(o.body)}
	if o.timeout <= 0 {
		return config, fmt.Errorf("--load-timeout must be above 0, not %s", o.timeout)
	}
	if config.Headers, err = parseHeaders("--load-header", o.headers); err != nil {
		return config, err
	}
	if path, isFile := strings.CutPrefix(o.body, "@"); isFile {
		if config.Body, err = readLimited(path, load.MaxBodySize); err != nil {
			return config, fmt.Errorf("--load-body: %w", err)
		}
	}
	if o.protoset != "" {
		if config.Protoset, err = readLimited(o.protoset, load.MaxBodySize); err != nil {
			return config, fmt.Errorf("--protoset: %w", err)
		}
		if len(config.Protoset) == 0 {
			return config, fmt.Errorf("--protoset: %s is empty", o.protoset)
		}
	}
	for _, raw := range o.targets {
		target, err := load.ParseTarget(raw)
		if err == nil && target.Host == "" {
			target, err = onPod(target, probes, at)
		}
		if err != nil {
			return config, fmt.Errorf("--load: %w", err)
		}
		config.Targets = append(config.Targets, target)
	}
	return config, config.Validate()
}

// onPod completes "/path" and ":8080/path" from the probes.
func onPod(target load.Target, probes []targets.Probe, at site) (load.Target, error) {
	schemes := map[int]string{}
	var ports []int
	for _, p := range probes {
		request := p.Request
		if request.Port == 0 {
			continue
		}
		if request.Host != probes[0].Request.Host && p.Kind == targets.KindURL {
			return target, fmt.Errorf("the probes are on several hosts, so %s needs to be a whole URL", target.Path)
		}
		if !slices.Contains(ports, request.Port) {
			ports = append(ports, request.Port)
		}
		schemes[request.Port] = cmp.Or(schemeOf(request), schemes[request.Port])
	}
	if target.Port == 0 {
		switch len(ports) {
		case 0:
			return target, errors.New("no probe has a port to send it to; name one, as in :8080/path")
		case 1:
			target.Port = ports[0]
		default:
			return target, fmt.Errorf("the probes use several ports; name one, as in :%d/path or :%d/path", ports[0], ports[1])
		}
	}
	target.Scheme = cmp.Or(schemes[target.Port], "http")
	target.Host, target.Port = at.loadAddress(target.Port)
	return target, nil
}

// schemeOf is empty for a TCP probe, which does not say what its port speaks.
func schemeOf(request targets.Request) string {
	scheme := map[targets.Handler]string{targets.HTTPGet: "http", targets.GRPC: "grpc"}[request.Handler]
	if request.TLS {
		scheme += "s"
	}
	return scheme
}

func readLimited(path string, limit int64) ([]byte, error) {
	if path == "" {
		return nil, errors.New("the name of the file is missing")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("%s is over the limit of %d MiB", path, limit>>20)
	}
	return data, err
}
