//go:build linux

// Command bench measures probebench's load beside other generators. The script
// run installs those and starts it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A lab has the servers and the settings that all parts share.
type lab struct {
	core         string
	rounds       int
	window, long time.Duration

	nginx *nginx
	app   *app
	// missed counts the goals that were not met.
	missed int
}

type part struct {
	name string
	run  func(*lab, context.Context) error
}

var parts = []part{
	{"top", (*lab).topRate},
	{"fixed", (*lab).fixedRates},
	{"arrivals", (*lab).arrivals},
	{"varied", (*lab).varied},
	{"files", (*lab).files},
	{"grpc", (*lab).grpcRate},
	{"probe", (*lab).probeUnderLoad},
	{"connections", (*lab).connections},
	{"counts", (*lab).counts},
	{"memory", (*lab).memory},
}

func main() {
	var l lab
	flag.StringVar(&l.core, "core", "0", "the core that generators run on")
	flag.IntVar(&l.rounds, "rounds", 7, "runs of each tool, of which the median counts")
	flag.DurationVar(&l.window, "window", 3*time.Second, "the part of a run that is measured")
	flag.DurationVar(&l.long, "long", 10*time.Minute, "the longer of the two runs whose memory is compared")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := l.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if l.missed > 0 {
		fmt.Printf("\nGoals missed: %d\n", l.missed)
		os.Exit(1)
	}
}

func (l *lab) run(ctx context.Context, names []string) error {
	if l.rounds < 1 || l.window < time.Second || l.long < 10*time.Second {
		return errors.New("the least are -rounds 1, -window 1s and -long 10s")
	}
	picked, err := pick(names)
	if err != nil {
		return err
	}
	if l.nginx, err = startNginx(ctx); err != nil {
		return err
	}
	defer l.nginx.stop()
	if l.app, err = startApp(); err != nil {
		return err
	}
	defer l.app.stop()

	for _, p := range picked {
		if err := p.run(l, ctx); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func pick(names []string) ([]part, error) {
	if len(names) == 0 {
		return parts, nil
	}
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	var picked []part
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no part %q among %s; flags go before parts", name, strings.Join(known, ", "))
		}
		picked = append(picked, parts[i])
	}
	return picked, nil
}
