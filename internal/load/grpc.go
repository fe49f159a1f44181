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
)

// A grpcTransport sends one message to a method, and reads replies until the call ends.
type grpcTransport struct {
	sharedConns
	config    Config
	dialer    *dialer
	authority string
	calls     []grpcCall
}

type grpcCall struct {
	method   string
	stream   grpc.StreamDesc
	metadata metadata.MD
	message  mem.BufferSlice
}

func newGRPCTransport(config Config, d *dialer, endpoint Endpoint) *grpcTransport {
	r := &grpcTransport{config: config, dialer: d, authority: config.authority(endpoint)}
	r.newConn, r.singleUse = func() sharedConn { return r.connect() }, config.NewConnections
	return r
}

func (t *grpcTransport) add(ctx context.Context, endpoint Endpoint) error {
	call := grpcCall{method: endpoint.Path, metadata: metadata.MD{}}
	for _, header := range t.config.headers(endpoint) {
		if !strings.EqualFold(header.Name, "User-Agent") {
			call.metadata.Append(header.Name, header.Value)
		}
	}
	method, err := t.describe(metadata.NewOutgoingContext(ctx, call.metadata), endpoint.Path)
	if err != nil {
		return err
	}
	message, err := method.encode(t.config.Body)
	if err != nil {
		return err
	}
	call.message = mem.BufferSlice{mem.SliceBuffer(message)}
	call.stream.ServerStreams = method.IsStreamingServer()
	t.calls = append(t.calls, call)
	return nil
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
