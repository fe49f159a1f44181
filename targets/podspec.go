package targets

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/probebench/probebench/internal/manifest"
)

var roles = []Role{Startup, Liveness, Readiness}

// FromPodSpec lists the probes of a pod spec that belongs to the named
// workload, defaulted and validated as those of a manifest are.
func FromPodSpec(kind, namespace, name string, spec *corev1.PodSpec) []Probe {
	if spec == nil {
		return nil
	}
	var probes []Probe
	add := func(list string, container *corev1.Container) {
		owner := newOwner(list, container, spec)
		specs := map[Role]*corev1.Probe{
			Startup: container.StartupProbe, Liveness: container.LivenessProbe, Readiness: container.ReadinessProbe,
		}
		owner.Roles = slices.DeleteFunc(slices.Clone(roles), func(role Role) bool { return specs[role] == nil })
		for _, role := range owner.Roles {
			probe, found := owner.probe(role, specs[role])
			probe.Kind, probe.Namespace, probe.Workload = kind, namespace, name
			for _, fault := range found {
				probe.Problems = append(probe.Problems, Problem{Message: fault.describe(role)})
			}
			probes = append(probes, probe)
		}
	}
	for i := range spec.InitContainers {
		add(manifest.InitContainers, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		add(manifest.Containers, &spec.Containers[i])
	}
	for i := range spec.EphemeralContainers {
		add(manifest.EphemeralContainers, (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return probes
}

// owner is a container, as far as its probes depend on it.
type owner struct {
	Container
	// list is the pod spec's key for the container.
	list  string
	ports []corev1.ContainerPort
	env   map[string]string
}

func newOwner(list string, container *corev1.Container, pod *corev1.PodSpec) owner {
	o := owner{Container: Container{Name: container.Name}, list: list, ports: container.Ports}
	o.Sidecar = list == manifest.InitContainers &&
		container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
	o.NeverRestarts = cmp.Or(string(lo.FromPtr(container.RestartPolicy)), string(pod.RestartPolicy)) == string(corev1.RestartPolicyNever)
	o.Stop = o.stop(container, pod)
	if limit, set := container.Resources.Limits[corev1.ResourceCPU]; set {
		o.CPULimit = limit.String()
	}
	if len(container.Env) > 0 {
		o.env = make(map[string]string, len(container.Env))
	}
	for _, variable := range container.Env {
		o.env[variable.Name] = variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			o.KnowsPodIP = o.KnowsPodIP || strings.HasPrefix(from.FieldRef.FieldPath, "status.podIP")
		}
	}
	return o
}

func (o owner) probe(role Role, spec *corev1.Probe) (Probe, faults) {
	var found faults
	switch {
	case o.list == manifest.EphemeralContainers:
		found.add("", "is not allowed on an ephemeral container")
	case o.list == manifest.InitContainers && !o.Sidecar:
		found.add("", "is not allowed on an init container without restartPolicy: Always")
	}
	probe := Probe{Container: o.Container, Role: role, TimeoutDefaulted: spec.TimeoutSeconds == 0}
	probe.Request = o.request(spec.ProbeHandler, &found)
	probe.Settings = settingsOf(role, spec, &found)
	return probe, found
}

// settingsOf leaves the default in place of a value that is not allowed.
func settingsOf(role Role, spec *corev1.Probe, found *faults) Settings {
	settings := DefaultSettings()
	given := []int32{spec.InitialDelaySeconds, spec.PeriodSeconds, spec.TimeoutSeconds, spec.SuccessThreshold, spec.FailureThreshold}
	for i, field := range settings.timings() {
		if given[i] < 0 {
			found.add(field.key, "must not be negative, and is %d", given[i])
		} else if given[i] > 0 {
			*field.value = int(given[i])
		}
	}
	if role != Readiness && settings.SuccessThreshold != 1 {
		found.add("successThreshold", "must be 1, and is %d; only a readiness probe may have more", settings.SuccessThreshold)
		settings.SuccessThreshold = 1
	}
	switch grace := spec.TerminationGracePeriodSeconds; {
	case grace == nil:
	case role == Readiness:
		found.add("terminationGracePeriodSeconds", "is not allowed: a readiness probe never stops a container")
	case *grace <= 0:
		found.add("terminationGracePeriodSeconds", "must be above 0, and is %d", *grace)
	}
	return settings
}

func (o owner) request(handler corev1.ProbeHandler, found *faults) Request {
	var requests []Request
	if action := handler.Exec; action != nil {
		if len(action.Command) == 0 {
			found.add("exec.command", "must not be empty")
		}
		requests = append(requests, Request{Handler: Exec, Command: action.Command, Env: o.env})
	}
	if action := handler.HTTPGet; action != nil {
		requests = append(requests, o.httpRequest(action, found))
	}
	if action := handler.TCPSocket; action != nil {
		request := Request{Handler: TCPSocket, Host: action.Host}
		o.setPort(&request, action.Port, found)
		requests = append(requests, request)
	}
	if action := handler.GRPC; action != nil {
		requests = append(requests, o.grpcRequest(action, found))
	}
	if len(requests) == 0 {
		found.add("", noHandler)
		return Request{}
	}
	for _, extra := range requests[1:] {
		found.add(string(extra.Handler), "is not allowed beside %s: a probe has one handler", requests[0].Handler)
	}
	return requests[0]
}

const noHandler = "needs one of httpGet, tcpSocket, grpc and exec"

func (o owner) httpRequest(action *corev1.HTTPGetAction, found *faults) Request {
	request := Request{Handler: HTTPGet, Host: action.Host, Path: cmp.Or(action.Path, "/")}
	o.setPort(&request, action.Port, found)
	request.TLS = choose("httpGet.scheme", &action.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS, found)
	request.H2C = choose("httpGet.protocol", action.Protocol, corev1.HTTPProtocolHTTP1, corev1.HTTPProtocolHTTP2, found)
	if request.H2C && (request.TLS || request.Host != "") {
		found.add("httpGet.protocol", "can be HTTP2 only with scheme HTTP and without host")
	}
	for i, header := range action.HTTPHeaders {
		if !headerName.MatchString(header.Name) {
			found.add(fmt.Sprintf("httpGet.httpHeaders[%d].name", i), headerNameRule)
			continue
		}
		request.Headers = append(request.Headers, Header(header))
	}
	return request
}

func (o owner) grpcRequest(action *corev1.GRPCAction, found *faults) Request {
	request := Request{Handler: GRPC}
	o.setPort(&request, intstr.FromInt32(action.Port), found)
	request.TLS = choose("grpc.mode", action.Mode, corev1.GRPCProbeModePlaintext, corev1.GRPCProbeModeTLS, found)
	if action.Service != nil {
		request.Service = *action.Service
	}
	return request
}

// choose reports whether a field with two possible values has the one that is not its default.
func choose[T ~string](path string, value *T, usual, other T, found *faults) bool {
	if value == nil {
		return false
	}
	if *value != "" && *value != usual && *value != other {
		found.add(path, "must be %s or %s, not %.40q", usual, other, *value)
	}
	return *value == other
}

func (o owner) setPort(request *Request, port intstr.IntOrString, found *faults) {
	path := string(request.Handler) + ".port"
	if port.Type == intstr.Int {
		switch number := int(port.IntVal); {
		case number == 0:
			found.add(path, "is required, and must be between 1 and 65535")
		case !validPort(number):
			found.add(path, "must be between 1 and 65535, and is %d", number)
		default:
			request.Port = number
		}
		return
	}
	if number, err := strconv.Atoi(port.StrVal); err == nil {
		found.add(path, "is the string %q, which counts as a name; write %d without quotes", port.StrVal, number)
		return
	}
	if len(validation.IsValidPortName(port.StrVal)) > 0 {
		found.add(path, "is %.40q, neither a number nor a port name (up to 15 lower-case letters, digits and single inner hyphens)%s",
			port.StrVal, placeholderHint(port.StrVal))
		return
	}
	request.PortName = port.StrVal
	if at := slices.IndexFunc(o.ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal }); at >= 0 {
		if request.Port = int(o.ports[at].ContainerPort); !validPort(request.Port) {
			request.Port = 0
			found.add(path, "names the port %q, whose containerPort is not a number between 1 and 65535", port.StrVal)
		}
	}
}

const renderFirst = "; nothing fills in a placeholder here, so render the file first"

func placeholderHint(text string) string {
	if strings.Contains(text, "{{") || strings.Contains(text, "$") {
		return renderFirst
	}
	return ""
}
