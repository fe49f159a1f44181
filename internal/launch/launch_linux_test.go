package launch

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
)

func sh(script string) []string { return []string{"sh", "-c", script} }

// A brood is a command with a child, a grandchild and a daemon that has left
// its session and lost its parent. All of them ignore SIGTERM.
type brood struct{ file string }

func newBrood(t *testing.T) brood {
	t.Helper()
	return brood{filepath.Join(t.TempDir(), "pids")}
}

func (b brood) command(last string) []string {
	return append(sh(`trap '' TERM; echo $$ >>"$0"
		sh -c 'echo $$ >>"$0"; sleep 60 & echo $! >>"$0"; wait' "$0" &
		(setsid sh -c 'echo $$ >>"$0"; exec sleep 60' "$0" &)
		until [ "$(wc -l <"$0")" -eq 4 ]; do sleep 0.01; done; `+last), b.file)
}

func (b brood) pids(t *testing.T) []int {
	t.Helper()
	var words []string
	eventually(t, "four processes start", func() bool {
		text, _ := os.ReadFile(b.file)
		words = strings.Fields(string(text))
		return len(words) == 4
	})
	pids := make([]int, len(words))
	for i, word := range words {
		pids[i], _ = strconv.Atoi(word)
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func state(pid int) string {
	fields, _ := statFields(fmt.Sprintf("/proc/%d/stat", pid))
	letter, _, _ := strings.Cut(fields, " ")
	return letter
}

func alive(pid int) bool { return state(pid) != "" && state(pid) != "Z" }

func wantGone(t *testing.T, pids []int) {
	t.Helper()
	if slices.ContainsFunc(pids, alive) {
		t.Errorf("some of %v are still there", pids)
	}
}

func start(t *testing.T, command []string) *App {
	t.Helper()
	app, err := New(command, Environment{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(app.Stop)
	before := time.Now()
	if at, err := app.Start(t.Context()); err != nil || at.Before(before) || at.After(time.Now()) {
		t.Fatalf("Start after %v = %v, %v", before, at, err)
	}
	return app
}

func TestExec(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		command []string
		status  int
		output  string
	}{
		"no shell":             {[]string{"echo", "$HOME", "a|b", "\xff"}, 0, "$HOME a|b \xff\n"},
		"stdout before stderr": {sh("echo err >&2; echo out; exit 3"), 3, "out\nerr\n"},
		"signal":               {sh("kill -9 $$"), 137, ""},
		"no input":             {[]string{"cat"}, 0, ""},
		"no report pipe":       {sh("test ! -e /proc/$$/fd/3"), 0, ""},
		"flood":                {sh("yes | head -c 5000000"), 0, strings.Repeat("y\n", headBytes/2)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := (Environment{}).Exec(t.Context(), test.command, patience)
			if err != nil || got.StartError != nil || got.TimedOut || got.ExitStatus != test.status || got.Output != test.output || got.Elapsed <= 0 {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestExecCannotStart(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{nil, {""}, {"no-such-program"}, {"/no/such/file"}, {t.TempDir()}, {"echo hi"}} {
		if got, err := (Environment{}).Exec(t.Context(), command, patience); err != nil || got.StartError == nil {
			t.Errorf("Exec(%q) = %+v, %v, want a StartError", command, got, err)
		}
	}
}

// It lowers a limit of the whole process, so it is not parallel.
func TestExecWithoutDescriptorsIsAFault(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	_, err := (Environment{}).Exec(t.Context(), []string{"true"}, patience)
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if fault := new(prober.FaultError); !errors.As(err, &fault) || !errors.Is(err, syscall.EMFILE) {
		t.Errorf("got %v, want a FaultError of EMFILE", err)
	}
}

func TestExecCountsTheCPUOfOrphans(t *testing.T) {
	t.Parallel()
	// The orphan burns one second of CPU, and cat waits for it to close the pipe.
	// It reads its own counters, since ulimit -t goes by clock ticks and ends it early on a busy machine.
	const burn = `while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat && [ $((user + system)) -lt 100 ]; do :; done`
	got, err := (Environment{}).Exec(t.Context(), sh(`(sh -c '`+burn+`' &) | cat`), patience)
	if err != nil || got.CPU < 900*time.Millisecond {
		t.Errorf("got %+v, %v, want a second of CPU", got, err)
	}
}

func TestExecLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	t.Run("on exit", func(t *testing.T) {
		t.Parallel()
		b := newBrood(t)
		if got, err := (Environment{}).Exec(t.Context(), b.command("exit 0"), patience); err != nil || got.TimedOut || got.ExitStatus != 0 {
			t.Errorf("got %+v, %v", got, err)
		}
		wantGone(t, b.pids(t))
	})
	t.Run("on timeout", func(t *testing.T) {
		t.Parallel()
		b := newBrood(t)
		const timeout = 2 * time.Second
		if got, err := (Environment{}).Exec(t.Context(), b.command("wait"), timeout); err != nil || !got.TimedOut || got.Elapsed < timeout {
			t.Errorf("got %+v, %v", got, err)
		}
		wantGone(t, b.pids(t))
	})
	t.Run("on cancel", func(t *testing.T) {
		t.Parallel()
		b := newBrood(t)
		ctx, cancel := context.WithCancel(t.Context())
		errs := make(chan error, 1)
		go func() {
			_, err := (Environment{}).Exec(ctx, b.command("wait"), time.Hour)
			errs <- err
		}()
		pids := b.pids(t)
		cancel()
		if err := <-errs; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantGone(t, pids)
	})
}

func TestAppReportsItsExit(t *testing.T) {
	t.Parallel()
	app := start(t, sh("echo starting; echo no database >&2; exit 7"))
	if clause := <-app.Exited(); clause != "exit status 7" || app.Tail() != "starting\nno database" {
		t.Errorf("got %q after %q", clause, app.Tail())
	}
	app.Stop()
	if err := app.Freeze(t.Context()); !errors.Is(err, errNotRunning) {
		t.Errorf("Freeze = %v", err)
	}
}

func TestAppFreezesAndThawsEveryProcess(t *testing.T) {
	t.Parallel()
	b := newBrood(t)
	app := start(t, b.command("wait"))
	pids := b.pids(t)
	if err := errors.Join(CanFreeze(), app.Freeze(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, pid := range pids {
		if got := state(pid); got != "T" && got != "D" {
			t.Errorf("process %d is in state %q", pid, got)
		}
	}
	if err := app.Thaw(); err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(pids, func(pid int) bool { return state(pid) == "T" || !alive(pid) }) {
		t.Error("some process did not resume")
	}
	app.Stop()
	wantGone(t, pids)
}

func TestStopIsGracefulAlsoWhenFrozen(t *testing.T) {
	t.Parallel()
	// The leader dies at once, and its child still gets to finish.
	app := start(t, sh(`sh -c 'trap "sleep 0.05; echo bye; exit" TERM; sleep 60 & echo up; wait' & wait`))
	eventually(t, "the app is up", func() bool { return app.Tail() == "up" })
	if err := app.Freeze(t.Context()); err != nil {
		t.Fatal(err)
	}
	app.Stop()
	app.Stop()
	if app.Tail() != "up\nbye" || len(app.Exited()) != 0 {
		t.Errorf("output %q, with %d exits reported", app.Tail(), len(app.Exited()))
	}
}

func TestStartEndsTheEarlierInstance(t *testing.T) {
	t.Parallel()
	app := start(t, sh("echo $$; exec sleep 60"))
	eventually(t, "the app is up", func() bool { return app.Tail() != "" })
	first, _ := strconv.Atoi(app.Tail())
	if group, err := syscall.Getpgid(first); err != nil || group != first {
		t.Errorf("process %d is in group %d, %v", first, group, err)
	}
	if _, err := app.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantGone(t, []int{first})
	if len(app.Exited()) != 0 {
		t.Error("a restart was reported as an exit")
	}
}

func TestAppEndsWithItsWatchdog(t *testing.T) {
	t.Parallel()
	app := start(t, sh("sleep 60 & echo $!; wait"))
	eventually(t, "the app is up", func() bool { return app.Tail() != "" })
	child, _ := strconv.Atoi(app.Tail())
	if err := app.latest.watchdog.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if clause := <-app.Exited(); !strings.Contains(clause, "watchdog") {
		t.Errorf("got %q", clause)
	}
	eventually(t, "the child is gone", func() bool { return !alive(child) })
}

func TestNothingOutlivesTheHost(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"running", "frozen", "exec"} {
		for _, end := range []string{"killed", "exits"} {
			t.Run(mode+" "+end, func(t *testing.T) {
				t.Parallel()
				pids := abandon(t, mode, end == "killed")
				eventually(t, "all are gone", func() bool { return !slices.ContainsFunc(pids, alive) })
			})
		}
	}
}

// abandon has a host start a brood, and ends the host, with its whole process group if killed.
func abandon(t *testing.T, mode string, killed bool) []int {
	t.Helper()
	b := newBrood(t)
	host := exec.CommandContext(t.Context(), os.Args[0], append([]string{asHost, mode}, b.command("wait")...)...)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, inputErr := host.StdinPipe()
	output, outputErr := host.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, host.Start()); err != nil {
		t.Fatal(err)
	}
	pids := b.pids(t)
	fmt.Fprintln(input)
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Errorf("the host said %q, %v", line, err)
	}
	if killed {
		_ = syscall.Kill(-host.Process.Pid, syscall.SIGKILL)
	}
	input.Close()
	if host.Wait() == nil {
		t.Error("the host ended in good order")
	}
	return pids
}
