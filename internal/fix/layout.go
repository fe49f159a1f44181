package fix

import (
	"bytes"
	"regexp"
)

func (d *document) lineStart(at int) int { return bytes.LastIndexAny(d.Text[:at], "\r\n") + 1 }

// lineEnd is before the line's CR or LF.
func (d *document) lineEnd(at int) int {
	if length := bytes.IndexAny(d.Text[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(d.Text)
}

func (d *document) column(at int) int { return at - d.lineStart(at) }

// startsLine reports whether only an indent stands before the offset.
func (d *document) startsLine(at int) (indent string, starts bool) {
	start := len(bytes.TrimRight(d.Text[:at], " \t"))
	return string(d.Text[start:at]), start > 0 && (d.Text[start-1] == '\n' || d.Text[start-1] == '\r')
}

// newline is what ends the line at the offset, or else the one before it.
func (d *document) newline(at int) string {
	end := d.lineEnd(at)
	if end == len(d.Text) {
		end = len(bytes.TrimRight(d.Text[:d.lineStart(at)], "\r\n"))
	}
	for _, ending := range []string{"\r\n", "\r"} {
		if bytes.HasPrefix(d.Text[end:], []byte(ending)) {
			return ending
		}
	}
	return "\n"
}

var spaceAndComments = regexp.MustCompile(`\A(?:\s|#[^\r\n]*)*`)

func (d *document) nextToken(at int) int { return at + len(spaceAndComments.Find(d.Text[at:])) }

var (
	blockText = regexp.MustCompile(`\s[|>]\d?([-+]?)\d?[ \t]*(#.*)?[\r\n]`)
	// continuation matches a line that goes on with an entry without being indented under it.
	continuation = regexp.MustCompile(`\A(-(\s|\z)|[\]}])`)
)

// entryEnd finds the end of the last line of a block mapping's entry. The entry
// is open if a line added there could become part of a block of text.
func (d *document) entryEnd(key int) (end int, open bool) {
	column := d.column(key)
	end = d.lineEnd(key)
	for at := end; at < len(d.Text); {
		start := at + 1
		at = d.lineEnd(start)
		content := bytes.TrimLeft(d.Text[start:at], " ")
		indent := at - start - len(content)
		if len(bytes.TrimSpace(content)) == 0 || content[0] == '#' && indent <= column {
			continue
		}
		if indent < column || indent == column && !continuation.Match(content) {
			break
		}
		end = at
	}
	for _, header := range blockText.FindAllSubmatch(d.Text[key:end], -1) {
		open = open || end == len(d.Text) || string(header[1]) == "+"
	}
	return end, open
}

// indentStep is by how much the file indents a mapping under its key.
func (d *document) indentStep(s site) int {
	for _, field := range s.container.Fields {
		if node := field.Value; len(node.Fields) > 0 && !node.Flow && !node.Alias {
			return max(d.column(d.nextToken(d.lineEnd(field.Key.Offset)))-d.column(field.Key.Offset), 2)
		}
	}
	return 2
}

// compactLists reports whether the file puts a list's dashes straight under its key.
func (d *document) compactLists(s site) bool {
	list, _ := s.pod.Spec.Field(s.list)
	return d.column(d.nextToken(d.lineEnd(list.Key.Offset))) == d.column(list.Key.Offset)
}
