package prober

import (
	"fmt"

	"github.com/probebench/probebench/targets"
)

var eventKinds = map[targets.Role]string{
	targets.Startup:   "Startup",
	targets.Liveness:  "Liveness",
	targets.Readiness: "Readiness",
}

// Event is what kubectl describe would show for the result, and empty for a
// Success. It holds the full Message; [Result.Redacted] gives one to share.
func (r Result) Event(role targets.Role, kubeletVersion string) (reason, message string) {
	kind := eventKinds[role]
	switch r.Outcome {
	case Warning:
		return "ProbeWarning", kind + " probe warning: " + r.Message
	case Failure:
		return "Unhealthy", kind + " probe failed: " + r.Message
	case Discarded:
		if kubelet, err := parseRelease(kubeletVersion); err == nil && kubelet.minor < sinceErroredState {
			return "Unhealthy", kind + " probe errored: " + r.Message
		}
		state := "unknown"
		if r.Cause == CauseBodyTimeout || r.Cause == CauseBodyBroken {
			state = "failure"
		}
		return "Unhealthy", fmt.Sprintf("%s probe errored and resulted in %s state: %s", kind, state, r.Message)
	default:
		return "", ""
	}
}
