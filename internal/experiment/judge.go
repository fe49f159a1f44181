package experiment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Gate changes the thresholds of the verdict.
type Gate struct {
	MaxMissRate, MaxLoadErrors, Headroom *float64
	FailOn                               *string
	DetectWithin                         *time.Duration
	// Ignore has waivers, each "ID" or "ID=REASON".
	Ignore []string
}

// DefaultGate has the thresholds of a run that sets none.
func DefaultGate() report.Gate { return advice.DefaultGate() }

// over lays what was given over a gate.
func (g Gate) over(gate report.Gate) (report.Gate, error) {
	gate.MaxMissRate, gate.Headroom = lo.FromPtrOr(g.MaxMissRate, gate.MaxMissRate), lo.FromPtrOr(g.Headroom, gate.Headroom)
	gate.MaxLoadErrors, gate.FailOn = cmp.Or(g.MaxLoadErrors, gate.MaxLoadErrors), report.Severity(lo.FromPtrOr(g.FailOn, string(gate.FailOn)))
	if g.FailOn != nil && gate.FailOn != report.SeverityError && gate.FailOn != report.SeverityWarning {
		return gate, fmt.Errorf("--fail-on must be error or warning, not %q", *g.FailOn)
	}
	if g.DetectWithin != nil {
		gate.DetectWithinSeconds = int(*g.DetectWithin / time.Second)
	}
	for _, text := range g.Ignore {
		ids, reason, _ := strings.Cut(text, "=")
		for id := range strings.SplitSeq(ids, ",") {
			waiver := report.Waiver{ID: report.FindingID(strings.TrimSpace(id)), Reason: strings.TrimSpace(reason)}
			if !slices.Contains(report.FindingIDs(), waiver.ID) {
				return gate, fmt.Errorf("--ignore: there is no finding %q. There are: %s", waiver.ID, words.Join(report.FindingIDs()))
			}
			gate.Waivers = append(slices.DeleteFunc(gate.Waivers, func(w report.Waiver) bool { return w.ID == waiver.ID }), waiver)
		}
	}
	return gate, cmp.Or(checkRange("--headroom", g.Headroom, 1, mostHeadroom), checkLength("--detect-within", lo.FromPtrOr(g.DetectWithin, time.Second), time.Second))
}

// judge draws a record's conclusions, beside the baseline if there is one.
func (s Spec) judge(record *report.Record) {
	switch record.Command {
	case report.CommandRun:
		if s.Baseline != nil {
			record.Baseline = advice.Compare(record, s.Baseline)
		}
		advice.Judge(record)
	case report.CommandProbe:
		advice.JudgeAttempts(record)
	case report.CommandAudit:
		advice.JudgeAudit(record)
	default:
		advice.JudgeFindings(record)
	}
}

// JudgeAgain judges a saved record under the spec's overrides, gate and
// baseline. Where the spec has none of those, the record stays as it was saved.
func (s Spec) JudgeAgain(record *report.Record) error {
	o, g := s.Targets.Overrides, s.Gate
	role, err := o.role()
	if err != nil {
		return err
	}
	has := func(role targets.Role) bool {
		return slices.ContainsFunc(record.Probes, func(p report.Probe) bool { return p.Role == role && p.Settings != nil })
	}
	needsSamples := o != Overrides{Role: o.Role} || g.MaxMissRate != nil || g.MaxLoadErrors != nil || g.Headroom != nil || g.DetectWithin != nil || s.Baseline != nil
	switch {
	case role != "" && !has(role):
		return fmt.Errorf("--role: the run has no %s probe", role)
	case !needsSamples && len(g.Ignore) == 0 && g.FailOn == nil:
		return nil
	case record.Command != report.CommandRun && (needsSamples || !slices.Contains([]report.Command{report.CommandProbe, report.CommandLint, report.CommandAudit}, record.Command)):
		return fmt.Errorf("the record was saved by %s and holds no measurements; save one with run --save", record.Command)
	}
	if record.Gate, err = g.over(record.Gate); err != nil {
		return err
	}
	for _, p := range record.Probes {
		if needsSamples && p.Settings != nil && (role == "" || p.Role == role) {
			if err := o.apply(p.Settings, p.Role, role == "" && has(targets.Readiness)); err != nil {
				return err
			}
		}
	}
	s.judge(record)
	return nil
}
