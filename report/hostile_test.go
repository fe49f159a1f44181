package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

const hostile = "\"'><script>document.title='ran'</script><img src=/leak onerror=alert(1)></details></pre>]]>&lt;" +
	"\x1b[2J\x1b]0;title\a\u009b31m\u202eevil\u2066\x00\x7f\xff\r\n\n# heading\n```\n| a | b |\n" +
	" ![x](/leak) [y](javascript:z) <http://example.invalid> www.example.invalid me@example.invalid *em* `code` ~~del~~ \\"

// taint adds text to every string of a record that comes from outside.
func taint(r *Record, text string) *Record {
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			walk(v.Elem())
		case reflect.Slice:
			for _, item := range v.Seq2() {
				walk(item)
			}
		case reflect.Struct:
			for field, item := range v.Fields() {
				if field.IsExported() && field.Name != "Encoded" && field.Name != "Samples" {
					walk(item)
				}
			}
		case reflect.String:
			if _, closed := closedSets[v.Type()]; !closed && v.Len() > 0 && v.Type() != reflect.TypeFor[targets.Handler]() {
				v.SetString(v.String() + text)
			}
		}
	}
	walk(reflect.ValueOf(r))
	if r.Load != nil {
		r.Load.Statuses = map[string]int64{"200" + text: 1}
	}
	return r
}

func TestNoFormatHoldsAnInvisibleCharacter(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		taint(withFewSamples(r), hostile)
		for _, f := range Formats() {
			out := render(t, r, f)
			at := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
			if at >= 0 || !utf8.ValidString(out) {
				t.Errorf("%s holds %.20q", f, out[max(at, 0):])
			}
		}
		if err := xml.Unmarshal([]byte(render(t, r, JUnit)), new(junitFile)); err != nil {
			t.Errorf("JUnit: %v", err)
		}
		if !json.Valid([]byte(render(t, r, SARIF))) {
			t.Error("SARIF is not JSON")
		}
	})
}

// markup lists the kinds of element and attribute in a page, and gives its text.
func markup(t *testing.T, page string) (kinds []string, text string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	var words strings.Builder
	for node := range root.Descendants() {
		switch node.Type {
		case html.TextNode:
			words.WriteString(node.Data)
		case html.ElementNode:
			seen[node.Data] = true
			for _, attribute := range node.Attr {
				seen[node.Data+" "+attribute.Key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(seen)), words.String()
}

// asForge renders Markdown as a forge would that lets all HTML through.
func asForge(t *testing.T, markdown string) string {
	t.Helper()
	var page bytes.Buffer
	forge := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	if err := forge.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	return "<code></code>" + page.String()
}

func TestHostileTextMakesNoMarkup(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, name string, r *Record) {
		t.Helper()
		taint(withFewSamples(r), hostile)
		harmless := taint(withFewSamples(examples[name]()), " and so on")
		for f, page := range map[Format]func(*Record) string{
			HTML:     func(r *Record) string { return render(t, r, HTML) },
			Markdown: func(r *Record) string { return asForge(t, render(t, r, Markdown)) },
		} {
			want, _ := markup(t, page(harmless))
			got, text := markup(t, page(r))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s changed its markup (-harmless +hostile):\n%s", f, diff)
			}
			if !strings.Contains(text, doc.Line(r.Summary)) {
				t.Errorf("%s does not show the summary as it is:\n%.600s", f, text)
			}
		}
	})
}

func TestMarkdownKeepsALineStartAsText(t *testing.T) {
	t.Parallel()
	for _, summary := range []string{"- a", "+ a", "1. a", "2) a", "---", "===", "> a", "    a", "# a", "--rate is low", "1.5 s"} {
		page := asForge(t, render(t, &Record{Verdict: Pass, Summary: summary}, Markdown))
		if want := "<p>" + html.EscapeString(strings.TrimSpace(summary)) + "</p>"; !strings.Contains(page, want) {
			t.Errorf("%q became %s", summary, page)
		}
	}
}

func TestTextFits80Columns(t *testing.T) {
	t.Parallel()
	for _, long := range []string{hostile, strings.Repeat("/segment", 30), strings.Repeat("x", 200), strings.Repeat("界", 90)} {
		for name, build := range examples {
			r := taint(build(), long)
			for i := range r.Findings {
				r.Findings[i].Snippet = ""
			}
			for line := range strings.SplitSeq(render(t, r, Text), "\n") {
				if doc.Width(line) > 80 && !strings.Contains(line, "  path: ") {
					t.Errorf("%s: %d columns: %s", name, doc.Width(line), line)
				}
			}
		}
	}
}

func TestNoFormatHoldsASecretOfTheProbe(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t"
	r := &Record{Command: CommandLint, Verdict: Pass}
	for _, request := range []targets.Request{
		{Handler: targets.HTTPGet, Headers: []targets.Header{{Name: "Authorization", Value: secret}}},
		{Handler: targets.Exec, Command: []string{"check --password " + secret, secret}, Env: map[string]string{"TOKEN": secret}},
	} {
		r.Probes = append(r.Probes, ProbeOf(targets.Probe{Role: targets.Liveness, Request: request}))
	}
	for _, f := range Formats() {
		if strings.Contains(render(t, r, f), secret) {
			t.Errorf("%s holds the secret", f)
		}
	}
}
