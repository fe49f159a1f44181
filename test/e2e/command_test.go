//go:build e2e && unix

package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

const (
	pass = iota
	fail
	badInput
	inconclusive
)

// quick scales a run down. Flags that follow it override it.
var quick = []string{"--idle", "1s", "--recovery", "1s", "-d", "4s"}

// output can be read while a process writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a command that a test started.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func command(t *testing.T, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, program, args...), t: t}
	p.Stdout, p.Stderr, p.WaitDelay = &p.stdout, &p.stderr, 5*time.Second
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// await returns once the progress on standard error has said something.
func (p *process) await(text string) {
	p.t.Helper()
	eventually(p.t, "progress to say "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	if err := p.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) wait() result {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	r := result{t: p.t, status: p.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String()}
	if strings.Contains(r.stderr, "goroutine ") {
		p.t.Fatalf("it panicked:\n%s", r.stderr)
	}
	r.Record, _ = report.Read(strings.NewReader(r.stdout)) // nil for any other output
	return r
}

// result is a process that has ended.
type result struct {
	*report.Record
	t              *testing.T
	status         int
	stdout, stderr string
}

func probebench(t *testing.T, args ...string) result {
	t.Helper()
	return command(t, binary, args...).start().wait()
}

func runArgs(args ...string) []string {
	base := quick
	if slices.Contains(args, "--stages") {
		base = quick[:4]
	}
	// The same arrivals each time keep a short run repeatable.
	if slices.Contains(args, "--load") && !slices.Contains(args, "--arrivals") {
		base = slices.Concat(base, []string{"--seed", "1"})
	}
	return slices.Concat([]string{"run", "-o", "json"}, base, args)
}

// run is a scaled-down run with its record.
func run(t *testing.T, args ...string) result {
	t.Helper()
	return probebench(t, runArgs(args...)...)
}

func (r result) String() string {
	if r.Record == nil {
		return r.stdout + r.stderr
	}
	var text strings.Builder
	if err := report.Write(&text, r.Record, report.Text, report.Style{}); err != nil {
		return err.Error()
	}
	return text.String() + r.stderr
}

func (r result) exits(status int) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit status %d, want %d\n%s", r.status, status, r)
	}
	r.t.Log(r)
	return r
}

// finds checks for these kinds of finding and no other.
func (r result) finds(want ...report.FindingID) result {
	r.t.Helper()
	var got []report.FindingID
	for _, finding := range r.Findings {
		if !slices.Contains(got, finding.ID) {
			got = append(got, finding.ID)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("findings %q, want %q", got, want)
	}
	return r
}

// advises checks the action for each probe, in order. One action stands for all.
func (r result) advises(want ...report.Action) result {
	r.t.Helper()
	for i, probe := range r.Probes {
		action := want[min(i, len(want)-1)]
		if probe.Action != action || (probe.Recommended != nil) != (action == report.Change || action == report.Add) {
			r.t.Fatalf("%s: %s %+v, want %s", probe.ID, probe.Action, probe.Recommended, action)
		}
	}
	return r
}

// says looks in the report and on standard error, wherever lines were wrapped.
func (r result) says(text string) result {
	r.t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(r.String()), " "), text) {
		r.t.Fatalf("it does not say %q", text)
	}
	return r
}

func (r result) raisesNothing() result {
	r.t.Helper()
	return r.exits(pass).finds().advises(report.Keep)
}

// save writes the record where another command can read it.
func (r result) save() string { return write(r.t, "run.json", r.stdout) }

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// manifest writes a Deployment whose one container has these lines.
func manifest(t *testing.T, lines ...string) string {
	t.Helper()
	const head = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
        - name: web
          image: example/api
`
	indent := strings.Repeat(" ", 10)
	return write(t, "deploy.yaml", head+indent+strings.Join(lines, "\n"+indent)+"\n")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// in runs a named case in parallel with the others.
func in(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}
