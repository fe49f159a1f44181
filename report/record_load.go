package report

// Load is the background load of a stage or a run.
type Load struct {
	LoadFigures
	// OfferedRate is 0 in a closed loop, where Concurrency is the number of
	// clients. In an open loop Concurrency is the cap on requests in flight.
	OfferedRate float64 `json:"offeredRate"`
	Concurrency int     `json:"concurrency"`
	// AchievedRate counts only the requests that were answered.
	AchievedRate float64 `json:"achievedRate"`
	Duration     Millis  `json:"durationMs"`
	// Unsent counts the requests that were due and never sent.
	Unsent int64 `json:"unsent"`
	// Behind is the time in which requests were overdue, or most clients of a
	// closed loop waited, because probebench itself was short of CPU. Such a
	// backlog is not the app's.
	Behind Millis `json:"behindMs,omitempty"`
	// SendDelay is how long after its due time a request left, in an open loop.
	SendDelay Latency      `json:"sendDelayMs,omitzero"`
	Pods      int          `json:"pods,omitempty"`
	Targets   []LoadTarget `json:"targets,omitempty"`
	// Command is set where a command made the load. Only Duration is then known.
	Command *LoadCommand `json:"command,omitempty"`
}

// LoadFigures count requests by what came of them.
type LoadFigures struct {
	// Requests counts those that were sent.
	Requests int64 `json:"requests"`
	// Answered is the sum of Statuses, and Accepted the part of it that is 2xx, OK or connected.
	Answered int64            `json:"answered"`
	Accepted int64            `json:"accepted"`
	Statuses map[string]int64 `json:"statuses"`
	// Errors is the sum of ErrorClasses. It includes requests that found no
	// connection, and so were not sent.
	Errors       int64               `json:"errors"`
	ErrorClasses map[LoadError]int64 `json:"errorClasses,omitempty"`
	// Latency counts from when a request was due.
	Latency Latency `json:"latencyMs"`
}

// LoadTarget is one route of a mix. Its URL has no query and no user, and {id} for the ids of a file's requests.
type LoadTarget struct {
	URL    string `json:"url"`
	Method string `json:"method,omitempty"`
	Weight int    `json:"weight"`
	// Share is its part of all requests, from 0 to 1.
	Share float64 `json:"share,omitempty"`
	// Repeats says that all of its requests have the same path, query and body.
	Repeats bool `json:"repeats,omitempty"`
	LoadFigures
}

// LoadError is a class of requests that got no answer.
type LoadError string

// NoPorts, NoFiles and Tunnel are probebench's own faults. Abandoned requests
// were still in flight when the run ended.
const (
	LoadTimeout   LoadError = "timeout"
	LoadRefused   LoadError = "refused"
	LoadReset     LoadError = "reset"
	LoadTLS       LoadError = "tls"
	LoadProtocol  LoadError = "protocol"
	LoadOther     LoadError = "other"
	LoadAbandoned LoadError = "abandoned"
	LoadNoPorts   LoadError = "no-ports"
	LoadNoFiles   LoadError = "no-files"
	LoadTunnel    LoadError = "tunnel"
)

// LoadTick is what the load did between the tick before and At.
type LoadTick struct {
	At       Millis `json:"atMs"`
	Due      int64  `json:"due"`
	Answered int64  `json:"answered"`
	// Expired requests timed out or were never sent; Failed ones met any other error.
	Expired int64 `json:"expired,omitempty"`
	Failed  int64 `json:"failed,omitempty"`
	// Unaccepted is the part of Answered that is not 2xx, OK or connected.
	Unaccepted int64 `json:"unaccepted,omitempty"`
	// Backlog is the least number of requests that were due and still open.
	Backlog int64 `json:"backlog"`
}
