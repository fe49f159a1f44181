package fix

import (
	"reflect"
	"strings"
	"testing"

	"github.com/samber/lo"
	"sigs.k8s.io/yaml"
)

var timeout = assignment{path: []string{"probe", "timeout"}, value: number(5)}

var valuesFiles = map[string]string{
	"":                                      "probe:\n  timeout: 5\n",
	"# nothing yet":                         "# nothing yet\nprobe:\n  timeout: 5\n",
	"a:\n    b: 1 # one\n":                  "a:\n    b: 1 # one\nprobe:\n    timeout: 5\n",
	"\ufeffprobe: {} # off\r\n  # a: 1\r\n": "\ufeffprobe: # off\r\n  timeout: 5\r\n  # a: 1\r\n",
	"probe:\n  timeout: \"1\" # s\nb: 2\n":  "probe:\n  timeout: 5 # s\nb: 2\n",
	"probe: ~\n":                            "probe:\n  timeout: 5\n",
	"probe: {period: 1}\n":                  "probe: {\"timeout\": 5, period: 1}\n",
	"base: &b\n  timeout: 1\nprobe: *b\n":   "base: &b\n  timeout: 1\nprobe:\n  <<: *b\n  timeout: 5\n",
	"probe: &p\n  timeout: 1\nother: *p\n":  "",
	"probe: [1]\n":                          "",
}

func TestAValueIsSetOrRefused(t *testing.T) {
	t.Parallel()
	for before, want := range valuesFiles {
		after, err := lo.Must(openSettings("values.yaml", []byte(before))).with(timeout)
		if got := lo.Ternary(err == nil, string(after.Text), ""); got != want {
			t.Errorf("%q gives %q, want %q: %v", before, got, want, err)
		}
	}
}

func TestAPatchIsListedLast(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{
		"resources: [a]":                     "resources: [a]\npatches:\n  - path: p",
		"patches: [] # none\n":               "patches: # none\n  - path: p\n",
		"patches:\n- path: a\n\n# b\nb: 1\n": "patches:\n- path: a\n- path: p\n\n# b\nb: 1\n",
		"patches: [{path: a}]\n":             "patches: [{path: a}, {\"path\": \"p\"}]\n",
		"patches:\n  - patch: |\n      a":    "patches:\n  - patch: |\n      a\n  - path: p\n",
	} {
		after, err := lo.Must(openSettings("kustomization.yaml", []byte(before))).withItem("patches", mapping(entry{"path", text("p")}))
		if err != nil || string(after.Text) != want {
			t.Errorf("%q gives %q: %v", before, after.Text, err)
		}
	}
}

// FuzzValues checks each edit that is accepted with the parser that Helm uses.
func FuzzValues(f *testing.F) {
	for before := range valuesFiles {
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, before string) {
		var want, got map[string]any
		file, err := openSettings("values.yaml", []byte(before))
		// Helm reads only a file's first document, and only in UTF-8.
		if err != nil || yaml.Unmarshal([]byte(before), &want) != nil || string(file.Text) != before || strings.Contains(before, "---") || len(want) != len(file.root.Entries()) {
			return
		}
		_, _ = file.withItem("probe", number(1)) // It must not panic.
		after, err := file.with(timeout)
		if err != nil {
			return
		}
		probe, _ := want["probe"].(map[string]any)
		want = lo.Assign(want, map[string]any{"probe": lo.Assign(probe, map[string]any{"timeout": 5.0})})
		if err := yaml.Unmarshal(after.Text, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q became %q: %v", before, after.Text, err)
		}
	})
}
