package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/audit"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Live is one pod in a cluster, or its clone.
type Live struct {
	Options
	Pod     *cluster.Pod
	Console Console
	// InClusterCommand is the command line that makes the same run as a Job, for the cases that a tunnel cannot settle.
	InClusterCommand string
	// ClosedLoop says that the load's clients each wait for their answer.
	ClosedLoop bool

	session   *cluster.Session
	guardOnly []string
}

// App implements [Site].
func (s *Live) App() bench.App {
	if !s.Clone {
		return nil
	}
	return Clone{s}
}

// Clone is a copy of a live pod, as the app that a run starts.
type Clone struct{ site *Live }

// Outline implements [bench.App].
func (Clone) Outline() (name string, longest time.Duration) {
	return "a clone", job.StartTimeout + job.RemoveTimeout
}

// Start implements [bench.App].
func (c Clone) Start(ctx context.Context) (time.Time, error) { return c.site.session.Start(ctx) }

// Exited implements [bench.App].
func (c Clone) Exited() <-chan string { return c.site.session.Exited() }

// Fit holds the rules of consent. It has the guard watch every probe of the
// pod, also those that the user left out, since the load could trip any of them.
func (s *Live) Fit(plan *bench.Plan) error {
	const otherwise = "; pass --clone to measure a copy, or --allow-disruption"
	if s.Clone {
		return lo.Ternary(s.AllowDisruption, nil, s.Pod.CheckClone())
	}
	plan.Live, plan.Disrupt = s.Pod.Probes(), s.AllowDisruption
	if plan.NewLoad == nil || plan.Disrupt {
		return nil
	}
	if slices.ContainsFunc(plan.Stages, func(stage bench.Stage) bool { _, is := stage.(bench.Search); return is }) {
		return errors.New("--find-limit loads the pod until it breaks, and the real kubelet is watching it" + otherwise)
	}
	for _, probe := range plan.Live {
		switch trip, trips := kubelet.ShortestTrip(probe); {
		case !trips:
		case trip == 0:
			return fmt.Errorf("%s has failureThreshold 1, so the kubelet would act before the load could be taken off%s", probe.ID(), otherwise)
		case !slices.ContainsFunc(plan.Probes, func(p bench.Probe) bool { return p.ID() == probe.ID() }):
			watched := bench.NewProbe(probe)
			watched.GuardOnly = true
			plan.Probes, s.guardOnly = append(plan.Probes, watched), append(s.guardOnly, probe.ID())
		}
	}
	return nil
}

// Describe implements [Site].
func (s *Live) Describe(probe bench.Probe) string {
	request, pod := probe.Request, lo.Ternary(s.Clone, "a clone of pod ", "pod ")+s.Pod.Name()
	if request.Handler == targets.Exec {
		return "runs " + prober.Prober{}.Endpoint(request) + " in " + pod
	}
	return fmt.Sprintf("%s %s of %s, %s", request.Handler, prober.Prober{PodIP: s.Pod.IP()}.Endpoint(request), pod,
		lo.Ternary(s.InCluster, "from the Job", "through a port-forward"))
}

// LoadAddress implements [Site].
func (s *Live) LoadAddress(podPort int) (host string, port int) { return s.Pod.IP(), podPort }

// Connect implements [Site].
func (s *Live) Connect(ctx context.Context, plan *bench.Plan) (_ context.Context, err error) {
	options := s.sessionOptions(ctx, plan)
	s.Console.Say(lo.Ternary(s.Clone, fmt.Sprintf("Cloning pod %s. %s", s.Pod.Name(), cluster.CloneNotice), "Using pod "+s.Pod.Name()))
	if !s.Clone && len(plan.Stages) > 0 && slices.ContainsFunc(plan.Probes, bench.Probe.IsExec) {
		s.Console.Say("A live pod's exec probe is sent only once a period, which makes the stages longer. --clone has no such limit.")
	}
	if s.session, ctx, err = s.Pod.Open(ctx, options); err != nil {
		return nil, err
	}
	if s.protects(plan) {
		plan.Danger = s.session.Danger
	}
	for i := range plan.Probes {
		probe := &plan.Probes[i]
		probe.Prober, probe.Skip = s.session.Prober(probe.Container.Name), cmp.Or(probe.Skip, s.session.Skip(probe.Probe))
	}
	return ctx, nil
}

