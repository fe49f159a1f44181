package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/atomicfile"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// outputFlags say where a record goes.
type outputFlags struct {
	format string
	files  []string
}

func (o *outputFlags) register(cmd *cobra.Command) {
	addFlags(cmd, "Output", func(f flagSet) {
		f.StringVarP(&o.format, "output", "o", string(report.Text), "`FORMAT` of standard output: "+words.Join(report.Formats()))
		f.StringArrayVar(&o.files, "save", nil, "also write `FILE`, in the format of its extension: .json .xml .md .sarif .hlog .html (repeatable)")
		f.declare(isPath, "save")
	})
	completeWith(cmd, "output", report.Formats()...)
}

// outputs are destinations that were checked before any work was done.
type outputs struct {
	console console
	format  report.Format
	files   []outputFile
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
	checked := outputs{console: c, format: format}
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
	style := report.Style{Color: isTerminal(o.console.out) && os.Getenv("NO_COLOR") == ""}
	// A reader that has seen enough, such as head, is no failure.
	if err := report.Write(o.console.out, record, o.format, style); !errors.Is(err, syscall.EPIPE) {
		failures = append(failures, err)
	}

	err := errors.Join(failures...)
	if err == nil {
		if command := o.fixCommand(record); command != "" && isTerminal(o.console.err) {
			fmt.Fprintln(o.console.err, "\nTo see that as a diff:", printable(command))
		}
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

// fixCommand is empty unless the run was saved, and has advice for a manifest on disk.
func (o outputs) fixCommand(record *report.Record) string {
	saved := slices.IndexFunc(o.files, func(file outputFile) bool { return file.format == report.JSON })
	advised := slices.IndexFunc(record.Probes, func(p report.Probe) bool { return p.Assessment != nil && p.Recommended != nil })
	if saved < 0 || advised < 0 {
		return ""
	}
	source := record.Probes[advised].Source
	manifest := source[:max(strings.LastIndexByte(source, ':'), 0)]
	if _, err := os.Stat(manifest); err != nil {
		return ""
	}
	return "probebench fix " + words.ForShell(o.files[saved].path) + " -f " + words.ForShell(manifest)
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
