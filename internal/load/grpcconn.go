package load

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/probebench/probebench/internal/vary"
	"github.com/probebench/probebench/report"
)

const (
	// maxReplySize bounds memory, since grpc-go holds a whole message.
	maxReplySize = 16 << 20
	// A fixed flow-control window avoids the pings that grpc-go sends to size it.
	streamWindow = 256 << 10
)

type grpcConn struct {
	transport *grpcTransport
	conn      *grpc.ClientConn
	connError
}

func (t *grpcTransport) connect() *grpcConn {
	l := &grpcConn{transport: t}
	security := insecure.NewCredentials()
	if t.dialer.tls != nil {
		security = alreadySecured{credentials.NewTLS(nil)}
	}
	conn, err := grpc.NewClient("passthrough:///load",
		grpc.WithContextDialer(l.dial),
		grpc.WithTransportCredentials(security),
		grpc.WithAuthority(t.authority),
		grpc.WithUserAgent(t.agent),
		grpc.WithDisableRetry(),
		grpc.WithIdleTimeout(0),
		grpc.WithStaticStreamWindowSize(streamWindow),
		grpc.WithStaticConnWindowSize(clientsPerConn*streamWindow),
		grpc.WithMaxHeaderListSize(maxHeaderSize),
		grpc.WithConnectParams(grpc.ConnectParams{
			// By default an app that has come back would get no load for up to two minutes.
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, MaxDelay: 50 * time.Millisecond, Multiplier: 1},
			MinConnectTimeout: 2 * t.config.timeout(),
		}),
	)
	l.conn = conn
	l.note(err)
	return l
}

func (c *grpcConn) dial(ctx context.Context, _ string) (net.Conn, error) {
	conn, err := c.transport.dialer.connect(ctx)
	if err == nil {
		conn, err = c.transport.dialer.secure(ctx, conn)
	}
	if err != nil {
		c.note(err)
		return nil, err
	}
	return c.watch(conn), nil
}

var callOptions = []grpc.CallOption{grpc.ForceCodecV2(rawCodec{}), grpc.MaxCallRecvMsgSize(maxReplySize)}

func (c *grpcConn) send(ctx context.Context, request int, draw *vary.Draw) outcome {
	if c.conn == nil {
		return notSent(c.lastError())
	}
	call := &c.transport.calls[request]
	pairs, message, err := call.fill(draw)
	if err != nil {
		return outcome{failure: report.LoadOther, cause: err}
	}
	if len(pairs) > 0 {
		ctx = metadata.NewOutgoingContext(ctx, pairs)
	}
	stream, err := c.conn.NewStream(ctx, &call.stream, call.path.Fill(nil), callOptions...)
	if err != nil {
		return outcome{failure: c.failure(err, report.LoadProtocol)}
	}
	// RecvMsg reports what made SendMsg fail.
	_ = stream.SendMsg(&message)
	err = stream.RecvMsg(nil)
	for err == nil && call.stream.ServerStreams {
		err = stream.RecvMsg(nil)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return answered(statusGRPC)
	}
	if deadline, _ := ctx.Deadline(); time.Until(deadline) < time.Millisecond {
		// The server knows the deadline too, and may be the first to give up.
		return outcome{failure: report.LoadTimeout, sent: true}
	}
	if code := grpcstatus.Code(err); ctx.Err() == nil && cameFromServer(err, stream) {
		if code > codes.Unauthenticated {
			code = codes.Unknown
		}
		return answered(statusGRPC + status(code))
	}
	return outcome{failure: c.failure(err, report.LoadReset), sent: true}
}

// cameFromServer tells the app's own status from one that grpc-go made up for
// a broken connection. Only a status that is the whole answer has a
// content-type in its trailers; after headers, the texts are all there is to go by.
func cameFromServer(err error, stream grpc.ClientStream) bool {
	if len(stream.Trailer()) > 0 {
		return true
	}
	if header, _ := stream.Header(); header == nil {
		return false
	}
	message := grpcstatus.Convert(err).Message()
	for _, made := range []string{"grpc: ", "transport", "error reading from server", "closing transport", "connection error", "stream terminated by RST_STREAM", "unexpected EOF"} {
		if strings.HasPrefix(message, made) {
			return false
		}
	}
	return true
}

// failure is the class of a call that got no status. It returns lost if the
// connection went away for no known reason.
func (c *grpcConn) failure(err error, lost report.LoadError) report.LoadError {
	switch code := grpcstatus.Code(err); {
	case code == codes.DeadlineExceeded:
		return report.LoadTimeout
	case code != codes.Unavailable:
		return report.LoadProtocol
	case c.lastError() != nil:
		return classify(c.lastError(), report.LoadOther)
	}
	return lost
}

func (c *grpcConn) close() {
	if c.conn != nil {
		c.conn.Close()
	}
}

// alreadySecured makes grpc-go use the https scheme without a handshake, since the dialer has done that.
type alreadySecured struct {
	credentials.TransportCredentials
}

func (alreadySecured) ClientHandshake(_ context.Context, _ string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return conn, credentials.TLSInfo{CommonAuthInfo: credentials.CommonAuthInfo{SecurityLevel: credentials.PrivacyAndIntegrity}}, nil
}

// rawCodec sends a message that is already encoded, and decodes no reply.
type rawCodec struct{}

func (rawCodec) Marshal(message any) (mem.BufferSlice, error) {
	return *message.(*mem.BufferSlice), nil
}
func (rawCodec) Unmarshal(mem.BufferSlice, any) error { return nil }
func (rawCodec) Name() string                         { return "proto" }
