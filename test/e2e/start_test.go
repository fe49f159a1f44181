//go:build e2e && unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/probebench/probebench/report"
)

const impatientLiveness = "livenessProbe: {httpGet: {path: /, port: 8080}, initialDelaySeconds: 2, periodSeconds: 1}"

func TestKilledDuringStartup(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"listens late":         {"-delay", "7s"},
		"answers, then stalls": {"-stall-from", "1s", "-stall-until", "8s"},
	} {
		in(t, name, func(t *testing.T) {
			deploy, address := manifest(t, impatientLiveness), vacantAddress(t)
			args := append([]string{"-f", deploy, "--address", address, "-d", "2s"}, child(t, append(flags, "-listen", address)...)...)
			before := run(t, args...).exits(fail).finds(report.KilledDuringStartup).advises(report.Keep, report.Add).says("kill it between")
			probebench(t, "fix", before.save(), "-f", deploy, "--write").exits(pass).says("startupProbe")
			run(t, args...).raisesNothing()
		})
	}
	in(t, "starts at once, twice", func(t *testing.T) {
		address := vacantAddress(t)
		r := run(t, append([]string{"-f", manifest(t, impatientLiveness), "--address", address, "--starts", "2"}, child(t, "-listen", address)...)...)
		if starts := r.raisesNothing().Probes[0].Starts; len(starts) != 2 {
			t.Errorf("%d starts were timed, want 2", len(starts))
		}
	})
	in(t, "never listens", func(t *testing.T) {
		address := vacantAddress(t)
		run(t, append([]string{"-f", manifest(t, impatientLiveness), "--address", address, "--wait-ready", "6s"}, child(t, "-delay", "1h")...)...).
			exits(fail).finds(report.KilledDuringStartup).advises(report.Decline)
	})
}

func TestAppThatExits(t *testing.T) {
	t.Parallel()
	in(t, "after it has answered", func(t *testing.T) {
		address := vacantAddress(t)
		r := run(t, append([]string{"http://" + address, "-d", "30s"}, child(t, "-listen", address, "-life", "9s")...)...).exits(fail).finds(report.AppExited)
		if !strings.Contains(r.stderr, "exit status 7") || !strings.Contains(r.stderr, "out of memory") || strings.Contains(r.stdout, "out of memory") {
			t.Error("its status and output belong on standard error, and its output nowhere else")
		}
	})
	in(t, "at once", func(t *testing.T) {
		run(t, append([]string{"http://" + vacantAddress(t)}, child(t, "-delay", "1h", "-life", "0s")...)...).exits(inconclusive).says("exit status 7")
	})
	in(t, "another already listens", func(t *testing.T) {
		run(t, "http://"+serve(t, healthy), "--", "sleep", "60").exits(badInput).says("already listens")
	})
}

func TestNoProcessOutlivesTheRun(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		in(t, signal.String(), func(t *testing.T) {
			address, pidFile := vacantAddress(t), filepath.Join(t.TempDir(), "pid")
			// The app is frozen, and is the child of a shell.
			app := slices.Insert(child(t, "-listen", address, "-pid-file", pidFile), 1, "sh", "-c", `"$@"; true`, "sh")
			p := command(t, binary, runArgs(append([]string{"tcp://" + address, "-d", "1s", "--hang-test", "1m"}, app...)...)...).start()
			p.await("frozen")
			p.signal(signal)
			p.wait()
			awaitGone(t, pidFile)
		})
	}
}

func TestHangTestOnAPort(t *testing.T) {
	t.Parallel()
	frozen := func(t *testing.T, scheme string) result {
		t.Helper()
		address := vacantAddress(t)
		return run(t, append([]string{scheme + "://" + address, "--period-seconds", "1", "--initial-delay-seconds", "5", "--hang-test", "5s"}, child(t, "-listen", address)...)...)
	}
	in(t, "tcp is blind", func(t *testing.T) { frozen(t, "tcp").exits(fail).finds(report.BlindProbe).advises(report.Decline) })
	in(t, "http notices", func(t *testing.T) {
		if hang := frozen(t, "http").raisesNothing().Probes[0].Hang; hang.Tripped == 0 {
			t.Errorf("it did not trip: %+v", hang)
		}
	})
}

// busyBoxPath is a PATH with nothing but BusyBox on it.
func busyBoxPath(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	for _, applet := range []string{"sh", "date", "stat", "test", "find", "cat"} {
		if err := os.Symlink(need(t, "busybox"), filepath.Join(folder, applet)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestHeartbeat(t *testing.T) {
	t.Parallel()
	const timings = "  initialDelaySeconds: 5\n            periodSeconds: 2"
	hangTest := func(t *testing.T, deploy, file, length, path string) result {
		t.Helper()
		p := command(t, binary, runArgs(append([]string{"-f", deploy, "--local-exec", "--sample-rate", "4", "--hang-test", length}, child(t, "-heartbeat", file)...)...)...)
		p.Env = append(os.Environ(), "PATH="+path)
		return p.start().wait()
	}
	blind := func(t *testing.T, check string) (deploy, file string) {
		t.Helper()
		file = filepath.Join(t.TempDir(), "heartbeat")
		return manifest(t, "livenessProbe:", "  exec: {command: "+strings.ReplaceAll(check, "FILE", file)+"}", timings), file
	}
	const findMmin = `[find, FILE, -mmin, "+0.1"]`
	for name, check := range map[string]string{
		"cat": "[cat, FILE]", "find -mmin": findMmin, "find -exec": `[find, FILE, -mmin, "+0.1", -exec, cat, "FILE{}", ";"]`,
	} {
		in(t, name, func(t *testing.T) {
			deploy, file := blind(t, check)
			probebench(t, "lint", "-f", deploy).says(string(report.ExecCannotFail))
			hangTest(t, deploy, file, "9s", os.Getenv("PATH")).exits(fail).finds(report.BlindProbe).advises(report.Decline)
		})
	}

	for name, path := range map[string]func(t *testing.T) string{"GNU": func(*testing.T) string { return os.Getenv("PATH") }, "BusyBox": busyBoxPath} {
		in(t, "the suggested command with "+name, func(t *testing.T) {
			deploy, file := blind(t, findMmin)
			suggested := probebench(t, "lint", "-f", deploy, "-o", "json").exits(fail).Findings[0].Snippet
			lines := []string{"livenessProbe:", timings, "  exec:"}
			for line := range strings.Lines(suggested) {
				lines = append(lines, "    "+strings.TrimSuffix(line, "\n"))
			}
			if hang := hangTest(t, manifest(t, lines...), file, "45s", path(t)).raisesNothing().Probes[0].Hang; hang.Tripped == 0 {
				t.Errorf("it did not trip: %+v", hang)
			}
		})
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	for _, scenario := range []string{"busy-workers", "slow-start", "heartbeat", "stalls", "wrong-host", "rollout"} {
		in(t, scenario, func(t *testing.T) { probebench(t, "demo", scenario).exits(pass).says("FAIL").says("PASS") })
	}
}
