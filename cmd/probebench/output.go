package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/atomicfile"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// outputFlags say where a record goes.
type outputFlags struct {
	format  string
	files   []string
	details bool
	// readFrom is the record's own file, where it was read from one.
	readFrom string
}

func (o *outputFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Output", func(f flagSet) {
		f.StringVarP(&o.format, "output", "o", string(report.Text), "`FORMAT` of standard output: "+words.Join(report.Formats()))
		f.StringArrayVar(&o.files, "save", nil, "also write `FILE`, in the format of its extension: .json .xml .md .sarif .hlog .html (repeatable)")
		f.BoolVar(&o.details, "details", false, "print the whole text report, and not what fits a screen")
		f.declare(isPath, "save")
	})
	completeWith(cmd, "output", report.Formats()...)
}

// outputs are destinations that were checked before any work was done.
type outputs struct {
	console console
	format  report.Format
	files   []outputFile
	details bool
	// These are for the next command. fixFlags name a chart or an overlay.
	readFrom, fixFlags string
}

type outputFile struct {
	path   string
	format report.Format
}

func (o *outputFlags) check(c console) (outputs, error) {
	format, err := report.ParseFormat(o.format)
	if err != nil {
		return outputs{}, fmt.Errorf("-o: %w", err)
	}
	if c.turn != nil && !slices.Contains([]report.Format{report.Text, report.Markdown, report.JSON}, format) {
		return outputs{}, fmt.Errorf("with several --config, -o takes text, markdown or json; --save writes a %s file for each", format)
	}
	checked := outputs{console: c, format: format, details: o.details, readFrom: o.readFrom}
	for _, path := range o.files {
		format, err := report.FormatOf(path)
		if err == nil {
			err = atomicfile.Check(path)
		}
		if err != nil {
			return outputs{}, fmt.Errorf("--save: %w", err)
		}
		checked.files = append(checked.files, outputFile{path, format})
	}
	return checked, nil
}

// deliver writes the record everywhere, and returns its verdict as an exit
// status. One destination that fails does not cost the others.
func (o outputs) deliver(record *report.Record) error {
	var failures []error
	for _, file := range o.files {
		failures = append(failures, atomicfile.Write(file.path, func(w io.Writer) error {
			return report.Write(w, record, file.format, report.Style{})
		}))
	}
	style, out := o.console.style(), o.console.out
	style.Brief, style.Details, style.Next = !o.details, o.details, o.nextCommands(record)
	if t := o.console.turn; t != nil {
		// Markdown is one comment for all, at the end.
		t.Record, t.format, out = record, o.format, lo.Ternary(o.format == report.Markdown, io.Discard, out)
		defer fmt.Fprintln(out)
	}
	failures = append(failures, unlessClosed(report.Write(out, record, o.format, style)))

	err := errors.Join(failures...)
	if err == nil {
		return verdictError(record.Verdict)
	}
	o.console.Warn(err.Error())
	if record.Command == report.CommandRun {
		o.rescue(record)
	}
	if record.Verdict == report.Fail {
		return exitFail
	}
	return exitUsage
}

// unlessClosed passes over a reader that has seen enough, such as head.
func unlessClosed(err error) error { return lo.Ternary(errors.Is(err, syscall.EPIPE), nil, err) }

// nextCommands apply a run's advice, and show the rest of its report.
func (o outputs) nextCommands(record *report.Record) string {
	advised := lo.FromPtr(record.Rollout).Recommended != nil ||
		slices.ContainsFunc(record.Probes, func(p report.Probe) bool {
			return p.Assessment != nil && (p.Recommended != nil || p.Verdict == report.Pass && p.Declared != nil && *p.Declared != *p.Settings)
		})
	first, input := lo.FirstOrEmpty(record.Probes), o.fixFlags
	manifest := first.Source[:max(strings.LastIndexByte(first.Source, ':'), 0)]
	if _, err := os.Stat(manifest); input == "" && err == nil {
		input = "-f " + words.ForShell(manifest)
	} else if input == "" && record.Pod != nil {
		input = "-o patch"
	}
	saved, _ := lo.Find(o.files, func(file outputFile) bool { return file.format == report.JSON })
	path := words.ForShell(cmp.Or(saved.path, o.readFrom, "run.json"))
	fix := lo.Ternary(advised && input != "", "probebench fix "+path+" "+input+"\n", "")
	if saved.path == "" && o.readFrom == "" {
		return "Run again with --details for the whole report" + lo.Ternary(fix == "", ".", ", or with --save run.json and then:\n"+fix)
	}
	return fix + "probebench report " + path + " --details"
}

// rescue keeps a measurement that could not be written where it was wanted.
func (o outputs) rescue(record *report.Record) {
	file, err := os.CreateTemp("", "probebench-*.json")
	if err != nil {
		return
	}
	if err := errors.Join(report.Write(file, record, report.JSON, report.Style{}), file.Close()); err != nil {
		os.Remove(file.Name())
		return
	}
	o.console.Warn("the run is kept in " + file.Name() + "; probebench report renders it")
}
