package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/probebench/probebench/prober"
)

// Exec is a [prober.ExecFunc] that runs command on this machine, without a
// shell. When it returns, every process that the command started has ended.
func Exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
	if err := ctx.Err(); err != nil {
		return prober.Execution{}, err
	}
	if len(command) == 0 {
		return prober.Execution{StartError: errNoCommand}, nil
	}
	var stdout, stderr head
	running, err := startTree(order{Command: command, Timeout: max(timeout, 1)}, &stdout, &stderr)
	if failed, ok := errors.AsType[startError](err); ok {
		return prober.Execution{StartError: failed.error}, nil
	}
	if err != nil {
		return prober.Execution{}, execFault(err)
	}
	defer context.AfterFunc(ctx, running.kill)()

	end, err := running.wait()
	switch {
	case ctx.Err() != nil:
		return prober.Execution{}, ctx.Err()
	case err != nil:
		return prober.Execution{}, execFault(err)
	}
	return prober.Execution{
		TimedOut:   end.TimedOut,
		ExitStatus: end.Status,
		Output:     string(stdout.kept) + string(stderr.kept),
		Elapsed:    end.Elapsed,
		CPU:        end.CPU,
	}, nil
}

func execFault(err error) error {
	return &prober.FaultError{Err: fmt.Errorf("run an exec probe: %w", err)}
}
