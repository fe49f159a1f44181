package engine

import (
	"context"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/report"
)

// An instance is one run of the container.
type instance struct {
	gone <-chan struct{}
	// process is the number of its first process, if this machine's kernel runs that.
	process   atomic.Pointer[string]
	oomKilled atomic.Bool
	// killed says that probebench sent it SIGKILL.
	killed atomic.Bool
	// listening has the ports on which it has been seen to listen, and loopback says of each whether it listens only there.
	listening, loopback sync.Map

	mu sync.Mutex
	// Throttling counts from before to latest.
	before, latest procfs.Throttling
}

var root = os.DirFS("/")

// follow reads the kernel's counters again and again, since they go with the container.
func (i *instance) follow(seen inspection) {
	process := strconv.Itoa(seen.State.Pid)
	if !procfs.InContainer(root, process, seen.ID) {
		return
	}
	i.process.Store(&process)
	limit := procfs.CPULimitOf(root, process)
	go func() {
		for round := 0; ; round++ {
			if round%4 == 0 {
				i.forgetClosedPorts(process)
			}
			i.note(limit.Throttling())
			if procfs.WasOOMKilled(root, process) {
				i.oomKilled.Store(true)
			}
			select {
			case <-i.gone:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
}

func (i *instance) note(reading procfs.Throttling) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if reading.Periods > 0 {
		i.latest = reading
	}
}

// readInside is for an engine in a virtual machine. It needs cat in the image.
func (c *Container) readInside(ctx context.Context, running *instance) {
	if running.process.Load() == nil && c.spec.CPULimit != "" {
		ran, _ := c.Exec(ctx, []string{"cat", "/sys/fs/cgroup/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat"}, commandTimeout)
		running.note(procfs.ParseThrottling(ran.Output))
	}
}

// MarkThrottling leaves the time so far out of the throttled share.
func (c *Container) MarkThrottling(ctx context.Context) {
	if running := c.latest.Load(); running != nil {
		c.readInside(ctx, running)
		running.mu.Lock()
		defer running.mu.Unlock()
		running.before = running.latest
	}
}

// Facts are about the latest instance.
func (c *Container) Facts(ctx context.Context) (facts report.PodContainer) {
	running := c.latest.Load()
	if running == nil {
		return facts
	}
	for port, only := range running.loopback.Range {
		if only.(bool) {
			facts.LoopbackPorts = append(facts.LoopbackPorts, port.(int))
		}
	}
	c.readInside(ctx, running)
	// Some engines miss an OOM kill, and little else sends a container SIGKILL.
	const killed = 137
	seen, _ := c.inspect(ctx)
	facts.OOMKilled = running.oomKilled.Load() || seen.State.OOMKilled || seen.State.ExitCode == killed && seen.HostConfig.Memory > 0 && !running.killed.Load()
	running.mu.Lock()
	defer running.mu.Unlock()
	if running.latest.Periods > 0 {
		facts.ThrottledShare = new(running.latest.ShareSince(running.before))
	}
	return facts
}

// Kill ends the container, as the kubelet does when the grace period is over.
func (c *Container) Kill(ctx context.Context) error {
	c.latest.Load().killed.Store(true)
	return c.Signal(ctx, "SIGKILL")
}
