package targets

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const urlForms = "write http://host:port/path, https://…, tcp://host:port, grpc://host:port[/service] or grpcs://…"

var urlSchemes = map[string]Request{
	"http":  {Handler: HTTPGet, Port: 80},
	"https": {Handler: HTTPGet, Port: 443, TLS: true},
	"tcp":   {Handler: TCPSocket},
	"grpc":  {Handler: GRPC},
	"grpcs": {Handler: GRPC, Port: 443, TLS: true},
}

// ParseURL makes a liveness probe with the default settings out of
// http(s)://host[:port][/path], tcp://host:port or grpc(s)://host:port[/service].
func ParseURL(raw string) (Probe, error) {
	raw = strings.TrimSpace(raw)
	request, err := urlRequest(raw)
	if err != nil {
		return Probe{}, fmt.Errorf("target %q: %w", withoutSecrets(raw), err)
	}
	return Probe{
		Kind: KindURL, Workload: net.JoinHostPort(request.Host, strconv.Itoa(request.Port)),
		Container: Container{Roles: []Role{Liveness}},
		Role:      Liveness, Request: request, Settings: DefaultSettings(),
	}, nil
}

// withoutSecrets hides the user and the query.
func withoutSecrets(raw string) string {
	if at := strings.LastIndex(raw, "@"); at >= 0 {
		scheme, _, found := strings.Cut(raw[:at], "://")
		if raw = "…" + raw[at:]; found {
			raw = scheme + "://" + raw
		}
	}
	shown, _, _ := strings.Cut(raw, "?")
	return shown
}

func urlRequest(raw string) (Request, error) {
	scheme, rest, found := strings.Cut(raw, "://")
	if !found {
		return Request{}, errors.New("it has no scheme; " + urlForms)
	}
	request, known := urlSchemes[strings.ToLower(scheme)]
	if !known {
		return Request{}, errors.New("no probe has that scheme; " + urlForms)
	}
	rest, _, _ = strings.Cut(rest, "#")
	authority, path := rest, ""
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		authority, path = rest[:end], rest[end:]
	}
	if err := request.setAddress(authority); err != nil {
		return Request{}, err
	}
	switch name := strings.Trim(path, "/"); {
	case request.Handler == HTTPGet:
		request.Path = "/" + strings.TrimPrefix(path, "/")
	case request.Handler == TCPSocket && name != "":
		return Request{}, errors.New("a TCP probe only connects, so it takes no path")
	case strings.Contains(name, "?"):
		return Request{}, errors.New("a gRPC probe takes a service name, but no query")
	default:
		request.Service = name
	}
	return request, nil
}

func (r *Request) setAddress(authority string) error {
	if strings.Contains(authority, "@") {
		return errors.New("the kubelet sends no user or password from a URL; use --probe-header 'Authorization: Basic …'")
	}
	if strings.Count(authority, ":") > 1 && !strings.HasPrefix(authority, "[") {
		return errors.New("an IPv6 address needs brackets, as in [::1]:8080")
	}
	address, err := url.Parse("//" + authority)
	if err != nil {
		return errors.New("the host or the port is malformed; the port must be a number")
	}
	if r.Host = address.Hostname(); r.Host == "" {
		return errors.New("it has no host; for this machine, write 127.0.0.1")
	}
	if address.Port() == "" {
		if r.Port == 0 {
			return errors.New("it has no port, and its scheme has no default one")
		}
		return nil
	}
	if r.Port, err = strconv.Atoi(address.Port()); err != nil || !validPort(r.Port) {
		return fmt.Errorf("port %s is not between 1 and 65535", address.Port())
	}
	return nil
}
