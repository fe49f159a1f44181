package load

import (
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/net/http2"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

var (
	errNoHTTP2   = errors.New("the server does not offer HTTP/2")
	errBadStatus = errors.New("the status is not a number of three digits")
)

// A classedError carries its class, where classify could not work that out from the error alone.
type classedError struct {
	class report.LoadError
	error
}

// classify names the class of an error, or else returns fallback.
func classify(err error, fallback report.LoadError) report.LoadError {
	if classed, ok := errors.AsType[*classedError](err); ok {
		return classed.class
	}
	if fault, ok := errors.AsType[*prober.FaultError](err); ok && fault.Tunnel {
		return report.LoadTunnel
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errnoClasses[errno] != "" {
		return errnoClasses[errno]
	}
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return report.LoadTimeout
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		// In TLS 1.3 the demand for a client certificate comes after the handshake.
		return report.LoadTLS
	}
	if _, streamReset := errors.AsType[http2.StreamError](err); streamReset || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe) {
		return report.LoadReset
	}
	return fallback
}

// notSent is the outcome of a request that found no connection.
func notSent(err error) outcome { return outcome{failure: classify(err, report.LoadOther), cause: err} }

// unanswered is the outcome of a request that was written. A tunnel reports a
// refused connection only after the write, so a refusal counts as not sent.
func unanswered(err error) outcome {
	class := classify(err, report.LoadProtocol)
	return outcome{failure: class, cause: err, sent: class != report.LoadRefused}
}
