package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

const (
	// steadyWindow is the time before the deletion whose requests count as the app's steady state.
	steadyWindow report.Millis = 4000
	// soonestTraffic is less than any cluster needs to route to a container that has just started.
	soonestTraffic report.Millis = 250
)

type requests []report.RolloutRequest

func (all requests) where(keep func(report.RolloutRequest) bool) requests {
	return lo.Filter(all, func(r report.RolloutRequest, _ int) bool { return keep(r) })
}

func (all requests) with(results ...report.Result) requests {
	return all.where(func(r report.RolloutRequest) bool { return slices.Contains(results, r.Result) })
}

func (all requests) lost() requests { return all.where(report.RolloutRequest.IsLost) }

// took is the latency that some share of the requests stayed under.
func (all requests) took(share float64) report.Millis {
	sorted := slices.Sorted(slices.Values(lo.Map(all, func(r report.RolloutRequest, _ int) report.Millis { return r.Took })))
	return lo.NthOrEmpty(sorted, int(share*float64(max(len(sorted)-1, 0))))
}

// inWords is as in "12 refused and 3 cut in mid-answer".
func (all requests) inWords() string {
	return words.List(lo.Map(lo.PartitionBy(all, func(r report.RolloutRequest) report.Result { return r.Result }), func(same requests, _ int) string {
		return words.Int(len(same)) + " " + same[0].Result.Words()
	}), "and")
}

// rollout judges the start and the stop of --rollout.
func rollout(r *run) []conclusion {
	switch {
	case r.Rollout == nil:
		return nil
	case r.Rollout.Stop == nil:
		return doubt("the rollout was not rehearsed to its end: " + cmp.Or(r.Rollout.Unfinished, "the run ended first"))
	}
	s := r.stopOf()
	all := []conclusion{{Note: fmt.Sprintf("The routing lag of %s is assumed, not measured. Behind a cloud load balancer, give --routing-lag 60s, or what its vendor says.", s.RoutingLag)}}
	if len(s.steady.with(report.ResultAnswered)) == 0 || len(s.steady.lost()) > 0 {
		return append(all, doubt("the app was still losing requests when it was stopped, so the rollout cannot tell what its start and its stop lose")...)
	}
	return slices.Concat(s.comingUp(), s.goingDown(), all)
}

// comingUp finds requests that the new pod lost, or was far slower to answer than later.
func (s stop) comingUp() []conclusion {
	lost, warm := s.up.lost(), s.steady.took(0.9)
	c := conclusion{Kind: findings.ReadyTooEarly, Remedy: lo.Ternary(s.HasReadiness,
		"Have the readiness check pass only once the app can serve this route, and has warmed up. minReadySeconds does not hold traffic back.",
		"Add a readinessProbe that passes once the app can serve. Without one, the pod gets traffic as soon as its container runs.")}
	since := lo.Ternary(s.HasReadiness, "it could be Ready", "it starts")
	if len(lost) > 0 {
		last := lost[len(lost)-1].Sent
		c.Message = fmt.Sprintf("A new pod loses %s in the first %s after %s: %s.", words.Count(len(lost), "request"), last-s.Ready, since, lost.inWords())
		c.Severity = lo.Ternary(last < soonestTraffic, findings.Warning, findings.Error)
		return []conclusion{c}
	}
	// The cold part ends with the last slow request before which most were slow.
	var slow, cold requests
	for i, r := range s.up {
		if r.Took > max(3*warm, warm+500) {
			if slow = append(slow, r); 2*len(slow) > i {
				cold = slow
			}
		}
	}
	if len(cold) < leastMisses {
		return nil
	}
	c.Severity, c.Message = findings.Warning, fmt.Sprintf("A new pod is slow for the first %s after %s: %s took up to %s, against %s later.",
		cold[len(cold)-1].Ended()-s.Ready, since, words.Count(len(cold), "request"), cold.took(1), warm)
	return []conclusion{c}
}
