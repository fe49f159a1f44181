//go:build linux

package main

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// settling is the start of a run, which is not measured.
const settling = time.Second

// A tool is a command that makes load until it is ended.
type tool struct {
	name  string
	args  []string
	input string
}

// A server counts its requests by itself, so no tool is taken at its word.
type server struct {
	requests func() (int64, error)
	pid      int
}

// A lap is one run of one tool.
type lap struct{ rate, cpuMicros, serverBusy, mib float64 }

func (l lap) perSecond() float64  { return l.rate }
func (l lap) cpu() float64        { return l.cpuMicros }
func (l lap) serverLoad() float64 { return l.serverBusy }
func (l lap) memory() float64     { return l.mib }

// race runs the tools in turn, round after round, so that a slow minute of the
// machine falls on all of them.
func (l *lab) race(ctx context.Context, s server, tools []tool) (map[string][]lap, error) {
	laps := map[string][]lap{}
	for range l.rounds {
		for _, t := range tools {
			p := l.command(ctx, t.args)
			p.Stdin, p.Stdout = strings.NewReader(t.input), nil
			err := p.watch(func() error {
				result, err := l.time(ctx, s, p.Process.Pid)
				laps[t.name] = append(laps[t.name], result)
				return err
			})
			// The server first works off what the tool left behind.
			if err := cmp.Or(err, pause(ctx, 200*time.Millisecond)); err != nil {
				return nil, err
			}
		}
	}
	return laps, nil
}

func (l *lab) time(ctx context.Context, s server, generator int) (lap, error) {
	before, err := s.requests()
	if err != nil {
		return lap{}, err
	}
	err = await(ctx, "the load begins", func() (bool, error) {
		now, err := s.requests()
		return now > before+clients, err
	})
	if err != nil {
		return lap{}, err
	}
	first, err := s.readAfter(ctx, settling, generator)
	if err != nil {
		return lap{}, err
	}
	last, err := s.readAfter(ctx, l.window, generator)
	if err != nil {
		return lap{}, err
	}
	requests, seconds := float64(last.requests-first.requests), last.at.Sub(first.at).Seconds()
	mib, err := peakMiB(generator)
	return lap{
		rate:       requests / seconds,
		cpuMicros:  float64((last.generatorCPU - first.generatorCPU).Microseconds()) / requests,
		serverBusy: (last.serverCPU - first.serverCPU).Seconds() / seconds,
		mib:        mib,
	}, err
}

type reading struct {
	at                      time.Time
	requests                int64
	generatorCPU, serverCPU time.Duration
}

func (s server) readAfter(ctx context.Context, d time.Duration, generator int) (r reading, err error) {
	if err := pause(ctx, d); err != nil {
		return r, err
	}
	if r.requests, err = s.requests(); err != nil {
		return r, err
	}
	r.at = time.Now()
	if r.generatorCPU, err = cpuTime(generator); err != nil {
		return r, err
	}
	r.serverCPU, err = cpuTime(s.pid)
	return r, err
}
