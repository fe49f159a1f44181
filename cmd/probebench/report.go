package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
)

func newReportCommand(c console) *cobra.Command {
	o, cmd := &options{console: c}, &cobra.Command{
		Use:   "report RUN.json [flags]",
		Short: "Render a saved run, judge it under other settings, or compare it",
		Long: `Render a record that --save or -o json wrote. With probe or gate flags, judge
the same measurements again under those. Nothing is sent.`,
		Example: `  probebench report run.json --save run.html
  probebench report run.json --timeout-seconds 5
  probebench report run.json --baseline main.json`,
		Args: oneRecord,
	}
	o.addOverrideFlags(cmd, "apply the overrides only to the liveness, readiness or startup probe")
	o.addGateFlags(cmd)
	return o.perform(cmd, func(spec experiment.Spec, _ context.Context, _ experiment.Console) (*report.Record, error) {
		// A long record is most of the heap, which the collector would otherwise let double.
		debug.SetGCPercent(20)
		record, err := readRecord(cmd.Flags().Arg(0), c)
		if err == nil {
			err = spec.JudgeAgain(record)
		}
		return lo.Ternary(err == nil, record, nil), err
	})
}

func oneRecord(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one saved run, such as run.json, and was given %d; run --save run.json makes one", cmd.Name(), len(args))
	}
	return nil
}
