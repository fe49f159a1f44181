package prober

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"time"
)

const (
	maxRequests         = 10
	tlsHandshakeTimeout = 10 * time.Second
	// oldMaxInformational is how many 1xx responses Go skipped before 1.24.
	oldMaxInformational = 5

	// Go words a timeout in several ways, by a race. These are the usual ones.
	lateHeaders = "context deadline exceeded (Client.Timeout exceeded while awaiting headers)"
	lateBody    = "context deadline exceeded (Client.Timeout or context cancellation while reading body)"

	redirectWarning = "Probe terminated redirects, Response body: "
)

var errRedirectLoop = fmt.Errorf("stopped after %d redirects", maxRequests)

// badRequestPhrases are from the errors of a request that net/http will not send.
var badRequestPhrases = []string{
	"net/http: invalid header field", "can't write control character", "http: no Host", "invalid Host header",
	"invalid Connection request header", "invalid Upgrade request header", "invalid Transfer-Encoding request header",
}

// An httpExchange is the chain of requests that one attempt makes.
type httpExchange struct {
	*attempt
	first, latest *http.Request
}

func probeHTTP(ctx context.Context, a *attempt) Result {
	request, err := a.httpRequest(httptrace.WithClientTrace(ctx, a.httpTrace()))
	if err != nil {
		return redactedResult(Discarded, CauseBadRequest, err.Error(), redactURLError(err, a.prober.Endpoint(a.request)))
	}
	transport := a.httpTransport(ctx)
	defer transport.CloseIdleConnections()
	exchange := &httpExchange{attempt: a, first: request, latest: request}
	client := &http.Client{Transport: transport, CheckRedirect: exchange.checkRedirect}

	response, err := client.Do(request)
	if err != nil {
		return exchange.unanswered(ctx, err)
	}
	defer response.Body.Close()
	a.reach(&a.timing.Answered)
	result := judgeResponse(ctx, response)
	result.Status = response.StatusCode
	a.finish(true)
	return result
}

// httpTransport is the kubelet's, but serves one attempt, so that it can say
// what happened to that attempt's connections.
func (a *attempt) httpTransport(ctx context.Context) *http.Transport {
	transport := &http.Transport{
		// net/http would let a dial outlive its request.
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			// Each hop has its own connection. Only now has the last one's body been read.
			a.wire.forget()
			conn, err := a.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
		DisableKeepAlives:  true,
		DisableCompression: true,
		Protocols:          new(http.Protocols),
	}
	if a.request.H2C {
		transport.Protocols.SetUnencryptedHTTP2(true)
		return transport
	}
	transport.Protocols.SetHTTP1(true)
	transport.Protocols.SetHTTP2(true)
	transport.TLSClientConfig = a.kubelet.tlsConfig()
	transport.TLSHandshakeTimeout = tlsHandshakeTimeout
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second, PingTimeout: 15 * time.Second}
	return transport
}

func (a *attempt) httpTrace() *httptrace.ClientTrace {
	trace := &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			if err == nil && a.request.TLS {
				a.reach(&a.timing.Secured)
			}
		},
	}
	if a.kubelet.minor < sinceGo124 {
		informational := 0
		trace.GetConn = func(string) { informational = 0 }
		trace.Got1xxResponse = func(int, textproto.MIMEHeader) error {
			if informational++; informational > oldMaxInformational {
				return errors.New("net/http: too many 1xx informational responses")
			}
			return nil
		}
	}
	return trace
}

func (e *httpExchange) checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case next.URL.Hostname() != e.first.URL.Hostname():
		return http.ErrUseLastResponse
	case len(via) >= maxRequests:
		return errRedirectLoop
	}
	e.latest = next
	return nil
}

// unanswered is the failure of an exchange that got no final response.
func (e *httpExchange) unanswered(ctx context.Context, err error) Result {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		failed = &url.Error{Op: "Get", URL: e.latest.URL.Redacted(), Err: err}
	}
	observed := e.wire.evidence()
	var cause Cause
	switch {
	case isAny(observed.err, refusedErrors):
		failed.Err = observed.err
		cause = e.cause(observed)
	case ended(ctx) != nil:
		failed.Err = errors.New(lateHeaders)
		cause = CauseTimeout
	default:
		cause = e.cause(evidence{greeting: observed.greeting, err: failed.Err})
	}
	shown := e.prober.Endpoint(e.request)
	if e.latest != e.first {
		shown = redactLocation(failed.URL)
	}
	result := redactedResult(Failure, cause, failed.Error(), redactURLError(failed, shown))
	if (cause == CauseTimeout || cause == CauseClosed) && observed.greeting == "" && e.triesTLSOnOwnPort() {
		// Servers such as gunicorn and uWSGI meet a handshake with silence, or hang up.
		result.Cause = CauseRedirectToTLS
	}
	return result
}

// triesTLSOnOwnPort says that a plain port has redirected to itself with HTTPS.
func (e *httpExchange) triesTLSOnOwnPort() bool {
	return !e.request.TLS && e.latest.URL.Scheme == "https" && e.latest.URL.Host == e.first.URL.Host
}

func (e *httpExchange) cause(observed evidence) Cause {
	text, redirected := observed.err.Error(), e.latest != e.first
	switch {
	case errors.Is(observed.err, errRedirectLoop), strings.HasPrefix(text, "failed to parse Location header"),
		redirected && strings.HasPrefix(text, "unsupported protocol scheme"):
		return CauseRedirectLoop
	case containsAny(text, badRequestPhrases):
		return CauseBadRequest
	}
	secure := e.latest.URL.Scheme == "https"
	cause := observed.cause(secure)
	if secure && !e.request.TLS && (cause == CauseServerPlain || cause == CauseRefused) {
		return CauseRedirectToTLS
	}
	return cause
}

// judgeResponse reads the body before it looks at the status, as the kubelet
// does. So a broken body discards even a 500.
func judgeResponse(ctx context.Context, response *http.Response) Result {
	var body []byte
	// The kubelet would wait on an upgraded connection without end, and then fail it.
	if response.StatusCode != http.StatusSwitchingProtocols {
		var err error
		body, err = io.ReadAll(io.LimitReader(response.Body, outputLimit))
		if err != nil && ended(ctx) != nil {
			return plainResult(Discarded, CauseBodyTimeout, lateBody)
		} else if err != nil {
			return redactedResult(Discarded, CauseBodyBroken, err.Error(), redactError(err.Error()))
		}
	}
	switch status := response.StatusCode; {
	case status >= 200 && status < 300:
		return Result{Outcome: Success, Message: string(body)}
	case status >= 300 && status < 400 && len(body) == 0:
		return plainResult(Warning, CauseRedirect, redirectWarning)
	case status >= 300 && status < 400:
		return redactedResult(Warning, CauseRedirect, redirectWarning+string(body), redirectWarning+withheld)
	default:
		cause := CauseStatus
		if status == http.StatusBadRequest && response.TLS == nil && asksForTLS(string(body)) {
			cause = CauseServerTLS
		}
		return plainResult(Failure, cause, fmt.Sprintf("HTTP probe failed with statuscode: %d", status))
	}
}
