package selfwatch

import (
	"math"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/probebench/probebench/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

func TestWatchSeesBusyProcess(t *testing.T) {
	t.Parallel()
	w := Start(time.Now())
	for until := cpuTime() + 100*ms; cpuTime() < until; {
		continue
	}
	soFar, final := w.Snapshot(), w.Stop()
	for _, got := range []report.Generator{soFar, final} {
		if got.Cores <= 0 || got.PeakCPU <= 0 || got.PeakCPU > 1 || got.SchedulingDelay.Encoded == "" {
			t.Errorf("got %+v", got)
		}
	}
	if diff := cmp.Diff(final, w.Stop()) + cmp.Diff(final, w.Snapshot()); diff != "" {
		t.Error(diff)
	}
}

func TestPauses(t *testing.T) {
	t.Parallel()
	d := newDelays()
	d.add(10*ms, 35*ms, 0)
	d.add(100*ms, 400*ms, 0)
	d.add(500*ms, 500*ms, 20*ms)
	d.add(600*ms, 600*ms, time.Minute)
	d.add(700*ms, 800*ms, 0)
	if diff := cmp.Diff([]report.Span{{Start: 100, End: 400}, {Start: 600, End: 60_600}}, d.pauses); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheLongestPausesAreKept(t *testing.T) {
	t.Parallel()
	d := newDelays()
	d.add(0, 900*ms, 0)
	for i := range time.Duration(2 * maxPauses) {
		d.add((i+1)*time.Second, (i+1)*time.Second+30*ms, 0)
	}
	ordered := slices.IsSortedFunc(d.pauses, func(a, b report.Span) int { return int(a.Start - b.Start) })
	if len(d.pauses) != maxPauses || d.pauses[0].End != 900 || !ordered {
		t.Errorf("%d pauses from %v on; in order: %v", len(d.pauses), d.pauses[0], ordered)
	}
}

func TestPeakUsage(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		busy, total time.Duration
		want        float64
	}{
		"busy for a while": {5 * time.Second, time.Hour, 1},
		"a spike":          {time.Second, time.Minute, 1.0 / 3},
		"a short watch":    {time.Second, 2 * time.Second, 0.5},
	} {
		var u usage
		for now := time.Duration(0); now <= tc.total; now += readingGap {
			u.add(now, min(now, tc.busy))
		}
		if got := u.peakCores(); math.Abs(got-tc.want) > 0.001 || len(u.readings) > 8 {
			t.Errorf("%s: %v cores from %d readings, want %v", name, got, len(u.readings), tc.want)
		}
	}
}

func TestCgroup(t *testing.T) {
	t.Parallel()
	const (
		v2   = "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
		stat = "usage_usec 5\nnr_periods 110\nnr_throttled 30\n"
	)
	for name, tc := range map[string]struct {
		files map[string]string
		cores float64
	}{
		"not Linux": {},
		"no limit":  {files: map[string]string{"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2, "sys/fs/cgroup/cpu.max": "max 100000\n"}},
		"version 2 in a container": {cores: 0.5, files: map[string]string{
			"proc/self/cgroup": "0::/\n", "proc/self/mountinfo": v2,
			"sys/fs/cgroup/cpu.max": "50000 100000\n", "sys/fs/cgroup/cpu.stat": stat,
		}},
		"a tighter parent": {cores: 1.5, files: map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "proc/self/mountinfo": v2,
			"sys/fs/cgroup/pod/app/cpu.max": "400000 100000\n",
			"sys/fs/cgroup/pod/cpu.max":     "150000 100000\n", "sys/fs/cgroup/pod/cpu.stat": stat,
		}},
		"version 1 beside version 2": {cores: 0.25, files: map[string]string{
			"proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/\n",
			"proc/self/mountinfo": v2 + "31 25 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
				"32 25 0:28 /docker/a /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n",
			"cg/cpu/cpu.cfs_quota_us": "25000\n", "cg/cpu/cpu.cfs_period_us": "100000\n", "cg/cpu/cpu.stat": stat,
		}},
	} {
		root := fstest.MapFS{}
		for path, content := range tc.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		group := findCgroup(root)
		share := group.throttling().shareSince(throttling{periods: 10, throttled: 5})
		if group.cores != tc.cores || (share == 0.25) != (tc.cores > 0) {
			t.Errorf("%s: %v cores, throttled in %v", name, group.cores, share)
		}
	}
}
