package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

type reportOptions struct {
	console  console
	settings settingFlags
	gate     gateFlags
	output   outputFlags
}

func newReportCommand(c console) *cobra.Command {
	o := &reportOptions{console: c}
	cmd := &cobra.Command{
		Use:   "report RUN.json [flags]",
		Short: "Render a saved run, judge it under other settings, or compare it",
		Long: `Render a record that --save or -o json wrote. With probe or gate flags, judge
the same measurements again under those. Nothing is sent.`,
		Example: `  probebench report run.json --save run.html
  probebench report run.json --timeout-seconds 5
  probebench report run.json --baseline main.json`,
		Args: oneRecord,
		RunE: func(_ *cobra.Command, args []string) error { return o.run(args[0]) },
	}
	o.settings.register(cmd, "apply the overrides only to the liveness, readiness or startup probe")
	o.gate.register(cmd)
	o.output.register(cmd)
	return cmd
}

func oneRecord(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one saved run, such as run.json, and was given %d; run --save run.json makes one", cmd.Name(), len(args))
	}
	return nil
}

func (o *reportOptions) run(path string) error {
	destinations, err := o.output.check(o.console)
	if err != nil {
		return err
	}
	read := readRecord
	rejudge := firstChanged(o.gate.flags, slices.Concat(settingFlagNames, gateFlagNames)...) != ""
	if rejudge {
		read = readRun
	}
	record, err := read(path, o.console)
	if err != nil {
		return err
	}
	if record.Gate, err = o.gate.over(record.Gate); err != nil {
		return err
	}
	if err := o.override(record); err != nil {
		return err
	}
	baseline, err := o.gate.readBaseline(o.console)
	if err != nil {
		return err
	}

	switch {
	case !rejudge && len(o.gate.ignore) == 0:
	case record.Command == report.CommandRun:
		judge(record, baseline)
	case record.Command == report.CommandProbe:
		advice.JudgeAttempts(record)
	default:
		advice.JudgeFindings(record)
	}
	return destinations.deliver(record)
}

func (o *reportOptions) override(record *report.Record) error {
	role, err := o.settings.pickedRole()
	if err != nil {
		return err
	}
	has := func(role targets.Role) bool {
		return slices.ContainsFunc(record.Probes, func(p report.Probe) bool { return p.Role == role && p.Settings != nil })
	}
	if role != "" && !has(role) {
		return fmt.Errorf("--role: the run has no %s probe", role)
	}
	for _, p := range record.Probes {
		if p.Settings == nil || role != "" && p.Role != role {
			continue
		}
		if *p.Settings, err = o.settings.apply(*p.Settings, p.Role, role == "" && has(targets.Readiness)); err != nil {
			return err
		}
	}
	return nil
}
