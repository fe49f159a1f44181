//go:build unix && next

package conformance

import (
	"context"
	"time"

	"k8s.io/kubernetes/pkg/probe"
	grpcprobe "k8s.io/kubernetes/pkg/probe/grpc"
	tcpprobe "k8s.io/kubernetes/pkg/probe/tcp"

	"github.com/probebench/probebench/targets"
)

const (
	release = "1.38"
	// redials says that this kubelet's gRPC probe dials again after a connection is lost.
	redials = false
)

func probeGRPC(host string, request targets.Request, timeout time.Duration) (probe.Result, string, error) {
	return grpcprobe.New().Probe(context.Background(), host, request.Service, request.Port, timeout, grpcprobe.ProbeOptions{UseTLS: request.TLS})
}

func probeTCP(host string, port int, timeout time.Duration) (probe.Result, string, error) {
	return tcpprobe.New().Probe(context.Background(), host, port, timeout)
}
