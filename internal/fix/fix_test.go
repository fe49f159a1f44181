package fix_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/report"
)

func wantFixed(t *testing.T, before, after string, record *report.Record) fix.Result {
	t.Helper()
	result, err := fix.Apply(name, []byte(before), record)
	if diff := cmp.Diff(after, string(result.Fixed)); err != nil || diff != "" {
		t.Fatalf("%v\n%s", err, diff)
	}
	again, err := fix.Apply(name, result.Fixed, record)
	if err != nil || !bytes.Equal(again.Fixed, result.Fixed) || again.Diff != "" || !slices.Equal(again.AlreadyFixed, result.Changed) {
		t.Fatalf("a second time: %+v, %v", again, err)
	}
	return result
}

var savedAs = map[string]func(string) string{
	"LF":      func(text string) string { return text },
	"CRLF":    func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"BOM":     func(text string) string { return "\ufeff" + text },
	"Latin-1": func(text string) string { return "# caf\xe9\n" + text },
	"no end":  func(text string) string { return strings.TrimSuffix(text, "\n") },
	"among others": func(text string) string {
		return "Pulled: a: b\n---\nkind:   Service\n---\n" + text + "---\n# end\n"
	},
	"UTF-16": func(text string) string {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return wide
	},
}

func TestLayouts(t *testing.T) {
	t.Parallel()
	for layoutName, layout := range layouts {
		for form, save := range savedAs {
			t.Run(layoutName+"/"+form, func(t *testing.T) {
				t.Parallel()
				before, after := sides(layout.marked)
				wantFixed(t, save(before), save(after), run(t, save(before), layout.advice...))
			})
		}
	}
}

func TestPinnedProbesAreNamed(t *testing.T) {
	t.Parallel()
	layout := layouts["anchor whose user must not change"]
	before, after := sides(layout.marked)
	result := wantFixed(t, before, after, run(t, before, layout.advice...))
	if !slices.Equal(result.Changed, []string{"pod/p/readiness"}) || !slices.Equal(result.Pinned, []string{"pod/p/liveness"}) {
		t.Errorf("got %+v", result)
	}
}

func TestJSON(t *testing.T) {
	t.Parallel()
	const head, tail = `{"kind":"Pod","spec":{"containers":[{`, "}]}}"
	for before, after := range map[string]string{
		`"livenessProbe":{"httpGet":{"port":80,"path":"\/?a&b"}}`: `"startupProbe":{"httpGet":{"port":80,"path":"/?a&b"},"periodSeconds":10,"failureThreshold":30},` +
			`"livenessProbe":{"timeoutSeconds":5,"httpGet":{"port":80,"path":"\/?a&b"}}`,
		"\n\t\"livenessProbe\": {\n\t\t\"grpc\": {\"port\": 1}\n\t}\n": `
	"startupProbe": {
		"grpc": {
			"port": 1
		},
		"periodSeconds": 10,
		"failureThreshold": 30
	},
	"livenessProbe": {
		"timeoutSeconds": 5,
		"grpc": {"port": 1}
	}
`,
	} {
		before, after = head+before+tail, head+after+tail
		wantFixed(t, before, after, run(t, before, timeout("liveness", 5), startup("")))
	}
}

const (
	container = "  - name: c\n    livenessProbe:\n      httpGet: {port: 80}\n      timeoutSeconds: 2\n"
	plainPod  = podHead + container
)

func TestRefusals(t *testing.T) {
	t.Parallel()
	edit := func(old, now string) string { return strings.Replace(plainPod, old, now, 1) }
	change, add := timeout("c/liveness", 5), startup("c/liveness")
	shared := podHead + "  - &base {name: c, livenessProbe: {grpc: {port: 1}}}\n  - {<<: *base, name: d}\n"
	for _, test := range []struct {
		ran, now string
		advice   advice
		want     string
	}{
		{plainPod, edit("Seconds: 2", "Seconds: 3"), change, "app.yaml:7: pod/p/c/liveness has changed since the run (timeoutSeconds was 2 and is 3)"},
		{plainPod, edit("80", "81"), change, "the port was 80 and is 81"},
		{plainPod, edit("80", "80, path: /x"), add, `the path was "/" and is "/x"`},
		{plainPod, edit("httpGet", "grpc"), change, "the handler was httpGet and is grpc"},
		{plainPod, edit("liveness", "readiness"), change, `has no livenessProbe on a container "c"`},
		{plainPod, edit("name: p", "name: q"), change, "such as pod/p/c/liveness"},
		{plainPod, edit("timeoutSeconds", "timeoutSecond"), change, "app.yaml:9: correct this first"},
		{plainPod, plainPod + "    startupProbe: {grpc: {port: 1}}\n", add, "now has a startupProbe"},
		{plainPod, plainPod + "    startupProbe:\n", add, "app.yaml:10: remove this empty startupProbe"},
		{plainPod, plainPod + "---\n" + plainPod, change, "cannot tell whether"},
		{plainPod, edit("Seconds: 2", "Seconds: &t 2") + "  terminationGracePeriodSeconds: *t\n", change, "app.yaml:10: the edit would also change this value"},
		{plainPod, plainPod, timeout("liveness", 0), "advice for pod/p/c/liveness is invalid"},
		{shared, shared, change, "are the same text"},
		{shared, shared, add, "pod/p/d/liveness would get the new startupProbe too"},
		{plainPod, `{kind: Template, parameters: [{name: T, value: "2"}], objects: [{kind: Pod, metadata: {name: p}, spec: {containers: [
			{name: c, livenessProbe: {httpGet: {port: 80}, timeoutSeconds: "${{T}}"}}]}}]}`, change, "parameter ${{T}}; set that to 5"},
	} {
		if result, err := fix.Apply(name, []byte(test.now), run(t, test.ran, test.advice)); err == nil || !strings.Contains(err.Error(), test.want) || result.Fixed != nil {
			t.Errorf("%s\ngot  %v\nwant %s", test.now, err, test.want)
		}
	}
}

