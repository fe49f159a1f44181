package launch

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOrphans is false because launchd does. A process gets away if it
// leaves the process group and its parent ends.
const inheritsOrphans = false

// The states of sys/proc.h.
const (
	stateStopped = 4
	stateZombie  = 5
)

func ownProgram() (string, error) { return os.Executable() }

func adoptDescendants() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func makeFirst(*syscall.SysProcAttr) (possible bool) { return false }

func processes() ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for _, row := range rows {
		if row.Proc.P_stat != stateZombie {
			table = append(table, process{pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid)})
		}
	}
	return table, err
}

func canRun(pid int) bool {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && row.Proc.P_stat != stateStopped && row.Proc.P_stat != stateZombie
}
