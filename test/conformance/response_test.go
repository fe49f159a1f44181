//go:build unix

package conformance

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

var (
	warns = verdict{prober.Warning, prober.CauseRedirect}

	late     = regexp.MustCompile(`(context deadline exceeded|net/http: request canceled( while waiting for connection)?|dial tcp \S+ \d>: i/o timeout)( \(Client.Timeout exceeded while awaiting headers\))?$`)
	lateBody = regexp.MustCompile(`(context deadline exceeded|net/http: request canceled)( \(Client.Timeout or context cancellation while reading body\))?$`)
	// alertPrefix comes with an alert that overtakes the request.
	alertPrefix = regexp.MustCompile(`(readLoopPeekFailLocked: )?remote error`)
	// anyError leaves only the URL to compare.
	anyError = regexp.MustCompile(`": .*$`)
)

const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"

// cutShort promises a megabyte, and sends only length bytes of it.
func cutShort(status, length int) step {
	return send(fmt.Sprintf("HTTP/1.1 %d Text\r\nContent-Length: 1000000\r\n\r\n%s", status, strings.Repeat("x", length)))
}

func statusBehaviours() []behaviour {
	const upgrade = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	all := []behaviour{
		{name: "100, then 200", server: answers("HTTP/1.1 100 Continue\r\n\r\n" + ok), want: passes},
		{name: "103, then 200", server: answers("HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + ok), want: passes},
		{name: "many 102s, then 200", server: answers(strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 200) + ok), want: passes},
		{name: "100, then close", server: answers("HTTP/1.1 100 Continue\r\n\r\n"), want: fails(prober.CauseClosed)},
		{name: "101 held open", server: script(send(upgrade), pause(2.5)), timeout: time.Second, want: fails(prober.CauseStatus)},
		{name: "close without a reply", server: script(), want: fails(prober.CauseClosed)},
		{name: "reset without a reply", server: script(reset), want: fails(prober.CauseClosed)},
		{name: "port closed", server: closedPort, want: fails(prober.CauseRefused)},
	}
	for want, statuses := range map[verdict][]int{
		passes:                    {200, 204, 299},
		warns:                     {300, 301, 302, 304, 307, 399},
		fails(prober.CauseStatus): {99, 101, 400, 401, 404, 429, 500, 503, 999},
	} {
		for _, status := range statuses {
			all = append(all, behaviour{name: fmt.Sprint("status ", status), server: answers(response(status, "body")), want: want})
		}
	}
	return all
}

func bodyBehaviours() []behaviour {
	broken := discarded(prober.CauseBodyBroken)
	return []behaviour{
		{name: "chunked", server: answers(chunked + "\r\n2\r\nok\r\n0\r\n\r\n"), want: passes},
		{name: "chunked with a trailer", server: answers(chunked + "Trailer: X-Sum\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n"), want: passes},
		{name: "chunked with a length", server: answers(chunked + "Content-Length: 99\r\n\r\n2\r\nok\r\n0\r\n\r\n"), want: passes},
		{name: "body of 8 MiB", server: answers(response(200, strings.Repeat("12345678", 1<<20))), want: passes},
		{name: "body without end", server: script(send("HTTP/1.1 200 OK\r\n\r\n"), endless), want: passes},
		{name: "10240 bytes, then a stall", server: script(cutShort(200, 10240), hold), want: passes},
		{name: "10240 bytes, then a cut", server: script(cutShort(200, 10240)), want: passes},
		{name: "10239 bytes, then a cut", server: script(cutShort(200, 10239)), want: broken},
		{name: "200 cut short", server: script(cutShort(200, 2)), want: broken},
		{name: "500 cut short", server: script(cutShort(500, 2)), want: broken},
		{name: "no final chunk", server: answers(chunked + "\r\n2\r\nok\r\n"), want: broken},
		{name: "bad chunk size", server: answers(chunked + "\r\nzz\r\nok\r\n"), want: broken},
		{name: "reset in the body", server: script(cutShort(200, 2), pause(0.3), reset), timeout: time.Second, want: broken},
		{name: "HTTP 1.0 ended by close", server: answers("HTTP/1.0 200 OK\r\n\r\nok"), want: passes},
		{name: "whole body, left open", server: script(send(ok), hold), want: passes},
		{name: "surplus bytes", server: answers(ok + "surplus"), want: passes},
		{name: "invalid gzip", server: answers(response(200, "not gzip", "Content-Encoding: gzip")), want: passes},
		{name: "broken once, then 200", server: inTurn(cutShort(200, 2), send(ok)), want: passes},
		{name: "broken twice, then 503", server: inTurn(cutShort(200, 2), cutShort(200, 2), send(response(503, ""))), want: fails(prober.CauseStatus)},
	}
}

// inTurn answers each request with the next step.
func inTurn(steps ...step) server {
	return func(s *scene) int {
		turns := make(chan step, len(steps))
		for _, turn := range steps {
			turns <- turn
		}
		close(turns)
		return accepting(nil, onRequest(func(string) step {
			if turn, left := <-turns; left {
				return turn
			}
			return reset
		}))(s)
	}
}

func syntaxBehaviours() []behaviour {
	var all []behaviour
	for want, responses := range map[verdict]map[string]string{
		passes: {
			"bare line feeds":        "HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
			"no reason phrase":       "HTTP/1.1 200\r\n\r\nok",
			"folded header":          response(200, "ok", "X-Folded: a", " b"),
			"space before a colon":   response(200, "ok", "X-Spaced : a"),
			"header of 8 KiB":        response(200, "ok", "X-Long: "+strings.Repeat("x", 8<<10)),
			"two equal body lengths": response(200, "ok", "Content-Length: 2"),
		},
		fails(prober.CauseMalformed): {
			"status line hello":          "hello\r\n\r\n",
			"blank line first":           "\r\n" + ok,
			"status code abc":            "HTTP/1.1 abc OK\r\n\r\n",
			"status code 0200":           "HTTP/1.1 0200 OK\r\n\r\n",
			"version FOO":                "FOO/1.1 200 OK\r\n\r\n",
			"header without a colon":     response(200, "ok", "oops"),
			"two different body lengths": response(200, "ok", "Content-Length: 1"),
			"identity encoding":          response(200, "ok", "Transfer-Encoding: identity"),
			"header of 11 MiB":           response(200, "ok", "X-Long: "+strings.Repeat("x", 11<<20)),
		},
		fails(prober.CauseServerTLS): {
			"a TLS alert": "\x15\x03\x03\x00\x02\x02\x32",
			"nginx's 400": response(400, "<title>400 The plain HTTP request was sent to HTTPS port</title>"),
		},
	} {
		for name, text := range responses {
			all = append(all, behaviour{name: name, server: answers(text), want: want})
		}
	}
	return all
}

func timingBehaviours() []behaviour {
	all := []behaviour{{name: "headers at 0.7 of the timeout", server: script(pause(0.7), send(ok)), timeout: time.Second, want: passes}}
	for name, server := range map[string]server{
		"headers late":          script(hold),
		"headers unfinished":    script(send("HTTP/1.1 200 OK\r\nX-Half: "), hold),
		"never accepts":         neverAccepts,
		"accept queue full":     fullQueue,
		"three hops of 0.4":     chain(3, pause(0.4)),
		"302 whose body stalls": script(send("HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 9\r\n\r\n"), hold),
	} {
		all = append(all, behaviour{name: name, server: server, timeout: time.Second, racy: late, want: fails(prober.CauseTimeout)})
	}
	for name, server := range map[string]server{
		"200 whose body stalls":     script(cutShort(200, 2), hold),
		"500 whose body stalls":     script(cutShort(500, 2), hold),
		"10239 bytes, then a stall": script(cutShort(200, 10239), hold),
		"no length, left open":      script(send("HTTP/1.1 200 OK\r\n\r\nok"), hold),
		"body trickles":             script(cutShort(200, 1), pause(0.6), send("x"), pause(0.6), send("x"), hold),
	} {
		all = append(all, behaviour{name: name, server: server, timeout: time.Second, racy: lateBody, want: discarded(prober.CauseBodyTimeout)})
	}
	return all
}

func tcpBehaviours() []behaviour {
	tcp := targets.Request{Handler: targets.TCPSocket}
	return []behaviour{
		{name: "TCP accepts", request: tcp, server: accepting(nil, hold), want: passes},
		{name: "TCP closes at once", request: tcp, server: accepting(nil), want: passes},
		{name: "TCP never accepts", request: tcp, server: neverAccepts, want: passes},
		{name: "TCP over IPv6", request: tcp, podIP: "::1", server: accepting(nil, hold), want: passes},
		{name: "TCP with a host", request: targets.Request{Handler: targets.TCPSocket, Host: "localhost"}, server: accepting(nil, hold), want: passes},
		{name: "TCP port closed", request: tcp, server: closedPort, want: fails(prober.CauseRefused)},
		{name: "TCP accept queue full", request: tcp, server: fullQueue, timeout: time.Second, want: fails(prober.CauseTimeout)},
		{name: "TCP port name is not declared", request: targets.Request{Handler: targets.TCPSocket, PortName: "nope"}, want: discarded(prober.CauseUnknownPort)},
	}
}
