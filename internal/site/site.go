// Package site is where the app runs: at an address, as a child process, in a
// container, in a live pod or in a clone of one. It owns the rules of consent, which refuse
// what could harm a live pod unless the user allows it.
package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// Site reaches one app.
type Site interface {
	// Describe says where a probe would go. It sends nothing.
	Describe(probe bench.Probe) string
	// LoadAddress is where the load goes for a port of the pod.
	LoadAddress(podPort int) (host string, port int)
	// App is nil unless the site starts the app.
	App() bench.App
	// Fit adapts a plan to the site, or refuses one that could do harm.
	Fit(plan *bench.Plan) error
	// Connect gives the plan's probes their probers. The context that it returns ends if the app is lost.
	Connect(ctx context.Context, plan *bench.Plan) (context.Context, error)
	// Forward is an address at which a program on this machine reaches one that [Site.LoadAddress] gave.
	Forward(ctx context.Context, host string, port int) (string, int, error)
	// BeforeLoad is called once, as the load is about to begin.
	BeforeLoad(ctx context.Context)
	NewLoad(ctx context.Context, config load.Config) (bench.Load, error)
	// AddFacts adds what the site knows to a record, once the measuring is over.
	AddFacts(ctx context.Context, record *report.Record)
	// Close ends all that the site started.
	Close()
}

// Console shows the user a line.
type Console interface {
	// Say is for progress, and Warn for what went wrong.
	Say(line string)
	Warn(message string)
}

// Options say where the app is, and what may be done there. Each is named after its flag.
type Options struct {
	KubeletVersion string

	// These are for an app that this machine reaches by itself. Command starts it.
	Address, PodIP string
	PortMap        []string
	LocalExec      bool
	Command        []string
	// RunImage starts it in a container instead. Env is for either.
	RunImage, Engine string   `json:",omitempty"`
	Env, EngineArgs  []string `json:",omitempty"`
	ManifestEnv      bool     `json:",omitempty"`

	Connection                        kube.Connection `json:"-"`
	Namespace, Image                  string
	InCluster, Clone, AllowDisruption bool
	LoadPods                          *int
	// Job is the name of the Job that this process runs in, and JobPod the pod that it is to measure.
	Job, JobPod string
	// Snapshot is that pod, for a Job that has no permission to read it.
	Snapshot *cluster.Snapshot `json:",omitempty"`
	// These fit the pods of probebench's own image to a namespace. JobOverrides has the contents of its file.
	StopSignal                      string
	JobResources, JobServiceAccount string `json:"-"`
	JobOverrides                    []byte `json:"-"`
}

const mostLoadPods = 100

const howToGetAnImage = ` needs --image. No image of probebench is published yet, so build one in its
source folder (no Docker needed) and push it where the cluster can pull from:
  go run ./tools/image -push -tag REGISTRY/probebench:TAG
For kind or minikube, "make image" writes an archive to load instead`

// Validate holds the options against each other, and against the kind of target.
func (o Options) Validate(live bool) error {
	if _, err := prober.CheckKubeletVersion(cmp.Or(o.KubeletVersion, prober.DefaultKubeletVersion)); err != nil {
		return fmt.Errorf("--kubelet-version: %w", err)
	}
	local := cmp.Or(o.addressFlag(), lo.Ternary(o.LocalExec, "--local-exec", ""))
	switch {
	case o.LoadPods != nil && (*o.LoadPods < 1 || *o.LoadPods > mostLoadPods):
		return fmt.Errorf("--load-pods must be from 1 to %d, not %d", mostLoadPods, *o.LoadPods)
	case !live && (o.Clone || o.AllowDisruption):
		return fmt.Errorf("%s needs a live target, such as deploy/api without -f", lo.Ternary(o.Clone, "--clone", "--allow-disruption"))
	case o.StartsHere() && (live || o.CreatesPods()):
		return errors.New(lo.Ternary(o.RunImage != "", "--run-image", "a command") + " starts the app on this machine, so it cannot go with a cluster; --clone times starts there")
	case o.InCluster && o.LocalExec:
		return errors.New("--local-exec cannot go with a Job; name the live workload, and its exec probes run in its pod")
	case live && local != "":
		return fmt.Errorf("%s is for manifests; add -f FILE, or leave it out and probebench reaches the live pod by itself", local)
	case o.Image == "" && o.CreatesPods() && o.Job == "":
		return errors.New(lo.Ternary(o.InCluster, "a Job", "--load-pods") + howToGetAnImage)
	case o.Image != "" && !o.CreatesPods():
		return errors.New("--image is for --in-cluster and --load-pods; a port-forward needs none")
	case !o.CreatesPods() && (o.JobResources != "" || o.JobServiceAccount != "" || o.JobOverrides != nil):
		return errors.New("--job-resources, --job-service-account and --job-overrides are for --in-cluster and --load-pods; a clone has its pod's own spec")
	}
	_, _, err := o.jobOptions()
	return cmp.Or(err, o.validateStart())
}

func (o Options) validateStart() error {
	switch {
	case o.RunImage != "" && len(o.Command) > 0:
		return errors.New("--run-image takes the command from the manifest or the image, so leave out the one after --")
	case o.RunImage == "" && (o.Engine != "" || len(o.EngineArgs) > 0):
		return errors.New("--engine and --engine-arg need --run-image")
	case !o.StartsHere() && (len(o.Env) > 0 || o.ManifestEnv):
		return errors.New("--env and --manifest-env are for an app that probebench starts; put its command after --, or use --run-image")
	}
	return nil
}

// StartsHere says that the run starts the app on this machine.
func (o Options) StartsHere() bool { return len(o.Command) > 0 || o.RunImage != "" }

// CreatesPods says that pods of probebench's own image do some of the work.
func (o Options) CreatesPods() bool { return o.InCluster || o.LoadPods != nil }

// addressFlag is the first flag given of those that say where a manifest's pod is.
func (o Options) addressFlag() string {
	return lo.If(o.Address != "", "--address").ElseIf(len(o.PortMap) > 0, "--port-map").ElseIf(o.PodIP != "", "--pod-ip").Else("")
}

// Client connects to the cluster.
func (o Options) Client() (*kube.Client, error) {
	return o.Connection.Connect(o.Namespace)
}

// kubeletVersion is the "major.minor" that was asked for, or else the fallback or the default.
func (o Options) kubeletVersion(fallback string) string {
	// Validate has checked it.
	version, _ := prober.CheckKubeletVersion(cmp.Or(o.KubeletVersion, fallback, prober.DefaultKubeletVersion))
	return version
}

// Deadline is a time within which a plan ends, with the wait for the pods that it needs.
func Deadline(plan bench.Plan) time.Duration {
	const toConnectAndReport = 5 * time.Minute
	return 2*job.StartTimeout + toConnectAndReport + plan.Outline().Longest
}
