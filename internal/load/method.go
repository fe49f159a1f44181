package load

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/samber/lo"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/probebench/probebench/internal/vary"
)

// A method is a gRPC method, with the types that its request may hold.
type method struct {
	protoreflect.MethodDescriptor
	types *dynamicpb.Types
}

func splitMethod(path string) (service, name string) {
	service, name, _ = strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return service, name
}

func methodInProtoset(protoset []byte, path string) (method, error) {
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(protoset, &set); err != nil || len(set.GetFile()) == 0 {
		return method{}, errors.New("the protoset is not a FileDescriptorSet: make one with protoc --include_imports --descriptor_set_out")
	}
	return findMethod(&set, path)
}

func findMethod(set *descriptorpb.FileDescriptorSet, path string) (method, error) {
	// Servers often cannot supply imports that hold only options.
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
	if err != nil {
		return method{}, fmt.Errorf("read the service's description: %w", err)
	}
	serviceName, name := splitMethod(path)
	found, _ := files.FindDescriptorByName(protoreflect.FullName(serviceName))
	service, ok := found.(protoreflect.ServiceDescriptor)
	if !ok {
		var services []string
		for _, file := range set.GetFile() {
			for _, s := range file.GetService() {
				services = append(services, strings.TrimPrefix(file.GetPackage()+"."+s.GetName(), "."))
			}
		}
		return method{}, noSuch("service", serviceName, services)
	}
	m := service.Methods().ByName(protoreflect.Name(name))
	switch {
	case m == nil:
		return method{}, noSuch("method", name, namesOf(service.Methods()))
	case m.Input().IsPlaceholder():
		return method{}, fmt.Errorf("the request type %s is not described: give a protoset made with protoc --include_imports", m.Input().FullName())
	}
	return method{m, dynamicpb.NewTypes(files)}, nil
}

func noSuch(kind, name string, known []string) error {
	return fmt.Errorf("there is no %s %s among [%s]", kind, name, strings.Join(known, ", "))
}

func namesOf[D protoreflect.Descriptor](list interface {
	Len() int
	Get(int) D
}) []string {
	names := make([]string, list.Len())
	for i := range names {
		names[i] = string(list.Get(i).Name())
	}
	return names
}

// byteOrderMark starts the UTF-8 files of some Windows editors.
var byteOrderMark = []byte("\ufeff")

// jsonProblem picks from protojson's message the parts that hold no value of the body.
var jsonProblem = regexp.MustCompile(`\(line \d+:\d+\)(: (unknown field "[^"]*"|invalid value for \w+ field \w+))?|required field \S+ not set`)

// check encodes a body, with many values if those vary, since only some may not fit their field.
func (m method) check(body vary.Text) (err error) {
	draw := new(vary.Draw)
	for number := range lo.Ternary[int64](body.Varies(), 200, 1) {
		draw.Reset(0, number)
		if _, err = m.encode(body.Append(nil, draw)); err != nil {
			break
		}
	}
	return err
}

// encode turns a JSON body into the method's request. No body is an empty message.
func (m method) encode(body []byte) ([]byte, error) {
	if body = bytes.TrimPrefix(body, byteOrderMark); len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}")
	}
	message := dynamicpb.NewMessage(m.Input())
	if err := (protojson.UnmarshalOptions{Resolver: m.types}).Unmarshal(body, message); err != nil {
		return nil, fmt.Errorf("the body is not JSON for %s, whose fields are [%s]%s", m.Input().FullName(),
			strings.Join(namesOf(m.Input().Fields()), ", "), strings.TrimSuffix(" "+jsonProblem.FindString(err.Error()), " "))
	}
	return proto.Marshal(message)
}
