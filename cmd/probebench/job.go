package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/internal/load"
)

func newJobCommand(c console) *cobra.Command {
	o := &runOptions{console: c}
	cmd := o.command()
	cmd.Use = "job TARGET... --image IMAGE [flags]"
	cmd.Short = "Print the Job and RBAC that make the same run inside a cluster"
	cmd.Long = `Print a Job that makes a run from inside the cluster, with the least RBAC that
it needs. It creates nothing. Applied, the Job leaves the report in its log, in
the format of -o, and the verdict in its container's exit code.

"run --in-cluster" creates the same Job, follows it and removes it.`
	cmd.Example = `  probebench job deploy/api -n shop --load /orders --rate 50 --image IMAGE | kubectl apply -f -`
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 && dash < len(args) {
			return errors.New("a Job cannot start a command; --clone times starts in the cluster")
		}
		return o.printJob(cmd.Context(), args)
	}
	for _, name := range []string{"in-cluster", "dry-run", "save", "hang-test", "local-exec"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

func (o *runOptions) printJob(ctx context.Context, args []string) error {
	if len(o.output.files) > 0 {
		return errors.New("--save has nowhere to write in a Job; pick the format of its log with -o, or use run --in-cluster")
	}
	if _, err := o.output.check(o.console); err != nil {
		return err
	}
	o.target.cluster.inCluster = true
	e, err := o.prepare(ctx, args, nil)
	if _, unread := errors.AsType[lookupError](err); unread && ctx.Err() == nil {
		e, err = o.prepareUnseen(err)
	}
	if err != nil {
		return err
	}
	spec, err := o.jobSpec(ctx, e, args, false)
	if err != nil {
		return err
	}
	manifest, err := job.Prober(spec).YAML()
	if err != nil {
		return err
	}
	_, err = o.console.out.Write(manifest)
	return err
}

// prepareUnseen is for a workload that may be applied together with the Job.
func (o *runOptions) prepareUnseen(why error) (*experiment, error) {
	for _, raw := range o.load.targets {
		if _, err := load.ParseTarget(raw); err != nil {
			return nil, fmt.Errorf("--load: %w", err)
		}
	}
	o.console.warn(why.Error() + "\nThe Job is printed unchecked, and without the permission that exec probes need.")
	plan, err := o.stages.plan(&o.load)
	if err != nil {
		return nil, err
	}
	e := &experiment{plan: plan}
	if o.target.cluster.clone {
		// The Job's deadline must allow for the starts.
		e.plan.App = &liveSite{}
	}
	return e, o.stages.checkApp(&e.plan)
}

// jobSpec is the Job that makes an experiment. One that this process follows
// is held to the pod that was checked, and hands its record back.
func (o *runOptions) jobSpec(ctx context.Context, e *experiment, args []string, followed bool) (job.Spec, error) {
	flags := &o.target.cluster
	spec := job.Spec{Namespace: o.target.namespace, Image: flags.image, LoadPods: flags.loadPods, Deadline: deadlineOf(e.plan)}
	if client, err := o.target.connect(); err == nil {
		spec.Namespace = client.Namespace
	}
	needs := cluster.Needs{Clone: flags.clone, LoadPods: flags.loadPods > 0}
	line, err := o.jobLine(e, args, followed)
	if err != nil {
		return spec, err
	}
	if o.target.isLive(args) {
		needs.Query = cluster.Query{Refs: args, Selector: o.target.selector}
	}
	if live := e.live; live != nil {
		needs.Exec = slices.ContainsFunc(live.lookouts, isExec) || slices.ContainsFunc(e.plan.Targets, func(t bench.Target) bool { return isExec(t.Probe) })
		spec.PullSecrets = live.pod.PullSecrets()
		// A Role cannot grant the reading of nodes.
		if version := live.kubeletVersion(ctx); version != "" && o.target.local.kubeletVersion == "" {
			line.add("kubelet-version", version)
		}
		if followed {
			needs.Pod = live.pod.PodName()
			line.add(jobPodFlag, needs.Pod)
		}
	}

	spec.Name, spec.Life = job.Name(e.workload(args)), job.LongLife
	if followed {
		spec.Name, spec.Life = job.UniqueName(e.workload(args)), job.ShortLife
		line.add(jobRecordFlag, "true")
	}
	line.add(jobNameFlag, spec.Name)
	if flags.loadPods > 0 {
		if line.files[job.KeyFile], err = fleet.NewKey(); err != nil {
			return spec, err
		}
	}
	if spec.Args, spec.Files, err = line.seal(); err != nil {
		return spec, err
	}
	spec.Rules, err = needs.Rules()
	return spec, err
}

// workload is what the objects of a run are named after.
func (e *experiment) workload(args []string) string {
	switch {
	case len(e.plan.Targets) > 0:
		return e.plan.Targets[0].Probe.Workload
	case len(args) > 0:
		_, name, _ := strings.Cut(args[0], "/")
		return name
	}
	return "run"
}

// deadlineOf is a time within which a run is sure to end, with the wait for its pods.
func deadlineOf(plan bench.Plan) time.Duration {
	const (
		// slack is for slow checks, working the load up, and draining it.
		slack          = 5 * time.Minute
		mostLimitSteps = 30
		longestRest    = 2 * time.Minute
	)
	deadline := job.StartTimeout + slack + plannedLength(plan) + plan.Recovery + plan.WaitReady
	// A live pod's exec probe is sampled once a period: 5 times idle, and 10 times under load.
	for _, probe := range plan.Watched {
		if isExec(probe) {
			deadline += 15 * probe.Settings.Period()
		}
	}
	if plan.App != nil {
		deadline += time.Duration(plan.Starts) * (job.StartTimeout + plan.WaitReady)
	}
	if plan.FindLimit {
		deadline += mostLimitSteps * (cmp.Or(plan.Steps[0].Length, bench.DefaultLimitStep) + longestRest)
	}
	return deadline
}
