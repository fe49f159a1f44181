// Package advice draws conclusions from a run record: what the kubelet would
// do, the verdict, the findings and the settings to use. It has no clock and
// does no I/O, so a saved run can be judged again.
//
// [Judge] works in four parts:
//
//  1. Each probe's samples become two timelines: raw, as measured, and
//     corrected, without the time for which probebench itself stood still. A probe
//     fails only on the corrected one. Where the two disagree, that is a doubt.
//  2. Rules, in the files named rule_*, read the run and return conclusions.
//     A rule changes nothing, and does not see what the others concluded.
//  3. [findings.Decide] applies waivers and precedence, and gives each verdict.
//  4. Settings are recommended for the probes that fail, and replayed before they are given.
//
// While a run goes on, a [Reviewer] reads the same evidence to say whether its answer is settled.
package advice

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report"
)

type conclusion = findings.Conclusion

// runRules are about the whole run, and probeRules about one probe. Of two
// conclusions with the same effect, the summary gives the earlier.
var (
	runRules   = []func(*run) []conclusion{manifestFindings, history, earlyEnd, toolErrors, toolLimits, loadDelivery, loadErrors, limitSearch, podDoubts, evenArrivals, trafficNotes, proposalNotes, emptyComparison, rollout, lostReplica}
	probeRules = []func(*probe) []conclusion{skipped, loopbackOnly, rateLimit, hostRejection, misses, causedByProbes, silenceLeftOut, warmupWouldTrip, hangTest, blindUnderLoad, podFacts, runtimeLimits, slowerThanBaseline, coldStart, cascade}
)

// DefaultGate is the gate of a run that sets no threshold.
func DefaultGate() report.Gate { return report.Gate{MaxMissRate: 0.01, Headroom: 1.5} }

// Judge works out every conclusion of a run's record from its measurements,
// its probes' settings and its gate, and replaces those that it had.
func Judge(record *report.Record) {
	record.Probes = slices.DeleteFunc(record.Probes, func(p report.Probe) bool { return p.Settings == nil })
	if !record.Propose {
		record.Probes = append(record.Probes, judge(record).added...)
		return
	}
	proposals := tighten(record)
	r := judge(record)
	for _, c := range r.containers {
		if added := c.propose(proposals); added != nil {
			r.added = append(slices.DeleteFunc(r.added, func(p report.Probe) bool { return p.ID == added[0].ID }), added...)
		}
	}
	record.Probes = append(record.Probes, r.added...)
}

func judge(record *report.Record) *run {
	r := runOf(record)
	for i, stage := range r.Stages {
		if kind := stage.CountsAs(); kind == report.StageMeasured || kind == report.StageLimitStep {
			r.Stages[i].Verdict = verdictOf(r.stageConclusions(i))
		}
	}
	r.Limit, _, _ = r.searchResult()
	for _, p := range r.probes {
		p.assess()
	}
	// This needs every probe assessed: replaying a start uses the longer timeouts of the container's other probes.
	for _, p := range r.probes {
		p.assessStarts()
	}

	all := r.apply(runRules, probeRules)
	decision := r.decide(all)
	for _, p := range r.probes {
		own := r.decide(conclusionsAbout(p, all))
		p.Verdict = report.Verdict(own.Verdict())
		p.recommend(own)
		if own.Effect != findings.ToolError {
			p.rideOutLostReplica()
		}
	}
	for _, c := range r.containers {
		c.keepReadinessFirst()
	}
	r.added = r.recommendStartupProbes(decision)
	for _, p := range r.probes {
		if decision.Effect == findings.ToolError {
			p.TripShare, p.AlwaysFails, p.Marks, p.Events, p.RestartsPerHour = 0, false, nil, nil, nil
		} else {
			p.Grid = p.grid()
		}
	}
	if r.Rollout != nil {
		if r.Rollout.Recommended, r.Rollout.Reason = nil, ""; decision.Effect != findings.ToolError {
			r.Rollout.Recommended, r.Rollout.Reason = r.stopOf().advice()
		}
	}
	r.write(decision, r.passSummary())
	if r.Verdict == report.Pass {
		r.Notes = append(r.Notes, r.limitsOfPass()...)
	}
	return r
}

// limitsOfPass are notes on what a run that passed did not test.
func (r *run) limitsOfPass() (notes []string) {
	// longWatch is enough to meet a fault that comes once in five minutes.
	const longWatch report.Millis = 300_000
	if r.Replicas > 1 && r.LostReplica == nil && lo.FromPtr(r.Load).OfferedRate > 0 {
		notes = append(notes, fmt.Sprintf("This is one of %d replicas. --lose-replica tests the load that it gets while another is away.", r.Replicas))
	}
	if r.mayBeCached() {
		notes = append(notes, "The requests of each route were all identical and fast, so a cache may have answered them. Vary them, as in --load '/items/{{int 1 10000}}', or send real ones with --requests.")
	}
	if measured := lo.SumBy(r.stagesOf(report.StageMeasured), func(i int) report.Millis { return r.Stages[i].Length() }); measured > 0 && measured < longWatch {
		notes = append(notes, fmt.Sprintf("It was measured for %s, which can miss a pause that comes every few minutes. A --duration of 10m looks for those.", measured))
	}
	return notes
}

