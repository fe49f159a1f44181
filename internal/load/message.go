package load

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

// A message is a request with every default applied, whose values are still to be filled in.
type message struct {
	method, host string
	path, body   vary.Text
	headers      []field
	hasBody      bool
}

type field struct {
	name  string
	value vary.Text
}

func (m *message) varies() bool {
	return m.path.Varies() || m.body.Varies() || slices.ContainsFunc(m.headers, func(f field) bool { return f.value.Varies() })
}

func valueOf(headers []targets.Header, name string) (value string, found bool) {
	header, found := lo.Find(headers, func(h targets.Header) bool { return strings.EqualFold(h.Name, name) })
	return header.Value, found
}

// Overlay has the first headers, and those of the second whose names they lack.
func Overlay(first, second []targets.Header) []targets.Header {
	return slices.Concat(first, lo.Reject(second, func(h targets.Header, _ int) bool { _, has := valueOf(first, h.Name); return has }))
}

// requestOf is what an endpoint without a file sends. The shared method and body fill in what it leaves open.
func (c Config) requestOf(e Endpoint) requests.Request {
	r := requests.Request{Method: cmp.Or(e.Method, strings.ToUpper(c.Method)), Path: e.Path, Headers: Overlay(e.Headers, c.Headers), Body: e.Body}
	// In a mix such as "/items" and "POST /orders", the shared body is meant for the second.
	if r.Method == "" && len(r.Body) == 0 && e.isHTTP() && c.has(func(other Endpoint) bool { return other.Method != "" }) {
		r.Method = http.MethodGet
	}
	if onlyReads := (r.Method == http.MethodGet || r.Method == http.MethodHead) && !strings.EqualFold(r.Method, c.Method); r.Body == nil && !onlyReads {
		r.Body = c.Body
	}
	r.Method = cmp.Or(r.Method, lo.Ternary(len(r.Body) > 0, http.MethodPost, http.MethodGet))
	return r
}

// authority is the Host header of an endpoint's requests, unless one has its own.
func (c Config) authority(e Endpoint) string {
	host, _ := valueOf(c.requestOf(e).Headers, "Host")
	return cmp.Or(host, e.authority())
}

func (c Config) prepare(e Endpoint, r requests.Request) (m *message, err error) {
	if err := c.validateRequest(e, r); err != nil {
		return nil, err
	}
	host, _ := valueOf(r.Headers, "Host")
	contentType, _ := valueOf(r.Headers, "Content-Type")
	m = &message{method: r.Method, host: cmp.Or(host, e.authority()), hasBody: len(r.Body) > 0}
	parse := func(text string, place vary.Place) vary.Text {
		parsed, parseErr := vary.Parse(text, place, c.Lines)
		err = cmp.Or(err, parseErr)
		return parsed
	}
	body, inBody := string(r.Body), vary.Plain
	if vary.Has(body) {
		inBody = vary.InBody(body, lo.Ternary(e.isGRPC(), "json", contentType))
	}
	if m.path, m.body = parse(r.Path, vary.URL), parse(body, inBody); err != nil {
		return nil, err
	}

	defaults := []targets.Header{{Name: "User-Agent", Value: userAgent}}
	if e.BasicAuth != "" {
		defaults = append(defaults, targets.Header{Name: "Authorization", Value: "Basic " + base64.StdEncoding.EncodeToString([]byte(e.BasicAuth))})
	}
	if e.isHTTP() && m.hasBody && contentType == "" {
		isJSON := json.Valid(m.body.Append(nil, sampleDraw()))
		defaults = append(defaults, targets.Header{Name: "Content-Type", Value: lo.Ternary(isJSON, "application/json", "application/octet-stream")})
	}
	for _, header := range Overlay(r.Headers, defaults) {
		if !strings.EqualFold(header.Name, "Host") {
			m.headers = append(m.headers, field{header.Name, parse(header.Value, vary.Header)})
		}
	}
	return m, err
}

// sampleDraw gives values with which a message can be checked before any is sent.
func sampleDraw() *vary.Draw {
	d := new(vary.Draw)
	d.Reset(0, 0)
	return d
}
