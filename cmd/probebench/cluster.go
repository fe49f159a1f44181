package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/targets"
)

const mostLoadPods = 100

// clusterFlags say which cluster, and what a run may do in it.
type clusterFlags struct {
	kubeconfig, context       string
	inCluster, clone, disrupt bool
	image                     string
	loadPods                  int
	job                       jobFlags
}

func clusterCommands(c console) []*cobra.Command {
	return []*cobra.Command{newJobCommand(c), newLoadPodCommand()}
}

func (o *clusterFlags) registerAccess(cmd *cobra.Command) {
	addFlags(cmd, "Target", func(f *pflag.FlagSet) {
		f.StringVar(&o.context, "context", "", "`NAME` of the kubeconfig's context to use")
		f.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `FILE` (default $KUBECONFIG, or ~/.kube/config)")
	})
}

func (o *clusterFlags) registerRun(cmd *cobra.Command) {
	addFlags(cmd, "Cluster", func(f *pflag.FlagSet) {
		f.BoolVar(&o.inCluster, "in-cluster", false, "make the run from a Job, not through a port-forward")
		f.StringVar(&o.image, "image", "", "probebench's `IMAGE`, for a Job and for load pods")
		f.IntVar(&o.loadPods, "load-pods", 0, "share the load among this many pods")
		f.BoolVar(&o.clone, "clone", false, "measure a copy of the pod, which gets no live traffic")
		f.BoolVar(&o.disrupt, "allow-disruption", false, "keep the load on even if the kubelet then restarts the live pod")
	})
	o.job.register(cmd)
}

const howToGetAnImage = ` needs --image. No image of probebench is published yet, so build one in its
source folder (no Docker needed) and push it where the cluster can pull from:
  go run ./tools/image -push -tag REGISTRY/probebench:TAG
For kind or minikube, "make image" writes an archive to load instead`

// checkCluster holds the cluster's flags against each other, and against the kind of target.
func (o *runOptions) checkCluster(args, command []string) error {
	c, flags := &o.target.cluster, o.target.flags
	isLive := o.target.isLive(args)
	switch {
	case flags.Changed("load-pods") && (c.loadPods < 1 || c.loadPods > mostLoadPods):
		return fmt.Errorf("--load-pods must be from 1 to %d, not %d", mostLoadPods, c.loadPods)
	case c.loadPods > 0 && len(o.load.targets) == 0:
		return errors.New("--load-pods needs --load with a route that does real work, such as --load /orders")
	case o.load.concurrency > 0 && o.load.concurrency < c.loadPods:
		return fmt.Errorf("--concurrency %d is in total, and leaves some of %d load pods without a client", o.load.concurrency, c.loadPods)
	case !isLive && (c.clone || c.disrupt):
		return fmt.Errorf("%s needs a live target, such as deploy/api without -f", firstChanged(flags, "clone", "allow-disruption"))
	case len(command) > 0 && (isLive || c.inCluster || c.loadPods > 0):
		return errors.New("a command starts the app on this machine, so it cannot go with a cluster; --clone times starts there")
	case isLive && o.stages.hangTest > 0:
		return errors.New("--hang-test freezes an app that probebench started on this machine, so it cannot go with a live target")
	case c.inCluster && o.target.local.exec:
		return errors.New("--local-exec cannot go with a Job; name the live workload, and its exec probes run in its pod")
	case c.image == "" && c.inCluster:
		return errors.New("a Job" + howToGetAnImage)
	case c.image == "" && c.loadPods > 0 && !c.job.inside():
		return errors.New("--load-pods" + howToGetAnImage)
	case c.image != "" && !c.inCluster && c.loadPods == 0:
		return errors.New("--image is for --in-cluster and --load-pods; a port-forward needs none")
	}
	return nil
}

// placeInCluster fits an experiment to the cluster's flags, or refuses one that could do harm.
func (o *runOptions) placeInCluster(e *experiment) error {
	c := &o.target.cluster
	if e.live, _ = e.site.(*liveSite); e.live != nil {
		if err := e.live.arrange(e); err != nil {
			return err
		}
	} else if c.inCluster || c.loadPods > 0 {
		if err := checkReachableFromPods(e, c.inCluster); err != nil {
			return err
		}
	}
	if c.loadPods > 0 {
		e.site = &loadPodsSite{site: e.site, options: o}
	}
	return nil
}

// checkReachableFromPods is for a URL or a manifest, whose addresses are often this machine's.
func checkReachableFromPods(e *experiment, probesToo bool) error {
	var hosts []string
	for _, target := range e.load.Targets {
		hosts = append(hosts, target.Host)
	}
	if probesToo {
		host, _ := e.site.loadAddress(0)
		hosts = append(hosts, host)
	}
	if i := slices.IndexFunc(hosts, bench.IsLoopback); i >= 0 {
		return fmt.Errorf("in a pod, %s is that pod itself; name the live workload as TYPE/NAME without -f, "+
			"or give an address that the cluster can reach", hosts[i])
	}
	return nil
}

func (o *targetFlags) connect() (*kube.Client, error) {
	return kube.Connect(kube.Options{Kubeconfig: o.cluster.kubeconfig, Context: o.cluster.context, Namespace: o.namespace})
}

// liveSelection is what a cluster holds of a command's targets.
type liveSelection struct {
	query cluster.Query
	// pod is nil unless one workload has probes and a running pod.
	pod *cluster.Target
}

// lookupError says that the targets could not be read from a cluster.
type lookupError struct{ error }

func (e lookupError) Unwrap() error { return e.error }

// findLive gives a command that sends probes those of the pod that it will
// measure, and any other those of the workloads' templates.
func (o *targetFlags) findLive(ctx context.Context, refs []string) ([]targets.Probe, *liveSelection, error) {
	if flag := firstChanged(o.flags, "address", "port-map", "pod-ip", "local-exec"); flag != "" {
		return nil, nil, fmt.Errorf("%s is for manifests; add -f FILE, or leave it out and probebench reaches the live pod by itself", flag)
	}
	live := &liveSelection{query: cluster.Query{Refs: refs, Selector: o.selector}}
	if err := live.query.Validate(); err != nil {
		return nil, nil, err
	}
	client, err := o.connect()
	if err != nil {
		return nil, nil, lookupError{err}
	}
	workloads, err := cluster.Find(ctx, client, live.query)
	if err != nil {
		return nil, nil, lookupError{err}
	}

	workloads = slices.DeleteFunc(workloads, func(w *cluster.Workload) bool { return len(w.Declared()) == 0 })
	var declared []targets.Probe
	for _, workload := range workloads {
		declared = append(declared, workload.Declared()...)
	}
	if len(workloads) != 1 {
		return declared, live, nil
	}
	live.pod, err = workloads[0].Choose(o.cluster.job.pod)
	switch {
	case !o.sends:
		return declared, live, nil
	case err != nil:
		return nil, nil, lookupError{err}
	}
	return live.pod.Probes(), live, nil
}
