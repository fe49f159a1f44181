// Package launch runs the user's commands on this machine: the app, exec probes
// and scripts. As in a container, a command's other processes end when it does, and
// none outlives probebench, however probebench ends.
//
// On Linux and macOS a watchdog process sees to that, so a program that uses
// this package must call [RunWatchdogIfAsked]. On Windows a job object does.
package launch

import (
	"os"
	"os/exec"
	"runtime"
	"time"
)

// Environment is what a command gets beyond probebench's own. The zero value adds nothing.
type Environment struct {
	// Variables are NAME=VALUE.
	Variables []string
	Folder    string
}

// Shell is the command that runs a line as the user would type it.
func Shell(line string) []string {
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/C", line}
	}
	return []string{"sh", "-c", line}
}

func (o order) command() *exec.Cmd {
	command := exec.Command(o.Command[0], o.Command[1:]...)
	command.Dir, command.Env = o.Folder, append(os.Environ(), o.Variables...)
	return command
}

const (
	// stopGrace is how long an app gets between being asked to stop and being killed.
	stopGrace = 2 * time.Second
	// outputGrace bounds the wait for output that an escaped process holds open.
	outputGrace = time.Second
)

// An order says what to run. Without a Timeout it runs until it is stopped.
type order struct {
	Command []string
	Environment
	Timeout time.Duration
	// IfAbandoned holds the command back, and runs it only if probebench ends without dismissing it.
	IfAbandoned bool
	// First asks for a PID namespace in which the command is PID 1, where that can be had.
	First bool
}

// An ending is how a command ended.
type ending struct {
	// Status is the exit status, or 128 plus the signal, as a runtime reports it.
	Status int
	// Clause is such as "exit status 1" or "signal: killed".
	Clause string
	// Signalled says that a signal ended it, for want of a handler.
	Signalled bool
	TimedOut  bool
	Elapsed   time.Duration
	// CPU is that of all the command's processes.
	CPU time.Duration
}

// A startError says that the command is to blame for not starting. Any other
// error of startTree is this machine's.
type startError struct{ error }
