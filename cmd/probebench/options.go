package main

import (
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/config"
	"github.com/probebench/probebench/internal/engine"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// options is what the flags of a command fill in.
type options struct {
	console console
	spec    experiment.Spec
	output  outputFlags
	inJob   jobFlags
	sources sources
	// contents is what the sources hold, once they are read.
	contents             *targets.Contents
	allowMissingBaseline bool
	// These name files, whose contents go into the spec. A body is a file only after an @.
	body, requests, protoset, baseline, jobOverrides string
	// folders has the config file's folder for each flag that it set.
	folders map[string]string
}

func (o *options) addTargetFlags(cmd *cobra.Command) {
	t, site := &o.spec.Targets, &o.spec.Site
	addFlags(cmd, "Target", func(f flagSet) {
		f.StringArrayVarP(&o.sources.files, "filename", "f", nil, "manifest `FILE`, folder, or - for standard input (repeatable)")
		o.sources.addRenderFlags(f)
		f.StringVarP(&site.Namespace, "namespace", "n", "", "namespace of the workload")
		f.StringVarP(&t.Selector, "selector", "l", "", "label selector that picks a live pod")
		f.StringVarP(&t.Container, "container", "c", "", "only this container's probes")
		f.declare(isPath, "filename")
	})
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	o.addOverrideFlags(cmd, "only the liveness, readiness or startup probe; for a URL, which one it is (default liveness)")
}

func (o *options) addAllNamespacesFlag(cmd *cobra.Command) {
	addFlags(cmd, "Target", func(f flagSet) {
		f.BoolVarP(&o.spec.Targets.AllNamespaces, "all-namespaces", "A", false, "every live workload of every namespace")
	})
}

func (o *options) addConnectionFlags(cmd *cobra.Command) {
	addFlags(cmd, "Connection, as in kubectl", func(f flagSet) {
		o.spec.Site.Connection.AddFlags(f.FlagSet)
		f.declare(isPath, "kubeconfig", "certificate-authority", "client-certificate", "client-key")
		f.declare(traits{secret: always}, "token", "password")
		f.declare(traits{secret: "@"}, "server", "proxy-url")
	})
}

func (o *options) addOverrideFlags(cmd *cobra.Command, roleUsage string) {
	t := &o.spec.Targets
	addFlags(cmd, "Probe", func(f flagSet) {
		f.StringVar(&t.Role, "role", "", roleUsage)
		optional(f, f.IntVar, &t.TimeoutSeconds, "timeout-seconds", 0, "override timeoutSeconds")
		optional(f, f.IntVar, &t.PeriodSeconds, "period-seconds", 0, "override periodSeconds")
		optional(f, f.IntVar, &t.FailureThreshold, "failure-threshold", 0, "override failureThreshold")
		optional(f, f.IntVar, &t.SuccessThreshold, "success-threshold", 0, "override successThreshold of readiness probes")
		optional(f, f.IntVar, &t.InitialDelaySeconds, "initial-delay-seconds", 0, "override initialDelaySeconds")
	})
	completeWith(cmd, "role", experiment.Roles...)
}

// addSendingFlags adds those of the commands that send probes.
func (o *options) addSendingFlags(cmd *cobra.Command) {
	at := &o.spec.Site
	addFlags(cmd, "Probe", func(f flagSet) {
		f.StringArrayVar(&o.spec.Targets.Headers, "probe-header", nil, "set a `HEADER`, \"Name: value\", on HTTP probes (repeatable)")
		f.StringVar(&at.KubeletVersion, "kubelet-version", "", "send what this `VERSION` of the kubelet sends (default the node's, or "+prober.DefaultKubeletVersion+")")
		f.declare(isHeader, "probe-header")
	})
	addFlags(cmd, "Where a manifest's pod is", func(f flagSet) {
		f.StringVar(&at.Address, "address", "", "`HOST[:PORT]` that every connection goes to")
		f.Lookup("address").DefValue = site.DefaultAddress
		f.StringSliceVar(&at.PortMap, "port-map", nil, "reach a pod's port at another, as in `8080=18080` (repeatable)")
		f.StringVar(&at.PodIP, "pod-ip", "", "`HOST` that requests name (default --address, or "+report.StandInIP+" if that is loopback)")
		f.BoolVar(&at.LocalExec, "local-exec", false, "run exec probes' commands on this machine")
		f.declare(traits{separator: "="}, "port-map")
	})
}

func (o *options) addRunFlags(cmd *cobra.Command) {
	l, t, site := &o.spec.Load, &o.spec.Timing, &o.spec.Site
	addFlags(cmd, "Load", func(f flagSet) {
		f.StringArrayVar(&l.Endpoints, "load", nil, "`ENDPOINT` to load: /path, :8080/path, a URL, grpc://host:port/pkg.Service/Method or tcp://host:port; a weight and a method go in front, as in '3=POST /path' (repeatable)")
		f.StringVar(&o.requests, "requests", "", "`FILE` of vegeta targets, or an access log, whose requests are the load")
		f.StringVar(&l.Command, "load-command", "", "shell `COMMAND` that makes the load, such as k6; it finds the app at $PROBEBENCH_URL")
		f.StringVar(&l.To, "load-to", "", "`:PORT` or URL for --requests and the commands; 9=:8080 weights the file beside --load (default the probe's port)")
		optional(f, f.Float64Var, &l.Rate, "rate", experiment.DefaultRate, "requests a second in total, sent whether or not the app keeps up")
		optional(f, f.IntVar, &l.Concurrency, "concurrency", 0, "clients that each wait for their answer; beside a rate, the cap on requests in flight")
		optional(f, f.StringVar, &l.Stages, "stages", "", "lengths and rates in turn, as in `30s:100,1m:500`")
		f.BoolVar(&l.FindLimit, "find-limit", false, "search from --rate for the rate at which the probe fails or a queue grows")
		optional(f, f.StringVar, &l.Arrivals, "arrivals", experiment.RandomArrivals, "`GAPS` between the requests of a rate: random, as from independent clients, or even")
		optional(f, f.Int64Var, &l.Seed, "seed", 0, "seed of random arrivals and of values such as {{int 1 100}} (default a new one, which the report gives)")
		f.Var(lastMethod{&l.Method, o.console.Warn}, "load-method", "HTTP `METHOD` of the routes that name none (default GET, or POST with a body)")
		f.StringArrayVar(&l.Headers, "load-header", nil, "send a `HEADER`, \"Name: value\" (repeatable)")
		f.StringVar(&l.HeaderCommand, "load-header-command", "", "shell `COMMAND` that prints headers, such as a fresh token, once the app is up")
		f.StringVar(&o.body, "load-body", "", "request `BODY`, or @FILE; JSON for gRPC")
		optional(f, f.DurationVar, &l.Timeout, "load-timeout", load.DefaultTimeout, "give up on a load request after this")
		optional(f, f.StringVar, &l.Protocol, "load-protocol", string(load.HTTP1), "`VERSION` of HTTP: http1 or h2")
		f.BoolVar(&l.NewConnections, "load-new-connections", false, "open a connection for each request")
		f.StringVar(&o.protoset, "protoset", "", "descriptor set `FILE`, for a gRPC server without reflection")
		f.declare(traits{secret: "[?@#]"}, "load", "load-to")
		// The shell fills in their variables.
		f.declare(traits{secret: always, literal: true}, "load-command", "load-header-command")
		f.declare(isHeader, "load-header")
		f.declare(traits{secret: always, path: config.AtPath}, "load-body")
		f.declare(isPath, "protoset", "requests")
	})
	completeWith(cmd, "load-protocol", load.HTTP1, load.H2)
	completeWith(cmd, "arrivals", experiment.RandomArrivals, experiment.EvenArrivals)
	addFlags(cmd, "Run", func(f flagSet) {
		optional(f, f.DurationVar, &t.Duration, "duration", 0, "length of the measured stage (default 30s, and longer while the answer is unsettled; 10s a step with --find-limit)").Shorthand = "d"
		optional(f, f.DurationVar, &t.MaxDuration, "max-duration", experiment.DefaultMaxDuration, "without --duration, how long the measured stage may go on")
		optional(f, f.DurationVar, &t.Idle, "idle", experiment.DefaultIdle, "length of the idle stage before it; one that is given and shorter than the period leaves out the silence after it")
		f.DurationVar(&t.Warmup, "warmup", 0, "apply the load for this long before measuring")
		optional(f, f.DurationVar, &t.Recovery, "recovery", experiment.DefaultRecovery, "go on probing for this long after the load")
		optional(f, f.DurationVar, &t.WaitReady, "wait-ready", 0, "wait this long for the app to answer (default 5m with a command)")
		optional(f, f.Float64Var, &t.SampleRate, "sample-rate", 0, "samples a second; 0 sends only what the kubelet would, after the idle stage (default by the check's cost, up to 10)")
		optional(f, f.IntVar, &t.Starts, "starts", 1, "cold starts to time, with a command, an image or --clone")
		f.DurationVar(&t.HangTest, "hang-test", 0, "freeze the started app for up to this long, and see whether the probes notice")
		f.BoolVar(&o.spec.Targets.Propose, "propose", false, "work out startup, readiness and liveness probes from the measurements")
		f.StringVar(&o.spec.Targets.HealthPath, "health-path", "", "with --propose, the `/PATH` or :PORT/PATH of the probes that the container lacks")
		f.Bool("dry-run", false, "say what would be sent where, and send nothing")
	})
	addFlags(cmd, "The app as deployed", func(f flagSet) {
		f.StringVar(&site.RunImage, "run-image", "", "start the app from this `IMAGE`, with its manifest's command, environment and limits")
		f.StringVar(&site.Engine, "engine", "", "`PROGRAM` that runs the image: docker or podman (default the first on the PATH)")
		f.StringArrayVar(&site.EngineArgs, "engine-arg", nil, "pass this `ARGUMENT` to the engine's run command, as in --volume=/a:/b (repeatable)")
		f.BoolVar(&site.ManifestEnv, "manifest-env", false, "give the command its manifest's literal environment")
		f.StringArrayVar(&site.Env, "env", nil, "give the command or the image a variable, as `NAME=VALUE`, or as NAME for your own (repeatable)")
		f.declare(traits{secret: "=", separator: "="}, "env")
		f.declare(traits{secret: always}, "engine-arg")
	})
	completeWith(cmd, "engine", engine.Programs...)
	addFlags(cmd, "Pods that come and go", func(f flagSet) {
		r := &o.spec.Replicas
		f.BoolVar(&o.spec.Rollout.Rehearse, "rollout", false, "start and stop the command, the image or the clone under load, and count the lost requests")
		optional(f, f.DurationVar, &o.spec.Rollout.RoutingLag, "routing-lag", experiment.DefaultRoutingLag, "how long new connections go on arriving at a deleted pod; about 60s behind a cloud load balancer")
		f.StringVar(&site.StopSignal, "stop-signal", "", "`NAME` of the signal that stops a command or an image (default the manifest's, the image's, or SIGTERM)")
		f.BoolVar(&r.Lose, "lose-replica", false, "raise --rate, one pod's usual share, to what it gets while another is away")
		optional(f, f.IntVar, &r.Count, "replicas", 0, "pods that share the traffic (default the autoscaler's minimum, or the workload's count)")
		optional(f, f.DurationVar, &r.ReplaceTime, "replace-time", 0, "how long a lost pod is away (default its measured time to Ready, and 5s more)")
	})
	addFlags(cmd, "Cluster", func(f flagSet) {
		f.BoolVar(&site.InCluster, "in-cluster", false, "make the run from a Job, not through a port-forward")
		f.StringVar(&site.Image, "image", "", "probebench's `IMAGE`, for a Job and for load pods")
		optional(f, f.IntVar, &site.LoadPods, "load-pods", 0, "share the load among this many pods")
		f.BoolVar(&site.Clone, "clone", false, "measure a copy of the pod, which gets no live traffic")
		f.BoolVar(&site.AllowDisruption, "allow-disruption", false, "keep the load on even if the kubelet then restarts the live pod; let a clone share its volumes and run its preStop hooks")
		f.StringVar(&site.JobResources, "job-resources", "", "`AMOUNTS` for the Job and the load pods, as in requests.cpu=500m,limits.memory=512Mi (default fitted to the namespace)")
		f.StringVar(&site.JobServiceAccount, "job-service-account", "", "run them as this existing `ACCOUNT`, and create no RBAC")
		f.StringVar(&o.jobOverrides, "job-overrides", "", "`FILE` with a strategic merge patch of their pods, for tolerations, labels and the like")
		f.declare(isPath, "job-overrides")
	})
}

func (o *options) addGateFlags(cmd *cobra.Command) {
	g, defaults := &o.spec.Gate, experiment.DefaultGate()
	addFlags(cmd, "Gate", func(f flagSet) {
		optional(f, f.shareVar, &g.MaxMissRate, "max-miss-rate", defaults.MaxMissRate, "share of the time in which probes may be late or fail")
		optional(f, f.shareVar, &g.MaxLoadErrors, "max-load-errors", 0, "fail if over this share of the load gets no good answer (default no limit)").DefValue = ""
		optional(f, f.Float64Var, &g.Headroom, "headroom", defaults.Headroom, "factor between the latency that is common and a recommended timeout")
		optional(f, f.DurationVar, &g.DetectWithin, "detect-within", 0, "recommend only settings that notice a hang within this (default 60s, or twice today's if longer)")
		f.StringVar(&o.baseline, "baseline", "", "fail if clearly slower than this saved `RUN.json`")
		f.BoolVar(&o.allowMissingBaseline, "allow-missing-baseline", false, "go on without the baseline if its file does not exist yet")
		f.declare(isPath, "baseline")
	})
	o.addWaiverFlags(cmd)
}

func (o *options) addWaiverFlags(cmd *cobra.Command) {
	addFlags(cmd, "Gate", func(f flagSet) {
		f.StringArrayVar(&o.spec.Gate.Ignore, "ignore", nil, "waive the finding `ID`, or ID=REASON; the report still lists it (repeatable)")
		optional(f, f.StringVar, &o.spec.Gate.FailOn, "fail-on", string(report.SeverityError), "least `SEVERITY` of a finding that fails: error or warning")
		// A waiver's reason goes into every report, where no secret belongs.
		f.declare(traits{separator: "=", literal: true}, "ignore")
	})
	completeWith(cmd, "fail-on", report.SeverityError, report.SeverityWarning)
	completeWith(cmd, "ignore", report.FindingIDs()...)
}
