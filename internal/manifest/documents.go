package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// section is a part of a file that is parsed on its own, as kubectl parses
// what lies between two lines of dashes.
type section struct {
	text         []byte
	offset, line int
	// mayBeProse marks the places where Helm prints its warnings and notes.
	mayBeProse bool
}

// Documents yields the file's documents one by one, and stops at an error.
func (f *File) Documents() iter.Seq2[*Node, error] {
	return f.documents(&budget{})
}

func (f *File) documents(expansion *budget) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		count := 0
		for part := range sections(f.Text) {
			roots, err := f.parse(part, expansion)
			if count += max(len(roots), 1); count > maxDocuments {
				err = f.errorAt(part.line, fmt.Errorf("the number of documents is %w of %d; split the file", ErrLimit, maxDocuments))
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, root := range roots {
				if !yield(root, nil) {
					return
				}
			}
		}
	}
}

func sections(text []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		current := section{line: 1, mayBeProse: true}
		for offset, number := 0, 1; offset < len(text); number++ {
			line := firstLine(text[offset:])
			// A mark inside the text is where one file was appended to another.
			content, marked := bytes.CutPrefix(line, []byte(byteOrderMark))
			notes := string(bytes.TrimRight(content, "\r\n")) == "NOTES:"
			if marked || notes || startsDocument(content) {
				current.text = text[current.offset:offset]
				if !yield(current) {
					return
				}
				current = section{
					offset: offset + len(line) - len(content), line: number,
					mayBeProse: notes || offset == 0 && !startsDocument(content),
				}
			}
			offset += len(line)
		}
		current.text = text[current.offset:]
		// With no document after it, the first section is the manifest itself.
		current.mayBeProse = current.mayBeProse && current.line > 1
		yield(current)
	}
}

// firstLine includes the line's end: LF, CRLF or CR.
func firstLine(text []byte) []byte {
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text
	}
	if bytes.HasPrefix(text[end:], []byte("\r\n")) {
		end++
	}
	return text[:end+1]
}

func startsDocument(line []byte) bool {
	rest, found := bytes.CutPrefix(line, []byte("---"))
	return found && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
}

// maxSearchedBytes is more than any template or note. Searching is slow, and an error should come at once.
const maxSearchedBytes = 1 << 20

var (
	directivesOnly = regexp.MustCompile(`\A(\s*(#.*|%YAML .*)(\n|\z))*\s*\z`)
	objectWords    = regexp.MustCompile(`(?m)(^|[{,])\s*["']?(apiVersion|kind|containers|\w+Probe)["']?\s*:`)
)

func (f *File) parse(part section, expansion *budget) ([]*Node, error) {
	if separators(part.text) > maxSeparators {
		return nil, f.errorAt(part.line, fmt.Errorf("the document is %w of %d values; split it with ---", ErrLimit, maxSeparators))
	}
	// JSON goes first, because YAML parsers refuse some of it: tabs, \/, one object after another.
	var jsonErr error
	if start, ok := jsonStart(part.text); ok {
		roots, err := f.parseJSON(part, start)
		if err == nil || errors.Is(err, ErrLimit) {
			return roots, err
		}
		jsonErr = err
	}
	roots, err := f.parseYAML(part, expansion)
	switch {
	case err == nil || errors.Is(err, ErrLimit):
		return roots, err
	case len(part.text) > maxSearchedBytes:
		return nil, cmp.Or(jsonErr, err)
	case directivesOnly.Match(part.text):
		return nil, nil
	case f.Strict:
		return nil, cmp.Or(jsonErr, err)
	}
	if at := templateAction.FindIndex(part.text); at != nil {
		place := newCursor(part)
		place.toOffset(at[0])
		return nil, f.errorAt(place.line, ErrUnrendered)
	}
	if part.mayBeProse && !objectWords.Match(part.text) {
		return nil, nil
	}
	return nil, cmp.Or(jsonErr, err)
}

// separators counts the characters that can bring a value with them.
func separators(text []byte) int {
	count := 0
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\n", "-\r"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// Other templates, such as those of alerting rules, live inside strings. Helm's
// stand for a value, trim the space before them or name Helm's own objects.
var templateAction = regexp.MustCompile(
	`(?m)^[^#\n]*\{\{(-|[^}\n]*(\.Values|\.Release|\.Chart|(include|template) "))|^\{\{|^[ \t-]*[\w./-]+:[ \t]+\{\{`)

// cursor walks forward through a section, and translates between a parser's
// idea of a place and the file's.
type cursor struct {
	section
	at int
	// row and column are as YAML counts them, to which more characters end a line than to an editor.
	row, column int
}

func newCursor(part section) *cursor { return &cursor{section: part, row: 1, column: 1} }

func (c *cursor) advance() {
	char, size := utf8.DecodeRune(c.text[c.at:])
	c.at += size
	c.column++
	if char == '\r' && bytes.HasPrefix(c.text[c.at:], []byte("\n")) {
		return
	}
	switch char {
	case '\n', '\r':
		c.line++
		fallthrough
	case '\u0085', '\u2028', '\u2029':
		c.row, c.column = c.row+1, 1
	}
}

func (c *cursor) toOffset(at int) {
	for c.at < min(at, len(c.text)) {
		c.advance()
	}
}

func (c *cursor) toPosition(row, column int) {
	for c.at < len(c.text) && (c.row < row || c.row == row && c.column < column) {
		c.advance()
	}
}

// node starts a value at the cursor.
func (c *cursor) node() *Node { return &Node{Offset: c.offset + c.at, Line: c.line} }
