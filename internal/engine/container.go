package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/launch"
)

const (
	// StartTimeout bounds the engine's own work before the app runs.
	StartTimeout   = 2 * time.Minute
	commandTimeout = time.Minute
)

// Container is an image that can be started again and again, one instance at a time.
type Container struct {
	// App is the engine's run command, which stays attached and so ends with the app.
	*launch.App
	spec Spec
	name string
	// imageSignal is the image's STOPSIGNAL, if it has one.
	imageSignal string
	dismiss     func()
	latest      atomic.Pointer[instance]
	// overhead is the least that the engine adds to a command in the container.
	overhead atomic.Int64
	thaw     func(context.Context) error
}

// New checks that the engine works and has the image. It starts nothing.
func New(ctx context.Context, spec Spec) (*Container, error) {
	c := &Container{spec: spec, name: "probebench-" + strings.ToLower(rand.Text()[:12])}
	var images []struct{ Config struct{ StopSignal string } }
	output, err := c.call(ctx, "image", "inspect", "--", spec.Image)
	if err != nil || json.Unmarshal(output, &images) != nil || len(images) == 0 {
		return nil, fmt.Errorf("%s cannot find the image %s, and probebench pulls none: %w", spec.Program, spec.Image, err)
	}
	c.imageSignal = images[0].Config.StopSignal
	command, err := spec.runCommand(c.name)
	if err != nil {
		return nil, err
	}
	// Podman drops a file into its working folder at an OOM kill, but extra arguments may hold relative paths.
	environment := launch.Environment{Variables: Assignments(spec.Secrets), Folder: lo.Ternary(len(spec.Extra) == 0, os.TempDir(), "")}
	if c.App, err = launch.New(command, environment); err != nil {
		return nil, err
	}
	c.dismiss, err = launch.IfAbandoned(append([]string{spec.Program}, c.removal()...))
	return c, err
}

// StopSignal is the image's own, or empty.
func (c *Container) StopSignal() string {
	names := map[string]string{"1": "SIGHUP", "2": "SIGINT", "3": "SIGQUIT", "10": "SIGUSR1", "12": "SIGUSR2", "15": "SIGTERM", "28": "SIGWINCH"}
	return lo.ValueOr(names, c.imageSignal, c.imageSignal)
}

// call runs a short command of the engine.
func (c *Container) call(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, c.spec.Program, args...)
	command.Stderr, command.WaitDelay = &complaint, time.Second
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %s", c.spec.Program, args[0], lo.CoalesceOrEmpty(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return output, nil
}

// inspection is the part of "container inspect" that both engines have.
type inspection struct {
	ID    string
	State struct {
		Running, OOMKilled bool
		Pid, ExitCode      int
		StartedAt          time.Time
	}
	HostConfig struct {
		NanoCpus, Memory int64
		PidMode          string
	}
}

func (c *Container) inspect(ctx context.Context) (inspection, error) {
	var found []inspection
	output, err := c.call(ctx, "container", "inspect", c.name)
	if err == nil {
		err = json.Unmarshal(output, &found)
	}
	return lo.FirstOrEmpty(found), err
}

// Start removes any earlier instance, starts a new one and says when its process began to run.
func (c *Container) Start(ctx context.Context) (time.Time, error) {
	if err := c.remove(ctx); err != nil {
		return time.Time{}, err
	}
	asked, err := c.App.Start(ctx)
	if err != nil {
		return asked, err
	}
	running := &instance{gone: c.Gone()}
	c.latest.Store(running)
	seen, err := c.awaitRunning(ctx, running.gone)
	if err != nil {
		return asked, err
	}
	if !c.limitsApply(seen) {
		return asked, fmt.Errorf("%s did not apply the manifest's CPU or memory limit; without root, that takes cgroup v2 with those controllers delegated", c.spec.Program)
	}
	running.follow(seen)
	// An engine in a virtual machine has a clock of its own.
	now := time.Now()
	return now.Add(-lo.Clamp(now.Sub(seen.State.StartedAt), 0, now.Sub(asked))), nil
}

// awaitRunning returns also for an app that ran and has already ended.
func (c *Container) awaitRunning(ctx context.Context, gone <-chan struct{}) (inspection, error) {
	ctx, cancel := context.WithTimeout(ctx, StartTimeout)
	defer cancel()
	for {
		ended := false
		select {
		case <-gone:
			ended = true
		case <-ctx.Done():
			return inspection{}, fmt.Errorf("%s has not started the container: %w", c.spec.Program, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
		if seen, err := c.inspect(ctx); err == nil && seen.State.StartedAt.After(time.Unix(0, 0)) {
			return seen, nil
		}
		if ended {
			return inspection{}, fmt.Errorf("%s could not start the container:\n%s", c.spec.Program, c.Tail())
		}
	}
}

func (c *Container) limitsApply(seen inspection) bool {
	cpu, _ := parseLimit("", c.spec.CPULimit)
	memory, _ := parseLimit("", c.spec.MemoryLimit)
	return (cpu.IsZero() || seen.HostConfig.NanoCpus > 0) && (memory.IsZero() || seen.HostConfig.Memory > 0)
}

// Signal goes to the container's first process.
func (c *Container) Signal(ctx context.Context, name string) error {
	_, err := c.call(ctx, "kill", "--signal="+name, c.name)
	if err != nil {
		if seen, inspectErr := c.inspect(ctx); inspectErr == nil && !seen.State.Running {
			return nil // It has ended meanwhile.
		}
	}
	return err
}

func (c *Container) removal() []string {
	// Podman would first ask the app to stop, and wait.
	return append(lo.Ternary(c.spec.Program == "podman", []string{"rm", "--time=0"}, []string{"rm"}), "--force", "--volumes", c.name)
}

func (c *Container) remove(ctx context.Context) error {
	if c.latest.Swap(nil) == nil {
		return nil
	}
	_, _ = c.BeginStop() // It fails only if the app has ended already.
	ctx = context.WithoutCancel(ctx)
	_, _ = c.call(ctx, c.removal()...) // What counts is whether it is gone.
	c.Stop()
	if _, absent := c.inspect(ctx); absent == nil {
		// The engine was still creating it.
		_, err := c.call(ctx, c.removal()...)
		return err
	}
	return nil
}

// Close removes the container.
func (c *Container) Close() error {
	defer c.dismiss()
	return c.remove(context.Background())
}
