package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/report"
)

type lintOptions struct {
	console console
	target  targetFlags
	gate    gateFlags
	output  outputFlags
}

func newLintCommand(c console) *cobra.Command {
	o := &lintOptions{console: c}
	cmd := &cobra.Command{
		Use:   "lint TARGET... [flags]",
		Short: "List probes' effective settings and what is wrong with them",
		Long: `List every probe with the settings that the kubelet would use, and what is
wrong with it. No probe is sent. Only a finding of severity error fails.`,
		Example: `  probebench lint -f k8s/
  helm template ./chart | probebench lint -f -
  probebench lint deploy/api -n shop`,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.target.register(cmd)
	o.gate.registerWaivers(cmd)
	o.output.register(cmd)
	return cmd
}

func (o *lintOptions) run(ctx context.Context, args []string) error {
	destinations, err := o.output.check(o.console)
	if err != nil {
		return err
	}
	gate, err := o.gate.over(report.Gate{})
	if err != nil {
		return err
	}
	selected, err := o.target.resolve(ctx, args, o.console)
	if err != nil {
		return err
	}
	record := selected.newRecord(report.CommandLint)
	record.Gate = gate
	if selected.live != nil && selected.live.pod != nil {
		record.Pod = selected.live.pod.Describe(ctx)
	}
	advice.JudgeFindings(record)
	return destinations.deliver(record)
}
