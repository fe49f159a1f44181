package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// killedStatus is what a container runtime reports for a killed command.
const killedStatus = 137

var errCannotFreeze = errors.New("an app cannot be frozen on Windows")

// RunWatchdogIfAsked does nothing on Windows, which needs no watchdog.
func RunWatchdogIfAsked() {}

// CanFreeze says why this platform cannot freeze an app.
func CanFreeze() error { return errCannotFreeze }

// A tree is a running command in a job object. Windows kills the job's
// processes when its last handle closes, so also when probebench is killed.
type tree struct {
	started time.Time
	timeout time.Duration
	command *exec.Cmd
	leader  windows.Handle

	mu  sync.Mutex
	job windows.Handle
}

func startTree(what order, stdout, stderr io.Writer) (*tree, error) {
	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	command := what.command()
	command.Stdout, command.Stderr, command.WaitDelay = stdout, stderr, outputGrace
	// Suspended, it cannot start a process before it is in the job.
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	t := &tree{started: time.Now(), timeout: what.Timeout, command: command, job: job}
	if err := command.Start(); err != nil {
		t.release()
		return nil, blame(err)
	}
	if err := t.enterJob(); err != nil {
		_ = command.Process.Kill()
		_ = command.Wait()
		t.release()
		return nil, fmt.Errorf("put the command in a job object: %w", err)
	}
	return t, nil
}

func blame(err error) error {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case windows.ERROR_TOO_MANY_OPEN_FILES, windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_OUTOFMEMORY,
		windows.ERROR_NO_SYSTEM_RESOURCES, windows.ERROR_COMMITMENT_LIMIT:
		return errno
	default:
		return startError{err}
	}
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	// Pinned, it cannot move while Windows has only its address.
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pin runtime.Pinner
	pin.Pin(limits)
	defer pin.Unpin()
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits))); err != nil {
		_ = windows.CloseHandle(job)
		return 0, err
	}
	return job, nil
}

// resumeProcess stands in for ResumeThread, whose handle os/exec does not keep.
var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func (t *tree) enterJob() (err error) {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME | windows.SYNCHRONIZE
	if t.leader, err = windows.OpenProcess(access, false, uint32(t.command.Process.Pid)); err != nil {
		return err
	}
	if err := windows.AssignProcessToJobObject(t.job, t.leader); err != nil {
		return err
	}
	if status, _, _ := resumeProcess.Call(uintptr(t.leader)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// wait returns once the whole tree is gone and its output has been written.
func (t *tree) wait() (ending, error) {
	defer t.release()
	var timedOut atomic.Bool
	if t.timeout > 0 {
		timer := time.AfterFunc(t.timeout-time.Since(t.started), func() {
			timedOut.Store(true)
			t.kill()
		})
		defer timer.Stop()
	}
	_, err := windows.WaitForSingleObject(t.leader, windows.INFINITE)
	end := ending{TimedOut: timedOut.Load(), Elapsed: time.Since(t.started)}
	t.kill()
	if waitErr := t.command.Wait(); err != nil || t.command.ProcessState == nil {
		return ending{}, errors.Join(err, waitErr)
	}
	end.Status, end.Clause, end.CPU = t.command.ProcessState.ExitCode(), t.command.ProcessState.String(), t.cpu()
	return end, nil
}

// cpu is 0 where Windows does not tell.
func (t *tree) cpu() time.Duration {
	// JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, with times in units of 100 ns.
	accounts := new(struct {
		user, kernel int64
		_            [32]byte
	})
	var pin runtime.Pinner
	pin.Pin(accounts)
	defer pin.Unpin()
	_ = windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(accounts)), uint32(unsafe.Sizeof(*accounts)), nil)
	return time.Duration(accounts.user+accounts.kernel) * 100
}

func (t *tree) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.CloseHandle(t.leader)
	_ = windows.CloseHandle(t.job)
	t.job = 0
}

func (t *tree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, killedStatus) // Closing the job kills it too.
	}
}

// terminate asks the tree to end, and has it killed after stopGrace.
func (t *tree) terminate() {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(t.command.Process.Pid)) != nil {
		t.kill()
		return
	}
	time.AfterFunc(stopGrace, t.kill)
}

func (*tree) freeze(context.Context) error { return errCannotFreeze }

func (*tree) thaw() error { return nil }
