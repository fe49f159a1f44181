package bench

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/probebench/probebench/internal/address"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// hostCheck identifies a check of the Host header, so that it is not made again.
// kind and status are those of the failure that prompted it, and zero if a pass did.
type hostCheck struct {
	made   bool
	kind   report.StageKind
	status int
}

// checkHost finds apps that answer only to the names on an allow-list. The
// kubelet sends the pod's IP, so a URL on loopback that passes is tried with
// such an IP, and any other request that is turned away is tried as localhost.
func (s *stream) checkHost(ctx context.Context, result prober.Result, kind report.StageKind) {
	request := s.currentRequest()
	if request.Handler != targets.HTTPGet || hasHostHeader(request) {
		return
	}
	port := strconv.Itoa(request.Port)
	switch onLoopback := s.first().Kind == targets.KindURL && address.IsLoopback(request.Host); {
	case onLoopback && result.Outcome.Passed() && kind == report.StageIdle && s.firstTime(hostCheck{made: true}):
		podHost := net.JoinHostPort(report.StandInIP, port)
		if first := s.sendAs(ctx, podHost); turnedAway(first) && s.sendAs(ctx, "").Outcome.Passed() && turnedAway(s.sendAs(ctx, podHost)) {
			s.reject(report.HostRejection{Accepted: hostHeaderOf(request), Rejected: podHost, Status: first.Status})
		}
	case !onLoopback && turnedAway(result) && s.firstTime(hostCheck{made: true, kind: kind, status: result.Status}):
		for _, host := range []string{"localhost", "127.0.0.1", "localhost:" + port, "127.0.0.1:" + port} {
			if s.sendAs(ctx, host).Outcome != prober.Success {
				continue
			}
			// Asking again tells an allow-list from an app that has just come up.
			if turnedAway(s.sendAs(ctx, "")) && s.sendAs(ctx, host).Outcome == prober.Success && turnedAway(s.sendAs(ctx, "")) {
				s.reject(report.HostRejection{
					Accepted: host, Rejected: s.namedHost(), Status: result.Status,
					Adopted: s.first().StandIn && s.first().Container.KnowsPodIP,
				})
			}
			return
		}
	}
}

// firstTime says whether a check is due, and notes that it was made.
func (s *stream) firstTime(check hostCheck) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An allow-list cannot be the cause where the same request has passed.
	if s.rejection != nil || s.hostChecked == check || s.passed && check.kind != "" {
		return false
	}
	s.hostChecked = check
	return true
}

// sendAs makes one attempt under another Host, or under the request's own if that is empty.
func (s *stream) sendAs(ctx context.Context, host string) prober.Result {
	request := s.currentRequest()
	if host != "" {
		request = withHost(request, host)
	}
	// An attempt that could not be made is neither a pass nor a rejection.
	result, _ := s.first().Prober.Sample(ctx, request, s.timeout(), s.sampleCap(report.StageIdle))
	return result
}

// reject notes a rejection. Where the stream goes on with the accepted Host, the rejected samples are dropped.
func (s *stream) reject(rejection report.HostRejection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rejection = &rejection
	if !rejection.Adopted {
		return
	}
	s.request = withHost(s.request, rejection.Accepted)
	for i := range s.entries {
		if e := &s.entries[i]; e.done && e.Status == rejection.Status && e.Cause != prober.CauseRefused {
			e.dropped = true
		}
	}
}

// hostRejected says that the kubelet's request can never pass.
func (s *stream) hostRejected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rejection != nil && !s.rejection.Adopted
}

func (s *stream) namedHost() string {
	_, rest, _ := strings.Cut(s.first().Prober.Endpoint(s.currentRequest()), "://")
	host, _, _ := strings.Cut(rest, "/")
	return host
}

func turnedAway(result prober.Result) bool {
	return result.Cause == prober.CauseClosed || result.Cause == prober.CauseStatus && !completed(report.Sample{}, result).RateLimited()
}

func hasHostHeader(request targets.Request) bool {
	return slices.ContainsFunc(request.Headers, func(h targets.Header) bool { return strings.EqualFold(h.Name, "Host") && h.Value != "" })
}

func withHost(request targets.Request, host string) targets.Request {
	request.Headers = append([]targets.Header{{Name: "Host", Value: host}}, request.Headers...)
	return request
}

func hostHeaderOf(request targets.Request) string {
	if strings.Contains(request.Host, ":") {
		return `"[` + request.Host + `]"`
	}
	return request.Host
}