func inNamespace(namespace string) string {
	return strings.Replace(plainPod, "name: p", "name: p, namespace: "+namespace, 1)
}

func fixed(text string) string { return strings.Replace(text, "Seconds: 2", "Seconds: 5", 1) }

func TestMatching(t *testing.T) {
	t.Parallel()
	change := timeout("liveness", 5)
	t.Run("a live workload's namespace that the file leaves out", func(t *testing.T) {
		t.Parallel()
		wantFixed(t, plainPod, fixed(plainPod), run(t, inNamespace("prod"), change))
	})
	t.Run("one namespace of two", func(t *testing.T) {
		t.Parallel()
		dev, prod := inNamespace("dev")+"---\n", inNamespace("prod")
		wantFixed(t, dev+prod, dev+fixed(prod), run(t, prod, change))
		if _, err := fix.Apply(name, []byte(dev), run(t, prod, change)); !errors.Is(err, fix.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("settings that a flag overrode", func(t *testing.T) {
		t.Parallel()
		record := run(t, plainPod, change)
		record.Probes[0].Settings.TimeoutSeconds = 4
		wantFixed(t, plainPod, fixed(plainPod), record)
	})
	t.Run("a namesake in another file", func(t *testing.T) {
		t.Parallel()
		record, other := run(t, plainPod, change), run(t, plainPod, timeout("liveness", 9)).Probes[0]
		other.ID, other.Source = other.ID+"#2", "overlay.yaml:7"
		record.Probes = append(record.Probes, other)
		if result := wantFixed(t, plainPod, fixed(plainPod), record); !slices.Equal(result.Missing, []string{other.ID}) {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("no advice", func(t *testing.T) {
		t.Parallel()
		wantFixed(t, plainPod, plainPod, run(t, plainPod))
	})
}

func TestDiffOfManyChangesHasNothingElse(t *testing.T) {
	t.Parallel()
	const count = 120
	var text strings.Builder
	for i := range count {
		text.WriteString("---\n" + inNamespace("team-"+strconv.Itoa(i)))
	}
	result, err := fix.Apply(name, []byte(text.String()), run(t, text.String(), timeout("liveness", 5)))
	if removed, added := strings.Count(result.Diff, "\n-"), strings.Count(result.Diff, "\n+ "); err != nil || removed != count || added != count {
		t.Errorf("%d lines removed and %d added, %v; want %d of each", removed, added, err, count)
	}
}

func TestDiffApplies(t *testing.T) {
	t.Parallel()
	const path = "k8s/my app.yaml"
	for _, tool := range [][]string{{"git", "apply"}, {"patch", "--binary", "-p1"}} {
		if _, err := exec.LookPath(tool[0]); err != nil {
			t.Skip(err)
		}
		for _, form := range []string{"LF", "CRLF", "BOM", "Latin-1", "no end"} {
			before := savedAs[form](plainPod + strings.ReplaceAll(container, "name: c", "name: d"))
			result, err := fix.Apply("./"+path, []byte(before), run(t, before, timeout("liveness", 5), startup("")))
			folder := t.TempDir()
			file := filepath.Join(folder, path)
			if err := errors.Join(err, os.Mkdir(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(before), 0o600)); err != nil {
				t.Fatal(err)
			}
			command := exec.Command(tool[0], tool[1:]...)
			command.Dir, command.Stdin = folder, strings.NewReader(result.Diff)
			output, err := command.CombinedOutput()
			if patched, _ := os.ReadFile(file); err != nil || !bytes.Equal(patched, result.Fixed) {
				t.Errorf("%s on %s: %v\n%s\n%s", tool[0], form, err, output, result.Diff)
			}
		}
	}
}
