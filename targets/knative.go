package targets

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	knativeDefaultPort = 8080
	knativeTryTimeout  = 100 * time.Millisecond
)

func (w workloadReader) isKnative() bool { return w.Group() == "serving.knative.dev" }

// applyKnativeDefaults fills in what Knative lets a probe leave out.
func applyKnativeDefaults(probe *corev1.Probe, role Role, ports []corev1.ContainerPort) {
	if role == Readiness && probe.ProbeHandler == (corev1.ProbeHandler{}) {
		probe.TCPSocket = &corev1.TCPSocketAction{}
	}
	port := int32(knativeDefaultPort)
	if len(ports) > 0 && ports[0].ContainerPort != 0 {
		port = ports[0].ContainerPort
	}
	var unset intstr.IntOrString
	switch {
	case probe.HTTPGet != nil && probe.HTTPGet.Port == unset:
		probe.HTTPGet.Port = intstr.FromInt32(port)
	case probe.TCPSocket != nil && probe.TCPSocket.Port == unset:
		probe.TCPSocket.Port = intstr.FromInt32(port)
	case probe.GRPC != nil && probe.GRPC.Port == 0:
		probe.GRPC.Port = port
	}
}
