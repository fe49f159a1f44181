//go:build unix

package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestWriteKeepsModeAndLinks(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.MkdirAll(in("deep/er"), 0o755))
	must(t, os.Symlink("deep/er", in("short")))
	must(t, os.Symlink("../file", in("deep/er/link")))

	must(t, Write(in("short/link"), text("through a dangling link")))
	must(t, os.Chmod(in("deep/file"), 0o662))
	must(t, Write(in("short/link"), text("new")))

	wantContent(t, in("deep/file"), "new")
	if info, err := os.Stat(in("deep/file")); err != nil || info.Mode() != 0o662 {
		t.Errorf("got %v, %v; want the mode kept", info, err)
	}
	if _, err := os.Readlink(in("deep/er/link")); err != nil {
		t.Error(err)
	}

	must(t, os.Symlink("loop", in("loop")))
	if err := Check(in("loop")); !errors.Is(err, syscall.ELOOP) {
		t.Errorf("a loop of links: got %v", err)
	}
}

func TestWriteToAPipe(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	must(t, Check(path))
	written := make(chan error)
	go func() { written <- Write(path, text("streamed")) }()
	wantContent(t, path, "streamed")
	must(t, <-written)
}

func TestWriteToARedirectedDescriptor(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	must(t, text("before, ")(log))
	must(t, Write(fmt.Sprintf("/dev/fd/%d", log.Fd()), text("after")))
	wantContent(t, log.Name(), "before, after")
}

func TestReadOnlyIsFoundBeforehand(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root may write anywhere")
	}
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, nil, 0o444))
	if err := Check(path); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

// A limit on file size stands in for a full disk. It holds for the whole process, so this test runs alone.
func TestFullDiskLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "run.json")
	must(t, Write(path, text("old")))

	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := Write(path, func(w io.Writer) error {
		_ = text(strings.Repeat("x", 2<<20))(w)
		return nil
	})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v, want the error that the writer ignored", err)
	}
	wantContent(t, path, "old")
	wantEntries(t, dir, "run.json")
}
