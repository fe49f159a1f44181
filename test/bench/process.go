//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/probebench/probebench/report"
)

// A process is a generator that runs on the generators' core.
type process struct {
	*exec.Cmd
	out, complaints bytes.Buffer
}

func (l *lab) command(ctx context.Context, args []string) *process {
	p := &process{Cmd: exec.CommandContext(ctx, "taskset", slices.Concat([]string{"-c", l.core}, args)...)}
	p.Stdout, p.Stderr = &p.out, &p.complaints
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p
}

// watch starts the process, calls observe, and ends it.
func (p *process) watch(observe func() error) error {
	if err := p.Start(); err != nil {
		return err
	}
	err := observe()
	// Wait can only report the signal.
	_ = p.Process.Kill()
	_ = p.Wait()
	return p.explain(err)
}

// record runs probebench to its end.
func (p *process) record() (*report.Record, error) {
	if err := p.Run(); p.out.Len() == 0 {
		return nil, p.explain(fmt.Errorf("no record: %w", err))
	}
	record, err := report.Read(&p.out)
	if err == nil && record.Load == nil {
		err = fmt.Errorf("no load was made: %s", record.Summary)
	}
	return record, p.explain(err)
}

func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w\n%s", p, err, &p.complaints)
}

// cpuTime is what all threads of a running process have used.
func cpuTime(pid int) (time.Duration, error) {
	// This is how clock_getcpuclockid(3) names a process's clock.
	clock := int32(^pid<<3 | 2)
	var t unix.Timespec
	err := unix.ClockGettime(clock, &t)
	return time.Duration(t.Nano()), err
}

// peakMiB is the most memory that a running process has had. The figure that
// wait4(2) gives is no good for small ones, since it starts at the parent's.
func peakMiB(pid int) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(figure, &kib)
	return kib / 1024, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func await(ctx context.Context, what string, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for pause(ctx, 20*time.Millisecond) == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("wait until %s: %w", what, ctx.Err())
}
