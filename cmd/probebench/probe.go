package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
)

type probeOptions struct {
	console console
	target  targetFlags
	output  outputFlags
}

func newProbeCommand(c console) *cobra.Command {
	o := &probeOptions{console: c}
	cmd := &cobra.Command{
		Use:   "probe TARGET... [flags]",
		Short: "Send each probe once and print what the kubelet would conclude",
		Long: `Send each probe once, as the kubelet would, and print its conclusion. This is
the only command that shows what came back: a body, or a command's output.`,
		Example: `  probebench probe http://localhost:8080/healthz
  probebench probe -f deploy.yaml --port-map 8080=18080
  probebench probe deploy/api -n shop`,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.target.register(cmd)
	o.target.registerSending(cmd)
	o.output.register(cmd)
	return cmd
}

func (o *probeOptions) run(ctx context.Context, args []string) error {
	destinations, err := o.output.check(o.console)
	if err != nil {
		return err
	}
	selected, err := o.target.resolve(ctx, args, o.console)
	if err != nil {
		return err
	}
	if err := selected.checkSendable(); err != nil {
		return err
	}
	at, err := o.target.siteOf(selected, o.console)
	if err != nil {
		return err
	}
	record := selected.newRecord(report.CommandProbe)
	record.Findings = slices.DeleteFunc(record.Findings, func(f report.Finding) bool {
		return f.ID != report.InvalidProbe && f.ID != report.UnknownPortName
	})
	if err := sendOnce(ctx, at, targetsOf(selected.probes), record); err != nil {
		return err
	}
	advice.JudgeAttempts(record)
	return destinations.deliver(record)
}

func sendOnce(ctx context.Context, at site, planned []bench.Target, record *report.Record) error {
	defer at.close()
	plan := bench.Plan{Targets: planned}
	sending, err := at.connect(ctx, &plan, record)
	if err != nil {
		return err
	}
	record.StartedAt = time.Now().UTC().Truncate(time.Millisecond)
	for i := range plan.Targets {
		target := &plan.Targets[i]
		if target.Skip != "" {
			continue
		}
		result, err := target.Prober.Probe(sending, target.Probe.Request, target.Probe.Settings.Timeout())
		if err != nil {
			target.Skip = fmt.Sprintf("it could not be sent: %v", err)
			continue
		}
		probe := &record.Probes[i]
		probe.Result, probe.Message, probe.Took = result.Outcome, result.Message, report.MillisOf(result.Timing.Finished)
	}
	noteSkips(plan.Targets, record)
	at.finish(ctx, record)
	return nil
}
