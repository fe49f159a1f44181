package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/atomicfile"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func newReportCommand(c console) *cobra.Command {
	o, cmd := &options{console: c}, &cobra.Command{
		Use:   "report RUN.json... [flags]",
		Short: "Render a saved run, judge it under other settings, or compare it",
		Long: `Render a record that --save or -o json wrote. With probe or gate flags, judge
the same measurements again under those. Nothing is sent.

Several records give one table, or with -o markdown one comment.`,
		Example: `  probebench report run.json --save run.html
  probebench report run.json --timeout-seconds 5
  probebench report run.json --baseline main.json
  probebench report run.*.json -o markdown`,
		Args: func(cmd *cobra.Command, args []string) error { return oneRecord(cmd, lo.Slice(args, 0, 1)) },
	}
	o.addOverrideFlags(cmd, "apply the overrides only to the liveness, readiness or startup probe")
	o.addGateFlags(cmd)
	cmd.PreRun = func(_ *cobra.Command, args []string) { o.output.readFrom = args[0] }
	return o.perform(cmd, func(spec experiment.Spec, _ context.Context, _ experiment.Console) (*report.Record, error) {
		// A long record is most of the heap, which the collector would otherwise let double.
		debug.SetGCPercent(20)
		if cmd.Flags().NArg() > 1 {
			return nil, o.reportAll(spec, cmd.Flags().Args())
		}
		record, err := readRecord(cmd.Flags().Arg(0), c)
		if err == nil {
			err = spec.JudgeAgain(record)
		}
		return lo.Ternary(err == nil, record, nil), err
	})
}

// reportAll names each record by its workload, or by its file where that tells them apart better.
func (o *options) reportAll(spec experiment.Spec, paths []string) error {
	if o.baseline != "" {
		return errors.New("--baseline is compared with one record, and there are several")
	}
	services := make([]report.Service, len(paths))
	var statuses []exitStatus
	for i, path := range paths {
		record, err := readRecord(path, o.console)
		if err == nil {
			err = spec.JudgeAgain(record)
		}
		if err != nil {
			return err
		}
		status, _ := errors.AsType[exitStatus](verdictError(record.Verdict))
		first := lo.FirstOrEmpty(record.Probes)
		services[i], statuses = report.Service{Name: lo.Ternary(first.Kind == targets.KindURL, "", first.Workload), Record: record}, append(statuses, status)
	}
	if names := lo.Map(services, func(s report.Service, _ int) string { return s.Name }); len(lo.Compact(lo.Uniq(names))) < len(names) {
		for i, name := range serviceNames(paths) {
			services[i].Name = name
		}
	}
	to, err := o.output.check(o.console)
	for _, file := range to.files {
		err = cmp.Or(err, atomicfile.Write(file.path, func(w io.Writer) error { return report.WriteServices(w, services, file.format, report.Style{}) }))
	}
	return cmp.Or(err, unlessClosed(report.WriteServices(o.console.out, services, to.format, o.console.style())), worstOf(statuses))
}

func oneRecord(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one saved run, such as run.json, and was given %d; run --save run.json makes one", cmd.Name(), len(args))
	}
	return nil
}
