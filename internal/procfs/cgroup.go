// Package procfs reads what Linux says of a process, its control group and its sockets.
package procfs

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// CPULimit is the control group whose limit binds a process. Its cores
// are 0 where there is none, as on any system but Linux.
type CPULimit struct {
	root  fs.FS
	dir   string
	Cores float64
}

// CPULimitOf looks for the tightest limit from a process's own group upwards. The process is a number, or "self".
func CPULimitOf(root fs.FS, process string) CPULimit {
	found := CPULimit{root: root}
	mount, dir := groupOf(root, process, "cpu")
	for ; mount != "" && strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
		if cores := cpuLimit(root, dir); cores > 0 && (found.Cores == 0 || cores < found.Cores) {
			found.dir, found.Cores = dir, cores
		}
		if dir == mount {
			break
		}
	}
	return found
}

// groupOf returns where a controller is mounted, and the directory
// of the process's group in it. Where both versions are mounted, a controller
// that version 1 lists is not in version 2.
func groupOf(root fs.FS, process, controller string) (mount, dir string) {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	var group, fsType string
	for line := range strings.Lines(read(root, "proc/"+process+"/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case lists(fields[1]):
			group, fsType = fields[2], "cgroup"
		case fields[1] == "" && fsType == "":
			group, fsType = fields[2], "cgroup2"
		}
	}
	for line := range strings.Lines(read(root, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 || kind[0] != fsType || fsType == "cgroup" && !lists(kind[2]) {
			continue
		}
		// A container's mount shows the hierarchy only from some group down.
		if below, visible := strings.CutPrefix(group+"/", strings.TrimSuffix(place[3], "/")+"/"); visible {
			mount = path.Join(".", place[4])
			return mount, path.Join(mount, below)
		}
	}
	return "", ""
}

// cpuLimit is one group's own limit in cores, or 0.
func cpuLimit(root fs.FS, dir string) float64 {
	limit := strings.Fields(read(root, dir+"/cpu.max"))
	if len(limit) == 0 {
		limit = strings.Fields(read(root, dir+"/cpu.cfs_quota_us") + " " + read(root, dir+"/cpu.cfs_period_us"))
	}
	if len(limit) != 2 || number(limit[0]) <= 0 || number(limit[1]) <= 0 {
		return 0
	}
	return number(limit[0]) / number(limit[1])
}

// Throttling counts the scheduler periods in which a group wanted to run, and those in which its CPU limit held it back.
type Throttling struct{ Periods, Throttled float64 }

// ParseThrottling reads cpu.stat. It has no periods if the group has no limit.
func ParseThrottling(stat string) Throttling {
	return Throttling{counter(stat, "nr_periods"), counter(stat, "nr_throttled")}
}

// Throttling is zero where there is no limit.
func (c CPULimit) Throttling() Throttling {
	if c.Cores == 0 {
		return Throttling{}
	}
	return ParseThrottling(read(c.root, c.dir+"/cpu.stat"))
}

// ShareSince is the throttled share of the periods since an earlier reading.
func (t Throttling) ShareSince(before Throttling) float64 {
	// A restart begins a new group.
	if t.Periods < before.Periods || t.Throttled < before.Throttled {
		before = Throttling{}
	}
	return (t.Throttled - before.Throttled) / max(t.Periods-before.Periods, 1)
}

// WasOOMKilled says that the kernel has killed some process of a process's group for want of memory.
func WasOOMKilled(root fs.FS, process string) bool {
	_, dir := groupOf(root, process, "memory")
	return dir != "" && counter(read(root, dir+"/memory.events")+read(root, dir+"/memory.oom_control"), "oom_kill") > 0
}

// InContainer says that a process is on this machine, in the container with some id.
func InContainer(root fs.FS, process, id string) bool {
	return strings.Contains(read(root, "proc/"+process+"/cgroup"), id)
}

func counter(lines, name string) float64 {
	_, after, _ := strings.Cut("\n"+lines, "\n"+name+" ")
	value, _, _ := strings.Cut(after, "\n")
	return number(value)
}

// read takes a missing file for an empty one: both mean no limit.
func read(root fs.FS, name string) string {
	content, _ := fs.ReadFile(root, name)
	return string(content)
}

// number is 0 for a word such as "max".
func number(text string) float64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return float64(n)
}
