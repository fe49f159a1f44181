package targets_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/probebench/probebench/targets"
)

var probedPod = pod("livenessProbe: {tcpSocket: {port: 80}}")

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestLoad(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, map[string]string{
		"a.yaml": probedPod, ".k8s/b.YML": probedPod, "named.txt": probedPod, "other.txt": probedPod, ".git/c.yaml": probedPod,
		"empty.yaml": "", "comments.yaml": "# nothing\n", "tsconfig.json": `{"a": 1 /* b */ "c"}`,
	})
	paths := []string{folder, "-", filepath.Join(folder, "a.yaml"), filepath.Join(folder, "named.txt"), "-"}
	probes, err := targets.Load(paths, strings.NewReader(probedPod))
	var got []string
	for _, probe := range probes {
		got = append(got, filepath.Base(probe.Source.File))
	}
	if want := []string{"b.YML", "a.yaml", "<stdin>", "named.txt"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestLoadFollowsLinksOnce(t *testing.T) {
	t.Parallel()
	folder, other := folderWith(t, map[string]string{"a.yaml": probedPod}), folderWith(t, map[string]string{"b.yaml": probedPod})
	for name, target := range map[string]string{"loop": folder, "more": other, "same.yaml": filepath.Join(folder, "a.yaml")} {
		if err := os.Symlink(target, filepath.Join(folder, name)); err != nil {
			t.Skip(err)
		}
	}
	if probes, err := targets.Load([]string{folder}, nil); err != nil || len(probes) != 2 {
		t.Errorf("got %d probes, %v; want 2", len(probes), err)
	}
}

func TestLoadNamesHelmTemplates(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, map[string]string{"a.yaml": probedPod, "templates/b.yaml": `{{ include "app" . }}: {`})
	template := filepath.Join(folder, "templates", "b.yaml")
	probes, err := targets.Load([]string{folder}, nil)
	if unrendered, ok := errors.AsType[*targets.UnrenderedError](err); !ok || !slices.Equal(unrendered.Files, []string{template}) || len(probes) != 1 {
		t.Errorf("folder: got %d probes, %v", len(probes), err)
	}
	probes, err = targets.Load([]string{template, folder}, nil)
	if err == nil || probes != nil || !strings.Contains(err.Error(), "helm template") {
		t.Errorf("named file: got %d probes, %v", len(probes), err)
	}
}

func TestLoadNeedsAnObject(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"": false, "---\n---\n": false, "# kind: Pod\n": false, "Error: chart not found\n": false,
		"---\n---\nkind: Service\n": true, `{"kind": "List", "items": []}`: true,
	} {
		_, err := targets.Load([]string{"-"}, strings.NewReader(text))
		if (err == nil) != want || err != nil && !strings.HasPrefix(err.Error(), "<stdin>: there is no Kubernetes object") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLoadErrors(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, map[string]string{"broken.yaml": pod("image: a: b")})
	if _, err := targets.Load([]string{folder}, nil); err == nil || !strings.Contains(err.Error(), "broken.yaml:7") {
		t.Errorf("broken file: got %v", err)
	}
	if _, err := targets.Load([]string{"nope.yaml"}, nil); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "nope.yaml: ") {
		t.Errorf("missing file: got %v", err)
	}
	if _, err := targets.Load([]string{"-"}, endless{}); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("endless input: got %v", err)
	}
}
