package load

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

// maxReflectedFiles bounds the search, in case a server lists imports without end.
const maxReflectedFiles = 2000

// methodByReflection asks the server to describe a method. Both versions of the
// reflection service have the same messages, and many servers only the older.
// The health service is known without it.
func methodByReflection(ctx context.Context, conn *grpc.ClientConn, path string) (method, error) {
	service, _ := splitMethod(path)
	for _, version := range []string{"v1", "v1alpha"} {
		stream, err := conn.NewStream(ctx, &reflectionpb.ServerReflection_ServiceDesc.Streams[0],
			"/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo")
		r := reflector{stream: stream, known: map[string]bool{}}
		if err == nil {
			err = r.collect(service)
		}
		if err == nil {
			return findMethod(&r.set, path)
		}
		if grpcstatus.Code(err) != codes.Unimplemented {
			return method{}, fmt.Errorf("gRPC reflection: %w", err)
		}
	}
	if service == healthpb.Health_ServiceDesc.ServiceName {
		file := protodesc.ToFileDescriptorProto(healthpb.File_grpc_health_v1_health_proto)
		return findMethod(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{file}}, path)
	}
	return method{}, errors.New("the server has no gRPC reflection: describe the service with --protoset")
}

// A reflector collects the files that describe a service.
type reflector struct {
	stream grpc.ClientStream
	set    descriptorpb.FileDescriptorSet
	known  map[string]bool
	// imports are the files that may still have to be asked for.
	imports []string
}

func (r *reflector) collect(service string) error {
	_, err := r.ask(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service},
	})
	if err != nil {
		return err
	}
	if len(r.set.File) == 0 {
		return r.noSuchService(service)
	}
	for len(r.imports) > 0 && len(r.set.File) < maxReflectedFiles {
		name := r.imports[0]
		if r.imports = r.imports[1:]; r.known[name] {
			continue
		}
		_, err := r.ask(&reflectionpb.ServerReflectionRequest{
			MessageRequest: &reflectionpb.ServerReflectionRequest_FileByFilename{FileByFilename: name},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reflector) noSuchService(service string) error {
	response, err := r.ask(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{},
	})
	if err != nil {
		return err
	}
	var names []string
	for _, s := range response.GetListServicesResponse().GetService() {
		names = append(names, s.GetName())
	}
	return noSuch("service", service, names)
}

// ask makes one request, and keeps the files in its response.
func (r *reflector) ask(request *reflectionpb.ServerReflectionRequest) (*reflectionpb.ServerReflectionResponse, error) {
	// RecvMsg reports what made SendMsg fail.
	_ = r.stream.SendMsg(request)
	var response reflectionpb.ServerReflectionResponse
	if err := r.stream.RecvMsg(&response); err != nil {
		return nil, err
	}
	for _, encoded := range response.GetFileDescriptorResponse().GetFileDescriptorProto() {
		var file descriptorpb.FileDescriptorProto
		if err := proto.Unmarshal(encoded, &file); err != nil {
			return nil, err
		}
		if !r.known[file.GetName()] {
			r.known[file.GetName()] = true
			r.set.File = append(r.set.File, &file)
			r.imports = append(r.imports, file.GetDependency()...)
		}
	}
	return &response, nil
}
