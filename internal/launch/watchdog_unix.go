//go:build linux || darwin

package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const (
	reportsFD = 3
	// killPatience bounds the wait for a process that cannot be killed, such as another user's.
	killPatience = 5 * time.Second
)

// watchdogArgs has a flag, so that a program that forgets RunWatchdogIfAsked
// rejects it and does not run a second time.
var watchdogArgs = []string{"launch-watchdog", "--launch-watchdog"}

// A startReport is the watchdog's first report. Its second is an [ending].
type startReport struct {
	PID     int
	At      time.Time
	First   bool
	Failure string
	// Exhausted is set where the failure is a limit of this machine.
	Exhausted syscall.Errno
}

// RunWatchdogIfAsked must come first in main, and in TestMain. In a process
// that this package started as a watchdog it does that work and never returns.
func RunWatchdogIfAsked() {
	if slices.Equal(os.Args, watchdogArgs) {
		runWatchdog()
		syscall.Exit(0) // os.Exit would add the race detector's pause to every command.
	}
}

// runWatchdog is the parent of one command. It reads an order, and perhaps a
// grace period to stop in, from standard input. A report that cannot be sent
// means that probebench is gone, which the end of that input says too.
func runWatchdog() {
	runtime.LockOSThread() // The command's parent-death signal is tied to this thread.
	syscall.CloseOnExec(reportsFD)
	orders, reports := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	var what order
	if orders.Decode(&what) != nil {
		return
	}
	if what.IfAbandoned {
		_ = reports.Encode(startReport{})
		if _, dismissed := <-readGraces(orders); !dismissed {
			time.Sleep(outputGrace) // The other watchdogs first end their commands.
			_ = what.command().Run()
		}
		return
	}
	started := time.Now()
	command, err := startCommand(what)
	if what.First && err != nil {
		what.First = false
		command, err = startCommand(what)
	}
	if err != nil {
		_ = reports.Encode(startReport{Failure: err.Error(), Exhausted: exhaustion(err)})
		return
	}
	w := &watch{
		family:      family{root: os.Getpid(), leader: command.Process.Pid},
		leaderEnded: make(chan struct{}),
		childless:   make(chan struct{}),
		ended:       make(chan ending, 1),
	}
	go w.reap(started)
	_ = reports.Encode(startReport{PID: w.leader, At: started, First: what.First})

	var timeout <-chan time.Time
	if what.Timeout > 0 {
		timeout = time.After(what.Timeout - time.Since(started))
	}
	timedOut := false
	graces := readGraces(orders)
	select {
	case <-w.leaderEnded:
	case <-signals:
	case <-timeout:
		timedOut = true
	case grace, asked := <-graces:
		if asked {
			w.askToEnd(grace, graces)
		}
	}
	elapsed := time.Since(started)
	end := w.killAll()
	if end.TimedOut = timedOut; timedOut {
		end.Elapsed = elapsed
	}
	_ = reports.Encode(end)
}

func startCommand(what order) (*exec.Cmd, error) {
	command := what.command()
	command.Stdout, command.Stderr, command.SysProcAttr = os.Stdout, os.Stderr, adoptDescendants()
	if what.First && !makeFirst(command.SysProcAttr) {
		return nil, errors.ErrUnsupported
	}
	return command, command.Start()
}

func exhaustion(err error) syscall.Errno {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EMFILE, syscall.ENFILE, syscall.EAGAIN, syscall.ENOMEM:
		return errno
	default:
		return 0
	}
}

// readGraces is closed when probebench closes its end of the pipe, or dies.
func readGraces(orders *gob.Decoder) <-chan time.Duration {
	graces := make(chan time.Duration)
	go func() {
		defer close(graces)
		for grace := time.Duration(0); orders.Decode(&grace) == nil; {
			graces <- grace
		}
	}()
	return graces
}

// A watch is the watchdog's view of its command.
type watch struct {
	family
	leaderEnded, childless chan struct{}
	ended                  chan ending
}

// reap collects the command and the orphans that the watchdog inherits.
func (w *watch) reap(started time.Time) {
	var end ending
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, 0, &usage)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			w.ended <- end
			close(w.childless)
			return
		}
		end.CPU += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		if pid == w.leader && end.Clause == "" {
			end.Elapsed = time.Since(started)
			end.Status, end.Clause = status.ExitStatus(), fmt.Sprintf("exit status %d", status.ExitStatus())
			if status.Signaled() {
				end.Status, end.Clause, end.Signalled = 128+int(status.Signal()), "signal: "+status.Signal().String(), true
			}
			close(w.leaderEnded)
		}
	}
}

// empty says that no process is left, after waiting a moment for that.
func (w *watch) empty() bool {
	select {
	case <-w.childless:
	case <-time.After(pollInterval):
		return false
	}
	if inheritsOrphans {
		return true
	}
	members, err := w.members()
	if len(members) > 0 {
		time.Sleep(pollInterval)
	}
	return err != nil || len(members) == 0
}

func (w *watch) askToEnd(grace time.Duration, abandoned <-chan time.Duration) {
	// Whatever these miss is killed next.
	_ = w.signal(syscall.SIGTERM)
	_ = w.thaw()
	for over := time.After(grace); !w.empty(); {
		select {
		case <-over:
			return
		case <-abandoned:
			return
		default:
		}
	}
}

// killAll goes round until nothing is left, since a process can fork while its
// siblings are being killed.
func (w *watch) killAll() ending {
	for deadline := time.Now().Add(killPatience); !w.empty() && time.Now().Before(deadline); {
		if w.signal(syscall.SIGKILL) != nil {
			_ = syscall.Kill(-w.leader, syscall.SIGKILL)
		}
	}
	select {
	case end := <-w.ended:
		return end
	default:
		return ending{Status: 128 + int(syscall.SIGKILL), Clause: "it left a process that cannot be killed"}
	}
}
