//go:build e2e && unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the command under test. Set PROBEBENCH to test one that is already built.
var binary = os.Getenv("PROBEBENCH")

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childArgument {
		os.Exit(runChild(os.Args[2:]))
	}
	if binary == "" {
		folder, err := os.MkdirTemp("", "probebench-e2e-")
		exitOn(err)
		defer os.RemoveAll(folder)
		binary = filepath.Join(folder, "probebench")
		build := exec.Command("go", "build", "-o", binary, "../../cmd/probebench")
		build.Stderr = os.Stderr
		exitOn(build.Run())
	}
	m.Run()
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// need finds a program. CI installs them all, so there a missing one is a failure.
func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	switch {
	case err == nil:
	case os.Getenv("CI") != "":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
	return path
}

// byHand skips a check that repeats runs for minutes.
func byHand(t *testing.T) {
	t.Helper()
	if os.Getenv("PROBEBENCH_REPEAT") == "" {
		t.Skip("run with make repeatability")
	}
}
