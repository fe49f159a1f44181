package cluster

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sameStart is how far a process's age can be from that of its connection.
const sameStart = 500 * time.Millisecond

// entered is a process that was put into a container from outside, or one of
// probebench's commands as its connection shows it.
type entered struct {
	pid     int
	age     time.Duration
	givenUp bool
}

// sweep kills the commands that were given up. A runtime ends the kubelet's
// command at its timeout, but has no call to end one that came through the
// API server. Running probes under a wrapper would change what they do, so a
// command is found afterwards, by its age. This needs a shell in the image.
func (e *executor) sweep(ctx context.Context) {
	exit, listed, err := e.run(ctx, "sh", "-c", "echo $$; cat /proc/[0-9]*/stat")
	if err != nil {
		return
	}
	var own []entered
	for process, givenUp := range e.stillRunning() {
		own = append(own, entered{age: listed.Sub(process.Started), givenUp: givenUp})
	}
	kill := []string{"sh", "-c", `for pid; do kill -9 "-$pid"; done`, "sh"}
	pids := strays(parseEntered(exit.Stdout), own)
	for _, pid := range pids {
		kill = append(kill, strconv.Itoa(pid))
	}
	if len(pids) > 0 {
		// A command that survives stays in e.running.
		_, _, _ = e.run(ctx, kill...)
	}
}

// strays picks the processes that can only be commands that were given up:
// no process of their age is anything else.
func strays(processes, own []entered) []int {
	var pids []int
	for _, process := range processes {
		unlike := func(other entered) bool { return (other.age - process.age).Abs() > sameStart }
		commands := slices.DeleteFunc(slices.Clone(own), unlike)
		// Twice as wide, so that it holds the process of each of those commands.
		rivals := slices.DeleteFunc(slices.Clone(processes), func(other entered) bool {
			return (other.age - process.age).Abs() > 2*sameStart
		})
		wanted := slices.ContainsFunc(commands, func(command entered) bool { return !command.givenUp })
		if len(commands) >= len(rivals) && !wanted {
			pids = append(pids, process.pid)
		}
	}
	return pids
}

// parseEntered reads a shell's own pid and then lines of /proc/PID/stat. Ages
// count back from the start of that shell.
func parseEntered(listing string) []entered {
	const (
		tick = 10 * time.Millisecond
		// These count from the field after the command's name.
		parentField, terminalField, startField = 1, 4, 19
	)
	shell, stats, _ := strings.Cut(listing, "\n")
	var processes []entered
	now := -1
	for line := range strings.Lines(stats) {
		pidText, _, _ := strings.Cut(line, " ")
		fields := strings.Fields(line[strings.LastIndex(line, ")")+1:])
		if len(fields) <= startField {
			continue
		}
		pid, pidErr := strconv.Atoi(pidText)
		start, startErr := strconv.Atoi(fields[startField])
		switch {
		case pidErr != nil || startErr != nil:
		case pidText == shell:
			now = start
		case pid > 1 && fields[parentField] == "0" && fields[terminalField] == "0":
			processes = append(processes, entered{pid: pid, age: -time.Duration(start) * tick})
		}
	}
	if now < 0 {
		return nil
	}
	for i := range processes {
		processes[i].age += time.Duration(now) * tick
	}
	return processes
}
