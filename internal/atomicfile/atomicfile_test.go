package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %q", path, got, err, want)
	}
}

func wantEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if !slices.Equal(names, want) {
		t.Errorf("the directory holds %q, want %q", names, want)
	}
}

func TestWriteReplacesAllAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "run.json")
	must(t, Check(path))
	wantEntries(t, dir)
	must(t, Write(path, text("old")))
	must(t, Check(path))

	broken := errors.New("broken")
	err := Write(path, func(w io.Writer) error {
		must(t, text(strings.Repeat("new", 10_000))(w))
		wantContent(t, path, "old")
		return broken
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want the writer's error", err)
	}
	wantContent(t, path, "old")
	wantEntries(t, dir, "run.json")

	must(t, Write(path, text("new")))
	wantContent(t, path, "new")
	wantEntries(t, dir, "run.json")
}

func TestErrorsNameThePathAndTheCause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for path, cause := range map[string]string{
		"":                                   "the name is empty",
		dir:                                  "it is a directory",
		filepath.Join(dir, "none", "x.json"): "there is no directory " + filepath.Join(dir, "none"),
	} {
		for _, err := range []error{Check(path), Write(path, text("x"))} {
			if want := "cannot write " + path + ": " + cause; err == nil || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
	wantEntries(t, dir)
}
