//go:build e2e && linux

// Package manifests tests lint and fix through the built command.
package manifests

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "probebench-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "probebench")
	if out, err := exec.Command("go", "build", "-o", binary, "../../../cmd/probebench").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

type result struct {
	status   int
	out, err string
}

func run(t *testing.T, stdin string, command ...string) result {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	// kubectl must not find a cluster.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), out.String(), errs.String()}
}

func output(t *testing.T, stdin string, command ...string) string {
	t.Helper()
	got := run(t, stdin, command...)
	if got.status != 0 {
		t.Fatalf("%q exits %d: %s", command, got.status, got.err)
	}
	return got.out
}

func save(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func lint(t *testing.T, path, stdin string) []report.Probe {
	t.Helper()
	got := run(t, stdin, binary, "lint", "-f", path, "-o", "json")
	record, err := report.Read(strings.NewReader(got.out))
	if err != nil {
		t.Fatalf("%v: %s", err, got.err)
	}
	return record.Probes
}

const advisedTimeout = 77

func withAdvisedTimeout(s *targets.Settings) *targets.Settings {
	advised := *s
	advised.TimeoutSeconds = advisedTimeout
	return &advised
}

// runAdvising is a saved run that recommends another timeout for one probe.
func runAdvising(t *testing.T, p report.Probe) string {
	t.Helper()
	p.Assessment = &report.Assessment{Verdict: report.Fail, Action: report.Change, Recommended: withAdvisedTimeout(p.Settings)}
	record := &report.Record{SchemaVersion: report.SchemaVersion, Command: report.CommandRun, Verdict: report.Fail, Probes: []report.Probe{p}}
	var saved strings.Builder
	if err := report.Write(&saved, record, report.JSON, report.Style{}); err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

// checkOnlyAdvisedChanged wants the same probes, but for the timeout of one.
func checkOnlyAdvisedChanged(t *testing.T, before, after []report.Probe, advised int) {
	t.Helper()
	if len(before) != len(after) {
		t.Fatalf("%d probes became %d", len(before), len(after))
	}
	for i, p := range before {
		want := p.Settings
		if i == advised {
			want = withAdvisedTimeout(want)
		}
		if after[i].ID != p.ID || after[i].Fingerprint != p.Fingerprint || *after[i].Settings != *want {
			t.Errorf("%s: got %s with %+v, want %+v", p.ID, after[i].ID, after[i].Settings, want)
		}
	}
}
