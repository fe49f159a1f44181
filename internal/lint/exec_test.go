package lint_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func execRequest(command ...string) targets.Request {
	return targets.Request{Handler: targets.Exec, Command: command}
}

func checkCommand(command []string) []report.Finding {
	return slices.Concat(lint.Check([]targets.Probe{{Kind: targets.KindURL, Role: targets.Liveness, Settings: targets.DefaultSettings(), Request: execRequest(command...)}})...)
}

func sh(script string) []string { return []string{"/bin/sh", "-c", script} }

var commands = map[string][][]string{
	"exec-cannot-fail error": {
		{"true"}, {"/bin/echo", "hunter2"}, {"busybox", "true"}, {"date"},
		{"find", "/beat", "-mmin", "-1"},
		{"find", "/beat", "-mmin", "+0.1", "-exec", "false", ";"},
		sh("exit 0"), sh("check -p hunter2 || true"), sh("check || :"), sh("check || exit 0"), sh("check; echo done"),
		sh("check && echo up || echo down"), sh("check | head -n 1"), sh("exec find /beat -mmin -1 >/dev/null 2>&1"),
		sh("find /beat -mmin -1 || exit 1"), sh(`find /beat -mmin +1 -exec false \;`), sh("test -n $(find /beat -mmin -1)"),
		sh("if find /beat -mmin -1; then exit 0; else exit 1; fi"), sh("if check; then echo up; else echo down; fi"),
		sh("set -e\ncheck || true"), {"bash", "-lc", "sh -c true"},
	},
	"exec-cannot-fail warning": {
		{"cat", "/beat"}, {"test", "-f", "/beat"}, {"ls", "-l", "/beat"}, {"find", "/beat"},
		sh("[ -e /beat ] || exit 1"), sh("cat '/beat' && echo up"),
	},
	"exec-needs-shell error": {
		{"redis-cli -a hunter2 ping"}, {"PASSWORD=hunter2 check"}, {"PASSWORD=hunter2", "check"}, {"sh -c", "check"},
		{"/bin/probe -addr=:50/a"}, {"/check.sh liveness"}, {"/bin/cat /tmp/beat"}, {"/bin/cat tmp/beat | wc"}, {"check\n"}, {"exit", "0"},
		{"ps", "-ef", "|", "grep", "app"}, {"curl", "localhost | grep hunter2"}, {"check", "2>&1"},
		{"sh", "check --password hunter2"}, {"sh", "-c", "ps", "|", "grep", "app"},
	},
	"": {
		{"check"}, {"false"}, {"/opt/my app/check"}, {`C:\Program Files\App\check.exe`, "-q"}, {"sh", "/check.sh"},
		{"find", "/beat", "-mmin", "+1", "-exec", "false", "{}", "+"}, {"test", "-s", "/beat"},
		{"psql", "-c", "select 'a' || test from t"}, {"jq", "-e", ".a | length", "/state"}, {"grep", "-E", "up|ready", "/state"},
		{"expr", "2", ">", "1"}, {"cut", "-d", "|", "-f1", "/state"}, {"cmd.exe", "/c", "a", "&&", "b"},
		{"timeout", "5", "sh", "-c", "ps | grep app"}, {"gosu", "app", "bash", "-ec", "ps | grep app"},
		sh("find /beat -mmin -1 | grep -q ."), sh(`test -n "$(find /beat -mmin -1)"`), sh(`[ $(find /beat -mmin -1 | wc -l) -eq 1 ]`),
		sh("check || exit 1"), sh("check && echo up"), sh("check || exit 1; echo up"), sh("check || { echo down; exit 1; }"),
		sh("set -e; check; echo up"), {"sh", "-ec", "check; echo up"}, {"bash", "-o", "pipefail", "-c", "check | cat"},
		sh("if ! check; then exit 1; fi"), sh("if check; then exit 0; fi; exit 1"), sh(". /lib.sh; echo up"), sh("! true"),
		sh("echo ping > /data/probe"), sh("echo ping | nc localhost 1"), sh("cat /beat && rm /beat"), sh("rm /beat"),
		sh("until check; do sleep 1; done; echo up"), sh(": ${READY:?}"), sh("$CHECK; true"), sh("if then"), sh(""),
		sh("if [ -f /maintenance ]; then exit 0; else check; fi"),
		sh("test -f /maintenance || check"), sh("check && exit 1 || exit 0"), sh("cat /proc/$(cat /pid)/status"),
	},
}

