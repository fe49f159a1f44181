package prober

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/samber/lo"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// deadlineSlack allows for a server that enforces the call's deadline a little early.
const deadlineSlack = 20 * time.Millisecond

func probeGRPC(ctx context.Context, a *attempt) Result {
	client, err := a.grpcClient(ctx)
	if err != nil {
		return plainResult(Failure, CauseBadRequest, fmt.Sprintf("error: failed to connect service at %q: %v", a.address, err))
	}
	defer client.Close()
	if a.kubelet.minor < sinceLazyDial {
		if cause := a.connectGRPC(ctx, client); cause != "" {
			return plainResult(Failure, cause,
				fmt.Sprintf("timeout: failed to connect service %q within %v: %v", a.address, a.timeout, context.DeadlineExceeded))
		}
		a.wire.forget()
	}
	reply, err := grpc_health_v1.NewHealthClient(client).Check(metadata.NewOutgoingContext(ctx, nil),
		&grpc_health_v1.HealthCheckRequest{Service: a.request.Service})
	result := a.judgeHealth(reply.GetStatus(), err)
	if a.kubelet.minor >= sinceLazyDial && status.Code(err) == codes.Unavailable {
		result = a.unavailable(client, result.Cause, status.Convert(err).Message())
	}
	a.finish(!result.TimedOut)
	return result
}

func (a *attempt) grpcClient(ctx context.Context) (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if a.request.TLS {
		security = watchedTLS{credentials.NewTLS(a.kubelet.tlsConfig()), a}
	}
	target := url.URL{Scheme: "passthrough", Path: "/" + a.address}
	return grpc.NewClient(target.String(),
		grpc.WithUserAgent(a.kubelet.userAgent()),
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(dialing context.Context, address string) (net.Conn, error) {
			dialing, cancel := context.WithCancel(dialing)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			conn, err := a.dial(dialing, address)
			if err != nil {
				return nil, err
			}
			return conn, nil
		}))
}

// connectGRPC blocks and redials as kubelets before 1.38 do, and returns the cause if
// it gives up. Past the probe's timeout it waits only for a silent server.
func (a *attempt) connectGRPC(ctx context.Context, client *grpc.ClientConn) Cause {
	inTime, cancel := context.WithDeadline(ctx, a.started.Add(a.timeout))
	defer cancel()
	if awaitReady(inTime, client, func() bool { return false }) {
		return ""
	}
	rejected := func() bool { return a.rejection(client) != CauseTimeout }
	if cause := a.rejection(client); cause != CauseTimeout {
		a.finishAt(a.timeout, true)
		return cause
	}
	if awaitReady(ctx, client, rejected) {
		return ""
	}
	cause := a.rejection(client)
	a.finish(cause != CauseTimeout)
	return cause
}

func awaitReady(ctx context.Context, client *grpc.ClientConn, cannotSucceed func() bool) bool {
	for ctx.Err() == nil {
		state := client.GetState()
		switch {
		case state == connectivity.Ready:
			return true
		case cannotSucceed():
			return false
		case state == connectivity.Idle:
			client.Connect()
		}
		client.WaitForStateChange(ctx, state)
	}
	return false
}

// rejection says why the client is not connected: CauseTimeout, unless the
// server has turned it away.
func (a *attempt) rejection(client *grpc.ClientConn) Cause {
	observed := a.wire.evidence()
	// Under TLS a server that goes on to say nothing has still sent its half of the handshake.
	spoke := observed.greeting != "" && (!a.request.TLS || !isTLSRecord(observed.greeting))
	if client.GetState() != connectivity.TransientFailure || observed.err == nil && !spoke {
		return CauseTimeout
	}
	cause := observed.cause(a.request.TLS)
	if cause == CauseClosed && spoke && !strings.HasPrefix(observed.greeting, "\x00") { // An HTTP/2 frame begins with 0.
		return CauseMalformed
	}
	return cause
}

func (a *attempt) judgeHealth(health grpc_health_v1.HealthCheckResponse_ServingStatus, err error) Result {
	if err != nil {
		return a.failedCall(status.Convert(err))
	}
	cause := CauseNotServing
	switch health {
	case grpc_health_v1.HealthCheckResponse_SERVING:
		return Result{Outcome: Success, Message: "service healthy"}
	case grpc_health_v1.HealthCheckResponse_SERVICE_UNKNOWN:
		cause = CauseUnknownService
	}
	return plainResult(Failure, cause, fmt.Sprintf("service unhealthy (responded with %q)", health))
}

func (a *attempt) failedCall(failure *status.Status) Result {
	cause := CauseRPC
	if a.elapsed() > a.limit-deadlineSlack {
		cause = CauseTimeout
	}
	lead := fmt.Sprintf("error: health rpc probe failed: rpc error: code = %s desc = ", failure.Code())
	switch failure.Code() {
	case codes.DeadlineExceeded:
		return plainResult(Failure, cause, fmt.Sprintf("timeout: health rpc did not complete within %v", a.timeout))
	case codes.Unimplemented:
		cause, lead = CauseNoHealthService, "error: this server does not implement the grpc health protocol (grpc.health.v1.Health): "
	case codes.NotFound:
		cause = CauseUnknownService
	case codes.Unavailable:
		if observed := a.wire.evidence(); observed.err != nil {
			cause = observed.cause(a.request.TLS)
		}
	}
	return redactedResult(Failure, cause, lead+failure.Message(), lead+withheld)
}

// unavailable words a call that failed with that code, from the client or from the server, as kubelets from 1.38 do.
func (a *attempt) unavailable(client *grpc.ClientConn, cause Cause, message string) Result {
	if rejection := a.rejection(client); rejection != CauseTimeout {
		cause = rejection
	}
	lead := fmt.Sprintf("error: failed to connect service at %q: ", a.address)
	return redactedResult(Failure, cause, lead+message, lead+lo.Ternary(cause == CauseRefused, message, withheld))
}

// watchedTLS tells an attempt how its handshakes went, which a blocking dial hides.
type watchedTLS struct {
	credentials.TransportCredentials
	attempt *attempt
}

func (w watchedTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secure, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, conn)
	if err != nil {
		w.attempt.wire.noteError(err)
		return nil, nil, err
	}
	w.attempt.reach(&w.attempt.timing.Secured)
	return alertedConn{secure, &w.attempt.wire}, info, nil
}

func (w watchedTLS) Clone() credentials.TransportCredentials {
	return watchedTLS{w.TransportCredentials.Clone(), w.attempt}
}

// An alertedConn notes a TLS alert that follows the handshake, which is how
// TLS 1.3 asks for a client certificate.
type alertedConn struct {
	net.Conn
	wire *wire
}

func (c alertedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if isAlert(err) {
		c.wire.noteError(err)
	}
	return n, err
}
