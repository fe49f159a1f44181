package main

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// action is what a command does with a complete spec. It returns no record where it has written all its output itself.
type action func(spec experiment.Spec, ctx context.Context, console experiment.Console) (*report.Record, error)

// perform gives a command its output flags and --config, and has it fill the spec, act, and deliver the record.
func (o *options) perform(cmd *cobra.Command, act action) *cobra.Command {
	o.output.register(cmd)
	addConfigFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if configs, _ := cmd.Flags().GetStringArray(configFlag); len(configs) > 1 && o.console.turn == nil {
			if name := cmd.Name(); name == "job" || name == "report" {
				return errors.New(name + " takes one --config")
			}
			return runEach(cmd.Context(), o.console, configs)
		}
		savesOnLine := len(o.output.files)
		use, err := useConfig(cmd, args, o.console)
		if err != nil {
			return err
		}
		o.spec.Targets.Names, o.spec.Site.Command, o.spec.ToolVersion = use.line.targets, use.line.command, version()
		o.spec.Load.Messages, o.folders = use.messages, use.folders()
		o.spec.Load.Folder = cmp.Or(o.folders["load-command"], o.folders["load-header-command"])
		o.spec.CommandLine, o.spec.HasSecrets = shareableLine(cmd.Flags(), use.line.targets)
		if t := o.console.turn; t != nil {
			t.separate(o, savesOnLine)
		}
		return use.explain(o.deliver(cmd.Context(), act, cmd.Name() == "lint"))
	}
	return cmd
}

// deliver refuses broken manifests at once, unless the command reports on the others first.
func (o *options) deliver(ctx context.Context, act action, goesOn bool) error {
	destinations, err := o.output.check(o.console)
	if err == nil {
		err = o.readFiles(ctx)
	}
	if err != nil {
		return err
	}
	contents := lo.FromPtr(o.contents)
	if !goesOn && len(contents.Unread) > 0 && contents.Broken() == nil {
		o.console.Warn(words.Count(len(contents.Unread), "place") + " in those files could not be read; lint names them")
	}
	if broken := contents.Broken(); broken != nil && (!goesOn || len(contents.Probes) == 0) {
		return broken
	}
	destinations.fixFlags = o.sources.asFlags()
	record, err := act(o.spec, ctx, &progress{console: o.console, live: isTerminal(o.console.err)})
	if record == nil || err != nil {
		return err
	}
	return cmp.Or(contents.Broken(), destinations.deliver(record))
}

func newRunCommand(c console) *cobra.Command {
	o := &options{console: c}
	cmd := o.runCommand(&cobra.Command{
		Use:   "run TARGET... [flags] [-- COMMAND...]",
		Short: "Measure probes under load, judge them and recommend settings",
		Long: `Send the kubelet's probes to an app, idle and then under load. Say what the
kubelet would do with the answers, and which settings would hold.

A target is -f FILE, --chart FOLDER, -k FOLDER, a live TYPE/NAME, or a URL:
http(s)://host:port/path, tcp://host:port or grpc://host:port[/service]. With
a COMMAND or --run-image, probebench starts the app itself and times the start.`,
		Example: `  probebench run -f deploy.yaml --load /orders --concurrency 8
  probebench run deploy/api -n shop --load /orders --rate 50
  probebench run http://localhost:8080/healthz --load /orders --find-limit
  probebench run -f deploy.yaml --hang-test 90s -- ./server`,
	})
	inJob := o.addJobFlags(cmd)
	return o.perform(cmd, func(_ experiment.Spec, ctx context.Context, console experiment.Console) (*report.Record, error) {
		if err := inJob.completeSpec(cmd.Flags(), o); err != nil {
			return nil, err
		}
		if dryRun, _ := cmd.Flags().GetBool("dry-run"); dryRun {
			description, err := o.spec.Describe(ctx, console)
			_, writeErr := io.WriteString(c.out, printable(description))
			return nil, cmp.Or(err, writeErr)
		}
		record, err := o.spec.Run(ctx, console)
		if err == nil && inJob.returnsRecord {
			// Progress goes to standard error, and a log keeps the order only within a stream.
			return nil, cmp.Or(job.WriteRecord(c.err, record), verdictError(record.Verdict))
		}
		return record, err
	})
}

// runCommand gives a command the flags of a run.
func (o *options) runCommand(cmd *cobra.Command) *cobra.Command {
	o.addTargetFlags(cmd)
	o.addSendingFlags(cmd)
	o.addRunFlags(cmd)
	o.addGateFlags(cmd)
	o.addConnectionFlags(cmd)
	return cmd
}

func newProbeCommand(c console) *cobra.Command {
	o, cmd := &options{console: c}, &cobra.Command{
		Use:   "probe TARGET... [flags]",
		Short: "Send each probe once and print what the kubelet would conclude",
		Long: `Send each probe once, as the kubelet would, and print its conclusion. This is
the only command that shows what came back: a body, or a command's output.`,
		Example: `  probebench probe http://localhost:8080/healthz
  probebench probe -f deploy.yaml --port-map 8080=18080
  probebench probe deploy/api -n shop`,
	}
	o.addTargetFlags(cmd)
	o.addSendingFlags(cmd)
	o.addConnectionFlags(cmd)
	return o.perform(cmd, experiment.Spec.Probe)
}

func newLintCommand(c console) *cobra.Command {
	o, cmd := &options{console: c}, &cobra.Command{
		Use:   "lint TARGET... [flags]",
		Short: "List probes' effective settings and what is wrong with them",
		Long: `List every probe with the settings that the kubelet would use, and what is
wrong with it. No probe is sent. Only a finding of severity error fails.
With -n or -A and no target, it reads every live workload there.`,
		Example: `  probebench lint -f k8s/
  probebench lint --chart ./chart --values prod.yaml
  probebench lint -k overlays/prod
  helmfile template | probebench lint -f -
  probebench lint deploy/api -n shop
  probebench lint -A`,
	}
	o.addTargetFlags(cmd)
	o.addAllNamespacesFlag(cmd)
	o.addWaiverFlags(cmd)
	o.addConnectionFlags(cmd)
	return o.perform(cmd, experiment.Spec.Lint)
}
