// Package targets says what to probe. It turns URLs and Kubernetes manifests
// into probes that are defaulted and validated as the API server would do it.
package targets

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Role is what the kubelet uses a probe for.
type Role string

// The roles that a container's probes can have.
const (
	Startup   Role = "startup"
	Liveness  Role = "liveness"
	Readiness Role = "readiness"
)

// Field is the role's key in a container, such as "livenessProbe".
func (r Role) Field() string { return string(r) + "Probe" }

// Handler is the mechanism of a probe, named by its key in a manifest.
type Handler string

// The handlers that the kubelet knows.
const (
	HTTPGet   Handler = "httpGet"
	TCPSocket Handler = "tcpSocket"
	GRPC      Handler = "grpc"
	Exec      Handler = "exec"
)

// Settings are a probe's timings, with defaults applied.
type Settings struct {
	InitialDelaySeconds int `json:"initialDelaySeconds"`
	PeriodSeconds       int `json:"periodSeconds"`
	TimeoutSeconds      int `json:"timeoutSeconds"`
	SuccessThreshold    int `json:"successThreshold"`
	FailureThreshold    int `json:"failureThreshold"`
}

// DefaultSettings are what Kubernetes gives a probe that sets nothing.
func DefaultSettings() Settings {
	return Settings{PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3}
}

// InitialDelay is InitialDelaySeconds as a duration.
func (s Settings) InitialDelay() time.Duration { return seconds(s.InitialDelaySeconds) }

// Period is PeriodSeconds as a duration.
func (s Settings) Period() time.Duration { return seconds(s.PeriodSeconds) }

// Timeout is TimeoutSeconds as a duration.
func (s Settings) Timeout() time.Duration { return seconds(s.TimeoutSeconds) }

// DetectSeconds is the longest time that the probe needs to trip on a hung app.
func (s Settings) DetectSeconds() int {
	return s.PeriodSeconds + (s.FailureThreshold-1)*max(s.PeriodSeconds, s.TimeoutSeconds) + s.TimeoutSeconds
}

// SurvivesSeconds is the longest hang that cannot trip the probe.
func (s Settings) SurvivesSeconds() int { return s.DetectSeconds() - s.PeriodSeconds }

// StartBudgetSeconds is the time that a container is sure to get before
// refused probes trip. The kubelet rounds the container's start down to a
// whole second, so an initial delay can end a second early.
func (s Settings) StartBudgetSeconds() int {
	return max(s.InitialDelaySeconds-1, 0) + (s.FailureThreshold-1)*s.PeriodSeconds
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// Header is one entry of httpHeaders.
type Header struct{ Name, Value string }

// Request is what one attempt of a probe sends.
type Request struct {
	Handler Handler
	// Host is the probe's own host field, or a URL's host. Empty means the pod IP.
	Host string
	// Port is 0 for an exec probe, and for a PortName that the container does not declare.
	Port     int
	PortName string
	// TLS is scheme HTTPS, or gRPC mode TLS.
	TLS bool
	// H2C is httpGet protocol HTTP2.
	H2C bool
	// Path is as written, query included.
	Path    string
	Headers []Header
	// Service is the name that a gRPC probe asks about.
	Service string
	// Command is as written. Env holds the values that the kubelet would put
	// in for $(VAR); a variable that is set by valueFrom is empty there.
	Command []string
	Env     map[string]string
}

// Fingerprint tells requests apart without revealing them. Header and
// environment values stay out of it, so that it is safe to share.
func (r Request) Fingerprint() string {
	names := make([]string, len(r.Headers))
	for i, header := range r.Headers {
		names[i] = header.Name
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %d %t %t %q %q %q %q",
		r.Handler, r.Host, r.Port, r.TLS, r.H2C, r.Path, names, r.Service, r.Command))
	return hex.EncodeToString(sum[:8])
}

// Source is a place in a manifest. A URL has none, and a live workload no line.
type Source struct {
	File string
	Line int
}

// String gives "file:line".
func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return s.File + ":" + strconv.Itoa(s.Line)
}

// Problem is a reason why the API server would reject a probe or drop a field of it.
type Problem struct {
	Source  Source
	Message string
}

// Container is what probebench needs to know of the container around a probe.
type Container struct {
	Name    string
	Sidecar bool
	// CPULimit is as written, such as "200m".
	CPULimit string
	// KnowsPodIP says that the manifest hands the app status.podIP.
	KnowsPodIP bool
	// NeverRestarts says that its restartPolicy is Never.
	NeverRestarts bool
	// Stop is nil where the container is stopped in the default way. [Container.Stopping] covers both cases.
	Stop *Stop
	// Process is set for a manifest's container. It stays out of JSON, since it holds the environment.
	Process *Process `json:"-"`
	// Roles lists every probe that the container has.
	Roles []Role
}

// Probe is one probe of one container.
type Probe struct {
	Source    Source
	Namespace string
	// Kind and Workload name the object that holds the pod spec. A URL has
	// Kind [KindURL], and its host and port as Workload.
	Kind     string
	Workload string
	// Replicas is the fewest pods that a manifest's workload runs: its autoscaler's minimum, or else its own count. It is 0 where that is not known.
	Replicas  int
	Container Container
	Role      Role
	Request   Request
	Settings  Settings
	// TimeoutDefaulted says that the manifest leaves timeoutSeconds unset.
	TimeoutDefaulted bool
	// TryTimeout is set on a Knative readiness probe without periodSeconds. Knative then
	// sends it itself, gives each try this long, and allows no timeoutSeconds or failureThreshold.
	TryTimeout time.Duration
	Problems   []Problem
	// Repeats are keys that are set twice to the same value, which changes nothing.
	Repeats []Problem `json:",omitempty"`
	// Partial says that an operator lays the container over its own, which may declare its ports.
	Partial bool `json:",omitempty"`
}

// KindURL is the Kind of a probe that was given as a URL.
const KindURL = "URL"

// ID names the probe, as in "deployment/api/web/liveness".
func (p Probe) ID() string {
	parts := []string{strings.ToLower(p.Kind), p.Workload}
	if p.Container.Name != "" {
		parts = append(parts, p.Container.Name)
	}
	return strings.Join(append(parts, string(p.Role)), "/")
}
