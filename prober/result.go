package prober

import "time"

// Outcome is what the kubelet concludes from a probe.
type Outcome string

// The kubelet counts a Warning as a success, and a Discarded probe not at all.
const (
	Success   Outcome = "success"
	Warning   Outcome = "warning"
	Failure   Outcome = "failure"
	Discarded Outcome = "discarded"
)

// Passed says whether the kubelet counts the outcome as a success.
func (o Outcome) Passed() bool { return o == Success || o == Warning }

// Cause says why an outcome is not a Success. It often knows more than the
// kubelet's message does.
type Cause string

// The causes that a prober tells apart.
const (
	CauseTimeout         Cause = "timeout"           // no answer in time
	CauseBodyTimeout     Cause = "body-timeout"      // headers in time, the body not
	CauseBodyBroken      Cause = "body-broken"       // the body was cut short or malformed
	CauseStatus          Cause = "status"            // an HTTP status outside 200-399
	CauseRedirect        Cause = "redirect"          // ended on a 3xx, which passes
	CauseRedirectLoop    Cause = "redirect-loop"     // ten redirects, or a Location that cannot be parsed
	CauseRedirectToTLS   Cause = "redirect-to-tls"   // redirected to HTTPS on a port that speaks none
	CauseRefused         Cause = "refused"           // nothing listens
	CauseUnreachable     Cause = "unreachable"       // no route, or the name does not resolve
	CauseClosed          Cause = "closed"            // closed or reset without an answer
	CauseMalformed       Cause = "malformed"         // the answer is in another protocol
	CauseServerPlain     Cause = "server-plain"      // the probe speaks TLS and the server does not
	CauseServerTLS       Cause = "server-tls"        // the server speaks TLS and the probe does not
	CauseTLS             Cause = "tls"               // any other failed handshake
	CauseNotServing      Cause = "not-serving"       // a gRPC status other than SERVING
	CauseNoHealthService Cause = "no-health-service" // grpc.health.v1.Health is not registered
	CauseUnknownService  Cause = "unknown-service"   // the health service does not know the name
	CauseRPC             Cause = "rpc"               // any other gRPC error
	CauseExit            Cause = "exit"              // the command exited with a status other than 0
	CauseCannotStart     Cause = "cannot-start"      // the command could not be run
	CauseUnknownPort     Cause = "unknown-port"      // the container declares no such port name
	CauseBadRequest      Cause = "bad-request"       // the request cannot be built or sent
)

// Timing says when an attempt reached each point, counted from its start.
// A point that it did not reach is 0.
type Timing struct {
	// Connected and Secured are of the first connection.
	Connected time.Duration
	Secured   time.Duration
	// Answered is when the outcome could no longer be a timeout: the last
	// hop's headers, the gRPC reply, the TCP handshake or the command's exit.
	Answered time.Duration
	Finished time.Duration
}

// Result is what came of a probe.
type Result struct {
	Outcome Outcome
	Cause   Cause
	// Status is the HTTP status or the command's exit status.
	Status int
	// Message is the kubelet's own output or error. It can hold a body, a
	// command's output or an environment value.
	Message string
	// Summary is Message without any of those, and empty on a Success.
	Summary string
	// TimedOut says that the attempt was given up, so Finished is a lower bound.
	TimedOut bool
	Timing   Timing
	// CPU is what an exec probe's processes used, where that is known.
	CPU time.Duration
}

// FaultError is a failure of probebench's own means, such as a dead tunnel or
// no file descriptors. It says nothing about the app. A [DialFunc], its
// connections and an [ExecFunc] return one to keep an attempt from being judged.
type FaultError struct {
	// Tunnel tells a fault on the way to a pod from a limit of this machine.
	Tunnel bool
	Err    error
}

func (e *FaultError) Error() string { return e.Err.Error() }

func (e *FaultError) Unwrap() error { return e.Err }
