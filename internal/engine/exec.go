package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/prober"
)

// Exec is a [prober.ExecFunc] that runs a command in the container.
func (c *Container) Exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
	overhead := c.Overhead()
	ran, err := launch.Environment{}.Exec(ctx, slices.Concat([]string{c.spec.Program, "exec", c.name}, command), timeout+overhead)
	// The CPU that was used here is the engine's.
	ran.Elapsed, ran.CPU = max(ran.Elapsed-overhead, time.Microsecond), 0
	if ran.ExitStatus != 0 && strings.Contains(ran.Output, `exec: "`) && strings.Contains(ran.Output, "OCI runtime") || strings.Contains(ran.Output, "crun: executable file") {
		ran.StartError = errors.New(strings.TrimSpace(ran.Output))
	}
	return ran, err
}

// Overhead is the least time that the engine adds to a command, once [Container.TimeExec] has measured it.
func (c *Container) Overhead() time.Duration { return time.Duration(c.overhead.Load()) }

// TimeExec times a command that does nothing. Where the image lacks it, the engine does nearly all of the same work first.
func (c *Container) TimeExec(ctx context.Context) {
	if c.Overhead() > 0 {
		return
	}
	first, _ := c.Exec(ctx, []string{"true"}, commandTimeout)
	second, _ := c.Exec(ctx, []string{"true"}, commandTimeout)
	c.overhead.Store(int64(min(first.Elapsed, second.Elapsed)))
}

// Freeze stops every process of the app. A paused container takes no command, so
// one that must still run exec probes gets signals instead.
func (c *Container) Freeze(ctx context.Context) error {
	if c.Overhead() == 0 {
		c.thaw = func(ctx context.Context) error { _, err := c.call(ctx, "unpause", c.name); return err }
		_, err := c.call(ctx, "pause", c.name)
		return err
	}
	c.thaw = func(ctx context.Context) error { return c.signalAll(ctx, "CONT") }
	if err := c.signalAll(ctx, "STOP"); err != nil {
		return errors.Join(err, c.Signal(ctx, "CONT"))
	}
	return nil
}

// Thaw resumes the app.
func (c *Container) Thaw() error { return c.thaw(context.Background()) }

// signalAll needs a shell in the image, unless the app is a single process.
func (c *Container) signalAll(ctx context.Context, name string) error {
	seen, err := c.inspect(ctx)
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"", "private"}, seen.HostConfig.PidMode) {
		return errors.New("the container sees other processes than its own, which must not be frozen")
	}
	if err := c.Signal(ctx, name); err != nil {
		return err
	}
	table, err := c.call(ctx, "top", c.name)
	if err == nil && bytes.Count(bytes.TrimSpace(table), []byte("\n")) == 1 {
		return nil
	}
	if _, err = c.call(ctx, "exec", c.name, "sh", "-c", "kill -"+name+" -1; true"); err != nil {
		return fmt.Errorf("freezing several processes beside an exec probe needs sh in the image: %w", err)
	}
	return nil
}
