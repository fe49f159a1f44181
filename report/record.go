// Package report holds the run record and renders it.
//
// A record has two halves: what was measured, and what was concluded from it.
// The second can be worked out again from the first, under other settings too.
// A record is made to be shared, so it holds no header value, body, command
// output or environment value.
//
// The record's types are in the files named record*, its reader in read*, and its formats in render*.
package report

import (
	"cmp"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
)

// SchemaVersion is the version of the record's JSON form.
const SchemaVersion = 1

// StandInIP is the pod IP that requests and messages name where the real one is unknown. It is never dialled.
const StandInIP = "192.0.2.1"

// Verdict is the answer of a run, of one of its stages, or for one probe.
type Verdict string

// Inconclusive means that the evidence supports neither of the others.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Command is the command that made a record.
type Command string

// Only a run has measurements. A later release may add commands.
const (
	CommandRun   Command = "run"
	CommandProbe Command = "probe"
	CommandLint  Command = "lint"
	CommandAudit Command = "audit"
)

// Record is everything that a run measured and concluded. Its times count
// from StartedAt unless a field says otherwise.
type Record struct {
	SchemaVersion int       `json:"schemaVersion"`
	ToolVersion   string    `json:"toolVersion"`
	Command       Command   `json:"command"`
	StartedAt     time.Time `json:"startedAt,omitzero"`

	Verdict Verdict `json:"verdict"`
	// Summary is the reason for the verdict, in a sentence.
	Summary             string    `json:"summary"`
	InconclusiveReasons []string  `json:"inconclusiveReasons"`
	Probes              []Probe   `json:"probes"`
	Findings            []Finding `json:"findings"`
	// Notes say what the run could not see.
	Notes    []string    `json:"notes,omitempty"`
	Limit    *Limit      `json:"limit,omitempty"`
	Baseline *Comparison `json:"baseline,omitempty"`

	// Propose says that the advice is a set of three probes, and not the smallest change.
	Propose bool   `json:"propose,omitempty"`
	Gate    Gate   `json:"gate,omitzero"`
	Route   *Route `json:"route,omitempty"`
	Pod     *Pod   `json:"pod,omitempty"`
	// NotSupplied names what the manifest gives an app that the run started, and the run could not.
	NotSupplied []string `json:"notSupplied,omitempty"`
	// Container is set by --run-image.
	Container *LocalContainer `json:"container,omitempty"`
	// History is what the cluster knew: of an audit's workloads, or of a live run's when it had ended.
	History *History `json:"history,omitempty"`
	// Load adds up the measured stages, or else the steps of a limit search.
	// It is nil in a run without load.
	Load *Load `json:"load,omitempty"`
	// Arrivals is set where an open loop had random gaps. Without it they were even.
	Arrivals *Arrivals `json:"arrivals,omitempty"`
	// Traffic is set where the load's requests varied, or came from a file.
	Traffic *Traffic `json:"traffic,omitempty"`
	// Replicas is how many pods share the traffic, where that is known.
	Replicas int `json:"replicas,omitempty"`
	// Rollout is set by --rollout.
	Rollout *Rollout `json:"rollout,omitempty"`
	// LostReplica is set by --lose-replica.
	LostReplica *LostReplica `json:"lostReplica,omitempty"`
	Generator   *Generator   `json:"generator,omitempty"`
	Faults      []Fault      `json:"faults,omitempty"`
	// Ended is set where the run did not go through all of its stages.
	Ended   *Ending  `json:"ended,omitempty"`
	Stages  []Stage  `json:"stages,omitempty"`
	Streams []Stream `json:"streams,omitempty"`
}

// Gate holds the thresholds that a run was judged by.
type Gate struct {
	// MaxMissRate is a share of the time, from 0 to 1.
	MaxMissRate float64 `json:"maxMissRate"`
	Headroom    float64 `json:"headroom"`
	// DetectWithinSeconds is 0 for the default: 60 s, or twice today's if longer.
	DetectWithinSeconds int      `json:"detectWithinSeconds,omitempty"`
	Waivers             []Waiver `json:"waivers,omitempty"`
	// MaxLoadErrors, if set, is the share of the load, from 0 to 1, that may go without a good answer.
	MaxLoadErrors *float64 `json:"maxLoadErrors,omitempty"`
	// FailOn is the least severity that fails a run. Empty means an error.
	FailOn Severity `json:"failOn,omitempty"`
}

// LostReplica is the load that a pod gets while another is away. The stage [StageLostReplica] begins with it, and goes on at the usual rate.
type LostReplica struct {
	UsualRate  float64 `json:"usualRate"`
	RaisedRate float64 `json:"raisedRate"`
	Away       Millis  `json:"awayMs"`
}

// Arrivals says that the gaps between the requests of an open loop were drawn at random, and from which seed.
type Arrivals struct {
	Seed int64 `json:"seed"`
}

// Waiver keeps a finding from deciding the verdict.
type Waiver struct {
	ID     FindingID `json:"id"`
	Reason string    `json:"reason,omitempty"`
}

// Limit is what a search for the breaking load found, in requests a second.
// HoldsRate is 0 where no rate held, and BreaksRate where none broke.
type Limit struct {
	HoldsRate  float64 `json:"holdsRate"`
	BreaksRate float64 `json:"breaksRate"`
}

// Comparison sets a run beside an earlier one.
type Comparison struct {
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Differences says what keeps the runs, or a part of them, from being compared.
	Differences []string        `json:"differences,omitempty"`
	Rows        []ComparisonRow `json:"rows"`
}

// ComparisonRow is one probe in one stage of both runs.
type ComparisonRow struct {
	Probe  string    `json:"probe"`
	Stage  StageKind `json:"stage"`
	Before Latency   `json:"before"`
	After  Latency   `json:"after"`
	Slower bool      `json:"slower"`
}

// conclusions reads back what a record holds against some of its probes and findings.
func (r *Record) conclusions(probes []Probe, found []Finding) []findings.Conclusion {
	var all []findings.Conclusion
	add := func(applies bool, effect findings.Effect, reason string) {
		if applies {
			all = append(all, findings.Conclusion{Effect: effect, Reason: reason})
		}
	}
	for _, f := range found {
		add(f.fails() || f.Severity == r.Gate.FailOn && !f.Waived && r.Verdict == Fail, findings.Fail, f.Message)
	}
	for _, p := range probes {
		add(p.Skipped != nil, findings.Doubt, "skipped: "+lo.FromPtr(p.Skipped))
		add(p.Assessment != nil && p.Verdict == Fail, findings.Fail, r.Summary)
		add(p.Assessment != nil && p.Verdict == Inconclusive, findings.Doubt, r.Summary)
		add(p.Result != "" && !p.Result.Passed(), findings.Fail, cmp.Or(p.Message, string(p.Result)))
	}
	return all
}
