package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/probebench/probebench/internal/manifest"
)

var keys = []Key{
	{Name: "rate"}, {Name: "max-miss-rate"}, {Name: "find-limit", Bool: true}, {Name: "load", List: true},
	{Name: "load-header", List: true, Separator: ": "}, {Name: "ignore", List: true, Separator: "=", Literal: true},
	{Name: "filename", List: true, Path: FilePath}, {Name: "load-body", Path: AtPath}, {Name: "command", List: true, Path: ProgramPath},
}

const secret = `hunter"2`

// resolved is each value of a file in the folder ci, as LINE KEY=TEXT.
func resolved(text string) ([]string, error) {
	file, err := parse("ci/c.yaml", []byte(text), keys)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, setting := range file.Settings {
		values, err := file.Resolve(setting)
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			lines = append(lines, fmt.Sprintf("%d %s=%s", value.Line, setting.Name, filepath.ToSlash(value.Text)))
		}
	}
	return lines, nil
}

func setVariables(t *testing.T) {
	t.Helper()
	for name, value := range map[string]string{"TOKEN": secret, "NESTED": "${TOKEN}", "BLANK": "\n", "AT": "@" + secret, "ONE": "1"} {
		t.Setenv(name, value)
	}
}

func TestValues(t *testing.T) {
	setVariables(t)
	absolute := filepath.ToSlash(t.TempDir())
	for text, want := range map[string][]string{
		"rate: 1.30":                                 {"2 rate=1.30"},
		"find-limit: Yes\nrate: no":                  {"2 find-limit=true", "3 rate=no"},
		"load: /a":                                   {"2 load=/a"},
		"load: []":                                   nil,
		"load:\n- &a /a\n- *a":                       {"3 load=/a", "4 load=/a"},
		"load-header:\n  A: 1\n  B: b":               {"3 load-header=A: 1", "4 load-header=B: b"},
		"load-header:\n- A: 1\n- 'A: 2'":             {"3 load-header=A: 1", "4 load-header=A: 2"},
		"rate: a${TOKEN}b $TOKEN $${TOKEN} $$ $":     {"2 rate=a" + secret + "b $TOKEN ${TOKEN} $$ $"},
		"rate: ${NESTED}":                            {"2 rate=${TOKEN}"},
		"ignore:\n  stalls: ${TOKEN}":                {"3 ignore=stalls=${TOKEN}"},
		"filename: [a, ../b, '-', " + absolute + "]": {"2 filename=ci/a", "2 filename=b", "2 filename=-", "2 filename=" + absolute},
		"load-body: '@a'":                            {"2 load-body=@ci/a"},
		"load-body: a/b":                             {"2 load-body=a/b"},
		"command: [./app, ./data]":                   {"2 command=ci/app", "2 command=./data"},
		"command: ../app":                            {"2 command=./app"},
		"command: node":                              {"2 command=node"},
	} {
		got, err := resolved("version: 1\n" + text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "version: 1\nload: /café\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		utf16, "\ufeff" + clean, strings.Replace(clean, "1", `"1"`, 1), strings.ReplaceAll(clean, "\n", "\r\n"), strings.TrimSpace(clean), clean + "---\n# nothing\n",
		"{\"version\": 1,\n\t\"load\": \"\\/caf\\u00e9\"}",
	} {
		if got, err := resolved(text); err != nil || !cmp.Equal(got, []string{"2 load=/café"}) {
			t.Errorf("%q reads as %q, %v", text, got, err)
		}
	}
}

var badFiles = map[string]string{
	"":                         "c.yaml: the file holds no settings",
	"# later\n":                "c.yaml: the file holds no settings",
	"rate: 5":                  `add the line "version: 1"`,
	"apiVersion: v1":           "a Kubernetes manifest",
	"- version: 1":             ":1: this is a list",
	"later: 1\nversion: 2":     ":2: version 2 needs a newer probebench",
	"version: one":             ":1: version must be the number 1",
	"version: 1\nversion: 1":   ":2: version is already set on line 1",
	"version: 1\n---\nrate: 5": ":3: a second document",

	"version: 1\nrate: 5: 6\n---\n":            ":2: invalid YAML",
	"version: 1\nrat: 5":                       `:2: unknown key "rat"; the nearest is "rate"`,
	"version: 1\nMaxMissRate: 5":               `the nearest is "max-miss-rate"`,
	"version: 1\nheader: 5":                    `the nearest is "load-header"`,
	"{version: 1, load:" + secret + "}":        "with a space after the colon",
	"version: 1\nrate: 5\nrate: 6":             ":3: rate is already set on line 2",
	"version: 1\nignore:\n  a: b\n  a: c":      ":4: ignore already has this name on line 3",
	"version: 1\nrate:\nload: /a":              ":2: rate lacks a value",
	"version: 1\nignore:\n  stalls:":           ":3: ignore lacks a value",
	"version: 1\nrate: [5]":                    ":2: rate takes one value here, not a list",
	"version: 1\nload:\n- /a\n- path: /b":      ":4: load takes one value here, not a mapping",
	"version: 1\nload: /caf\xe9":               ":2: load has a character that is not UTF-8",
	"version: 1\nload:\n\t- /a":                ":3: invalid YAML: the line is indented with a tab",
	"version: 1\nload: [/${TOKEN}]":            "a value with ${NAME} needs quotes",
	"version: 1\nload:\n- /a\n- /${NOT_THERE}": ":4: load: the environment variable NOT_THERE is not set",
	"version: 1\nrate: ${BLANK}":               ":2: rate: the environment variable BLANK is empty",
	"version: 1\nrate: ${{ secrets.TOKEN }}":   ":2: rate: a variable is written ${NAME}",
	"version: 1\nrate: ${TOKEN:-5}":            ":2: rate: a variable is written ${NAME}",
	"version: 1\nload-body: ${AT}":             ":2: load-body: the variable's value starts with @",
}

func TestBadFilesGetTheirCause(t *testing.T) {
	setVariables(t)
	for text, want := range badFiles {
		if _, err := resolved(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Setenv("LARGE", strings.Repeat("x", 16<<10))
	var laughs strings.Builder
	laughs.WriteString("a0: &a0 lol\n")
	for level := 1; level < 12; level++ {
		fmt.Fprintf(&laughs, "a%d: &a%d [%s]\n", level, level, strings.Repeat(fmt.Sprintf("*a%d,", level-1), 9))
	}
	for want, text := range map[string]string{
		"1 MiB":      "#" + strings.Repeat("x", MaxFileBytes),
		"200 levels": "load: " + strings.Repeat("[", 201) + strings.Repeat("]", 201),
		"64 MiB":     laughs.String(),
		"16 MiB":     "load:\n" + strings.Repeat("- ${LARGE}\n", 1025),
	} {
		path := filepath.Join(t.TempDir(), "c.yaml")
		if err := os.WriteFile(path, []byte("version: 1\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Read(path, keys)
		if err == nil {
			_, err = file.Resolve(file.Settings[0])
		}
		if !errors.Is(err, manifest.ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
}

func TestRedact(t *testing.T) {
	setVariables(t)
	file, err := parse("c.yaml", []byte("version: 1\nrate: ${TOKEN} ${AT} ${ONE}"), keys)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.Resolve(file.Settings[0]); err != nil {
		t.Fatal(err)
	}
	got := file.Redact(fmt.Sprintf("%s or %q or @%s is not from 1 to 100", secret, secret, secret))
	if want := `${TOKEN} or "${TOKEN}" or ${AT} is not from 1 to 100`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzRead(f *testing.F) {
	const hidden = "value-of-the-variable"
	f.Setenv("TOKEN", hidden)
	f.Add("version: 1\nload: [&a /a, *a]\nload-header: {A: '${TOKEN}'}\ncommand: [./a]\n<<: {find-limit: on}\nload-body: '@$${'")
	for text := range badFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := resolved(text)
		if err != nil && (!strings.HasPrefix(err.Error(), "ci/c.yaml:") || strings.Contains(err.Error(), hidden)) {
			t.Errorf("the error must name the file and no secret: %v", err)
		}
	})
}
