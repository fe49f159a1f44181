package manifest

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	syntaxMessage = regexp.MustCompile(`(?s)\A(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// explainSyntax puts the parser's complaint in terms of the whole file.
func explainSyntax(part section, err error) (line int, cause error) {
	match := syntaxMessage.FindStringSubmatch(err.Error())
	row, _ := strconv.Atoi(match[1])
	place, message := newCursor(part), match[2]
	place.toPosition(row, 1)
	switch name := unknownAnchor.FindStringSubmatch(message); {
	case strings.Contains(message, "exceeded max depth"):
		return place.line, errTooDeep
	case name != nil:
		// The name is left out: it may be a password that starts with a star.
		place.toOffset(bytes.Index(part.text, []byte("*"+name[1])))
		message = "an alias has no anchor in its document; quote a value that starts with *"
	case strings.Contains(message, "control characters"):
		place.toOffset(bytes.IndexFunc(part.text, func(char rune) bool { return unicode.IsControl(char) && !unicode.IsSpace(char) }))
	default:
		if at, hint := likelyCause(part.text, place.at); hint != "" {
			place = newCursor(part)
			place.toOffset(at)
			message = hint
		}
	}
	return place.line, errors.New("invalid YAML: " + message)
}

// noBreakSpaces come with text that is copied from a web page, and can leave valid YAML that means something else.
const noBreakSpaces = "the line has a no-break space; use plain spaces"

// slips are what the parser's own messages do not name.
var slips = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "the line is indented with a tab; use spaces"},
	{regexp.MustCompile(`^[ -]*(\S+:)?\x{a0}`), noBreakSpaces},
	{regexp.MustCompile("^```"), "the line is a Markdown code fence; remove it"},
	{regexp.MustCompile(`^\s*/[/*]`), "neither YAML nor JSON has comments that start with a slash; remove the line"},
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the line marks a merge conflict; resolve it"},
}

// likelyCause looks for a slip in the lines around the offset, since the parser often notices one a little early or late.
func likelyCause(text []byte, offset int) (at int, hint string) {
	const around = 2
	for range around {
		offset = bytes.LastIndexByte(text[:max(offset-1, 0)], '\n') + 1
	}
	for range 2*around + 1 {
		line := firstLine(text[offset:])
		for _, slip := range slips {
			if slip.line.Match(line[:min(len(line), 200)]) {
				return offset, slip.hint
			}
		}
		offset += len(line)
	}
	return 0, ""
}
