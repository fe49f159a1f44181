package prober

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// withheld stands in a Summary for what was left out.
const withheld = "…"

// Redacted is the result with its Summary as its Message.
func (r Result) Redacted() Result {
	r.Message = r.Summary
	return r
}

// redactError cuts an error of net/http or crypto/tls where it begins to
// repeat what the server sent, or the value of a header.
func redactError(text string) string {
	if strings.HasPrefix(text, "net/http: invalid header field") {
		return text // It quotes the name of one of the probe's own headers.
	}
	end := len(text)
	if quote := strings.IndexByte(text, '"'); quote >= 0 {
		end = quote
	}
	for _, unquoted := range []string{"header line: ", "initial line: ", "x509: "} {
		if at := strings.Index(text, unquoted); at >= 0 {
			end = min(end, at+len(unquoted))
		}
	}
	if end == len(text) {
		return text
	}
	return strings.TrimSuffix(text[:end], "[") + withheld
}

// redactURLError is redactError for an error that names a URL, which shown replaces.
func redactURLError(err error, shown string) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprintf("%s %q: %s", failed.Op, shown, redactError(failed.Err.Error()))
	}
	return redactError(err.Error())
}

// redactLocation drops the parts of a redirect's target that carry credentials
// and sessions: user, path parameters, query and fragment.
func redactLocation(location string) string {
	parsed, err := url.Parse(location)
	if err != nil {
		return withheld
	}
	path, _, _ := strings.Cut(parsed.Path, ";")
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: path}).String()
}

// program names a command without its arguments, also where the whole command
// line was written as one word.
func program(command []string) string {
	if len(command) == 0 {
		return ""
	}
	words := strings.Fields(command[0])
	if len(words) == 0 {
		return ""
	}
	if name, _, assigns := strings.Cut(words[0], "="); assigns {
		return name + "=" + withheld
	}
	return words[0]
}
