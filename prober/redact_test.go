package prober_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const secret = "s3cr3t"

func command(words ...string) targets.Request {
	return targets.Request{Handler: targets.Exec, Command: words, Env: map[string]string{"TOKEN": secret}}
}

func executes(execution prober.Execution) prober.Prober {
	return prober.Prober{Exec: func(context.Context, []string, time.Duration) (prober.Execution, error) { return execution, nil }}
}

func wantWithheld(t *testing.T, got prober.Result, summary string) {
	t.Helper()
	_, event := got.Redacted().Event(targets.Liveness, "")
	if !strings.Contains(got.Message, secret) || strings.Contains(got.Summary+event, secret) || !strings.HasSuffix(got.Summary, summary) {
		t.Errorf("message %q\nsummary %q\n   want %q", got.Message, got.Summary, summary)
	}
}

func TestSummaryWithholdsWhatAServerSent(t *testing.T) {
	t.Parallel()
	const ok, found = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 302 Found\r\nLocation: "
	const chunked = ok + "Transfer-Encoding: chunked\r\n\r\n"
	for response, summary := range map[string]string{
		ok + "\r\ns3cr3t":                             "",
		"HTTP/1.1 300 Choose\r\n\r\ns3cr3t":           "Probe terminated redirects, Response body: …",
		"s3cr3t\r\n\r\n":                              "malformed HTTP response …",
		"HTTP/1.1 s3cr3t\r\n\r\n":                     "malformed HTTP status code …",
		ok + "s3cr3t\r\n\r\n":                         "missing colon: …",
		ok + " s3cr3t\r\n\r\n":                        "initial line: …",
		ok + "X: s3cr3t\x00\r\n\r\n":                  "header line: …",
		ok + "Content-Length: s3cr3t\r\n\r\n":         "bad Content-Length …",
		ok + "Transfer-Encoding: s3cr3t\r\n\r\n":      "unsupported transfer encoding: …",
		chunked + "0\r\ns3cr3t\r\n\r\n":               "missing colon: …",
		found + "/%zz?s3cr3t\r\n\r\n":                 "failed to parse Location header …",
		found + "/login;s3cr3t?s3cr3t#s3cr3t\r\n\r\n": `Get "/login": stopped after 10 redirects`,
		found + "http://s3cr3t:x@192.0.2.1/a\r\n\r\n": `Get "http://192.0.2.1/a": stopped after 10 redirects`,
	} {
		pod := rawPod(t, func(conn net.Conn) { _, _ = io.WriteString(conn, response) })
		wantWithheld(t, sample(t, pod, httpGet, ample, ample), summary)
	}
}

func TestSummaryWithholdsTheQueryOfAFailedHop(t *testing.T) {
	t.Parallel()
	var redirected atomic.Bool
	pod := rawPod(t, func(conn net.Conn) {
		if !redirected.Swap(true) {
			_, _ = io.WriteString(conn, "HTTP/1.1 302 Found\r\nLocation: /login?token=s3cr3t\r\n\r\n")
		}
	})
	wantWithheld(t, sample(t, pod, httpGet, ample, ample), `Get "http://192.0.2.1:8080/login": EOF`)
}

func TestSummaryWithholdsAGRPCDescription(t *testing.T) {
	t.Parallel()
	for code, summary := range map[codes.Code]string{codes.Internal: "code = Internal desc = …", codes.Unimplemented: "(grpc.health.v1.Health): …"} {
		pod := grpcPod(t, listen(t), false, func(context.Context) error { return status.Error(code, secret) })
		wantWithheld(t, sample(t, pod, grpcCheck, ample, ample), summary)
	}
}

func TestSummaryWithholdsACommand(t *testing.T) {
	t.Parallel()
	missing := prober.Execution{StartError: errors.New(`exec: "s3cr3t": executable file not found in $PATH`)}
	for summary, test := range map[string]struct {
		request   targets.Request
		execution prober.Execution
	}{
		"":                {command("check"), prober.Execution{Output: secret}},
		"(exit status 3)": {command("check"), prober.Execution{Output: secret, ExitStatus: 3}},
		`command timed out: "check …" timed out after 1s`:   {command("check", "$(TOKEN)"), prober.Execution{TimedOut: true}},
		`command timed out: "$(TOKEN)" timed out after 1s`:  {command("$(TOKEN)"), prober.Execution{TimedOut: true}},
		`cannot start "check": executable file not found`:   {command("check -p s3cr3t"), missing},
		`cannot start "TOKEN=…": executable file not found`: {command("TOKEN=s3cr3t", "check"), missing},
	} {
		wantWithheld(t, sample(t, executes(test.execution), test.request, time.Second, ample), summary)
	}
}

func TestEndpoint(t *testing.T) {
	t.Parallel()
	for endpoint, request := range map[string]targets.Request{
		"https://192.0.2.1:8080/healthz": httpsGet,
		"http://[::1]:80/a?b":            {Handler: targets.HTTPGet, Host: "::1", Port: 80, Path: "//user:s3cr3t@host/a?b"},
		"192.0.2.1:8080":                 grpcCheck,
		"192.0.2.1:web":                  {Handler: targets.TCPSocket, PortName: "web"},
		"check":                          command("check", secret),
	} {
		if got := podWith(nil).Endpoint(request); got != endpoint {
			t.Errorf("got %q, want %q", got, endpoint)
		}
	}
}
