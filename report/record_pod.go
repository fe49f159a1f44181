package report

// Via is the way by which requests reached the app.
type Via string

// A user's own port-forward counts as ViaDirect: probebench cannot see it.
const (
	ViaDirect      Via = "direct"
	ViaPortForward Via = "port-forward"
	ViaJob         Via = "job"
)

// Route says how the app was reached.
type Route struct {
	Via            Via    `json:"via"`
	Address        string `json:"address,omitempty"`
	KubeletVersion string `json:"kubeletVersion"`
	// StandIn says that requests and messages name [StandInIP] as the pod's IP.
	StandIn bool `json:"standIn,omitempty"`
	// TunnelDelay is what a port-forward itself adds to a request.
	TunnelDelay *Latency `json:"tunnelDelayMs,omitempty"`
}

// Pod is the live pod that a run measured.
type Pod struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Node      string `json:"node,omitempty"`
	// CloneOf names the original, where a copy was measured.
	CloneOf    string         `json:"cloneOf,omitempty"`
	Containers []PodContainer `json:"containers,omitempty"`
	// Events are the pod's recent Unhealthy events, as the real kubelet wrote them.
	Events []Event `json:"events,omitempty"`
	// Notes say what else bears on the measurement, such as a mesh's rewrite of a probe.
	Notes []string `json:"notes,omitempty"`
	// Doubts say what the route could not show. Each keeps a run from passing.
	Doubts []string `json:"doubts,omitempty"`
}

// PodContainer is what the cluster says of a probed container.
type PodContainer struct {
	Name           string `json:"name"`
	RestartsBefore int    `json:"restartsBefore"`
	RestartsAfter  int    `json:"restartsAfter"`
	// ThrottledShare is the share of scheduler periods in which its CPU limit
	// held it back. It is nil where the counters cannot be read.
	ThrottledShare *float64 `json:"throttledShare,omitempty"`
	// LoopbackPorts are the probed ports that a tunnel reaches, and that do not listen on the pod's IP.
	LoopbackPorts []int `json:"loopbackPorts,omitempty"`
	// Exited is a span in which it first began to end during the run.
	Exited *Span `json:"exited,omitempty"`
	// OOMKilled says that the container of a clone or of an image ran out of memory.
	OOMKilled bool `json:"oomKilled,omitempty"`
	// StartsAfter has, for each start of a clone, the time from the start of its stage to that of this container.
	StartsAfter []Millis `json:"startsAfterMs,omitempty"`
}

// LocalContainer is the container that a run started from an image, with docker or podman.
type LocalContainer struct {
	Engine string `json:"engine"`
	Image  string `json:"image"`
	// The limits are as the manifest writes them.
	CPULimit    string `json:"cpuLimit,omitempty"`
	MemoryLimit string `json:"memoryLimit,omitempty"`
	// Facts has what the engine and the kernel said of it.
	Facts PodContainer `json:"facts"`
}
