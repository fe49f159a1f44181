package procfs

import (
	"net/netip"
	"testing"
	"testing/fstest"
)

func TestBinding(t *testing.T) {
	t.Parallel()
	sockets := ParseSockets(`  sl  local_address rem_address   st tx_queue rx_queue
   0: 00000000:0001 00000000:0000 0A 00000000:00000000
   1: 0100007F:0002 00000000:0000 0A 00000000:00000000
   2: 0500580A:0003 00000000:0000 0A 00000000:00000000
   3: 0500580A:0004 0100580A:9C40 01 00000000:00000000
   0: 00000000000000000000000000000000:0005 00000000000000000000000000000000:0000 0A 00000000:00000000
   1: 00000000000000000000000001000000:0006 00000000000000000000000000000000:0000 0A 00000000:00000000
   2: 0000000000000000FFFF00000100007F:0007 00000000000000000000000000000000:0000 0A 00000000:00000000
`)
	both, loopback := Binding{Kubelet: true, Tunnel: true}, Binding{Tunnel: true}
	for port, want := range map[int]Binding{1: both, 2: loopback, 3: {Kubelet: true}, 4: {}, 5: both, 6: loopback, 7: loopback} {
		if got := sockets.Binding(port, netip.MustParseAddr("10.88.0.5")); got != want {
			t.Errorf("port %d: %+v, want %+v", port, got, want)
		}
	}
	if got := sockets.Binding(1, netip.MustParseAddr("fd00::5")); got != loopback {
		t.Errorf("0.0.0.0 in an IPv6 pod: %+v", got)
	}
}

func TestAListenerOnIPv6MustShowThatItTakesIPv4(t *testing.T) {
	t.Parallel()
	const listens = "0: 00000000000000000000000000000000:0005 00000000000000000000000000000000:0000 0A\n"
	for connection, want := range map[string]bool{
		"":                                  true,
		"1: 0100007F:9C40 0100007F:0005 06": false,
		"1: 00000000:0005 00000000:0000 0A": false,
		"1: 0500580A:9C40 0600580A:0005 01": true,
		"1: 00000000000000000000000001000000:9C40 00000000000000000000000001000000:0005 06": true,
	} {
		if got := ParseSockets(listens+connection).MayRefuseIPv4(5, netip.MustParseAddr("10.88.0.5")); got != want {
			t.Errorf("beside %q: %t", connection, got)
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
		group := CPULimitOf(root, "self")
		share := group.Throttling().ShareSince(Throttling{10, 5})
		if group.Cores != tc.cores || (share == 0.25) != (tc.cores > 0) {
			t.Errorf("%s: %v cores, throttled in %v", name, group.Cores, share)
		}
	}
}

func TestThrottledShare(t *testing.T) {
	t.Parallel()
	after := ParseThrottling("usage_usec 9\nnr_periods 300\nnr_throttled 60\nthrottled_usec 7\n")
	if after.ShareSince(Throttling{200, 10}) != 0.5 || after.ShareSince(Throttling{900, 0}) != 0.2 {
		t.Errorf("got %+v", after)
	}
}

func TestWasOOMKilled(t *testing.T) {
	t.Parallel()
	for events, want := range map[string]bool{"oom 3\noom_kill 0\n": false, "oom_kill_disable 1\noom_kill 0\n": false, "oom 3\noom_kill 1\n": true} {
		root := fstest.MapFS{
			"proc/7/cgroup":        {Data: []byte("0::/app\n")},
			"proc/self/mountinfo":  {Data: []byte("30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n")},
			"cg/app/memory.events": {Data: []byte(events)},
		}
		if got := WasOOMKilled(root, "7"); got != want {
			t.Errorf("%q: %t", events, got)
		}
	}
}
