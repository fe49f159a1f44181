package prober

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/probebench/probebench/targets"
)

// tlsPortPhrases are from the 400 that a TLS port gives to plain HTTP.
var tlsPortPhrases = []string{
	"Client sent an HTTP request to an HTTPS server",    // Go
	"plain HTTP request was sent to HTTPS port",         // nginx
	"speaking plain HTTP to an SSL-enabled server port", // Apache
	"This combination of host and port requires TLS",    // Tomcat
}

func asksForTLS(response string) bool { return containsAny(response, tlsPortPhrases) }

func containsAny(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// isTLSRecord knows an alert or a handshake message by its type and version.
func isTLSRecord(greeting string) bool {
	return strings.HasPrefix(greeting, "\x15\x03") || strings.HasPrefix(greeting, "\x16\x03")
}

// cause says why a connection, with or without TLS, gave no answer.
func (e evidence) cause(secure bool) Cause {
	failed, isOp := errors.AsType[*net.OpError](e.err)
	switch {
	case isAny(e.err, refusedErrors):
		return CauseRefused
	case isOp && failed.Op == "dial" && !isAny(e.err, resetErrors):
		if givenUp(e.err) {
			return CauseTimeout
		}
		return CauseUnreachable
	case !secure && (isTLSRecord(e.greeting) || asksForTLS(e.greeting)):
		return CauseServerTLS
	case secure && len(e.greeting) > 1 && !isTLSRecord(e.greeting):
		return CauseServerPlain
	case givenUp(e.err):
		return CauseTimeout
	case hungUp(e.err):
		return CauseClosed
	case secure && e.err != nil && containsAny(e.err.Error(), []string{"tls: ", "ALPN"}):
		return CauseTLS
	default:
		return CauseMalformed
	}
}

func isAlert(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "remote error"
}

func givenUp(err error) bool {
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout() || errors.Is(err, context.Canceled)
}

// hangUpPhrases stand for errors that net/http does not export.
var hangUpPhrases = []string{
	"server closed idle connection", "server sent GOAWAY", "received from peer",
	"client conn is closed", "client conn could not be established", "client connection lost",
}

func hungUp(err error) bool {
	if err == nil {
		return false
	}
	return isAny(err, resetErrors) || isAny(err, []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed}) ||
		containsAny(err.Error(), hangUpPhrases)
}

const (
	// promptHangUp is how soon a TLS server gives up on plaintext.
	promptHangUp = 500 * time.Millisecond
	// tlsCheckTime bounds the handshake that confirms it.
	tlsCheckTime = 2 * time.Second
)

// mayHaveMetTLS says that a finished plaintext attempt was hung up on without
// a byte, which is all that many TLS servers do. gRPC's redials hide how soon.
func (a *attempt) mayHaveMetTLS() bool {
	soon := a.request.Handler == targets.GRPC || a.timing.Finished-a.timing.Connected < promptHangUp
	return soon && !a.request.TLS && a.wire.evidence().greeting == ""
}

func (a *attempt) serverSpeaksTLS(ctx context.Context) bool {
	check := &attempt{prober: a.prober, request: a.request, limit: min(tlsCheckTime, a.limit-a.elapsed())}
	check.handle = overNetwork(func(ctx context.Context, check *attempt) Result {
		if conn, err := check.dial(ctx, a.address); err == nil {
			secure := tls.Client(conn, a.kubelet.tlsConfig())
			defer secure.Close()
			_ = secure.HandshakeContext(ctx) // An alert proves TLS as well as a handshake does.
		}
		return Result{}
	})
	_, err := check.run(ctx)
	return err == nil && isTLSRecord(check.wire.evidence().greeting)
}