// protects says that there is load which must come off before it harms the pod.
func (s *Live) protects(plan *bench.Plan) bool {
	return plan.NewLoad != nil && !s.Clone && !s.AllowDisruption
}

func (s *Live) sessionOptions(ctx context.Context, plan *bench.Plan) cluster.Options {
	node := s.Pod.Node(ctx)
	node.KubeletVersion = s.kubeletVersion(node.KubeletVersion)
	return cluster.Options{
		Node: node, Inside: s.Job != "" || s.InCluster, Clone: s.Clone, KeepHooks: s.AllowDisruption, Deadline: Deadline(*plan), ClosedLoop: s.ClosedLoop,
		// Whoever follows a Job watches the memory in its place.
		WatchMemory:      s.protects(plan) && s.JobPod == "",
		InClusterCommand: s.InClusterCommand, Say: s.Console.Say,
		Probes: lo.FilterMap(plan.Probes, func(p bench.Probe, _ int) (targets.Probe, bool) { return p.Probe, p.Skip == "" }),
	}
}

// Forward implements [Site].
func (s *Live) Forward(ctx context.Context, host string, port int) (string, int, error) {
	if !s.Pod.Receives(host) {
		return host, port, nil
	}
	near, err := s.session.Forward(ctx, port)
	if err != nil {
		return "", 0, err
	}
	return near.IP.String(), near.Port, nil
}

// BeforeLoad implements [Site].
func (s *Live) BeforeLoad(ctx context.Context) { s.session.BeforeLoad(ctx) }

// NewLoad implements [Site].
func (s *Live) NewLoad(ctx context.Context, config load.Config) (bench.Load, error) {
	generator, err := s.session.Generator(ctx, config)
	if err != nil {
		return nil, err
	}
	return generator, nil
}

// AddFacts implements [Site].
func (s *Live) AddFacts(ctx context.Context, record *report.Record) {
	facts := s.session.Finish(ctx, record.StartedAt)
	record.Route, record.Pod, record.Faults = facts.Route, facts.Pod, append(record.Faults, facts.Faults...)
	noteLoss(record, facts)
	s.addHistory(ctx, record)
	for i, fault := range record.Faults {
		if fault.ID == report.TunnelFault && s.Job == "" {
			record.Faults[i].Remedy = "Measure without a tunnel: " + s.InClusterCommand
		}
	}
	if slices.ContainsFunc(record.Stages, func(stage report.Stage) bool { return stage.Stopped != "" }) {
		for _, id := range s.guardOnly {
			record.Pod.Notes = append(record.Pod.Notes, id+" was watched too, and may be why the load was taken off.")
		}
	}
}

func noteLoss(record *report.Record, facts cluster.Facts) {
	if facts.Lost != nil {
		record.Ended = &report.Ending{At: max(report.MillisOf(facts.LastSeen.Sub(record.StartedAt)), 0), Reason: report.EndTargetLost, Detail: facts.Lost.Error()}
	}
}

// addHistory reads all of the workload's replicas. It comes last, so that it has what happened during the run too.
func (s *Live) addHistory(ctx context.Context, record *report.Record) {
	if record.Command == report.CommandRun {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		record.History = s.Pod.History(ctx, audit.DefaultSince)
		record.History.Context = s.Connection.Context()
	}
}

// Close implements [Site].
func (s *Live) Close() {
	if s.session == nil {
		return
	}
	if err := s.session.Close(context.Background()); err != nil {
		s.Console.Warn(err.Error())
	}
}
