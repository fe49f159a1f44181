package load

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/probebench/probebench/internal/vary"
)

// A grpcTransport sends one message to a method, and reads replies until the call ends.
type grpcTransport struct {
	sharedConns
	config           Config
	dialer           *dialer
	authority, agent string
	calls            []grpcCall
}

type grpcCall struct {
	*message
	described method
	stream    grpc.StreamDesc
	// These are made once, if nothing varies.
	metadata metadata.MD
	encoded  mem.BufferSlice
}

func newGRPCTransport(config Config, d *dialer, endpoint Endpoint) *grpcTransport {
	agent, _ := valueOf(config.requestOf(endpoint).Headers, "User-Agent")
	r := &grpcTransport{config: config, dialer: d, authority: config.authority(endpoint), agent: cmp.Or(agent, userAgent)}
	r.newConn, r.singleUse = func() sharedConn { return r.connect() }, config.NewConnections
	return r
}

func (t *grpcTransport) add(ctx context.Context, m *message) (_ int, err error) {
	call := grpcCall{message: m}
	if call.described, err = t.describe(metadata.NewOutgoingContext(ctx, m.metadata(sampleDraw())), m.path.Fill(nil)); err == nil {
		err = call.described.check(m.body)
	}
	if err != nil {
		return 0, err
	}
	if call.stream.ServerStreams = call.described.IsStreamingServer(); !m.varies() {
		call.metadata, call.encoded, err = call.fill(nil)
	}
	t.calls = append(t.calls, call)
	return len(t.calls) - 1, err
}

func (c *grpcCall) fill(draw *vary.Draw) (metadata.MD, mem.BufferSlice, error) {
	if c.encoded != nil {
		return c.metadata, c.encoded, nil
	}
	encoded, err := c.described.encode(c.body.Append(nil, draw))
	return c.message.metadata(draw), mem.BufferSlice{mem.SliceBuffer(encoded)}, err
}

func (m *message) metadata(draw *vary.Draw) metadata.MD {
	pairs := metadata.MD{}
	for _, header := range m.headers {
		if !strings.EqualFold(header.name, "User-Agent") {
			pairs.Append(header.name, header.value.Fill(draw))
		}
	}
	return pairs
}

func (t *grpcTransport) describe(ctx context.Context, path string) (method, error) {
	if len(t.config.Protoset) > 0 {
		return methodInProtoset(t.config.Protoset, path)
	}
	ctx, cancel := context.WithTimeout(ctx, t.config.timeout())
	defer cancel()
	l := t.connect()
	defer l.close()
	if l.conn == nil {
		return method{}, l.lastError()
	}
	m, err := methodByReflection(ctx, l.conn, path)
	if grpcstatus.Code(err) == codes.Unavailable {
		return method{}, fmt.Errorf("no gRPC server answered; check the port, and whether it needs grpc:// or grpcs://: %w", cmp.Or(l.lastError(), err))
	}
	return m, err
}
