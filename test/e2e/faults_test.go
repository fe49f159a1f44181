//go:build e2e && unix

package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

// loadIsOn is what the progress says in the measured stage.
const loadIsOn = "Measuring"

func startRun(t *testing.T, args ...string) *process {
	t.Helper()
	return command(t, binary, runArgs(args...)...).start()
}

// limited runs probebench under a shell's ulimit.
func limited(t *testing.T, limit string, args ...string) *process {
	t.Helper()
	return command(t, "sh", append([]string{"-c", "ulimit " + limit + ` && exec "$@"`, "sh", binary}, runArgs(args...)...)...)
}

func TestTargetThatGoesAway(t *testing.T) {
	t.Parallel()
	for name, comesBack := range map[string]bool{"dies": false, "restarts": true} {
		in(t, name, func(t *testing.T) {
			address := vacantAddress(t)
			server := serveOn(t, listen(t, address), healthy)
			p := startRun(t, "http://"+address, "--load", "/", "-d", "6s")
			p.await(loadIsOn)
			time.Sleep(time.Second)
			server.Close()
			if comesBack {
				time.Sleep(1500 * time.Millisecond)
				serveOn(t, listen(t, address), healthy)
			}
			r := p.wait().exits(fail).advises(report.Decline).says("connection refused")
			if r.Findings[0].ID != report.FailsUnderLoad {
				t.Errorf("the leading finding is %s", r.Findings[0].ID)
			}
		})
	}
}

func TestTargetThatMisbehaves(t *testing.T) {
	t.Parallel()
	trickling := raw(func(conn *net.TCPConn) {
		for _, b := range []byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") {
			if _, err := conn.Write([]byte{b}); err != nil {
				return
			}
			time.Sleep(time.Second)
		}
	})
	endlessHeaders := raw(func(conn *net.TCPConn) {
		header := "X-Filler: " + strings.Repeat("x", 60_000) + "\r\n"
		for _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n"); err == nil; {
			_, err = io.WriteString(conn, header)
		}
	})
	for name, handler := range map[string]http.HandlerFunc{"trickles": trickling, "endless headers": endlessHeaders} {
		in(t, "probe "+name, func(t *testing.T) {
			run(t, "http://"+serve(t, handler)).exits(fail).finds(report.FailsWhenIdle).advises(report.Decline)
		})
	}

	for name, want := range map[string]struct {
		handler http.HandlerFunc
		finding report.FindingID
	}{
		"resets":          {resetting, report.LoadRejected},
		"endless headers": {endlessHeaders, report.LoadRejected},
		"trickles":        {trickling, report.BlindProbe},
		"endless body":    {streaming(32<<10, 5*time.Millisecond), report.BlindProbe},
	} {
		in(t, "load "+name, func(t *testing.T) {
			run(t, "http://"+serve(t, healthy), "--load", "http://"+serve(t, want.handler), "--rate", "4", "--load-timeout", "1s").
				exits(inconclusive).finds(want.finding)
		})
	}
}

func TestInterrupt(t *testing.T) {
	t.Parallel()
	in(t, "keeps what was measured", func(t *testing.T) {
		saved := filepath.Join(t.TempDir(), "run.json")
		p := startRun(t, "http://"+serve(t, healthy), "--load", "/", "-d", "5m", "--save", saved)
		p.await(loadIsOn)
		time.Sleep(2 * time.Second)
		p.signal(syscall.SIGINT)
		if r := p.wait().exits(inconclusive).says("interrupted"); r.Probes[0].Samples == 0 || r.Load.Requests == 0 {
			t.Error("the samples or the load are lost")
		}
		probebench(t, "report", saved).exits(inconclusive)
	})
	in(t, "fails what already failed", func(t *testing.T) {
		p := startRun(t, "http://"+serve(t, workers(1, 1500*time.Millisecond))+"/healthz", "--load", "/orders", "--concurrency", "2", "-d", "5m")
		p.await(loadIsOn)
		time.Sleep(4 * time.Second)
		p.signal(syscall.SIGTERM)
		p.wait().exits(fail).finds(report.SlowUnderLoad)
	})
	in(t, "twice", func(t *testing.T) {
		var arrived atomic.Bool
		p := startRun(t, "http://"+serve(t, func(w http.ResponseWriter, r *http.Request) { arrived.Store(true); hanging(w, r) }))
		eventually(t, "a probe", arrived.Load)
		p.signal(syscall.SIGINT)
		p.await("Interrupt again")
		p.signal(syscall.SIGINT)
		if r := p.wait().exits(inconclusive); r.stdout != "" {
			t.Error("it went on to write a report")
		}
	})
}

// A suspension is also what a jump of the monotonic clock looks like. The wall clock times nothing.
func TestSuspendedRunBlamesItself(t *testing.T) {
	t.Parallel()
	p := startRun(t, "http://"+serve(t, taking(30*time.Millisecond)), "--sample-rate", "100", "--load", "/", "-d", "6s")
	p.await(loadIsOn)
	time.Sleep(time.Second)
	p.signal(syscall.SIGSTOP)
	time.Sleep(3 * time.Second)
	p.signal(syscall.SIGCONT)
	p.wait().exits(inconclusive).finds(report.GeneratorLimit).advises(report.Decline)
}

func TestRunningOutOfFiles(t *testing.T) {
	t.Parallel()
	limited(t, "-n 40", "http://"+serve(t, taking(500*time.Millisecond)), "--load", "/", "--rate", "200").start().wait().
		exits(inconclusive).finds(report.GeneratorLimit).advises(report.Decline).says("ulimit -n")
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	in(t, "the disk fills", func(t *testing.T) {
		earlier := write(t, "run.json", "an earlier run")
		r := limited(t, "-f 1", "http://"+serve(t, healthy), "--save", earlier).start().wait().exits(badInput).says("run.json")
		content, _ := os.ReadFile(earlier)
		files, _ := os.ReadDir(filepath.Dir(earlier))
		if string(content) != "an earlier run" || len(files) != 1 || r.Verdict != report.Pass {
			t.Errorf("the folder has %v, the file %q, and standard output a %s", files, content, r.Verdict)
		}
	})
	in(t, "standard output and error close", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer writer.Close()
		reader.Close()
		saved := filepath.Join(t.TempDir(), "run.json")
		p := command(t, binary, runArgs("http://"+serve(t, status(500)), "--save", saved)...)
		p.Stdout, p.Stderr = writer, writer
		p.start().wait().exits(fail)
		probebench(t, "report", saved).exits(fail).says("fails-when-idle")
	})
}
