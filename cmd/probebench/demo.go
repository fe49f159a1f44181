package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/demo"
	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/report"
)

const demoManifest = "deploy.yaml"

type demoOptions struct {
	console console
	serve   string
	output  outputFlags
}

func newDemoCommand(c console) *cobra.Command {
	o := &demoOptions{console: c}
	cmd := &cobra.Command{
		Use:   "demo [SCENARIO] [flags]",
		Short: "Run the whole job on a built-in faulty app",
		Long: `Run a built-in faulty app, find its fault, mend it and run again. It exits 0
if that went as expected. -o and --save are for the first run.

Scenarios: ` + strings.Join(demo.Names(), ", ") + ".",
		Example: `  probebench demo
  probebench demo slow-start
  probebench demo --serve 127.0.0.1:8080`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: demo.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			scenario, err := demo.Find(append(args, demo.Names()[0])[0])
			if err != nil {
				return err
			}
			if o.serve == "" {
				return o.play(cmd.Context(), scenario)
			}
			return scenario.Serve(cmd.Context(), o.serve, func(place string) { fmt.Fprintf(c.err, "Serving %s on %s\n", scenario.Name, place) })
		},
	}
	addFlags(cmd, "Flags", func(f flagSet) {
		f.StringVar(&o.serve, "serve", "", "only serve the app, at `ADDR`; for heartbeat, the file to write")
	})
	o.output.register(cmd)
	return cmd
}

func (o *demoOptions) play(ctx context.Context, scenario demo.Scenario) error {
	destinations, err := o.output.check(o.console)
	if err != nil {
		return err
	}
	// A machine-readable standard output holds the first run and nothing else.
	story := o.console
	if destinations.format != report.Text {
		story.out = o.console.err
	}
	setup, err := scenario.Prepare(ctx)
	if err != nil {
		return err
	}
	defer setup.Close()

	fmt.Fprintf(story.out, "%s\n\n$ probebench run -f %s %s\n", scenario.Story, demoManifest, scenario.Flags)
	before, err := o.run(ctx, setup, setup.Manifest, destinations)
	if err != nil {
		return err
	}
	if before.Verdict != report.Fail || !slices.ContainsFunc(before.Findings, func(f report.Finding) bool { return f.ID == scenario.Finding }) {
		return o.unexpected(before, "fail with "+string(scenario.Finding))
	}

	mended := setup.Mended
	if mended == "" {
		result, err := fix.Apply(demoManifest, []byte(setup.Manifest), before)
		if err != nil {
			return err
		}
		mended = string(result.Fixed)
		fmt.Fprintf(story.out, "\n$ probebench fix run.json -f %s --write\n%s", demoManifest, result.Diff)
	}
	fmt.Fprint(story.out, "\nThe same run again, with that change made:\n\n")
	after, err := o.run(ctx, setup, mended, outputs{console: story, format: report.Text, details: o.output.details})
	if err != nil {
		return err
	}
	if after.Verdict != report.Pass {
		return o.unexpected(after, "pass")
	}
	return nil
}

func (o *demoOptions) unexpected(record *report.Record, want string) error {
	if record.Verdict == report.Inconclusive {
		return exitInconclusive
	}
	o.console.Warn("this run of the demo was expected to " + want)
	return exitFail
}

// run runs the scenario on a manifest, and shows the report.
func (o *demoOptions) run(ctx context.Context, setup demo.Setup, manifest string, to outputs) (*report.Record, error) {
	spec, err := setup.Spec(demoManifest, manifest)
	if err != nil {
		return nil, err
	}
	spec.ToolVersion = version()
	record, err := spec.Run(ctx, &progress{console: o.console, live: isTerminal(o.console.err)})
	if err == nil {
		err = to.deliver(record)
	}
	return record, lo.Ternary(errors.Is(err, exitFail) || errors.Is(err, exitInconclusive), nil, err)
}
