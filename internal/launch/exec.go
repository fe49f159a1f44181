package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/probebench/probebench/prober"
)

// Exec is a [prober.ExecFunc] that runs command on this machine, without a
// shell. When it returns, every process that the command started has ended.
func (e Environment) Exec(ctx context.Context, command []string, timeout time.Duration) (prober.Execution, error) {
	stdout, stderr := head{limit: headBytes}, head{limit: headBytes}
	execution, err := e.run(ctx, command, timeout, &stdout, &stderr)
	execution.Output = string(stdout.kept) + string(stderr.kept)
	return execution, err
}

// Output runs a command that must succeed, and returns its standard output. No error holds any of its output.
func (e Environment) Output(ctx context.Context, command []string, timeout time.Duration) ([]byte, error) {
	stdout := head{limit: outputBytes}
	switch ran, err := e.run(ctx, command, timeout, &stdout, nil); {
	case err != nil || ran.StartError != nil:
		return nil, cmp.Or(err, ran.StartError)
	case ran.TimedOut:
		return nil, fmt.Errorf("it had not ended after %s", timeout)
	case ran.ExitStatus != 0:
		return nil, fmt.Errorf("it ended with exit status %d", ran.ExitStatus)
	case len(stdout.kept) == outputBytes:
		return nil, fmt.Errorf("it printed %d KiB or more", outputBytes>>10)
	}
	return stdout.kept, nil
}

func (e Environment) run(ctx context.Context, command []string, timeout time.Duration, stdout, stderr io.Writer) (prober.Execution, error) {
	if err := ctx.Err(); err != nil {
		return prober.Execution{}, err
	}
	if len(command) == 0 {
		return prober.Execution{StartError: errNoCommand}, nil
	}
	running, err := startTree(order{Command: command, Environment: e, Timeout: max(timeout, 1)}, stdout, stderr)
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
	return prober.Execution{TimedOut: end.TimedOut, ExitStatus: end.Status, Elapsed: end.Elapsed, CPU: end.CPU}, nil
}

func execFault(err error) error {
	return &prober.FaultError{Err: fmt.Errorf("run a command: %w", err)}
}
