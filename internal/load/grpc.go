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

// A grpcRoute sends one message to a method, and reads replies until the call ends.
type grpcRoute struct {
	lanes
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

func newGRPCRoute(config Config, d *dialer, target Target) *grpcRoute {
	r := &grpcRoute{config: config, dialer: d, authority: config.authority(target)}
	r.newLane, r.singleUse = func() lane { return r.lane() }, config.NewConnections
	return r
}

func (r *grpcRoute) add(ctx context.Context, target Target) error {
	call := grpcCall{method: target.Path, metadata: metadata.MD{}}
	for _, header := range r.config.headers(target) {
		if !strings.EqualFold(header.Name, "User-Agent") {
			call.metadata.Append(header.Name, header.Value)
		}
	}
	method, err := r.describe(metadata.NewOutgoingContext(ctx, call.metadata), target.Path)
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

func (r *grpcRoute) describe(ctx context.Context, path string) (method, error) {
	if len(r.config.Protoset) > 0 {
		return methodInProtoset(r.config.Protoset, path)
	}
	ctx, cancel := context.WithTimeout(ctx, r.config.timeout())
	defer cancel()
	l := r.lane()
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
