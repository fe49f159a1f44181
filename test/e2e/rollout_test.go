//go:build e2e && linux

package e2e

import (
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/probebench/probebench/report"
)

const quickReadiness = "readinessProbe: {httpGet: {path: /, port: 8080}, timeoutSeconds: 5, periodSeconds: 5}"

// rolloutArgs run the demo's app, which drains, behind a wrapper if there is one.
func rolloutArgs(t *testing.T, hook string, wrapper ...string) []string {
	t.Helper()
	address := vacantAddress(t)
	deploy := write(t, "deploy.yaml", "{kind: Pod, metadata: {name: api}, spec: {terminationGracePeriodSeconds: 4, containers: [{name: web, "+quickReadiness+", lifecycle: {"+hook+"}}]}}")
	flags := []string{"-f", deploy, "--address", address, "--local-exec", "--load", "/orders", "--rate", "20", "-d", "2s", "--rollout", "--routing-lag", "1s", "--"}
	return runArgs(slices.Concat(flags, wrapper, []string{binary, "demo", "rollout", "--serve", address})...)
}

func TestAShellPassesNoSignalOn(t *testing.T) {
	t.Parallel()
	need(t, "nsenter")
	if command(t, need(t, "unshare"), "--user", "--pid", "--fork", "true").start().wait().status != 0 {
		t.Skip("this machine gives no PID namespace")
	}
	probebench(t, rolloutArgs(t, "", "sh", "-c", `"$@"; true`, "sh")...).exits(fail).finds(report.StopSignalIgnored).says("open at SIGKILL")
}

func TestAHookThatHangsLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, interrupt := range []bool{false, true} {
		// In the app's namespace $$ is no number of this machine's, and /proc/self is.
		pidFile := filepath.Join(t.TempDir(), "pid")
		hook := `preStop: {exec: {command: [sh, -c, 'read pid rest < /proc/self/stat; printf %s $pid > "$0"; exec sleep 600', "` + pidFile + `"]}}`
		p := command(t, binary, rolloutArgs(t, hook)...).start()
		if interrupt {
			eventually(t, "the hook to run", func() bool { return syscall.Access(pidFile, 0) == nil })
			p.signal(syscall.SIGINT)
			p.wait().exits(inconclusive)
		} else {
			p.wait().finds(report.PreStopFails).says("outlasts the grace period")
		}
		awaitGone(t, pidFile)
	}
}
