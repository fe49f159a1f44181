package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/atomicfile"
	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/internal/render"
	"github.com/probebench/probebench/report"
)

type fixOptions struct {
	console            console
	sources            sources
	file, format       string
	write, alternative bool
}

func newFixCommand(c console) *cobra.Command {
	o := &fixOptions{console: c}
	cmd := &cobra.Command{
		Use:   "fix RUN.json [flags]",
		Short: "Show a run's recommendation as a diff of your manifest, or apply it",
		Long: `Carry a saved run's recommendation into the manifest, the chart's values or the
overlay that it is for. Only the changed values differ. A probe that has changed
since the run is refused.`,
		Example: `  probebench fix run.json -f deploy.yaml
  probebench fix run.json -f deploy.yaml --write
  probebench fix run.json --chart ./chart --values prod.yaml --write
  probebench fix run.json -k overlays/prod --write
  probebench fix run.json -o patch > probes.yaml`,
		Args: oneRecord,
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	addFlags(cmd, "Flags", func(f flagSet) {
		f.StringVarP(&o.file, "filename", "f", "", "manifest `FILE`, or - for standard input")
		o.sources.addRenderFlags(f)
		f.StringVarP(&o.format, "output", "o", "diff", "`FORMAT`: diff, or patch for kubectl patch")
		f.BoolVar(&o.alternative, "alternative", false, "take each probe's alternative, a higher threshold, in place of its recommendation")
		f.BoolVar(&o.write, "write", false, "change the file")
	})
	completeWith(cmd, "output", "diff", "patch")
	return cmd
}

func (o *fixOptions) check(recordPath string) error {
	switch {
	case o.format != "diff" && o.format != "patch":
		return fmt.Errorf("-o must be diff or patch, not %q", o.format)
	case o.file == "" && !o.sources.renders() && o.format != "patch":
		return errors.New("fix needs the manifest: add -f FILE, --chart FOLDER or -k FOLDER; for a live workload, -o patch needs none")
	case o.write && o.format == "patch":
		return errors.New("--write changes the manifest and -o patch leaves it alone; choose one")
	case o.file == "-" && (o.write || recordPath == "-"):
		return errors.New("with -f -, standard input is the manifest: it cannot be written, nor hold the run too")
	case o.file != "" && renderHint(o.file) != "":
		return errors.New(renderHint(o.file))
	}
	o.sources.files = lo.Compact([]string{o.file})
	return o.sources.check()
}

func (o *fixOptions) run(ctx context.Context, recordPath string) error {
	if err := o.check(recordPath); err != nil {
		return err
	}
	record, err := readRun(recordPath, o.console)
	if err != nil {
		return err
	}
	if err := fix.Choose(record, o.alternative); err != nil {
		return err
	}
	o.sources.chart.Namespace = lo.FirstOrEmpty(record.Probes).Namespace
	if o.format == "patch" {
		patch, err := o.patch(ctx, record)
		if err != nil {
			return err
		}
		_, err = o.console.out.Write(patch)
		o.explainRest(record, len(patch) > 0)
		return err
	}

	result, err := o.apply(ctx, record)
	if errors.Is(err, fix.ErrNotFound) && o.sources.chart.Folder != "" {
		return fmt.Errorf("%w; give the --release and --values that it is installed with", err)
	} else if err != nil {
		return err
	}
	if o.write && result.Diff != "" {
		if err := atomicfile.Write(o.file, func(w io.Writer) error { _, err := w.Write(result.Fixed); return err }); err != nil {
			return err
		}
	}
	diff := result.Diff
	if isTerminal(o.console.out) {
		diff = printable(strings.ReplaceAll(diff, "\r\n", "\n"))
	}
	if _, err := io.WriteString(o.console.out, diff); err != nil {
		return err
	}
	o.explain(result)
	o.explainRest(record, len(result.Changed)+len(result.AlreadyFixed) > 0)
	return nil
}

// apply leaves o.file as the name of the file that it edits.
func (o *fixOptions) apply(ctx context.Context, record *report.Record) (fix.Result, error) {
	switch overlay := render.Overlay(o.sources.overlay); {
	case overlay != "":
		o.file = overlay.Kustomization()
		return fix.Overlay(ctx, overlay, record)
	case o.sources.renders():
		o.file = o.sources.chart.LastValues()
		return fix.Chart(ctx, o.sources.chart, record)
	}
	data, err := o.readManifest(ctx)
	if err != nil {
		return fix.Result{}, err
	}
	return fix.Apply(o.file, data, record)
}

func (o *fixOptions) patch(ctx context.Context, record *report.Record) ([]byte, error) {
	if o.file == "" && !o.sources.renders() {
		return fix.PatchAlone(record)
	}
	data, err := o.readManifest(ctx)
	if err != nil {
		return nil, err
	}
	return fix.Patch(lo.CoalesceOrEmpty(o.file, render.Name(o.sources.chart.Folder+o.sources.overlay)), data, record)
}

func (o *fixOptions) readManifest(ctx context.Context) ([]byte, error) {
	if o.sources.renders() {
		output, err := o.sources.render(ctx)
		return output.Text, err
	}
	if o.file == "-" {
		return manifest.ReadAll(o.console.in)
	}
	return readLimited(o.file, manifest.MaxFileBytes)
}

func (o *fixOptions) explain(result fix.Result) {
	say := func(what string, ids []string) {
		if len(ids) > 0 {
			o.console.Warn(what + ": " + strings.Join(ids, ", "))
		}
	}
	if o.write {
		say("changed in "+o.file, result.Changed)
	} else {
		say("--write would change", result.Changed)
	}
	say("already fixed", result.AlreadyFixed)
	say("now states its old value, since it shares an anchor", result.Pinned)
	say("has advice, but is not in this file", result.Missing)
}

// explainRest keeps an empty diff from reading as "all is well" when no setting helps.
func (o *fixOptions) explainRest(record *report.Record, advised bool) {
	for _, p := range record.Probes {
		if p.Assessment != nil && p.Action == report.Decline {
			o.console.Warn(fmt.Sprintf("no setting is recommended for %s. %s", p.ID, p.Reason) + lo.Ternary(len(p.Alternatives) > 0, " --alternative takes a threshold.", ""))
		}
	}
	for _, p := range record.Probes {
		if o.alternative && p.Assessment != nil && len(p.Alternatives) > 0 {
			o.console.Warn(p.ID + ": " + p.Alternatives[0].Reason)
		}
	}
	if !advised && !slices.ContainsFunc(record.Probes, func(p report.Probe) bool { return p.Assessment != nil && p.Action == report.Decline }) {
		o.console.Warn("the run recommends no change")
	}
}
