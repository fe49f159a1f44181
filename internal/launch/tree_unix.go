//go:build linux || darwin

package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A tree is a running command with all its processes, under a watchdog.
type tree struct {
	family
	started time.Time
	// first says that the command is PID 1 of a namespace.
	first bool

	watchdog *exec.Cmd
	// stdin is the watchdog's standard input. However it comes to be closed,
	// the watchdog kills the tree.
	stdin   io.Closer
	orders  *gob.Encoder
	reports *os.File
	decoder *gob.Decoder
}

func startTree(what order, stdout, stderr io.Writer) (*tree, error) {
	t, err := startWatchdog(stdout, stderr)
	if err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	var start startReport
	if err = t.orders.Encode(what); err == nil {
		err = t.decoder.Decode(&start)
	}
	if err != nil {
		return nil, fmt.Errorf("the watchdog ended before it started the command: %w", errors.Join(err, t.release()))
	}
	if start.Failure != "" {
		_ = t.release() // It has said what went wrong.
		if start.Exhausted != 0 {
			return nil, start.Exhausted
		}
		return nil, startError{errors.New(start.Failure)}
	}
	t.family, t.first = family{root: t.watchdog.Process.Pid, leader: start.PID}, start.First
	now := time.Now() // The report has no monotonic reading.
	t.started = now.Add(-max(now.Sub(start.At), 0))
	return t, nil
}

func startWatchdog(stdout, stderr io.Writer) (*tree, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	reports, reporter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reporter.Close()
	// With a name and a session of its own, it is spared by what kills
	// probebench by name, by process group or through the terminal.
	watchdog := &exec.Cmd{
		Path:        self,
		Args:        watchdogArgs,
		Stdout:      stdout,
		Stderr:      stderr,
		ExtraFiles:  []*os.File{reporter},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   outputGrace,
	}
	stdin, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		reports.Close()
		return nil, err
	}
	return &tree{
		watchdog: watchdog,
		stdin:    stdin,
		orders:   gob.NewEncoder(stdin),
		reports:  reports,
		decoder:  gob.NewDecoder(reports),
	}, nil
}

// wait returns once the whole tree is gone and its output has been written.
func (t *tree) wait() (ending, error) {
	var end ending
	if err := t.decoder.Decode(&end); err != nil {
		_ = syscall.Kill(-t.leader, syscall.SIGKILL) // The group may be empty already.
		_ = t.release()
		return ending{}, fmt.Errorf("its watchdog ended: %v", t.watchdog.ProcessState)
	}
	_ = t.release() // The report is whole, whatever became of the reporter.
	return end, nil
}

func (t *tree) release() error {
	t.kill()
	defer t.reports.Close()
	return t.watchdog.Wait()
}

func (t *tree) kill() { t.stdin.Close() }

// terminate asks the tree to end, and has it killed after stopGrace.
func (t *tree) terminate() {
	if err := t.orders.Encode(stopGrace); err != nil {
		t.kill()
	}
}
