package selfwatch

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A cgroup is the control group whose CPU limit binds this process. Its cores
// are 0 where there is none, as on any system but Linux.
type cgroup struct {
	root  fs.FS
	dir   string
	cores float64
}

// findCgroup looks for the tightest limit from the process's own group upwards.
func findCgroup(root fs.FS) cgroup {
	found := cgroup{root: root}
	mount, dir := cpuController(root)
	for ; mount != "" && strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
		if cores := cpuLimit(root, dir); cores > 0 && (found.cores == 0 || cores < found.cores) {
			found.dir, found.cores = dir, cores
		}
		if dir == mount {
			break
		}
	}
	return found
}

// cpuController returns where the CPU controller is mounted, and the directory
// of the process's group in it. Where both versions are mounted, a controller
// that version 1 lists is not in version 2.
func cpuController(root fs.FS) (mount, dir string) {
	var group, fsType string
	for line := range strings.Lines(read(root, "proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case listsCPU(fields[1]):
			group, fsType = fields[2], "cgroup"
		case fields[1] == "" && fsType == "":
			group, fsType = fields[2], "cgroup2"
		}
	}
	for line := range strings.Lines(read(root, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 3 || kind[0] != fsType || fsType == "cgroup" && !listsCPU(kind[2]) {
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

func listsCPU(list string) bool { return slices.Contains(strings.Split(list, ","), "cpu") }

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

// throttling counts scheduler periods: all, and those in which the limit was hit.
type throttling struct{ periods, throttled float64 }

func (c cgroup) throttling() throttling {
	var t throttling
	if c.cores == 0 {
		return t
	}
	for line := range strings.Lines(read(c.root, c.dir+"/cpu.stat")) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name {
		case "nr_periods":
			t.periods = number(value)
		case "nr_throttled":
			t.throttled = number(value)
		}
	}
	return t
}

func (t throttling) shareSince(before throttling) float64 {
	if t.periods <= before.periods {
		return 0
	}
	return (t.throttled - before.throttled) / (t.periods - before.periods)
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
