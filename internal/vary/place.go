package vary

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
)

// Place is the kind of text that a value lands in.
type Place int

// The places. JSON is outside its strings.
const (
	Plain Place = iota
	URL
	Header
	XML
	JSON
	jsonString
)

// InBody is the place of a body's values. Without a content type, a body that looks like JSON is.
func InBody(body, contentType string) Place {
	shape := strings.TrimLeft(Shape(body, "1"), "\ufeff \t\r\n")
	switch kind := strings.ToLower(contentType); {
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return URL
	case strings.Contains(kind, "xml"):
		return XML
	case strings.Contains(kind, "json"), strings.IndexAny(shape, `{["`) == 0 && json.Valid([]byte(shape)):
		return JSON
	}
	return Plain
}

// after is the place at the end of a literal, which may open or close a JSON string.
func (p Place) after(literal string) Place {
	for i := 0; i < len(literal) && p >= JSON; i++ {
		switch {
		case literal[i] == '\\':
			i++
		case literal[i] == '"' && p == JSON:
			p = jsonString
		case literal[i] == '"':
			p = JSON
		}
	}
	return p
}

func (p Place) escape(dst []byte, line string) []byte {
	switch {
	case p == URL && strings.Trim(line, ".") == "":
		// A server would take it for a step up the path.
		return append(dst, strings.Repeat("%2E", len(line))...)
	case p == URL:
		return append(dst, strings.ReplaceAll(url.QueryEscape(line), "+", "%20")...)
	case p == Header:
		return appendPrintable(dst, line)
	case p == XML:
		return append(dst, html.EscapeString(line)...)
	case p == Plain, p == JSON && json.Valid([]byte(line)):
		return append(dst, line...)
	}
	quoted, _ := json.Marshal(line) // Any string can be.
	if p == jsonString {
		quoted = quoted[1 : len(quoted)-1]
	}
	return append(dst, quoted...)
}

// appendPrintable percent-encodes the bytes that a header or gRPC metadata cannot carry.
func appendPrintable(dst []byte, line string) []byte {
	for _, c := range []byte(line) {
		if c < ' ' || c > '~' {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}
