package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/script"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// prepared is an experiment whose input has all been checked, and that has sent nothing yet.
type prepared struct {
	Spec
	selection
	site site.Site
	// live is the site if it is a live pod, without what makes its load.
	live   *site.Live
	plan   bench.Plan
	load   load.Config
	record *report.Record
	// commandTarget is what the load's commands are pointed at.
	commandTarget load.Endpoint
	script        *script.Load
}

// prepare lays out the stages too, if the command is a run.
func (s Spec) prepare(ctx context.Context, command report.Command, console Console) (e *prepared, err error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	e = &prepared{Spec: s}
	e.settleArrivals(console)
	sends := command == report.CommandRun || command == report.CommandProbe
	if e.selection, err = s.selectProbes(ctx, sends); err != nil {
		return nil, err
	}
	if e.record = e.newRecord(command); !sends {
		return e, nil
	}
	if e.pod != nil {
		inCluster := s.CommandLine + " --in-cluster" + lo.Ternary(s.Site.Image == "", " --image IMAGE", "")
		e.live = &site.Live{Options: s.Site, Pod: e.pod, Console: console, InClusterCommand: inCluster, ClosedLoop: !s.Load.isOpen() && s.Load.Command == ""}
		e.site = e.live
	} else if e.site, err = site.Local(s.Site, e.probes, console); err != nil {
		return nil, err
	}
	e.site = site.WithLoadPods(e.site, s.Site, console)
	if command == report.CommandRun {
		if err := e.layOut(ctx, console); err != nil {
			return nil, err
		}
	}
	e.plan.Probes, e.plan.Progress = lo.Map(e.probes, func(p targets.Probe, _ int) bench.Probe { return bench.NewProbe(p) }), console.Progress
	return e, cmp.Or(e.site.Fit(&e.plan), e.checkRollout())
}

// layOut gives the plan its stages and its load.
func (e *prepared) layOut(ctx context.Context, console Console) (err error) {
	late := flags{"--find-limit": e.Load.FindLimit, "--hang-test": e.Timing.HangTest > 0, "--rollout": e.Rollout.Rehearse, "--lose-replica": e.Replicas.Lose}.first()
	if late != "" && lo.EveryBy(e.probes, func(p targets.Probe) bool { return p.Role == targets.Startup }) {
		return errors.New(late + " needs a liveness or readiness probe; the kubelet stops sending a startup probe once it has passed")
	}
	if err := e.countReplicas(ctx); err != nil {
		return err
	}
	if e.plan, err = e.Plan(e.site.App(), e.record.Gate); err != nil {
		return err
	}
	if e.Load.isOn() {
		if err := e.layOutLoad(console); err != nil {
			return err
		}
	}
	// The addresses of a URL or a manifest are often this machine's.
	hosts := lo.Map(e.load.Endpoints, func(endpoint load.Endpoint, _ int) string { return endpoint.Host })
	if probed, _ := e.site.LoadAddress(0); e.Site.InCluster {
		hosts = append(hosts, probed)
	}
	if host, found := lo.Find(hosts, address.IsLoopback); found && e.pod == nil && e.Site.CreatesPods() {
		return fmt.Errorf("in a pod, %s is that pod itself; name the live workload as TYPE/NAME without -f, or give an address that the cluster can reach", host)
	}
	return nil
}

// probesAtApp have the app's own ports, where a mesh has rewritten them.
func (e *prepared) probesAtApp() []targets.Probe {
	if e.pod != nil {
		return cluster.WithoutMesh(e.probes)
	}
	return e.probes
}

