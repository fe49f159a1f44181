//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/probebench/probebench/report"
)

const variedLua = `
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
request = function()
	return wrk.format(nil, "/items/" .. math.random(1, 1000000), nil, '{"id":' .. math.random(1, 1000000) .. '}')
end
`

// scratchFile is removed with nginx's folder.
func (l *lab) scratchFile(name string, fill func(io.Writer) error) (string, error) {
	file, err := os.Create(filepath.Join(l.nginx.dir, name))
	if err != nil {
		return "", err
	}
	w := bufio.NewWriter(file)
	return file.Name(), errors.Join(fill(w), w.Flush(), file.Close())
}

// varied compares the CPU per request where requests differ.
func (l *lab) varied(ctx context.Context) error {
	url := l.nginx.url()
	lua, luaErr := l.scratchFile("varied.lua", func(w io.Writer) error { _, err := io.WriteString(w, variedLua); return err })
	targets, targetsErr := l.scratchFile("targets.txt", func(w io.Writer) error {
		for i := range 100_000 {
			fmt.Fprintf(w, "GET %sitems/%d\n", url, i)
		}
		return nil
	})
	if err := errors.Join(luaErr, targetsErr); err != nil {
		return err
	}
	const id = "{{int 1 1000000}}"
	own, wrk := l.probebench("--concurrency %d -d %s", clients, ample), words("wrk -t 1 -c %d -d %s", clients, ample)
	tools := []tool{
		{name: "probebench, fixed", args: slices.Concat(own, []string{"--load", url})},
		{name: "wrk, fixed", args: slices.Concat(wrk, []string{url})},
		{name: "probebench, varied", args: slices.Concat(own, []string{"--load", url + "items/" + id, "--load-body", `{"id":` + id + "}"})},
		{name: "wrk, Lua", args: slices.Concat(wrk, []string{"-s", lua, url})},
		{name: "probebench, file", args: slices.Concat(own, []string{"--requests", targets, "--load-to", url})},
		{name: "vegeta, file", args: words("vegeta attack -targets %s -rate 0 -workers %d -max-workers %[2]d -duration %s", targets, clients, ample)},
	}
	laps, err := l.race(ctx, l.web(), tools)
	if err != nil {
		return err
	}
	table("Requests that differ", "Tool", "Requests a second", "CPU per request", "Range", "Memory")
	for _, t := range tools {
		runs := laps[t.name]
		cpus := sorted(runs, lap.cpu)
		row("%s | %.0f | %.1f µs | %.1f to %.1f | %.0f MiB", t.name, median(runs, lap.perSecond), median(runs, lap.cpu), cpus[0], cpus[len(cpus)-1], median(runs, lap.memory))
	}
	for _, goal := range []struct {
		own, peer int
		most      float64
	}{{0, 1, 0.9}, {2, 3, 0.6}, {2, 0, 1.15}, {4, 5, 0.25}} {
		own, peer := tools[goal.own].name, tools[goal.peer].name
		share := median(laps[own], lap.cpu) / median(laps[peer], lap.cpu)
		l.goal(share <= goal.most, "%s: %.2f × the CPU per request of %s, for at most %v", own, share, peer, goal.most)
	}
	return nil
}

// files takes the peak memory of reading a 1 GiB log, and of judging a 60 MB record again.
func (l *lab) files(ctx context.Context) error {
	log, err := l.scratchFile("access.log", func(w io.Writer) error {
		for i, size := 0, 0; size < 1<<30; i++ {
			n, err := fmt.Fprintf(w, "10.0.0.1 - - [30/Dec/2026:10:00:00 +0000] \"GET /items/%d?page=%d HTTP/1.1\" 200 512 \"-\" \"Mozilla/5.0 (X11; Linux x86_64)\"\n", i, i%7)
			if size += n; err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	record, err := l.longRecord(ctx)
	if err != nil {
		return err
	}
	table("Large files", "Work", "Size", "Time", "Peak memory")
	var peaks []float64
	for _, work := range []struct {
		name, file string
		args       []string
	}{
		{"A run of 2 s from a log", log, l.probebench("--requests %s --load-to %s --rate 1000 -d 2s", log, l.nginx.url())},
		{"Judging a record again", record, words("probebench report %s --timeout-seconds 2", record)},
		{"The same, and writing it as JSON", record, words("probebench report %s --timeout-seconds 2 -o json", record)},
	} {
		info, statErr := os.Stat(work.file)
		_, shrinkErr := shrinkSelf()
		p, start := l.command(ctx, work.args), time.Now()
		p.Stdout = nil
		if err := errors.Join(statErr, shrinkErr, p.Run()); err != nil {
			return p.explain(err)
		}
		peaks = append(peaks, float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		row("%s | %d MB | %.1f s | %.0f MiB", work.name, info.Size()/1e6, time.Since(start).Seconds(), peaks[len(peaks)-1])
	}
	l.goal(peaks[0] < 200, "%.0f MiB for the log, for under 200", peaks[0])
	l.goal(peaks[1] <= 250, "%.0f MiB for the record, for at most 250", peaks[1])
	return nil
}

// longRecord repeats the measured stage of a short run until its record has 60 MB.
func (l *lab) longRecord(ctx context.Context) (string, error) {
	record, err := l.command(ctx, l.probebench("--load %s --rate 100 -d 10s", l.nginx.url())).record()
	if err != nil {
		return "", err
	}
	const samples = 335_000
	last, stream := len(record.Stages)-1, &record.Streams[0]
	stage := &record.Stages[last]
	once, length := slices.DeleteFunc(slices.Clone(stream.Samples), func(s report.Sample) bool { return s.Stage != last }), stage.Length()
	for shift := length; len(stream.Samples) < samples; shift += length {
		for _, s := range once {
			s.Due, s.Sent = s.Due+shift, s.Sent+shift
			stream.Samples = append(stream.Samples, s)
		}
		stage.End += length
	}
	return l.scratchFile("run.json", func(w io.Writer) error { return report.Write(w, record, report.JSON, report.Style{}) })
}
