//go:build e2e && linux

package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/probebench/probebench/report"
)

const testImage = "localhost/app"

// podman has a store of its own, with an image of busybox and the cluster tests' app.
type podman struct {
	*testing.T
	env []string
}

func newPodman(t *testing.T) podman {
	t.Helper()
	need(t, "podman")
	if os.Geteuid() != 0 {
		t.Skip("it takes root to give Podman a network of its own")
	}
	// Podman limits the length of these paths.
	folder, err := os.MkdirTemp("", "podman") //nolint:usetesting // See above.
	exitOn(err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	p := podman{t, append(os.Environ(), "CGO_ENABLED=0", "FOLDER="+folder,
		"CONTAINERS_STORAGE_CONF="+write(t, "storage.conf", "[storage]\ndriver='vfs'\nrunroot='"+folder+"/run'\ngraphroot='"+folder+"/store'"),
		"CONTAINERS_CONF="+write(t, "containers.conf", `[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[network]
network_config_dir = "`+folder+`/network"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
tmp_dir = "`+folder+`/tmp"`))}
	p.start(`set -e; go build -tags cluster -ldflags '-s -w' -o "$FOLDER/image/bin/app" ../cluster/app; cd "$FOLDER/image"; mkdir -m 1777 tmp
		cp "$1" bin/busybox; for library in $(ldd "$1" | grep -o '/[^ ]*'); do cp --parents -L "$library" .; done
		for program in sh sleep test touch cat; do ln -s busybox "bin/$program"; done
		tar -c . | podman import --change 'ENTRYPOINT ["/bin/app"]' --change 'STOPSIGNAL SIGINT' - `+testImage, need(t, "busybox")).wait().exits(0)
	return p
}

// start runs a script in a network namespace of its own, which has only loopback.
func (p podman) start(script string, args ...string) *process {
	p.Helper()
	started := command(p.T, "unshare", slices.Concat([]string{"--net", "sh", "-c", "ip link set lo up; " + script, "sh"}, args)...)
	started.Env = p.env
	return started.start()
}

func (p podman) startRun(container []string, flags ...string) *process {
	p.Helper()
	args := runArgs(slices.Concat([]string{"-f", manifest(p.T, container...), "--run-image", testImage, "--engine", "podman"}, flags)...)
	return p.start(`exec "$@"`, append([]string{binary}, args...)...)
}

func (p podman) containers() string {
	p.Helper()
	return strings.TrimSpace(p.start("podman ps --all --quiet").wait().exits(0).stdout)
}

func (p podman) run(container []string, flags ...string) result {
	p.Helper()
	r := p.startRun(container, flags...).wait()
	if left := p.containers(); left != "" {
		p.Errorf("containers are left: %s", left)
	}
	return r
}

// These run before the other tests, since a container engine takes much CPU.
func TestRunImage(t *testing.T) {
	const liveness = "livenessProbe: {httpGet: {path: /, port: 8080}, timeoutSeconds: 3}"
	in(t, "a CPU limit", func(t *testing.T) {
		p := newPodman(t)
		container := []string{"livenessProbe: {httpGet: {path: /, port: 8080}}", "args: [-workers=1]", "resources: {limits: {cpu: 100m}}"}
		p.run(container, "--load", "/compute?delay=200ms", "--concurrency", "2", "-d", "8s").exits(fail).says("cpu-throttled").says("CPU limit 100m")
	})
	in(t, "a memory limit", func(t *testing.T) {
		newPodman(t).run([]string{liveness, "resources: {limits: {memory: 100Mi}}"}, "--load", "/leak?MiB=20").exits(fail).finds(report.OOMKilled)
	})
	in(t, "command, environment, hooks and exec probes", func(t *testing.T) {
		newPodman(t).run([]string{
			`command: [sh, -c, 'test "$0 $KEY" = "fast ` + secret + `" && exec app']`, `args: ["$(MODE)"]`,
			"env: [{name: MODE, value: fast}, {name: KEY, valueFrom: {secretKeyRef: {name: db, key: k}}}]", "volumeMounts: [{name: v, mountPath: /etc/app}]",
			"lifecycle: {postStart: {exec: {command: [touch, /tmp/up]}}, preStop: {exec: {command: [sh, -c, 'test -f /tmp/up && sleep 3']}}}",
			"readinessProbe: {httpGet: {path: /, port: 8080}, timeoutSeconds: 5}", "livenessProbe: {exec: {command: [cat, /tmp/up]}, timeoutSeconds: 5, periodSeconds: 2}",
		}, "--env", "KEY="+secret, "--load", "/work?delay=300ms", "--rate", "20", "-d", "8s", "--hang-test", "8s", "--rollout", "--routing-lag", "1s", "--failure-threshold", "1").
			exits(fail).says("the volume at /etc/app").says("SIGINT").says("drops-on-stop").keepsSecrets()
	})
	in(t, "a proxy accepts before the app listens", func(t *testing.T) {
		need(t, "slirp4netns")
		newPodman(t).run([]string{"livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}", "args: [-start-after=6s]"}, "--engine-arg=--network=slirp4netns").
			exits(fail).finds(report.KilledDuringStartup)
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		in(t, "nothing is left after "+signal.String(), func(t *testing.T) {
			p := newPodman(t)
			running := p.startRun([]string{liveness}, "-d", "1m")
			running.await("Measuring")
			if p.containers() == "" {
				t.Error("no container runs")
			}
			running.signal(signal)
			running.wait()
			eventually(t, "the container to go", func() bool { return p.containers() == "" })
		})
	}
}
