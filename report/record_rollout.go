package report

import "github.com/probebench/probebench/targets"

// Rollout is one life of the app under traffic, from its start to its stop. Its times count from that start.
type Rollout struct {
	Container string `json:"container,omitempty"`
	// Rate is shared evenly by two clients, of which one keeps its connections.
	Rate float64 `json:"rate"`
	// RoutingLag is how long new connections were assumed to arrive after the deletion.
	RoutingLag Millis `json:"routingLagMs"`
	// Ready is the earliest that the kubelet could have marked the pod Ready, and when the traffic began. LatestReady is the latest.
	Ready       Millis `json:"readyMs"`
	LatestReady Millis `json:"latestReadyMs"`
	// Serving is when the probes that hold traffic back first passed, if it has any.
	Serving      Millis `json:"servingMs,omitempty"`
	HasReadiness bool   `json:"hasReadiness"`

	// Hook is the handler of the preStop hook, if there is one. Settings has its length only if all that it does is to sleep.
	Hook     targets.Handler `json:"hook,omitempty"`
	Settings StopSettings    `json:"settings"`
	// Stop is nil if the rehearsal did not get that far. Unfinished then says why, unless the run itself ended.
	Stop       *Stop  `json:"stop,omitempty"`
	Unfinished string `json:"unfinished,omitempty"`
	// Requests are in the order in which they were sent.
	Requests []RolloutRequest `json:"requests"`

	// Recommended is set where settings alone would save every request. Reason gives their basis and their price.
	Recommended *StopSettings `json:"recommended,omitempty"`
	Reason      string        `json:"reason,omitempty"`
}

// StopSettings are a container's preStop sleep, and its pod's terminationGracePeriodSeconds.
type StopSettings struct {
	SleepSeconds int `json:"sleepSeconds"`
	GraceSeconds int `json:"graceSeconds"`
}

// Stop is how a container's stop went.
type Stop struct {
	Deleted Millis `json:"deletedMs"`
	// Signalled is 0 where the hook's length is not known, as in a cluster. Exited is a second or so late there.
	Signalled Millis `json:"signalledMs,omitempty"`
	Exited    Millis `json:"exitedMs"`
	// Killed says that it took SIGKILL to end it.
	Killed bool `json:"killed,omitempty"`
	// HookFailure is a clause such as "exit status 1".
	HookFailure string `json:"hookFailure,omitempty"`
	// Signal is empty where the runtime chose it.
	Signal string `json:"signal,omitempty"`
	// NotFirstProcess says that the signal ended an app which could not be made PID 1, as it is in a container.
	NotFirstProcess bool `json:"notFirstProcess,omitempty"`
}

// RolloutRequest is one request of a [Rollout].
type RolloutRequest struct {
	Sent Millis `json:"sentMs"`
	Took Millis `json:"tookMs"`
	// KeptAlive names its client, and Reused says that its connection had carried a request before.
	KeptAlive bool   `json:"keptAlive,omitempty"`
	Reused    bool   `json:"reused,omitempty"`
	Result    Result `json:"result"`
}

// Ended is when the request was answered or lost.
func (r RolloutRequest) Ended() Millis { return r.Sent + r.Took }

// Result is what came of a [RolloutRequest]. A later release may add results.
type Result string

// A raced request was written just as the app closed its idle connection, which is not the app's fault. An unknown one was lost on probebench's side.
const (
	ResultAnswered Result = "answered"
	ResultRefused  Result = "refused"
	ResultReset    Result = "reset"
	ResultCut      Result = "cut"
	Result4xx      Result = "4xx"
	Result5xx      Result = "5xx"
	ResultKilled   Result = "killed"
	ResultTimeout  Result = "timeout"
	ResultRaced    Result = "raced"
	ResultUnknown  Result = "unknown"
)

// IsLost says that the app failed the request.
func (r RolloutRequest) IsLost() bool {
	return r.Result != ResultAnswered && r.Result != ResultRaced && r.Result != ResultUnknown
}

// Words names the result as a report does.
func (r Result) Words() string {
	if text, known := resultWords[r]; known {
		return text
	}
	return string(r)
}

var resultWords = map[Result]string{
	ResultReset: "reset in the queue", ResultCut: "cut in mid-answer", Result4xx: "answered an unusual 4xx", Result5xx: "answered 5xx", ResultKilled: "open at SIGKILL",
	ResultTimeout: "timed out", ResultRaced: "raced an idle close", ResultUnknown: "lost by probebench",
}
