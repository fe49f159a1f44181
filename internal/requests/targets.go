package requests

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"
	"golang.org/x/net/http/httpguts"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// list gathers the requests of a file of targets.
type list struct {
	Options
	requests []Request
	size     int
}

var methodName = regexp.MustCompile(`^[A-Z]+$`)

func (l *list) add(method, target string) error {
	path, user, isPath := pathOf(target)
	switch shape := vary.Shape(target, ""); {
	case !methodName.MatchString(method) || method == http.MethodConnect:
		return errors.New("the method is not one such as GET or POST, in capitals")
	case !isPath:
		return errors.New("the method is followed by neither an http or https URL nor a /path")
	case !utf8.ValidString(shape) || strings.ContainsRune(shape, utf8.RuneError):
		return errors.New("the URL has a character that is not UTF-8; save the file as UTF-8")
	case strings.ContainsFunc(shape, unicode.IsSpace) || strings.ContainsFunc(shape, unicode.IsControl):
		return errors.New("something follows the URL; write a space in it as %20")
	}
	l.requests = append(l.requests, Request{Method: method, Path: vary.Outside(path, Escape)})
	if login, err := url.PathUnescape(user); err == nil && login != "" {
		l.last().Headers = []targets.Header{{Name: "Authorization", Value: "Basic " + base64.StdEncoding.EncodeToString([]byte(login))}}
	}
	return l.grow(l.last().size())
}

func (l *list) last() *Request { return &l.requests[len(l.requests)-1] }

func (l *list) addHeader(name, value string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
		return errors.New("a header has a name or a value that HTTP does not allow")
	case strings.EqualFold(name, "Content-Length"), strings.EqualFold(name, "Transfer-Encoding"):
		return nil // These follow from the body.
	}
	header := targets.Header{Name: name, Value: value}
	l.last().Headers = append(l.last().Headers, header)
	return l.grow(Request{Headers: []targets.Header{header}}.size())
}

func (l *list) setBody(body []byte) error {
	l.last().Body = body
	return l.grow(Request{Body: body}.size())
}

func (l *list) grow(size int) error {
	if l.size += size; l.size > l.MostBytes {
		return ErrTooLarge
	}
	return nil
}

func (l *list) finish() (*File, error) {
	count := len(l.requests)
	return &File{report.RequestFile{Format: report.TargetsFile, Requests: int64(count), Kept: count}, l.requests}, lo.Ternary(count == 0, errEmpty, nil)
}

// httpTargets is vegeta's default format: a line with a method and a URL, then any headers, then @FILE for a body.
type httpTargets struct {
	list
	// open says that the latest request may still get a header or a body.
	open bool
}

func (t *httpTargets) take(line []byte) error {
	text := string(line)
	method := text[:strings.IndexAny(text+" ", " \t")]
	name, value, isHeader := strings.Cut(text, ":")
	switch isRequest := requestLine.Match(line) && !strings.ContainsAny(method, ":@"); {
	case text == "":
		t.open = false
		return nil
	case isRequest:
		t.open = true
		return t.add(method, strings.TrimSpace(text[len(method):]))
	case !t.open:
		return errors.New("a request must begin here, as in \"GET /path\"; its headers and body follow it without a blank line")
	case text[0] == '@':
		body, err := t.ReadBody(text[1:])
		if t.open = false; err != nil {
			return err
		}
		return t.setBody(body)
	case !isHeader || strings.HasPrefix(value, "//"):
		return errors.New(`this is neither a request, as in "GET /path", nor a header, as in "Name: value"`)
	}
	return t.addHeader(strings.TrimSpace(name), strings.TrimSpace(value))
}

// jsonTargets is vegeta's other format: an object on each line.
type jsonTargets struct{ list }

func (t *jsonTargets) take(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	var target struct {
		Method, URL string
		Header      http.Header
		Body        []byte
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	// An access log in JSON must not be taken for targets, or its writes would be sent.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&target); err != nil || decoder.InputOffset() < int64(len(line)) {
		return errors.New(`this is not one JSON object with only "method", "url", "header" (a list for each name) and "body" (in base64)`)
	}
	if !utf8.Valid(line) {
		return errors.New("it has a character that is not UTF-8; save the file as UTF-8")
	}
	if err := t.add(target.Method, target.URL); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(target.Header)) {
		for _, value := range target.Header[name] {
			if err := t.addHeader(name, value); err != nil {
				return err
			}
		}
	}
	return t.setBody(target.Body)
}
