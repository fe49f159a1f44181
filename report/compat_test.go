package report

import (
	_ "embed"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// savedV1 is a real run, with a cold start, load and a hang test. Never edit or regenerate it.
//
//go:embed testdata/record-v1.json
var savedV1 string

// leaves lists every value of a JSON text by its path.
func leaves(t *testing.T, text string) map[string]string {
	t.Helper()
	all := map[string]string{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		var items []json.RawMessage
		if json.Unmarshal(value, &fields) != nil && json.Unmarshal(value, &items) != nil || len(fields)+len(items) == 0 {
			all[path] = string(value)
		}
		for key, field := range fields {
			walk(path+"."+key, field)
		}
		for i, item := range items {
			walk(path+"."+strconv.Itoa(i), item)
		}
	}
	walk("", json.RawMessage(text))
	return all
}

// Users keep records as baselines, so every later release must open this one
// whole: it may add fields, but neither drop nor change a value.
func TestEveryReleaseOpensVersion1Whole(t *testing.T) {
	t.Parallel()
	r := mustRead(t, savedV1)
	want, again := leaves(t, savedV1), leaves(t, render(t, r, JSON))
	got := map[string]string{}
	for path := range want {
		got[path] = again[path]
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 1000 {
		t.Errorf("of %d values (-saved +read):\n%s", len(want), diff)
	}
	for _, f := range Formats() {
		if out := render(t, r, f); !strings.Contains(out, "deployment/orders/api") {
			t.Errorf("%s does not name the workload", f)
		}
	}
}
