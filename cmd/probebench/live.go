package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// liveSite is one pod in a cluster, or its clone.
type liveSite struct {
	console console
	flags   *targetFlags
	query   cluster.Query
	pod     *cluster.Target
	// lookouts are probes that the user left out, and that the load could trip all the same.
	lookouts []targets.Probe
	session  *cluster.Session
}

func (o *targetFlags) liveSite(live *liveSelection, c console) (*liveSite, error) {
	if _, err := prober.CheckKubeletVersion(cmp.Or(o.local.kubeletVersion, prober.DefaultKubeletVersion)); err != nil {
		return nil, fmt.Errorf("--kubelet-version: %w", err)
	}
	return &liveSite{console: c, flags: o, query: live.query, pod: live.pod}, nil
}

// arrange has the plan start clones, or else protect the live pod.
func (s *liveSite) arrange(e *experiment) error {
	const otherwise = "; pass --clone to measure a copy, or --allow-disruption"
	plan, flags := &e.plan, &s.flags.cluster
	if flags.clone {
		plan.App = s
		if flags.disrupt {
			return nil
		}
		return s.pod.CheckClone()
	}

	plan.Watched, plan.Disrupt = s.pod.Probes(), flags.disrupt
	if plan.NewLoad == nil || plan.Disrupt {
		return nil
	}
	if plan.FindLimit {
		return errors.New("--find-limit loads the pod until it breaks, and the real kubelet is watching it" + otherwise)
	}
	for _, probe := range plan.Watched {
		switch trip, trips := bench.ShortestTrip([]targets.Probe{probe}); {
		case !trips:
		case trip == 0:
			return fmt.Errorf("%s has failureThreshold 1, so the kubelet would act before the load could be taken off%s", probe.ID(), otherwise)
		case !slices.ContainsFunc(plan.Targets, func(t bench.Target) bool { return t.Probe.ID() == probe.ID() }):
			s.lookouts = append(s.lookouts, probe)
		}
	}
	return nil
}

func (s *liveSite) describe(plan bench.Plan) []string {
	flags := &s.flags.cluster
	pod, route := "pod "+s.pod.PodName(), "through a port-forward"
	if flags.clone {
		pod = "a clone of " + pod
	}
	if flags.inCluster {
		route = "from the Job"
	}
	var lines []string
	for i, target := range slices.Concat(plan.Targets, targetsOf(s.lookouts)) {
		request := target.Probe.Request
		where := fmt.Sprintf("%s %s of %s, %s", request.Handler, prober.Prober{PodIP: s.pod.PodIP()}.Endpoint(request), pod, route)
		switch {
		case target.Skip != "":
			where = "skipped: " + target.Skip
		case request.Handler == targets.Exec:
			where = fmt.Sprintf("runs %q in %s", request.Command, pod)
		}
		if i >= len(plan.Targets) {
			where += ", only to protect the pod"
		}
		lines = append(lines, target.Probe.ID()+": "+where)
	}
	return lines
}

func (s *liveSite) loadAddress(podPort int) (host string, port int) { return s.pod.PodIP(), podPort }

// kubeletVersion is empty where neither the user nor the node gives it.
func (s *liveSite) kubeletVersion(ctx context.Context) string {
	if version, err := prober.CheckKubeletVersion(s.flags.local.kubeletVersion); s.flags.local.kubeletVersion != "" && err == nil {
		return version
	}
	return s.pod.KubeletVersion(ctx)
}

func (s *liveSite) connect(ctx context.Context, plan *bench.Plan, record *report.Record) (context.Context, error) {
	plan.Targets = append(plan.Targets, targetsOf(s.lookouts)...)
	for _, lookout := range s.lookouts {
		record.Probes = append(record.Probes, report.ProbeOf(lookout))
	}
	flags := &s.flags.cluster
	options := cluster.Options{
		KubeletVersion: cmp.Or(s.kubeletVersion(ctx), prober.DefaultKubeletVersion),
		Inside:         flags.job.inside(), Clone: flags.clone, Deadline: deadlineOf(*plan),
		InClusterCommand: s.flags.inClusterCommand(s.query.Refs), Say: s.console.say,
	}
	for _, target := range plan.Targets {
		if target.Skip == "" {
			options.Probes = append(options.Probes, target.Probe)
		}
	}

	if flags.clone {
		s.console.say(fmt.Sprintf("Cloning pod %s. %s", s.pod.PodName(), cluster.CloneNotice))
	} else {
		s.console.say("Using pod " + s.pod.PodName())
	}
	if !flags.clone && record.Command == report.CommandRun && slices.ContainsFunc(options.Probes, isExec) {
		s.console.say("A live pod's exec probe is sent only once a period, which makes the stages longer. --clone has no such limit.")
	}
	var err error
	if s.session, ctx, err = s.pod.Open(ctx, options); err != nil {
		return nil, err
	}
	for i := range plan.Targets {
		target := &plan.Targets[i]
		target.Prober = s.session.Prober(target.Probe.Container.Name)
		target.Skip = cmp.Or(target.Skip, s.session.Skip(target.Probe))
	}
	return ctx, nil
}

func isExec(probe targets.Probe) bool { return probe.Request.Handler == targets.Exec }

// Start and Exited make the site the plan's app, before there is a session.
func (s *liveSite) Start(ctx context.Context) (time.Time, error) { return s.session.Start(ctx) }

func (s *liveSite) Exited() <-chan string { return s.session.Exited() }

func (s *liveSite) newLoad(ctx context.Context, config load.Config) (bench.Load, error) {
	generator, err := s.session.Generator(ctx, config)
	if err != nil {
		return nil, err
	}
	return generator, nil
}

func (s *liveSite) finish(ctx context.Context, record *report.Record) {
	dropLookouts(record, len(s.lookouts))
	s.session.Finish(ctx, record)
	if slices.ContainsFunc(record.Stages, func(stage report.Stage) bool { return stage.Stopped != "" }) {
		for _, lookout := range s.lookouts {
			record.Pod.Notes = append(record.Pod.Notes, lookout.ID()+" was watched too, and may be why the load was taken off.")
		}
	}
}

// dropLookouts takes the last probes out of a record, with all that only they measured.
func dropLookouts(record *report.Record, count int) {
	kept := len(record.Probes) - count
	for _, lookout := range record.Probes[kept:] {
		record.Streams = slices.DeleteFunc(record.Streams, func(stream report.Stream) bool { return stream.ID == lookout.ID })
		for _, stream := range record.Streams {
			delete(stream.Kubelet, lookout.ID)
		}
	}
	record.Probes = record.Probes[:kept]
}

func (s *liveSite) close() {
	if s.session == nil {
		return
	}
	if err := s.session.Close(context.Background()); err != nil {
		s.console.warn(err.Error())
	}
}

// say shows a line of progress, over any live one.
func (c console) say(line string) {
	if isTerminal(c.err) {
		fmt.Fprint(c.err, "\r\x1b[K")
	}
	fmt.Fprintln(c.err, printable(line))
}
