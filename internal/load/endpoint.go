package load

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/internal/requests"
	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/targets"
)

// MaxWeight is the greatest weight of an endpoint in a mix.
const MaxWeight = 1000

// Endpoint is one place that load goes to.
type Endpoint struct {
	// Scheme is http, https, grpc, grpcs or tcp.
	Scheme string
	Host   string
	Port   int
	// Path is sent as it stands, query included. For gRPC it is /package.Service/Method.
	Path string
	// Weight is the endpoint's share of a mix. 0 counts as 1.
	Weight int
	// BasicAuth is "user:password", or empty.
	BasicAuth string `json:",omitempty"`

	// These replace the load's own.
	Method  string           `json:",omitempty"`
	Headers []targets.Header `json:",omitempty"`
	Body    []byte           `json:",omitzero"`
	// Requests, if there are any, are sent in turn in place of Path.
	Requests []requests.Request `json:",omitempty"`
}

// defaultPorts has every scheme, with 0 where a URL must name its port.
var defaultPorts = map[string]int{"http": 80, "https": 443, "grpc": 0, "grpcs": 443, "tcp": 0}

var (
	weightPrefix = regexp.MustCompile(`^([-+]?[0-9.]+)=`)
	methodPrefix = regexp.MustCompile(`^([A-Za-z]+) +`)
	hostName     = regexp.MustCompile(`^[\w.-]+$|^[0-9A-Fa-f:.]+(%[\w.-]+)?$`)
	methodPath   = regexp.MustCompile(`^/[A-Za-z_][\w.]*/[A-Za-z_]\w*$`)
)

// ParseEndpoint reads a URL, "/path" or ":8080/path", each with an optional
// weight and method in front, as in "3=POST /orders". The short forms leave what they do not
// name empty, for the caller to fill in. An error does not repeat raw, which
// may hold a password.
func ParseEndpoint(raw string) (Endpoint, error) {
	t := Endpoint{Weight: 1}
	if match := weightPrefix.FindStringSubmatch(raw); match != nil {
		weight, err := strconv.Atoi(match[1])
		if err != nil || weight < 1 || weight > MaxWeight {
			return Endpoint{}, fmt.Errorf("the weight %s is not a whole number from 1 to %d", match[1], MaxWeight)
		}
		t.Weight, raw = weight, raw[len(match[0]):]
	}
	if match := methodPrefix.FindStringSubmatch(raw); match != nil {
		t.Method, raw = strings.ToUpper(match[1]), raw[len(match[0]):]
	}
	if strings.ContainsFunc(raw, isControl) {
		return Endpoint{}, errors.New("the target holds a control character")
	}
	raw, _, _ = strings.Cut(raw, "#")

	var err error
	switch {
	case strings.HasPrefix(raw, "/"):
		t.Path = escapePath(raw)
	case strings.HasPrefix(raw, ":"):
		var port string
		port, t.Path = cutPath(raw[1:])
		t.Port, err = address.ParsePort(port)
	default:
		err = t.parseURL(raw)
	}
	if err != nil {
		return Endpoint{}, err
	}
	return t, nil
}

func (e *Endpoint) parseURL(raw string) error {
	scheme, rest, found := strings.Cut(raw, "://")
	e.Scheme = strings.ToLower(scheme)
	if _, known := defaultPorts[e.Scheme]; !found || !known {
		return errors.New("a target is /path, :8080/path, or a URL that starts with http://, https://, grpc://, grpcs:// or tcp://; a weight and a method go in front, as in '3=POST /path'")
	}
	authority, path := cutPath(rest)
	u, err := url.Parse("//" + authority)
	if err != nil || strings.Count(u.Host, ":") > 1 && !strings.HasPrefix(u.Host, "[") {
		return errors.New("the URL needs host or host:port after ://, with an IPv6 address in brackets and a password percent-encoded")
	}
	e.Host, e.Port, e.Path = u.Hostname(), defaultPorts[e.Scheme], path
	if u.Port() != "" {
		if e.Port, err = address.ParsePort(u.Port()); err != nil {
			return err
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		e.BasicAuth = u.User.Username() + ":" + password
	}
	if e.Scheme == "tcp" && e.Path == "/" {
		e.Path = ""
	}
	return e.validate()
}

// cutPath splits what follows "://" before its path or query.
func cutPath(s string) (authority, path string) {
	i := strings.IndexAny(s, "/?")
	if i < 0 {
		return s, "/"
	}
	return s[:i], escapePath("/" + strings.TrimPrefix(s[i:], "/"))
}

func escapePath(path string) string { return vary.Outside(path, requests.Escape) }

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// validate checks an endpoint that has been filled in.
func (e Endpoint) validate() error {
	_, known := defaultPorts[e.Scheme]
	switch {
	case !known:
		return fmt.Errorf("the scheme %q is none of http, https, grpc, grpcs and tcp", e.Scheme)
	case !hostName.MatchString(e.Host):
		return fmt.Errorf("the host %q is neither an ASCII name nor an IP address", e.Host)
	case e.Port < 1 || e.Port > 65535:
		return fmt.Errorf("%s load needs a port from 1 to 65535, as in %[1]s://host:8080", e.Scheme)
	case e.Weight < 0 || e.Weight > MaxWeight:
		return fmt.Errorf("the weight %d is not from 1 to %d", e.Weight, MaxWeight)
	case e.Scheme == "tcp" && (e.Path != "" && e.Path != "/" || e.BasicAuth != ""):
		return errors.New("tcp load only opens connections, so it takes no path and no user")
	case e.Scheme == "tcp" && len(e.Headers)+len(e.Body) > 0:
		return errors.New("tcp load only opens connections, so it takes no header and no body")
	case !e.isHTTP() && (e.Method != "" || len(e.Requests) > 0):
		return errors.New("a method or a file of requests needs an http or https target")
	case e.isGRPC() && !methodPath.MatchString(e.Path):
		return fmt.Errorf("gRPC load needs a method, as in %s://host:port/package.Service/Method", e.Scheme)
	case e.Path != "" && (e.Path[0] != '/' || e.Path != escapePath(e.Path)):
		return errors.New("the path must start with / and hold only printable ASCII without spaces")
	}
	return nil
}

// String is the endpoint without its method, query, user and weight, fit to be shared.
func (e Endpoint) String() string {
	path, _, _ := strings.Cut(vary.Shape(e.Path, "{id}"), "?")
	switch {
	case e.Scheme != "":
		return e.Scheme + "://" + strings.ReplaceAll(e.address(), "%", "%25") + path
	case e.Port != 0:
		return e.address() + path
	default:
		return path
	}
}

func (e Endpoint) address() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }
func (e Endpoint) weight() int     { return cmp.Or(e.Weight, 1) }
func (e Endpoint) isHTTP() bool    { return e.Scheme == "http" || e.Scheme == "https" }
func (e Endpoint) isGRPC() bool    { return e.Scheme == "grpc" || e.Scheme == "grpcs" }
func (e Endpoint) isTLS() bool     { return e.Scheme == "https" || e.Scheme == "grpcs" }

// authority is the Host header that a browser would send.
func (e Endpoint) authority() string {
	e.Host, _, _ = strings.Cut(e.Host, "%")
	if e.isHTTP() {
		return strings.TrimSuffix(e.address(), ":"+strconv.Itoa(defaultPorts[e.Scheme]))
	}
	return e.address()
}
