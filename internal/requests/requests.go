// Package requests reads the files that describe traffic: vegeta's two target
// formats, and access logs. It keeps no host, and no error of its repeats a
// line, which may hold a secret.
package requests

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Request is one request of a file.
type Request struct {
	Method string
	// Path has the query too.
	Path    string
	Headers []targets.Header `json:",omitempty"`
	Body    []byte           `json:",omitempty"`
}

// size is roughly what a request takes, in memory or as JSON.
func (r Request) size() int {
	size := 32 + len(r.Path) + len(r.Body)*4/3
	for _, header := range r.Headers {
		size += 24 + len(header.Name) + len(header.Value)
	}
	return size
}

// File is the requests of a file, and how they were read.
type File struct {
	report.RequestFile
	Requests []Request
}

// Options are for [Read].
type Options struct {
	// MostBytes bounds what is kept. A larger log is sampled, and a larger file of targets is [ErrTooLarge].
	MostBytes int
	// ReadBody reads a file that a target names after an @.
	ReadBody func(name string) ([]byte, error)
}

// ErrTooLarge is for a file whose requests do not fit [Options.MostBytes].
var ErrTooLarge = errors.New("the requests are too large")

var errEmpty = errors.New("it holds no request")

// A format takes a file line by line. It may not keep a line.
type format interface {
	take(line []byte) error
	finish() (*File, error)
}

const longestLine = 16 << 20

var requestLine = regexp.MustCompile(`^\S+[ \t]+(/|(?i:https?)://)`)

// Read takes its input in one pass. The first line that is no comment says which format it has.
func Read(r io.Reader, o Options) (*File, error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), longestLine)
	lines.Split(splitLines)
	var reader format
	number := 0
	for lines.Scan() {
		number++
		// Files that were joined have a byte order mark inside.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if bytes.HasPrefix(line, []byte("#")) || reader == nil && len(line) == 0 {
			continue
		}
		if reader == nil {
			reader = formatOf(line, number, o)
		}
		if err := reader.take(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is over the limit of %d MiB", number+1, longestLine>>20)
	case err != nil:
		return nil, err
	case reader == nil:
		return nil, errEmpty
	}
	return reader.finish()
}

func formatOf(first []byte, number int, o Options) format {
	switch {
	case first[0] == '{':
		return &jsonTargets{list{Options: o}}
	case requestLine.Match(first) && !bytes.Contains(first, requestStart):
		return &httpTargets{list: list{Options: o}}
	}
	return newAccessLog(number, o.MostBytes)
}

// splitLines ends a line at LF, CRLF or a lone CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && len(bytes.TrimLeft(data[cr:end], "\r")) > 0 {
		return cr + 1, data[:cr], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// pathOf is the path and query of a URL or a path, and the URL's "user:password".
func pathOf(target string) (path, user string, ok bool) {
	if scheme, rest, found := strings.Cut(target, "://"); found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) {
		end := strings.IndexAny(rest+"/", "/?#")
		user = rest[:max(strings.LastIndex(rest[:end], "@"), 0)]
		target = "/" + strings.TrimPrefix(rest[end:], "/")
	}
	target, _, _ = strings.Cut(target, "#")
	return target, user, strings.HasPrefix(target, "/")
}

// Escape encodes only the bytes that a request line cannot carry. Dot
// segments, double slashes and existing escapes reach the app as they were typed.
func Escape(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return path
	}
	var escaped strings.Builder
	for _, c := range []byte(path) {
		if c <= ' ' || c > '~' {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
