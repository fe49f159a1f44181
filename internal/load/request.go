package load

import (
	"time"

	"github.com/probebench/probebench/report"
)

// Request is one request that has ended.
type Request struct {
	Left, Ended time.Time
	// Status is the HTTP status of an answer. Without one, Failure and Cause say why.
	Status  int
	Failure report.LoadError
	Cause   error
	// Reused says that its HTTP/1.1 connection had carried a request before.
	Reused bool
}

// IsHTTP1 says that all of the load is HTTP/1.1, where a connection has one request at a time.
func (c Config) IsHTTP1() bool {
	for _, endpoint := range c.Endpoints {
		if !endpoint.isHTTP() {
			return false
		}
	}
	return c.Protocol != H2
}
