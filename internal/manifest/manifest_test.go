package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func read(text string) (roots []*Node, err error) {
	file, err := Decode("app.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	for root, err := range file.Documents() {
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// plain is the node as encoding/json would have it.
func plain(node *Node) any {
	switch node.Kind {
	case Map:
		fields := map[string]any{}
		for _, field := range node.Fields {
			fields[field.Key.Text] = plain(field.Value)
		}
		return fields
	case List:
		items := []any{}
		for _, item := range node.Items {
			items = append(items, plain(item))
		}
		return items
	case Number:
		number, _ := node.Int32()
		return number
	case Bool:
		return strings.ContainsAny(node.Text[:1], "yYtT") || strings.EqualFold(node.Text, "on")
	case String:
		return node.Text
	default:
		return nil
	}
}

func TestReadsAsKubectlsLibraryDoes(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"[010, 0o10, 08, 0x1F, 0b11, 1_000, +5, -0, 5.0, 1e3, 1:30, '5', !!str 5, !!int '5']",
		"[yes, No, on, OFF, y, n, 'yes', !!str on, True, ~, null, '', 2024-01-02]",
		"{a: 1, b: 2, a: 3}",
		"base: &b {a: 1, c: 1}\nafter: {<<: *b, a: 2}\nbefore: {a: 2, <<: *b}",
		"p: &p {a: 1}\nq: &q {a: 2, b: 2}\nboth: {<<: [*p, *q]}\ninline: {<<: {a: 3}}\nquoted: {'<<': 1}",
		"a: &x 1\nb: *x\nc: &x 2\nd: *x\ne:\nf: |\n  ---\n  NOTES:\n",
	} {
		want, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		roots, err := read(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(plain(roots[0])); err != nil || string(got) != string(want) {
			t.Errorf("%s\ngot  %s, %v\nwant %s", text, got, err, want)
		}
	}
}

func TestPlaces(t *testing.T) {
	t.Parallel()
	for text, line := range map[string]int{
		"\ufeffé: {ü: 😀, key: 7}":                1,
		"a: 1\r\n---\r\né:\r\n  b:\r\n  key: 7":  5,
		"# caf\xe9\né: {a: \"\xe9\", key: 7}":    2,
		"a: \"one\u2028two\"\né: {key: 7}":       2,
		"{\n\t\"é\": {\"ü\": 1,\n\"key\" : 7 }}": 3,
	} {
		roots, err := read(text)
		if err != nil {
			t.Fatal(err)
		}
		if node := roots[len(roots)-1].Get("é", "key"); node.Line != line || node.Offset != strings.Index(text, "7") {
			t.Errorf("%q: got line %d, offset %d", text, node.Line, node.Offset)
		}
	}
}

func TestStrictExcusesNoSyntaxError(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"rate: a: b\n---\n", "rate: {{ .Values.rate }} a"} {
		var last error
		for _, err := range (&File{Name: "gate.yaml", Text: []byte(text), Strict: true}).Documents() {
			last = err
		}
		if last == nil || !strings.Contains(last.Error(), "gate.yaml:1: invalid YAML") {
			t.Errorf("%q: got %v", text, last)
		}
	}
}

// The limits that take long to reach are tested in test/e2e/manifests.
func TestLimits(t *testing.T) {
	t.Parallel()
	var laughs, chain strings.Builder
	laughs.WriteString("a0: &a0 ha\n")
	chain.WriteString("a0: &a0 ha\n")
	for i := range maxDepth {
		fmt.Fprintf(&laughs, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat("*a"+strconv.Itoa(i)+",", 9))
		fmt.Fprintf(&chain, "a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	nested := func(open string, depth int) string { return strings.Repeat(open, depth) + strings.Repeat("]", depth) }
	for name, test := range map[string]struct{ text, want string }{
		"size":            {strings.Repeat("#", MaxFileBytes+1), "64 MiB"},
		"values":          {"[" + strings.Repeat("1,", maxSeparators) + "]", "2000000 values"},
		"nesting":         {nested("[", maxDepth+1), "nesting"},
		"extreme nesting": {nested("[", 20_000), "nesting"},
		"JSON nesting":    {`{"a":` + nested("[", maxDepth) + "}", "nesting"},
		"alias nesting":   {chain.String(), "nesting"},
		"aliases":         {laughs.String(), "expand"},
		"parameters": {fmt.Sprintf("{kind: Template, parameters: [{name: A, value: %s}], objects: ['%s']}",
			strings.Repeat("a", 1<<17), strings.Repeat("${A}", 1<<10)), "expand"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file, err := Decode("app.yaml", []byte(test.text))
			if err == nil {
				for _, last := range file.Workloads() {
					err = last
				}
			}
			if !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want a limit on %s", err, test.want)
			}
		})
	}
	if _, err := read(nested("[", maxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}
