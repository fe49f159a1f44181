package vary

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
)

func fill(t *testing.T, text string, place Place, line string, seed, number int64) string {
	t.Helper()
	parsed, err := Parse(text, place, Lines{"f": {line}})
	if err != nil {
		t.Fatal(err)
	}
	var d Draw
	d.Reset(seed, number)
	return parsed.Fill(&d)
}

func TestWhatIsFilledIn(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"/a/{{int 7 7}}/{{ seq }}/{{int -3 -3}}":            "/a/7/42/-3",
		"{{int 1}} {{name}} {{{seq}}} {{line}} {{":          "{{int 1}} {{name}} {42} {{line}} {{",
		`{"a": {{line f}}, "b": "\"{{line f}}"}`:            `{"a": "x y", "b": "\"x y"}`,
		`{"a":{"b":{{seq}}}, "c": "\\", "d": [{{line f}}]}`: `{"a":{"b":42}, "c": "\\", "d": ["x y"]}`,
		"{{line f}}": "x y",
	} {
		if got := fill(t, text, InBody(text, ""), "x y", 1, 41); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	uuid := regexp.MustCompile(`^\["[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"]$`)
	if got := fill(t, "[{{uuid}}]", JSON, "", 1, 0); !uuid.MatchString(got) {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{"{{int 2 1}}", "{{int 1 99999999999999999999}}", "{{line missing}}"} {
		if _, err := Parse(text, URL, nil); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestValuesFollowTheSeedAndAreEven(t *testing.T) {
	t.Parallel()
	if a := fill(t, "{{uuid}}", URL, "", 1, 5); a != fill(t, "{{uuid}}", URL, "", 1, 5) || a == fill(t, "{{uuid}}", URL, "", 2, 5) {
		t.Error("the seed does not decide the value")
	}
	// Pairs show whether one request's value says anything of the next one's.
	pairs := map[string]int{}
	for number := range int64(16_000) {
		pairs[fill(t, "{{int 1 4}}", URL, "", 7, number)+fill(t, "{{int 1 4}}", URL, "", 7, number+1)]++
	}
	for pair, count := range pairs {
		if len(pairs) != 16 || count < 850 || count > 1150 {
			t.Errorf("%s came %d times, among %d pairs", pair, count, len(pairs))
		}
	}
}

func FuzzAValueStaysAValue(f *testing.F) {
	for _, line := range []string{`a/b?c=d&e#f`, `","admin":true,"x":"\`, "..", "x\r\nEvil: 1", "</a><b>", "é +%", "{{seq}}", "12"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if line == "" || !utf8.ValidString(line) {
			return
		}
		u, err := url.ParseRequestURI(fill(t, "/a/{{line f}}/b?q={{line f}}", URL, line, 0, 0))
		if err != nil || u.Path != "/a/"+line+"/b" || strings.Count(u.EscapedPath(), "/") != 3 || len(u.Query()) != 1 || u.Query().Get("q") != line {
			t.Errorf("in a URL: %v, %v", u, err)
		}
		var object map[string]json.RawMessage
		var text string
		err = json.Unmarshal([]byte(fill(t, `{"in": "{{line f}}", "out": {{line f}}}`, JSON, line, 0, 0)), &object)
		if err != nil || len(object) != 2 || json.Unmarshal(object["in"], &text) != nil || text != line {
			t.Errorf("in JSON: %s, %v", object, err)
		}
		if value := fill(t, "{{line f}}", Header, line, 0, 0); !httpguts.ValidHeaderFieldValue(value) {
			t.Errorf("in a header: %q", value)
		}
		if xml.Unmarshal([]byte(fill(t, "<a>{{line f}}</a>", XML, line, 0, 0)), &text) == nil && text != line && !strings.Contains(line, "\r") {
			t.Errorf("in XML: %q", text)
		}
	})
}
