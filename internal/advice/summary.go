package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// summary is the reason for a verdict, in a sentence.
func (r *run) summary(d findings.Decision, passSummary string) string {
	switch d.Effect {
	case findings.ToolError:
		return "Nothing can be said of the app, because " + d.Reasons()[0] + "."
	case findings.Fail:
		return r.failSummary(lo.Filter(d.Standing, func(c conclusion, _ int) bool { return c.Effect == findings.Fail }))
	case findings.Doubt:
		return cmp.Or(d.Standing[0].Summary, "Nothing failed, but "+d.Reasons()[0]+".")
	default:
		return passSummary
	}
}

// failSummary names the first fault of a probe, the probes of its container that share it, and what the kubelet does.
func (r *run) failSummary(faults []conclusion) string {
	first, found := lo.Find(faults, func(c conclusion) bool { return c.Probe != "" && c.Reason != "" && c.Severity != findings.Warning })
	if !found {
		return lo.FirstOr(lo.Compact(lo.Map(faults, func(c conclusion, _ int) string { return c.Message })), "A probe fails.")
	}
	leading, _ := lo.Find(r.probes, func(p *probe) bool { return p.ID == first.Probe })
	var roles, actions []string
	for _, p := range r.probes {
		if p.Container == leading.Container && slices.ContainsFunc(faults, func(c conclusion) bool { return c.Probe == p.ID && c.Reason == first.Reason }) {
			roles, actions = append(roles, string(p.Role)), append(actions, p.kubeletAction())
		}
	}
	roles, actions = lo.Uniq(roles), lo.Uniq(lo.Compact(actions))
	summary := "The " + words.List(roles, "and") + lo.Ternary(len(roles) > 1, " check ", " probe ") + first.Reason
	if len(actions) == 2 && strings.HasPrefix(actions[0], "would ") {
		actions[1] = strings.TrimPrefix(actions[1], "would ")
	}
	if len(actions) > 0 {
		summary += "; the kubelet " + words.List(actions, "and")
	}
	return summary + "."
}

// likelyPerHour is the rate of trips from which the summary names them.
const likelyPerHour = 1

// kubeletAction is a clause such as "would restart the container", or empty where that is unlikely.
func (p *probe) kubeletAction() string {
	if !p.failing || p.Absent || p.isDown() || !p.AlwaysFails && p.TripShare == 0 && lo.FromPtr(p.RestartsPerHour).Estimate < likelyPerHour {
		return ""
	}
	modal := lo.Ternary(p.AlwaysFails || p.TripShare == 1 || p.MissRate >= 0.5, "would ", "may ")
	switch {
	case p.Role != targets.Readiness:
		return modal + "restart the container"
	case p.neverPassed():
		return "would never mark the pod ready"
	}
	return modal + "mark the pod unready"
}

func (r *run) passSummary() string {
	if r.Limit != nil {
		return fmt.Sprintf("The app holds %s and breaks at %s.", perSecond(r.Limit.HoldsRate), words.Number(r.Limit.BreaksRate))
	}
	who, how := "every probe", "in time"
	var slowest report.Millis
	for _, p := range r.probes {
		if len(r.probes) == 1 {
			who = p.title()
		}
		if slowest = max(slowest, p.Latency.P99); p.LongestStall > 0 {
			how = "in time, except for a few misses that the kubelet would not act on"
		}
	}
	under := ", in a run without load"
	if loads := r.measuredLoads(); len(loads) > 0 {
		under = " under " + strings.Join(lo.Map(loads, func(l *report.Load, _ int) string { return loadInWords(l) }), ", then ")
	}
	summary := fmt.Sprintf("%s answers %s (p99 %s)%s.", words.Capitalised(who), how, slowest, under)
	if slices.ContainsFunc(r.probes, func(p *probe) bool { return p.Absent }) {
		summary += " That is with the proposed probes, which the container does not have yet."
	}
	if slices.ContainsFunc(r.probes, func(p *probe) bool {
		return p.Kind != targets.KindURL && (p.AddedHeaders || p.Declared != nil && p.Settings != nil && *p.Declared != *p.Settings)
	}) {
		summary += " That is with settings or headers from flags, which the workload does not have."
	}
	// A waiver can pass a run in which these did go wrong.
	if r.has(report.StageLostReplica) && !slices.ContainsFunc(r.probes, func(p *probe) bool { return p.Role == targets.Liveness && cascade(p) != nil }) {
		summary += fmt.Sprintf(" Losing one of %d replicas restarts no other.", r.Replicas)
	}
	if r.Rollout != nil && !slices.ContainsFunc(r.Rollout.Requests, report.RolloutRequest.IsLost) {
		summary += " A rollout loses no request, " + r.stopOf().assumption() + "."
	}
	return summary
}
