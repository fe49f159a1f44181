package prober

import (
	"context"
	"fmt"
	"strings"

	"github.com/probebench/probebench/targets"
)

// startFailures are the parts of a start error that are safe to share. The rest
// can repeat the command.
var startFailures = []string{
	"executable file not found", "no such file or directory", "permission denied",
	"exec format error", "is a directory", "not a directory", "argument list too long",
}

func probeExec(ctx context.Context, a *attempt) Result {
	command := targets.Expand(a.request.Command, a.request.Env)
	if len(command) == 0 {
		a.finish(true)
		return plainResult(Discarded, CauseBadRequest, "the exec probe has no command")
	}
	execution, err := a.prober.Exec(ctx, command, a.limit)
	if err == nil {
		err = asFault(execution.StartError)
	} else if fault := asFault(err); fault != nil {
		err = fault
	}
	if err != nil {
		a.abort(err)
		return Result{}
	}
	a.finishAt(max(execution.Elapsed, 1), !execution.TimedOut)
	result := a.judgeExecution(command, execution)
	result.CPU = execution.CPU
	return result
}

func (a *attempt) judgeExecution(command []string, execution Execution) Result {
	name := program(a.request.Command)
	output := execution.Output[:min(len(execution.Output), outputLimit)]
	switch {
	case execution.StartError != nil:
		message, summary := execution.StartError.Error(), fmt.Sprintf("cannot start %q", name)
		for _, reason := range startFailures {
			if strings.Contains(message, reason) {
				summary += ": " + reason
				break
			}
		}
		return redactedResult(Discarded, CauseCannotStart, message, summary)
	case execution.TimedOut:
		const format = "command timed out: %q timed out after %v"
		if name != strings.Join(a.request.Command, " ") {
			name += " " + withheld
		}
		return redactedResult(Failure, CauseTimeout,
			fmt.Sprintf(format, strings.Join(command, " "), a.timeout), fmt.Sprintf(format, name, a.timeout))
	case execution.ExitStatus != 0:
		// The kubelet shows the output alone, so the status is all that is left to share.
		result := redactedResult(Failure, CauseExit, output, fmt.Sprintf("(exit status %d)", execution.ExitStatus))
		result.Status = execution.ExitStatus
		return result
	default:
		return Result{Outcome: Success, Message: output}
	}
}
