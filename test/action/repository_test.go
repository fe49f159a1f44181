//go:build e2e

// Package action tests the GitHub Action, the CI examples and the kubectl plugin as the docs give them.
package action

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	root  = "../.."
	token = "a-token-that-no-report-may-hold"
)

// binaries has probebench, which serves the demo app.
var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "probebench-action-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	if out, err := exec.Command("go", "-C", root, "build", "-buildvcs=false", "-o", binaries, "./cmd/probebench").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}

// repository is a user's: the example's files, and a copy of this one in tools/probebench.
type repository struct {
	dir string
	env []string
}

// newRepository moves the example's app to a free port.
func newRepository(t *testing.T) repository {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	must(t, listener.Close())

	r := repository{dir: t.TempDir(), env: []string{
		"ORDERS_TOKEN=" + token, "PORT=" + port, "PATH=" + binaries + string(os.PathListSeparator) + os.Getenv("PATH"),
	}}
	must(t, os.CopyFS(r.dir, os.DirFS(root+"/examples/ci")))
	r.write(t, "probebench.yaml", documented(t, "docs/ci.md", "version: 1")+"address: 127.0.0.1:${PORT}\n")
	source, err := filepath.Abs(root)
	must(t, err)
	must(t, os.Mkdir(filepath.Join(r.dir, "tools"), 0o755))
	must(t, os.Symlink(source, filepath.Join(r.dir, "tools/probebench")))
	return r
}

func (r repository) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(r.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

var codeBlock = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

// documented is the first block of code in a page that has some text.
func documented(t *testing.T, page, text string) string {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(read(t, filepath.Join(root, page)), -1) {
		if strings.Contains(block[1], text) {
			return block[1]
		}
	}
	t.Fatalf("%s has no block of code with %q", page, text)
	return ""
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// need skips a test that lacks a program, except in CI.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}
