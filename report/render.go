package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// Format is a way to write a record.
type Format string

// Only JSON can be read back.
const (
	Text     Format = "text"
	JSON     Format = "json"
	JUnit    Format = "junit"
	Markdown Format = "markdown"
	SARIF    Format = "sarif"
	HLog     Format = "hlog"
	HTML     Format = "html"
)

// Style says how the Text format looks. The others ignore it.
type Style struct {
	// Color adds ANSI colours. The words are the same without them.
	Color bool
	// Brief keeps a run to 40 lines for each container, and a large lint to a few findings of each kind.
	Brief bool
	// Details ends a whole run with its verdict again, since the first has scrolled away.
	Details bool
	// Next has the commands that end a brief run, a line for each.
	Next string
}

var formats = []struct {
	format Format
	// The first extension is the usual one.
	extensions []string
	render     func(*Record, Style) ([]byte, error)
}{
	{Text, []string{".txt", ".text"}, renderText},
	{JSON, []string{".json"}, renderJSON},
	{JUnit, []string{".xml"}, renderJUnit},
	{Markdown, []string{".md", ".markdown"}, renderMarkdown},
	{SARIF, []string{".sarif", ".sarif.json"}, renderSARIF},
	{HLog, []string{".hlog"}, renderHLog},
	{HTML, []string{".html", ".htm"}, renderHTML},
}

// Formats lists every format.
func Formats() []Format {
	all := make([]Format, len(formats))
	for i, f := range formats {
		all[i] = f.format
	}
	return all
}

// ParseFormat finds a format by its name or its extension, such as "markdown" or "md".
func ParseFormat(name string) (Format, error) {
	var names []string
	for _, f := range formats {
		if strings.EqualFold(name, string(f.format)) || strings.EqualFold("."+name, f.extensions[0]) {
			return f.format, nil
		}
		names = append(names, string(f.format))
	}
	return "", fmt.Errorf("unknown format %q: use %s", name, words.List(names, "or"))
}

// FormatOf picks the format for a file by its extension, in any case.
func FormatOf(path string) (Format, error) {
	var (
		found   Format
		longest int
		usual   []string
	)
	name := strings.ToLower(filepath.Base(path))
	for _, f := range formats {
		for _, extension := range f.extensions {
			if strings.HasSuffix(name, extension) && len(extension) > longest {
				found, longest = f.format, len(extension)
			}
		}
		usual = append(usual, f.extensions[0])
	}
	if found == "" {
		return "", fmt.Errorf("cannot tell the format of %q: end its name in %s", path, words.List(usual, "or"))
	}
	return found, nil
}

// Write renders r, which it does not change. It writes nothing unless all of r could be rendered.
func Write(w io.Writer, r *Record, f Format, style Style) error {
	for _, known := range formats {
		if known.format != f {
			continue
		}
		rendered, err := known.render(r, style)
		if err != nil {
			return fmt.Errorf("render the record as %s: %w", f, err)
		}
		_, err = w.Write(rendered)
		return err
	}
	return fmt.Errorf("unknown format %q", f)
}

func renderText(r *Record, style Style) ([]byte, error) {
	var d doc.Document
	switch {
	case style.Brief && r.Command == CommandRun:
		d = brief(r, lo.Compact(strings.Split(style.Next, "\n")))
	case style.Brief && r.isLargeLint():
		d = briefLint(r)
	default:
		if d = compose(r, Text); r.isLargeLint() {
			d.Blocks = append(d.Blocks, totalsSection(r, ""))
		}
	}
	d.Repeat = r.isLargeLint() || style.Details && r.Command == CommandRun
	return []byte(d.Terminal(style.Color)), nil
}

func renderMarkdown(r *Record, _ Style) ([]byte, error) {
	return []byte(compose(r, Markdown).Markdown()), nil
}

func renderHTML(r *Record, _ Style) ([]byte, error) {
	return []byte(compose(r, HTML).HTML()), nil
}
