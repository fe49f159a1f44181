//go:build unix

package conformance

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

func moved(status int, location string, headers ...string) step {
	return send(response(status, "moved", append(headers, "Location: "+location)...))
}

// chain redirects length times, each after the steps, and then answers.
func chain(length int, steps ...step) server {
	return accepting(nil, onRequest(func(target string) step {
		if hop, _ := strconv.Atoi(strings.TrimPrefix(target, "/")); hop < length {
			return do(do(steps...), moved(302, fmt.Sprint("/", hop+1)))
		}
		return send(ok)
	}))
}

// redirectsTo sends the probe on to another server, whose port fills the format.
func redirectsTo(format string, other server) server {
	return func(s *scene) int { return script(moved(302, fmt.Sprintf(format, other(s))))(s) }
}

func redirectBehaviours() []behaviour {
	custom := targets.Request{Path: "/from?x=1", Headers: headers("Host", "shop.invalid", "Authorization", "Bearer t", "X-Mine", "1", "Cookie", "a=1")}
	const samePod = "http://127.0.0.1:%d/next"
	loops := fails(prober.CauseRedirectLoop)
	all := []behaviour{
		{name: "300 with a Location", server: script(moved(300, "/next")), want: warns},
		{name: "302 to another port", server: redirectsTo(samePod, answers(ok)), want: passes},
		{name: "302 to a 500", server: redirectsTo(samePod, answers(response(500, ""))), want: fails(prober.CauseStatus)},
		{name: "302 to a closed port", server: redirectsTo(samePod, closedPort), want: fails(prober.CauseRefused)},
		{name: "302 to HTTPS", server: redirectsTo("https://127.0.0.1:%d/", https(secure())), want: passes},
		{name: "302 to HTTPS on a plain port", server: redirectsTo("https://127.0.0.1:%d/", plainHTTP), want: fails(prober.CauseRedirectToTLS)},
		{name: "302 to another IP", server: redirectsTo("http://127.0.0.2:%d/", answers(response(500, ""))), want: warns},
		{name: "302 to localhost", server: redirectsTo("http://localhost:%d/", answers(response(500, ""))), want: warns},
		{name: "302 to the Host header's name", request: custom, server: script(moved(302, "http://shop.invalid/")), want: warns},
		{name: "302 to another scheme", server: script(moved(302, "ftp://127.0.0.1/")), want: loops},
		{name: "302 that cannot be parsed", server: script(moved(302, "/%zz")), want: loops},
		{name: "302 with a large body", server: inTurn(do(send("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 9999\r\n\r\n"), hold), send(ok)), want: passes},
		{name: "relative hop keeps headers", request: custom, server: inTurn(moved(302, "/next"), send(ok)), want: passes},
		{name: "absolute hop drops Host", request: custom, server: redirectsTo(samePod, answers(ok)), want: passes},
		{name: "hop stores no cookie", server: inTurn(moved(302, "/next", "Set-Cookie: s=1"), send(ok)), want: passes},
		{name: "chain of 9", server: chain(9), want: passes},
		{name: "chain of 10", server: chain(10), want: loops},
		{name: "redirect loop", server: script(moved(302, "/")), want: loops},
	}
	for _, status := range []int{301, 302, 303, 307, 308} {
		all = append(all, behaviour{name: fmt.Sprint(status, " to a relative path"), server: inTurn(moved(status, "next"), send(ok)), want: passes})
	}
	return all
}