// apply gathers the rules' conclusions. Those of a probe rule are about its probe.
func (r *run) apply(runRules []func(*run) []conclusion, probeRules []func(*probe) []conclusion) []conclusion {
	var all []conclusion
	for _, rule := range runRules {
		all = append(all, rule(r)...)
	}
	for _, p := range r.probes {
		for _, rule := range probeRules {
			for _, c := range rule(p) {
				c.Probe, c.Place = p.ID, p.Source
				all = append(all, c)
			}
		}
	}
	return all
}

func (r *run) decide(conclusions []conclusion) findings.Decision {
	waived := lo.Map(r.Gate.Waivers, func(w report.Waiver, _ int) string { return string(w.ID) })
	return findings.Decide(conclusions, findings.Policy{Waived: waived, FailOnWarning: r.Gate.FailOn == report.SeverityWarning})
}

// verdictOf is for a stage or a step, which no waiver and no --fail-on applies to.
func verdictOf(conclusions []conclusion) report.Verdict {
	return report.Verdict(findings.Decide(conclusions, findings.Policy{}).Verdict())
}

// conclusionsAbout picks what bears on one probe: its own conclusions, and the effects and reasons of those about the whole run.
func conclusionsAbout(p *probe, all []conclusion) []conclusion {
	own := lo.Filter(all, func(c conclusion, _ int) bool { return c.Probe == p.ID })
	for _, c := range all {
		if c.Probe == "" {
			own = append(own, conclusion{Effect: c.Effect, Reason: c.Reason})
		}
	}
	return own
}

// write puts a decision into the record.
func (r *run) write(d findings.Decision, passSummary string) {
	r.Verdict, r.Summary = report.Verdict(d.Verdict()), r.summary(d, passSummary)
	r.Findings, r.Notes, r.InconclusiveReasons = nil, nil, []string{}
	if r.Verdict == report.Inconclusive {
		r.InconclusiveReasons = d.Reasons()
	}
	probes := lo.KeyBy(r.Probes, func(p report.Probe) string { return p.ID })
	if workloads := lo.UniqMap(r.Probes, func(p report.Probe, _ int) [2]string { return [2]string{p.Namespace, workloadOf(p)} }); len(workloads) == 1 && r.Command != report.CommandAudit {
		probes[""] = r.Probes[0]
	}
	for _, c := range d.Standing {
		if c.Waived && r.Verdict == report.Fail && r.Command == report.CommandRun && !slices.ContainsFunc(d.Standing, isUnwaivedError) {
			c.Note = "A waiver does not hide probes that missed. --max-miss-rate sets how many may."
		}
		if c.Note != "" && !slices.Contains(r.Notes, c.Note) {
			r.Notes = append(r.Notes, c.Note)
		}
		if c.Kind == nil {
			continue
		}
		waiver, _ := lo.Find(r.Gate.Waivers, func(w report.Waiver) bool { return string(w.ID) == c.Kind.ID })
		if p, found := probes[c.Probe]; found && c.Workload == "" && (c.Kind != findings.NotRead || c.Place == "") {
			c.Workload, c.Namespace = workloadOf(p), p.Namespace
		}
		r.Findings = append(r.Findings, report.Finding{
			Workload: c.Workload, Namespace: c.Namespace, Evidence: c.Evidence,
			ID: report.FindingID(c.Kind.ID), Probe: c.Probe, Source: c.Place, Severity: report.Severity(c.Severity),
			Basis: lo.Ternary(c.Inferred, report.Inferred, report.Observed), Message: c.Message, Remedy: c.Remedy, Snippet: c.Snippet,
			Waived: c.Waived, WaiverReason: waiver.Reason,
		})
	}
}

func isUnwaivedError(c conclusion) bool {
	return c.Kind != nil && c.Severity == findings.Error && !c.Waived
}

// manifestFindings carries over what was read from the settings before the run.
func manifestFindings(r *run) []conclusion {
	return lo.FilterMap(r.Findings, func(f report.Finding, _ int) (conclusion, bool) {
		kind := findings.Lookup(string(f.ID))
		return conclusion{
			Kind: kind, Probe: f.Probe, Place: f.Source, Workload: f.Workload, Namespace: f.Namespace, Severity: findings.Severity(f.Severity),
			Inferred: f.Basis == report.Inferred, Message: f.Message, Remedy: f.Remedy, Snippet: f.Snippet,
		}, kind.Source == findings.Manifest || r.Command == report.CommandLint || r.Command == report.CommandAudit && f.Evidence == ""
	})
}

// doubt returns a conclusion that turns a pass into an inconclusive verdict.
func doubt(reason string) []conclusion { return []conclusion{{Effect: findings.Doubt, Reason: reason}} }
