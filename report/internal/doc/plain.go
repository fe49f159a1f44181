package doc

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Line makes s one line of visible characters. Line breaks and tabs become
// spaces. Other control characters, bidirectional overrides and the like are
// spelt out, as in \x1b.
func Line(s string) string {
	var line strings.Builder
	for _, r := range s {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			line.WriteByte(' ')
		case unicode.IsGraphic(r):
			line.WriteRune(r)
		default:
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return line.String()
}

// Lines splits s at its line breaks, and treats each part as [Line] does.
func Lines(s string) []string {
	lines := strings.Split(strings.TrimRight(s, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = Line(strings.TrimSuffix(line, "\r"))
	}
	return lines
}

// Width is the number of columns that s takes in a terminal.
func Width(s string) int {
	columns := 0
	for _, r := range s {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if r <= unicode.MaxASCII {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// wrap breaks s into at least one line of at most limit columns.
func wrap(s string, limit int) []string {
	var lines []string
	line := ""
	for _, word := range words(Line(s)) {
		if line != "" && Width(line)+1+Width(word) <= limit {
			line += " " + word
			continue
		}
		if line != "" {
			lines = append(lines, line)
		}
		for line, word = cut(word, limit); word != ""; line, word = cut(word, limit) {
			lines = append(lines, line)
		}
	}
	return append(lines, line)
}

// words splits s at spaces, but keeps a figure together with its unit.
func words(s string) []string {
	var all []string
	for word := range strings.FieldsSeq(s) {
		unit := strings.TrimRight(word, ".,;:)")
		if last := len(all) - 1; last >= 0 && (unit == "s" || unit == "ms") && endsInDigit(all[last]) {
			all[last] += " " + word
			continue
		}
		all = append(all, word)
	}
	return all
}

func endsInDigit(word string) bool { return unicode.IsDigit(rune(word[len(word)-1])) }

// cut takes up to limit columns off a word, after a slash if there is one in the second half.
func cut(word string, limit int) (head, rest string) {
	columns, afterSlash := 0, 0
	for i, r := range word {
		if columns += runeWidth(r); columns > limit && i > 0 {
			if afterSlash > 0 {
				i = afterSlash
			}
			return word[:i], word[i:]
		}
		if r == '/' && columns > limit/2 {
			afterSlash = i + 1
		}
	}
	return word, ""
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
