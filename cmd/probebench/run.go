package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

type runOptions struct {
	console console
	target  targetFlags
	load    loadFlags
	stages  stageFlags
	gate    gateFlags
	output  outputFlags
	// record is that of the run, once it is over.
	record *report.Record
	// shownAs names a manifest that the demo hands over on standard input.
	shownAs string
}

func newRunCommand(c console) *cobra.Command { return (&runOptions{console: c}).command() }

func (o *runOptions) command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run TARGET... [flags] [-- COMMAND...]",
		Short: "Measure probes under load, judge them and recommend settings",
		Long: `Send the kubelet's probes to an app, idle and then under load. Say what the
kubelet would do with the answers, and which settings would hold.

A target is -f FILE, a live TYPE/NAME, or a URL: http(s)://host:port/path,
tcp://host:port or grpc://host:port[/service]. With a COMMAND, probebench
starts the app itself and times the start.`,
		Example: `  probebench run -f deploy.yaml --load /orders --concurrency 8
  probebench run deploy/api -n shop --load /orders --rate 50
  probebench run http://localhost:8080/healthz --load /orders --find-limit
  probebench run -f deploy.yaml --hang-test 90s -- ./server`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var command []string
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, command = args[:dash], args[dash:]
			}
			return o.run(cmd.Context(), args, command)
		},
	}
	o.target.register(cmd)
	o.target.registerSending(cmd)
	o.load.register(cmd)
	o.stages.register(cmd)
	o.target.cluster.registerRun(cmd)
	o.gate.register(cmd)
	o.output.register(cmd)
	return cmd
}

// experiment is a run whose input has all been checked, and that has sent nothing yet.
type experiment struct {
	plan    bench.Plan
	site    site
	load    load.Config
	command []string
	app     *launch.App
	record  *report.Record
	// live is set for a pod in a cluster, and manifestProbes are what a Job needs in place of -f.
	live           *liveSite
	manifestProbes []targets.Probe
}

func (o *runOptions) run(ctx context.Context, args, command []string) error {
	cluster := &o.target.cluster
	if err := cluster.job.readSecret(o.target.flags); err != nil {
		return err
	}
	destinations, err := o.output.check(o.console)
	if err != nil {
		return err
	}
	baseline, err := o.gate.readBaseline(o.console)
	if err != nil {
		return err
	}
	e, err := o.prepare(ctx, args, command)
	if err != nil {
		return err
	}
	if o.stages.dryRun {
		creations, err := o.creations(ctx, e, args)
		if err != nil {
			return err
		}
		return e.describe(o.console.out, creations)
	}
	if cluster.inCluster {
		err = o.measureInCluster(ctx, e, args)
	} else {
		err = o.measure(ctx, e)
	}
	if err != nil {
		return err
	}
	o.record = e.record
	judge(e.record, baseline)
	if cluster.job.returnsRecord {
		return o.returnRecord(e.record)
	}
	return destinations.deliver(e.record)
}

func (o *runOptions) prepare(ctx context.Context, args, command []string) (*experiment, error) {
	plan, err := o.stages.plan(&o.load)
	if err != nil {
		return nil, err
	}
	gate, err := o.gate.over(advice.DefaultGate())
	if err != nil {
		return nil, err
	}
	if err := o.checkCluster(args, command); err != nil {
		return nil, err
	}
	selected, err := o.target.resolve(ctx, args, o.console)
	if err != nil {
		return nil, err
	}
	if err := selected.checkSendable(); err != nil {
		return nil, err
	}
	for i := range selected.probes {
		source := &selected.probes[i].Source
		source.File = cmp.Or(o.shownAs, source.File)
	}

	e := &experiment{plan: plan, command: command, record: newRunRecord(selected, gate)}
	e.plan.Targets, e.manifestProbes = targetsOf(selected.probes), slices.Concat(selected.declared, selected.siblings)
	if e.site, err = o.target.siteOf(selected, o.console); err != nil {
		return nil, err
	}
	if len(o.load.targets) > 0 {
		if e.load, err = o.load.config(selected.atApp(), e.site); err != nil {
			return nil, err
		}
		e.plan.NewLoad = func(ctx context.Context) (bench.Load, error) { return e.site.newLoad(ctx, e.load) }
	}
	if len(command) > 0 {
		if e.app, err = launch.New(command); err != nil {
			return nil, err
		}
		e.plan.App, e.plan.Freezer = e.app, e.app
	}
	if err := o.placeInCluster(e); err != nil {
		return nil, err
	}
	return e, o.stages.checkApp(&e.plan)
}

// newRunRecord keeps what the manifest shows to be broken. A suspicion about a
// command is only a warning here, since the run itself puts that to the test.
func newRunRecord(selected *selection, gate report.Gate) *report.Record {
	record := selected.newRecord(report.CommandRun)
	record.Gate = gate
	record.Findings = slices.DeleteFunc(record.Findings, func(f report.Finding) bool { return f.Severity != report.SeverityError })
	for i, finding := range record.Findings {
		if finding.ID == report.ExecCannotFail || finding.ID == report.ExecNeedsShell {
			record.Findings[i].Severity = report.SeverityWarning
		}
	}
	for i, p := range selected.probes {
		record.Probes[i].BetterCheck = lint.HeartbeatRemedy(p.Request)
	}
	return record
}

// measure leaves nothing running, so that writing the report cannot keep anything alive.
func (o *runOptions) measure(ctx context.Context, e *experiment) error {
	defer e.site.close()
	if e.app != nil {
		defer e.app.Stop()
	}
	measuring, err := e.site.connect(ctx, &e.plan, e.record)
	if err != nil {
		return err
	}
	noteSkips(e.plan.Targets, e.record)

	progress := newProgress(o.console.err)
	e.plan.Progress = progress.show
	err = bench.Run(measuring, e.plan, e.record)
	progress.clear()
	if err != nil {
		return err
	}
	e.site.finish(ctx, e.record)
	o.showAppOutput(e)
	return nil
}

// showAppOutput keeps it out of the record, which is made to be shared.
func (o *runOptions) showAppOutput(e *experiment) {
	ended := e.record.Ended
	if e.app == nil || ended == nil || ended.Reason == report.EndInterrupted {
		return
	}
	message := "the app did not pass its probes"
	if ended.Reason == report.EndAppExited {
		message = fmt.Sprintf("the app ended by itself (%s)", ended.Detail)
	}
	if tail := e.app.Tail(); tail != "" {
		o.console.warn(message + ". Its last output:\n" + tail)
	} else if ended.Reason == report.EndAppExited {
		o.console.warn(message + ", and printed nothing")
	}
}
