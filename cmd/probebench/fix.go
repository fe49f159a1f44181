package main

import (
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
	"github.com/probebench/probebench/report"
)

type fixOptions struct {
	console            console
	file, format       string
	write, alternative bool
}

func newFixCommand(c console) *cobra.Command {
	o := &fixOptions{console: c}
	cmd := &cobra.Command{
		Use:   "fix RUN.json -f FILE [flags]",
		Short: "Show a run's recommendation as a diff of your manifest, or apply it",
		Long: `Carry a saved run's recommendation into the manifest that it is for. Only the
changed values differ. A probe that has changed since the run is refused.`,
		Example: `  probebench fix run.json -f deploy.yaml
  probebench fix run.json -f deploy.yaml --write
  probebench fix run.json -f deploy.yaml -o patch > probes.yaml`,
		Args: oneRecord,
		RunE: func(_ *cobra.Command, args []string) error { return o.run(args[0]) },
	}
	addFlags(cmd, "Flags", func(f flagSet) {
		f.StringVarP(&o.file, "filename", "f", "", "manifest `FILE`, or - for standard input")
		f.StringVarP(&o.format, "output", "o", "diff", "`FORMAT`: diff, or patch for kubectl patch and kustomize")
		f.BoolVar(&o.alternative, "alternative", false, "take each probe's alternative, a higher threshold, in place of its recommendation")
		f.BoolVar(&o.write, "write", false, "change the file")
	})
	completeWith(cmd, "output", "diff", "patch")
	return cmd
}

func (o *fixOptions) check(recordPath string) error {
	switch {
	case o.file == "":
		return errors.New("fix needs the manifest: add -f FILE")
	case o.format != "diff" && o.format != "patch":
		return fmt.Errorf("-o must be diff or patch, not %q", o.format)
	case o.write && o.format == "patch":
		return errors.New("--write changes the manifest and -o patch leaves it alone; choose one")
	case o.file == "-" && (o.write || recordPath == "-"):
		return errors.New("with -f -, standard input is the manifest: it cannot be written, nor hold the run too")
	}
	return nil
}

func (o *fixOptions) run(recordPath string) error {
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
	data, err := o.readManifest()
	if err != nil {
		return err
	}
	if o.format == "patch" {
		patch, err := fix.Patch(o.file, data, record)
		if err != nil {
			return err
		}
		if _, err := o.console.out.Write(patch); err != nil {
			return err
		}
		o.explainRest(record, len(patch) > 0)
		return nil
	}

	result, err := fix.Apply(o.file, data, record)
	if err != nil {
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

func (o *fixOptions) readManifest() ([]byte, error) {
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