// newRecord starts a record with what can be read from the probes' settings.
// A command that sends them keeps only the errors, and a run the warning of what it puts to the test.
func (e *prepared) newRecord(command report.Command) *report.Record {
	record := &report.Record{SchemaVersion: report.SchemaVersion, ToolVersion: e.ToolVersion, Command: command, Propose: e.Targets.Propose}
	// Validate has checked the gate.
	record.Gate, _ = e.Gate.over(lo.Ternary(command == report.CommandRun, DefaultGate(), report.Gate{}))
	if e.Load.arrivesAtRandom() {
		record.Arrivals = &report.Arrivals{Seed: *e.Load.Seed}
	}
	found, uses := lint.Check(slices.Concat(e.probes, e.siblings)), map[string]int{}
	for i, p := range e.probes {
		probe := report.ProbeOf(p)
		probe.Declared, probe.Fingerprint = &e.declared[i].Settings, e.declared[i].Request.Fingerprint()
		probe.AddedHeaders = !slices.Equal(p.Request.Headers, e.declared[i].Request.Headers)
		if probe.Absent = !slices.Contains(p.Container.Roles, p.Role) && record.Propose; probe.Absent {
			probe.Declared, found[i] = nil, nil
		}
		if uses[probe.ID]++; uses[probe.ID] > 1 {
			probe.ID += "#" + strconv.Itoa(uses[probe.ID])
		}
		if command == report.CommandRun {
			probe.BetterCheck = lint.HeartbeatRemedy(p.Request)
		}
		probe.OutlivesTimeout = lint.OutlivesTimeout(p.Request)
		record.Probes = append(record.Probes, probe)
		for _, finding := range found[i] {
			switch tested := findings.Lookup(string(finding.ID)).CheckedByRun; {
			case command == report.CommandLint, command == report.CommandAudit:
			case tested && command == report.CommandRun:
				finding.Severity = report.SeverityWarning
			case tested, finding.Severity != report.SeverityError:
				continue
			}
			finding.Probe = probe.ID
			record.Findings = append(record.Findings, finding)
		}
	}
	return record
}

// Probe sends each probe once.
func (s Spec) Probe(ctx context.Context, console Console) (*report.Record, error) {
	e, err := s.prepare(ctx, report.CommandProbe, console)
	if err != nil {
		return nil, err
	}
	return e.measure(ctx, bench.SendOnce)
}

// Run measures the probes and judges them. When ctx ends, it judges what it has.
func (s Spec) Run(ctx context.Context, console Console) (*report.Record, error) {
	e, err := s.prepare(ctx, report.CommandRun, console)
	if err == nil && s.Site.CreatesPods() && s.Site.Job == "" {
		// What could not be checked shows soon enough.
		_, err = e.check(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Site.InCluster:
		return e.runInJob(ctx, console)
	}
	return e.measure(ctx, bench.Run)
}

// measure leaves nothing running, so that writing the report cannot keep anything alive.
func (e *prepared) measure(ctx context.Context, send func(context.Context, bench.Plan, *report.Record) error) (*report.Record, error) {
	defer e.site.Close()
	sending, err := e.site.Connect(ctx, &e.plan)
	if err != nil {
		return nil, err
	}
	for i := range e.record.Probes {
		e.record.Probes[i].Skipped = lo.EmptyableToPtr(e.plan.Probes[i].Skip)
	}
	if err = send(sending, e.plan, e.record); e.script != nil {
		e.script.Drain(ctx)
	}
	if e.plan.Progress(Status{}); err != nil {
		return nil, err
	}
	e.site.AddFacts(ctx, e.record)
	e.judge(e.record)
	return e.record, nil
}

// Describe says what Run would send and create. It sends nothing to the app. A description
// comes back beside an error where the cluster would refuse the run.
func (s Spec) Describe(ctx context.Context, console Console) (string, error) {
	e, err := s.prepare(ctx, report.CommandRun, console)
	if err != nil {
		return "", err
	}
	created, err := e.creations(ctx)
	if err != nil {
		return "", err
	}
	checked, err := e.check(ctx)
	probes := lo.Map(e.plan.Probes, func(p bench.Probe, _ int) string {
		return p.ID() + ": " + lo.Ternary(p.Skip != "", "skipped: "+p.Skip, e.site.Describe(p)) + lo.Ternary(p.GuardOnly, ", only to protect the pod", "")
	})
	return strings.Join(lo.Compact([]string{
		words.Indented("Probes:", probes),
		words.Indented("Load:", e.describeLoad()),
		words.Indented("Created, and removed at the end:", created),
		words.Indented("Stages:", strings.Split(e.plan.Outline().Description, "\n")),
		checked,
		"This was a dry run: nothing was sent.\n",
	}), "\n"), err
}
