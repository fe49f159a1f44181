//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/samber/lo"
)

const (
	clients = 64
	// ample outlasts any lap.
	ample = "600s"
	self  = "probebench"
)

func words(format string, values ...any) []string {
	return strings.Fields(fmt.Sprintf(format, values...))
}

// probebench probes ten times a second while it makes the load.
func (l *lab) probebench(format string, values ...any) []string {
	return slices.Concat(words("probebench run %s --idle 500ms --recovery 0 -o json", l.app.url("/healthz")), words(format, values...))
}

func (l *lab) web() server { return server{l.nginx.requests, l.nginx.cmd.Process.Pid} }

func (l *lab) topRate(ctx context.Context) error {
	url := l.nginx.url()
	tools := []tool{
		{name: self, args: l.probebench("--load %s --concurrency %d -d %s", url, clients, ample)},
		{name: "wrk", args: words("wrk -t 1 -c %d -d %s %s", clients, ample, url)},
		{name: "fortio", args: words("fortio load -quiet -qps 0 -c %d -t %s %s", clients, ample, url)},
		{name: "bombardier", args: words("bombardier -p r -c %d -d %s %s", clients, ample, url)},
		{name: "vegeta", args: words("vegeta attack -rate 0 -workers %d -max-workers %[1]d -duration %s", clients, ample), input: "GET " + url},
	}
	lead, err := l.compareRates(ctx, "Top HTTP/1.1 rate", l.web(), tools)
	if err != nil {
		return err
	}
	l.goal(lead["wrk"] >= 0.9, "%.2f × wrk, for at least 0.9", lead["wrk"])
	least := min(lead["fortio"], lead["bombardier"], lead["vegeta"])
	l.goal(least > 1, "%.2f × the fastest other Go tool, for above 1", least)
	return nil
}

func (l *lab) grpcRate(ctx context.Context) error {
	const service, body = "grpc.health.v1.Health", `{"service":"orders"}`
	address := l.app.grpcAddress
	lead, err := l.compareRates(ctx, "Top unary gRPC rate", server{func() (int64, error) { return l.app.calls.Load(), nil }, os.Getpid()}, []tool{
		{name: self, args: l.probebench("--load grpc://%s/%s/Check --load-body %s --concurrency %d -d %s", address, service, body, clients, ample)},
		{name: "ghz", args: words("ghz --insecure --call %s.Check -d %s -c %d --connections 4 -z %s %s", service, body, clients, ample, address)},
	})
	if err != nil {
		return err
	}
	l.goal(lead["ghz"] >= 1.5, "%.2f × ghz, for at least 1.5", lead["ghz"])
	return nil
}

// compareRates returns probebench's rate as a multiple of each tool's.
func (l *lab) compareRates(ctx context.Context, title string, s server, tools []tool) (map[string]float64, error) {
	laps, err := l.race(ctx, s, tools)
	if err != nil {
		return nil, err
	}
	table(title, "Tool", "Requests a second", "Range", "probebench ÷ tool", "CPU per request", "Server busy", "Memory")
	lead := map[string]float64{}
	for _, t := range tools {
		runs := laps[t.name]
		rate, rates := median(runs, lap.perSecond), sorted(runs, lap.perSecond)
		lead[t.name] = median(laps[self], lap.perSecond) / rate
		row("%s | %.0f | %.0f to %.0f | %.2f | %.1f µs | %.0f%% | %.0f MiB", t.name, rate, rates[0], rates[len(rates)-1],
			lead[t.name], median(runs, lap.cpu), 100*median(runs, lap.serverLoad), median(runs, lap.memory))
	}
	return lead, nil
}

func (l *lab) fixedRates(ctx context.Context) error {
	laps, err := l.compareAt(ctx, 10_000)
	if err != nil {
		return err
	}
	share := median(laps[self], lap.cpu) / median(laps["bombardier"], lap.cpu)
	l.goal(share < 1, "%.2f × bombardier's CPU per request, for under 1", share)

	const high = 40_000
	if laps, err = l.compareAt(ctx, high); err != nil {
		return err
	}
	off := percentOff(laps[self], high)
	l.goal(math.Abs(off) <= 1, "%+.2f%% off the offered rate, for within 1%%", off)
	return nil
}

// arrivals compares random arrivals with even ones.
func (l *lab) arrivals(ctx context.Context) error {
	const rate = 40_000
	tools := lo.Map([]string{"random", "even"}, func(kind string, _ int) tool {
		return tool{name: kind, args: l.probebench("--load %s --rate %d --arrivals %s --concurrency %d -d %s", l.nginx.url(), rate, kind, clients, ample)}
	})
	laps, err := l.race(ctx, l.web(), tools)
	if err != nil {
		return err
	}
	table("Arrivals at 40,000 requests a second", "Arrivals", "Off the rate", "CPU per request")
	for _, t := range tools {
		row("%s | %+.2f%% | %.1f µs", t.name, percentOff(laps[t.name], rate), median(laps[t.name], lap.cpu))
	}
	off, share := percentOff(laps["random"], rate), median(laps["random"], lap.cpu)/median(laps["even"], lap.cpu)
	l.goal(math.Abs(off) <= 1, "%+.2f%% off the offered rate, for within 1%%", off)
	l.goal(share <= 1.05, "%.2f × the CPU per request of even arrivals, for at most 1.05", share)
	return nil
}

// compareAt leaves out wrk, which has no fixed rate.
func (l *lab) compareAt(ctx context.Context, rate int) (map[string][]lap, error) {
	url := l.nginx.url()
	tools := []tool{
		{name: self, args: l.probebench("--load %s --rate %d --concurrency %d -d %s", url, rate, clients, ample)},
		{name: "fortio", args: words("fortio load -quiet -qps %d -c %d -t %s %s", rate, clients, ample, url)},
		{name: "bombardier", args: words("bombardier -p r -r %d -c %d -d %s %s", rate, clients, ample, url)},
		{name: "vegeta", args: words("vegeta attack -rate %d -max-workers %d -duration %s", rate, clients, ample), input: "GET " + url},
	}
	laps, err := l.race(ctx, l.web(), tools)
	if err != nil {
		return nil, err
	}
	table(fmt.Sprintf("A fixed %d requests a second", rate), "Tool", "Requests a second", "Pacing error", "CPU per request", "Memory")
	for _, t := range tools {
		runs := laps[t.name]
		row("%s | %.0f | %+.2f%% | %.1f µs | %.0f MiB", t.name, median(runs, lap.perSecond), percentOff(runs, rate), median(runs, lap.cpu), median(runs, lap.memory))
	}
	return laps, nil
}

func percentOff(runs []lap, rate int) float64 {
	return 100 * (median(runs, lap.perSecond)/float64(rate) - 1)
}
