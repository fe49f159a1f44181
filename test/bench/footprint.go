//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"syscall"
	"time"
)

const manyConnections = 10_000

func (l *lab) connections(ctx context.Context) error {
	table(fmt.Sprintf("%d connections", manyConnections), "Load", "Fewest open", "Opened in all", "Memory")
	held := true
	for _, scheme := range []string{"http", "tcp"} {
		before, err := l.nginx.status()
		if err != nil {
			return err
		}
		p := l.command(ctx, l.probebench("--load %s://%s --concurrency %d -d %s", scheme, l.nginx.address, manyConnections, ample))
		err = p.watch(func() error {
			fewest, accepted, err := l.followConnections(ctx)
			if err != nil {
				return err
			}
			mib, err := peakMiB(p.Process.Pid)
			row("%s | %d | %d | %.0f MiB", scheme, fewest, accepted-before.accepted, mib)
			held = held && fewest == manyConnections && accepted-before.accepted == manyConnections
			return err
		})
		if err == nil {
			err = l.awaitOpen(ctx, 0)
		}
		if err != nil {
			return err
		}
	}
	l.goal(held, "all stay open, and none is replaced")
	return nil
}

func (l *lab) awaitOpen(ctx context.Context, n int64) error {
	return await(ctx, fmt.Sprintf("%d connections are open", n), func() (bool, error) {
		s, err := l.nginx.status()
		return s.open == n, err
	})
}

func (l *lab) followConnections(ctx context.Context) (fewest, accepted int64, err error) {
	if err := l.awaitOpen(ctx, manyConnections); err != nil {
		return 0, 0, err
	}
	fewest = manyConnections
	for start := time.Now(); time.Since(start) < 3*l.window && pause(ctx, 100*time.Millisecond) == nil; {
		s, err := l.nginx.status()
		if err != nil {
			return 0, 0, err
		}
		fewest, accepted = min(fewest, s.open), s.accepted
	}
	return fewest, accepted, ctx.Err()
}

// memory takes the peak of whole runs, the judging and writing of the record included.
func (l *lab) memory(ctx context.Context) error {
	const rate = 2000
	table(fmt.Sprintf("Memory at %d requests a second", rate), "Length", "Requests", "Peak memory")
	var peaks []float64
	floor, err := shrinkSelf()
	if err != nil {
		return err
	}
	for _, length := range []time.Duration{l.long / 10, l.long} {
		p := l.command(ctx, l.probebench("--load %s --rate %d -d %s", l.nginx.url(), rate, length))
		record, err := p.record()
		if err != nil {
			return err
		}
		mib := float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if mib < floor+1 {
			return fmt.Errorf("this program's own %.0f MiB hide probebench's peak; run the part alone", floor)
		}
		row("%s | %d | %.1f MiB", length, record.Load.Requests, mib)
		peaks = append(peaks, mib)
	}
	growth := 100 * (peaks[1]/peaks[0] - 1)
	l.goal(math.Abs(growth) <= 20, "the longer run's peak is %+.0f%%, for within 20%%", growth)
	return nil
}

// shrinkSelf lowers this process's peak memory, at which that of a child starts, and returns it.
func shrinkSelf() (mib float64, err error) {
	debug.FreeOSMemory()
	const resetPeak = "5"
	if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
		return 0, err
	}
	return peakMiB(os.Getpid())
}
