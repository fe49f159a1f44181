package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/report"
)

// readFiles puts the contents of the files that the flags name into the spec.
func (o *options) readFiles(ctx context.Context) (err error) {
	o.sources.chart.Namespace = o.spec.Site.Namespace
	if o.contents, err = o.sources.read(ctx, o.console); err != nil {
		return err
	}
	if c, t := o.contents, &o.spec.Targets; c != nil {
		t.FromFiles, t.Manifests, t.Containers, t.Unguarded, t.Unread = true, c.Probes, c.Containers, c.Unguarded, c.Unread
	}
	if o.spec.Load.Body, err = textOrFile(o.body, load.MaxBodySize); err != nil {
		return fmt.Errorf("--load-body: %w", err)
	}
	if o.requests != "" {
		if err := o.readRequests(); err != nil {
			return fmt.Errorf("--requests: %w", err)
		}
	}
	if err := o.readLines(); err != nil {
		return err
	}
	if o.protoset != "" {
		if o.spec.Load.Protoset, err = readLimited(o.protoset, load.MaxBodySize); len(o.spec.Load.Protoset) == 0 || err != nil {
			return fmt.Errorf("--protoset: %w", cmp.Or(err, errors.New(o.protoset+" is empty")))
		}
	}
	if o.jobOverrides != "" {
		if o.spec.Site.JobOverrides, err = readText(o.jobOverrides); err != nil {
			return fmt.Errorf("--job-overrides: %w", err)
		}
	}
	if o.baseline != "" {
		return o.readBaseline()
	}
	return nil
}

func (o *options) readBaseline() (err error) {
	switch o.spec.Baseline, err = readRun(o.baseline, o.console); {
	case errors.Is(err, os.ErrNotExist) && o.allowMissingBaseline:
		o.console.Warn("the baseline " + o.baseline + " does not exist yet, so this run is compared with none")
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("--baseline: %w; --allow-missing-baseline goes on without it", err)
	case err != nil:
		return fmt.Errorf("--baseline: %w", err)
	}
	return nil
}

// textOrFile reads a flag's value, or the file that it names after an @.
func textOrFile(value string, limit int64) ([]byte, error) {
	if path, isFile := strings.CutPrefix(value, "@"); isFile {
		return readLimited(path, limit)
	}
	return []byte(value), nil
}

// readText gives a file as UTF-8.
func readText(path string) ([]byte, error) {
	data, err := readLimited(path, manifest.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	file, err := manifest.Decode(path, data)
	if err != nil {
		return nil, err
	}
	return append([]byte{}, file.Text...), nil
}

func readLimited(path string, limit int64) ([]byte, error) {
	if path == "" {
		return nil, errors.New("the name of the file is missing")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		err = fmt.Errorf("%s is over the limit of %d MiB", path, limit>>20)
	}
	return data, err
}

func readRecord(path string, c console) (*report.Record, error) {
	in := c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	record, err := report.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return record, nil
}

func readRun(path string, c console) (*report.Record, error) {
	record, err := readRecord(path, c)
	if err == nil && record.Command != report.CommandRun {
		return nil, fmt.Errorf("%s was saved by %s and holds no measurements; save one with run --save", path, record.Command)
	}
	return record, err
}
