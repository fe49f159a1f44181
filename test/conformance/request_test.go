//go:build unix

package conformance

import (
	"fmt"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

func headers(pairs ...string) []targets.Header {
	var list []targets.Header
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, targets.Header{Name: pairs[i], Value: pairs[i+1]})
	}
	return list
}

func requestBehaviours() []behaviour {
	all := []behaviour{
		{name: "host is a name", request: targets.Request{Host: "localhost"}, server: answers(ok), want: passes},
		{name: "pod has an IPv6 address", podIP: "::1", server: answers(ok), want: passes},
		{name: "port name is not declared", request: targets.Request{PortName: "nope"}, want: discarded(prober.CauseUnknownPort)},
		{name: "port is out of range", request: targets.Request{Port: 70000}, want: discarded(prober.CauseBadRequest)},
		{name: "host cannot be parsed", request: targets.Request{Host: "a b", Port: 1}, want: discarded(prober.CauseBadRequest)},
		{
			name: "newline in a header", request: targets.Request{Headers: headers("X-Token", "a\nb")},
			server: answers(ok), want: fails(prober.CauseBadRequest),
		},
	}
	for _, path := range []string{
		"", "/healthz", "healthz", "/a?x=1&y=%2F", "/a?x=raw space", "/a?", "?x=1", "/a#fragment", "/a//b/../c", "/a%2Fb", "/a b",
		"//a/b", "https://elsewhere.invalid/a?x=1", "http://user:password@elsewhere.invalid/a", "/%zz?x=1", "/größe", "/a;b=c", "/$(VAR)", "/a\nb",
	} {
		all = append(all, behaviour{name: fmt.Sprintf("path %q", path), request: targets.Request{Path: path}, server: answers(ok), want: passes})
	}
	for name, list := range map[string][]targets.Header{
		"are sorted":               headers("Z-Last", "1", "A-First", "2"),
		"are canonicalised":        headers("x-lower-CASE", "1"),
		"are trimmed":              headers("X-Padded", "  1\t"),
		"repeat in order":          headers("X-Twice", "b", "x-twice", "a"),
		"repeat cookies":           headers("Cookie", "a=1", "Cookie", "b=2"),
		"may be empty":             headers("X-Empty", ""),
		"replace User-Agent":       headers("User-Agent", "mine"),
		"remove User-Agent":        headers("User-Agent", ""),
		"send one User-Agent":      headers("User-Agent", "first", "User-Agent", "second"),
		"replace Accept":           headers("accept", "text/plain"),
		"remove Accept":            headers("Accept", "", "Accept", "text/plain"),
		"keep a later empty one":   headers("Accept", "text/plain", "Accept", ""),
		"replace Host":             headers("Host", "shop.invalid"),
		"have an empty Host":       headers("Host", ""),
		"have an illegal Host":     headers("Host", "a b/c"),
		"drop Content-Length":      headers("Content-Length", "5"),
		"drop Transfer-Encoding":   headers("Transfer-Encoding", "chunked"),
		"ask for keep-alive":       headers("Connection", "keep-alive"),
		"ask for close":            headers("Connection", "close"),
		"ask for gzip":             headers("Accept-Encoding", "gzip"),
		"do not expand a variable": headers("X-Token", "$(TOKEN)"),
	} {
		all = append(all, behaviour{name: "headers " + name, request: targets.Request{Headers: list}, server: answers(ok), want: passes})
	}
	return all
}
