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
	r.newConn, r.singleUse = func() sharedConn { return r.sharedConn() }, config.NewConnections
	return r
}

func (r *grpcTransport) add(ctx context.Context, endpoint Endpoint) error {
	call := grpcCall{method: endpoint.Path, metadata: metadata.MD{}}
	for _, header := range r.config.headers(endpoint) {
		if !strings.EqualFold(header.Name, "User-Agent") {
			call.metadata.Append(header.Name, header.Value)
		}
	}
	method, err := r.describe(metadata.NewOutgoingContext(ctx, call.metadata), endpoint.Path)
	if err != nil {
		return err
	}
	message, err := method.encode(r.config.Body)
	if err != nil {
		return err
	}
	call.message = mem.BufferSlice{mem.SliceBuffer(message)}
	call.stream.ServerStreams = method.IsStreamingServer()
	r.calls = append(r.calls, call)
	return nil
}

func (r *grpcTransport) describe(ctx context.Context, path string) (method, error) {
	if len(r.config.Protoset) > 0 {
		return methodInProtoset(r.config.Protoset, path)
	}
	ctx, cancel := context.WithTimeout(ctx, r.config.timeout())
	defer cancel()
	l := r.sharedConn()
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