func TestExecRules(t *testing.T) {
	t.Parallel()
	for want, list := range commands {
		for _, command := range list {
			var got []string
			for _, finding := range checkCommand(command) {
				got = append(got, string(finding.ID), string(finding.Severity))
				if strings.Contains(finding.Message+finding.Remedy+finding.Snippet, "hunter2") || finding.Snippet == "" {
					t.Errorf("%q: got %+v, want a snippet and no secret", command, finding)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%q: got %q, want %q", command, got, want)
			}
		}
	}
}

func TestChecksThatPassOnAHangOrAnError(t *testing.T) {
	t.Parallel()
	for script, warned := range map[string]bool{
		"pgrep -f $NAME": true, "ps aux | grep -v grep | grep app": true, "kill -0 1": true, "curl -s localhost/health || exit 1": true, "redis-cli -h a ping": true,
		"curl -fsS localhost": false, "curl -s localhost | grep ok": false, "redis-cli -e ping": false, "redis-cli ping | grep PONG": false,
		"pgrep app && app check": false, "pgrep app || app check": false, "curl $FLAGS localhost": false,
	} {
		if found := checkCommand(sh(script)); (len(found) == 1 && found[0].Severity == report.SeverityWarning) != warned {
			t.Errorf("%s: got %+v", script, found)
		}
	}
}

func TestFractionalMinutes(t *testing.T) {
	t.Parallel()
	for minutes, warned := range map[string]bool{"+0.1": true, "-2": false} {
		if finding := checkCommand([]string{"find", "/beat", "-mmin", minutes})[0]; strings.Contains(finding.Message, "BusyBox") != warned {
			t.Errorf("%s: got %q", minutes, finding.Message)
		}
	}
}

func TestHeartbeatRemedy(t *testing.T) {
	t.Parallel()
	for want, commands := range map[string][][]string{
		"/run/beat) )) -lt 30":  {{"cat", "/run/beat"}, sh("test -f /run/beat || true")},
		"/run/beat) )) -lt 120": {{"find", "/run", "-name", "beat", "-mmin", "-2"}},
		"":                      {nil, {"true"}, {"cat", "/proc/1/status"}, {"cat", "/etc/redis.conf"}, {"ls", "/data"}, {"find", "/run", "-name", "*.beat"}, sh("find /b -mmin -1 | grep -q .")},
	} {
		for _, command := range commands {
			if got := lint.HeartbeatRemedy(execRequest(command...)); !strings.HasSuffix(got, want) || want == "" && got != "" {
				t.Errorf("%q: got %q, want it to end in %q", command, got, want)
			}
		}
	}
}

func TestHeartbeatRemedyRuns(t *testing.T) {
	t.Parallel()
	for _, tools := range []string{"system", "busybox"} {
		t.Run(tools, func(t *testing.T) {
			t.Parallel()
			bin := toolFolder(t, tools)
			for _, name := range []string{"beat", "it's a: #beat"} {
				file := filepath.Join(t.TempDir(), name)
				passes := remedyFor(t, file, bin)
				if passes() {
					t.Errorf("%s: passes on a missing file", name)
				}
				if err := os.WriteFile(file, nil, 0o600); err != nil || !passes() {
					t.Errorf("%s: fails on a fresh file (%v)", name, err)
				}
				if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Minute)); err != nil || passes() {
					t.Errorf("%s: passes on a stale file (%v)", name, err)
				}
			}
		})
	}
}

// toolFolder holds sh, date and stat: the system's own, or BusyBox's.
func toolFolder(t *testing.T, tools string) string {
	t.Helper()
	if exec.Command("stat", "-c", "%Y", ".").Run() != nil {
		t.Skip("this system's stat is not the one that containers have")
	}
	folder := t.TempDir()
	for _, name := range []string{"sh", "date", "stat"} {
		program := name
		if tools == "busybox" {
			program = tools
		}
		path, err := exec.LookPath(program)
		if err != nil {
			t.Skip(err)
		}
		if err := os.Symlink(path, filepath.Join(folder, name)); err != nil {
			t.Skip(err)
		}
	}
	return folder
}

func remedyFor(t *testing.T, file, bin string) (passes func() bool) {
	t.Helper()
	var action struct{ Command []string }
	if err := yaml.Unmarshal([]byte(lint.HeartbeatRemedy(execRequest("cat", file))), &action); err != nil {
		t.Fatal(err)
	}
	if findings := checkCommand(action.Command); len(findings) > 0 {
		t.Errorf("the remedy has findings: %+v", findings)
	}
	return func() bool {
		command := exec.Command(filepath.Join(bin, action.Command[0]), action.Command[1:]...)
		command.Env = []string{"PATH=" + bin}
		return command.Run() == nil
	}
}

func FuzzCommand(f *testing.F) {
	for _, list := range commands {
		for _, command := range list {
			f.Add(strings.Join(command, "\x1f"))
		}
	}
	f.Fuzz(func(t *testing.T, joined string) {
		if findings := checkCommand(strings.Split(joined, "\x1f")); len(findings) > 1 {
			t.Errorf("one fault gave %+v", findings)
		}
	})
}
