package launch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// inheritsOrphans says that no descendant can get away from the watchdog.
const inheritsOrphans = true

// ownProgram holds even if the file has been replaced or deleted.
func ownProgram() (string, error) {
	const self = "/proc/self/exe"
	_, err := os.Lstat(self)
	return self, err
}

// adoptDescendants makes this process the heir of its descendants' orphans, and
// returns the attributes for its child.
func adoptDescendants() *syscall.SysProcAttr {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // Every kernel since 3.4 has it.
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// makeFirst asks for a PID namespace. Anyone but root needs a user namespace for that, in which they keep their ids.
func makeFirst(attributes *syscall.SysProcAttr) (possible bool) {
	attributes.Cloneflags = syscall.CLONE_NEWPID
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attributes.Cloneflags |= syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	return true
}

func processes() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, notPID := strconv.Atoi(entry.Name())
		if notPID != nil {
			continue
		}
		p := process{pid: pid}
		var state string
		fields, readErr := statFields("/proc/" + entry.Name() + "/stat")
		if exhaustion(readErr) != 0 {
			return nil, readErr
		}
		if n, _ := fmt.Sscan(fields, &state, &p.parent, &p.group); n == 3 { // Otherwise it has just ended.
			table = append(table, p)
		}
	}
	return table, err
}

// canRun looks at every thread of a process that was told to stop. One that is
// held in the kernel (D), as the parent of a vfork is, stops on its way out.
func canRun(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		fields, err := statFields(path)
		return err == nil && fields != "" && !strings.ContainsAny(fields[:1], "TtZXD")
	})
}

// statFields is what follows the name, which can itself hold brackets.
func statFields(path string) (string, error) {
	stat, err := os.ReadFile(path)
	return string(bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:])), err
}
