package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// A turn is one config file's run, among several of one command line.
type turn struct {
	report.Service
	index  int
	format report.Format
	// saved has the files that any turn has written.
	saved map[string]bool
}

// runEach runs the command line once for each config file, and ends with one table and the worst exit status.
func runEach(ctx context.Context, c console, configs []string) error {
	var services []report.Service
	var statuses []exitStatus
	saved, format := map[string]bool{}, report.Text
	for i, name := range serviceNames(configs) {
		c.turn = &turn{Service: report.Service{Name: name, Problem: "The run was interrupted before this one."}, index: i, saved: saved}
		status := exitInconclusive
		if ctx.Err() == nil {
			c.Say(fmt.Sprintf("== %s (%d of %d)", name, i+1, len(configs)))
			status = execute(ctx, c.args, c)
		}
		services, statuses, format = append(services, c.turn.Service), append(statuses, status), lo.CoalesceOrEmpty(c.turn.format, format)
	}
	return cmp.Or(writeServices(c, services, format), worstOf(statuses))
}

// writeServices keeps a machine-readable standard output free of the table.
func writeServices(c console, services []report.Service, format report.Format) error {
	if format == report.JSON {
		return report.WriteServices(c.err, services, report.Text, report.Style{})
	}
	return unlessClosed(report.WriteServices(c.out, services, format, c.style()))
}

func worstOf(statuses []exitStatus) error {
	if worst, found := lo.Find([]exitStatus{exitUsage, exitFail, exitInconclusive}, func(s exitStatus) bool { return slices.Contains(statuses, s) }); found {
		return worst
	}
	return nil
}

// serviceNames tells files apart by their own names, or else by those of their folders.
func serviceNames(paths []string) []string {
	stem := func(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }
	folder := func(path string) string {
		absolute, _ := filepath.Abs(path) // Without it, the number below tells them apart.
		return filepath.Base(filepath.Dir(absolute))
	}
	// That is the part which a turn puts into the name of a file.
	inserted := func(path string) string { return strings.TrimPrefix(filepath.Ext(stem(path)), ".") }
	// A usual name says nothing of its service.
	own := func(path string) string {
		return lo.Ternary(strings.TrimPrefix(stem(path), ".") == "probebench", folder(path), stem(path))
	}
	for _, nameOf := range []func(string) string{inserted, own, folder, func(path string) string { return folder(path) + "-" + stem(path) }} {
		if names := lo.Map(paths, func(path string, _ int) string { return nameOf(path) }); len(lo.UniqBy(lo.Compact(names), strings.ToLower)) == len(paths) {
			return names
		}
	}
	return lo.Map(paths, func(path string, i int) string { return own(path) + "-" + strconv.Itoa(i+1) })
}

// own is the turn's version of a file that the command line names for all: run.json becomes run.api.json.
func (t *turn) own(path string) string {
	extension := filepath.Ext(path)
	if strings.HasSuffix(strings.ToLower(path), ".sarif.json") {
		extension = path[len(path)-len(".sarif.json"):]
	}
	return strings.TrimSuffix(path, extension) + "." + t.Name + extension
}

// separate gives the turn files of its own. The first few to save are the command line's.
func (t *turn) separate(o *options, fromLine int) {
	if o.baseline != "" && o.folders["baseline"] == "" {
		o.baseline = t.own(o.baseline)
	}
	for i, path := range o.output.files {
		absolute := func() string { a, _ := filepath.Abs(path); return a }
		for shared := i < fromLine; shared || t.saved[absolute()]; shared = false {
			path = t.own(path)
		}
		o.output.files[i], t.saved[absolute()] = path, true
	}
}
