//go:build unix

package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
	_ "unsafe" // For go:linkname.

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-base/version"
	cri "k8s.io/cri-client/pkg"
	"k8s.io/kubernetes/pkg/probe"
	execprobe "k8s.io/kubernetes/pkg/probe/exec"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	utilexec "k8s.io/utils/exec"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

// A release build sets these two with the linker.

//go:linkname gitMajor k8s.io/component-base/version.gitMajor
var gitMajor string

//go:linkname gitMinor k8s.io/component-base/version.gitMinor
var gitMinor string

func init() { gitMajor, gitMinor, _ = strings.Cut(version.DefaultKubeBinaryVersion, ".") }

// kubeletProbe is one pass of a liveness probe. The probers are upstream's. The
// retries and events around them are private to the kubelet, so they are restated.
func kubeletProbe(podIP string, request targets.Request, timeout time.Duration) observation {
	var seen observation
	for range 3 {
		result, output, err := kubeletAttempt(podIP, request, timeout)
		switch {
		case err != nil:
			seen = observation{Outcome: prober.Discarded, Message: err.Error(), Reason: "Unhealthy",
				Event: fmt.Sprintf("Liveness probe errored and resulted in %s state: %s", result, err)}
		case result == probe.Success:
			return observation{Outcome: prober.Success, Message: output}
		case result == probe.Warning:
			return observation{Outcome: prober.Warning, Message: output, Reason: "ProbeWarning", Event: "Liveness probe warning: " + output}
		default:
			return observation{Outcome: prober.Outcome(result), Message: output, Reason: "Unhealthy", Event: "Liveness probe failed: " + output}
		}
	}
	return seen
}

func kubeletAttempt(podIP string, request targets.Request, timeout time.Duration) (probe.Result, string, error) {
	port := intstr.FromInt32(int32(request.Port))
	if request.PortName != "" {
		port = intstr.FromString(request.PortName)
	}
	switch request.Handler {
	case targets.Exec:
		return execprobe.New().Probe(&runtimeExec{command: kubeletExpand(request.Command, request.Env), timeout: timeout})
	case targets.GRPC:
		return probeGRPC(podIP, request, timeout)
	case targets.TCPSocket:
		number, err := probe.ResolveContainerPort(port, &v1.Container{})
		if err != nil {
			return probe.Unknown, "", err
		}
		if request.Host != "" {
			podIP = request.Host
		}
		return probeTCP(podIP, number, timeout)
	}
	action := &v1.HTTPGetAction{Host: request.Host, Port: port, Path: request.Path, Scheme: v1.URISchemeHTTP}
	if request.TLS {
		action.Scheme = v1.URISchemeHTTPS
	}
	for _, header := range request.Headers {
		action.HTTPHeaders = append(action.HTTPHeaders, v1.HTTPHeader(header))
	}
	built, err := httpprobe.NewRequestForHTTPGetAction(action, &v1.Container{}, podIP, "probe")
	switch {
	case err != nil:
		return probe.Unknown, "", err
	case request.H2C:
		return httpprobe.New(false).ProbeH2C(built, timeout)
	default:
		return httpprobe.New(false).Probe(built, timeout)
	}
}

func kubeletExpand(command []string, env map[string]string) []string {
	var expanded []string
	for _, argument := range command {
		expanded = append(expanded, expansion.Expand(argument, expansion.MappingFuncFor(env)))
	}
	return expanded
}

// runtimeExec stands in for a container runtime's ExecSync.
type runtimeExec struct {
	utilexec.Cmd
	command []string
	timeout time.Duration
	output  io.Writer
}

func (r *runtimeExec) SetStdout(output io.Writer) { r.output = output }
func (r *runtimeExec) SetStderr(io.Writer)        {}
func (r *runtimeExec) Wait() error                { return nil }

func (r *runtimeExec) Start() error {
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, r.command[0], r.command[1:]...)
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %q timed out after %s", cri.ErrCommandTimedOut, strings.Join(r.command, " "), r.timeout)
	}
	_, _ = r.output.Write(append(stdout.Bytes(), stderr.Bytes()...)) // The kubelet only logs a short write.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return utilexec.CodeExitError{Err: err, Code: exit.ExitCode()}
	}
	return err
}
