//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/probebench/probebench/report"
)

// probeUnderLoad compares a probe's latency before and under load that goes to another server.
func (l *lab) probeUnderLoad(ctx context.Context) error {
	table(fmt.Sprintf("A probe of a %s endpoint, while the load goes to nginx", checkCost),
		"Load", "Requests a second", "Idle p50", "p50 moves by", "Idle p99", "p99 moves by")
	var p50, p99 float64
	for i, shape := range []string{"--rate 40000", "--concurrency 64", "--concurrency 10000"} {
		var runs []*report.Record
		for range l.rounds {
			record, err := l.command(ctx, words("probebench run %s --sample-rate 100 --idle %s --warmup %s -d %[2]s --recovery 0 -o json --load %[4]s %s",
				l.app.url("/slow"), l.window, 2*settling, l.nginx.url(), shape)).record()
			if err != nil {
				return err
			}
			runs = append(runs, record)
		}
		rate := median(runs, func(r *report.Record) float64 { return r.Load.AchievedRate })
		row("`%s` | %.0f | %.2f ms | %+.2f ms | %.2f ms | %+.2f ms", shape, rate,
			median(runs, idle(0.5)), median(runs, shift(0.5)), median(runs, idle(0.99)), median(runs, shift(0.99)))
		if i == 0 {
			p50, p99 = median(runs, shift(0.5)), median(runs, shift(0.99))
		}
	}
	l.goal(math.Abs(p50) < 1 && math.Abs(p99) < 5, "at 40000 a second p50 moves by %+.2f ms and p99 by %+.2f ms, for under 1 and 5", p50, p99)
	return nil
}

func idle(share float64) func(*report.Record) float64 {
	return func(r *report.Record) float64 { return quantile(r, report.StageIdle, share) }
}

func shift(share float64) func(*report.Record) float64 {
	return func(r *report.Record) float64 {
		return quantile(r, report.StageMeasured, share) - quantile(r, report.StageIdle, share)
	}
}

// quantile is taken from the samples, which are finer than the record's histograms.
func quantile(r *report.Record, kind report.StageKind, share float64) float64 {
	samples := slices.DeleteFunc(slices.Clone(r.Streams[0].Samples), func(s report.Sample) bool { return r.Stages[s.Stage].Kind != kind })
	if len(samples) == 0 {
		return math.NaN()
	}
	return sorted(samples, func(s report.Sample) float64 { return float64(s.Finished) })[int(share*float64(len(samples)))]
}

// counts checks what probebench says of its load against what happened.
func (l *lab) counts(ctx context.Context) error {
	table("Counts", "Server", "Its count", "`load.requests`", "Resets", "Timeouts")
	equal := true
	for _, c := range []struct {
		name, load string
		requests   func() (int64, error)
	}{
		{"nginx", l.nginx.url() + " --concurrency 64", l.nginx.requests},
		{"one that resets and hangs", l.app.url("/faulty") + " --rate 2000 --load-timeout 300ms", func() (int64, error) { return l.app.faulty.Load(), nil }},
	} {
		before, err := c.requests()
		if err != nil {
			return err
		}
		record, err := l.command(ctx, l.probebench("-d %s --load %s", l.window, c.load)).record()
		if err != nil {
			return err
		}
		after, err := c.requests()
		if err != nil {
			return err
		}
		load := record.Load
		row("%s | %d | %d | %d | %d", c.name, after-before, load.Requests, load.ErrorClasses[report.LoadReset], load.ErrorClasses[report.LoadTimeout])
		equal = equal && after-before == load.Requests
	}
	l.goal(equal, "the server's count equals load.requests")
	return l.ownLimits(ctx)
}

func (l *lab) ownLimits(ctx context.Context) error {
	table("probebench's own limits", "Run", "Exit status", "Findings")
	owned := true
	for _, c := range []struct {
		name string
		args []string
	}{
		{"2,000,000 requests a second", l.probebench("-d %s --load %s --rate 2000000", l.window, l.nginx.url())},
		{"500 clients with 200 files", append(words("prlimit --nofile=200"), l.probebench("-d %s --load %s --concurrency 500", l.window, l.nginx.url())...)},
	} {
		p := l.command(ctx, c.args)
		record, err := p.record()
		if err != nil {
			return err
		}
		var ids []string
		for _, finding := range record.Findings {
			ids = append(ids, string(finding.ID))
		}
		ids = slices.Compact(ids)
		row("%s | %d | %s", c.name, p.ProcessState.ExitCode(), strings.Join(ids, ", "))
		owned = owned && p.ProcessState.ExitCode() == 3 && slices.Equal(ids, []string{string(report.GeneratorLimit)})
	}
	l.goal(owned, "each exits 3, with generator-limit as its only finding")
	return nil
}
