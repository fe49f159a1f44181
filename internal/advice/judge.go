// Package advice draws conclusions from a run record: what the kubelet would
// do, the verdict, the findings and the settings to use. It is pure: it has no
// clock and does no I/O, so a saved run can be judged again.
package advice

import (
	"cmp"
	"slices"

	"github.com/probebench/probebench/report"
)

// DefaultGate is the gate of a run that sets no threshold.
func DefaultGate() report.Gate { return report.Gate{MaxMissRate: 0.01, Headroom: 1.5} }

// judgement is the work of judging one record.
type judgement struct {
	*report.Record
	subjects []*subject
	// ownFaults say why probebench may have caused the misses, and outrank a fail.
	ownFaults []string
	// doubts say why it cannot vouch for a pass.
	doubts []string
	// added are the probes that the advice adds.
	added []report.Probe
}

// Judge works out every conclusion of a run's record from its measurements,
// its probes' settings and its gate, and replaces those that it had.
func Judge(record *report.Record) {
	forgetConclusions(record)
	j := &judgement{Record: record, subjects: subjectsOf(record)}

	j.judgeOwnMeans()
	j.judgeEnding()
	if len(j.subjects) == 0 {
		j.doubt("the run has no probe")
	}
	for _, s := range j.subjects {
		j.measure(s)
		j.diagnose(s)
		j.judgeHangTest(s)
	}
	j.judgeLoad()
	j.judgeLimit()
	j.judgePod()
	j.judgeBaseline()

	for _, s := range j.subjects {
		j.recommend(s)
	}
	for _, container := range containersOf(j.subjects) {
		j.keepReadinessFirst(container)
		j.judgeStarts(container)
	}
	j.conclude()
}

// forgetConclusions keeps only the findings that were read from the manifest,
// which a record cannot give again.
func forgetConclusions(record *report.Record) {
	record.Probes = slices.DeleteFunc(record.Probes, func(p report.Probe) bool { return p.Settings == nil })
	record.Findings = slices.DeleteFunc(record.Findings, func(f report.Finding) bool {
		return !slices.Contains(readFromManifest, f.ID)
	})
	record.Notes, record.Limit = nil, nil
}

var readFromManifest = []report.FindingID{
	report.InvalidProbe, report.UnknownPortName, report.ExecCannotFail, report.ExecNeedsShell,
}

func (j *judgement) find(finding report.Finding) { j.Findings = append(j.Findings, finding) }

// findIn records a finding about one probe.
func (j *judgement) findIn(s *subject, finding report.Finding) {
	finding.Probe, finding.Source = s.ID, s.Source
	j.find(finding)
}

func (j *judgement) doubt(reason string) { j.doubts = appendNew(j.doubts, reason) }

func (j *judgement) blameSelf(reason string) { j.ownFaults = appendNew(j.ownFaults, reason) }

func (j *judgement) note(text string) { j.Notes = appendNew(j.Notes, text) }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (j *judgement) has(id report.FindingID) bool {
	return slices.ContainsFunc(j.Findings, func(f report.Finding) bool { return f.ID == id })
}

func (j *judgement) waives(id report.FindingID) bool {
	return slices.ContainsFunc(j.Gate.Waivers, func(w report.Waiver) bool { return w.ID == id })
}

// blockingFinding is the first error about a probe that is not waived.
func (j *judgement) blockingFinding(s *subject) (report.Finding, bool) {
	for _, f := range j.Findings {
		if f.Probe == s.ID && f.Severity == report.SeverityError && !j.waives(f.ID) {
			return f, true
		}
	}
	return report.Finding{}, false
}

func isBlocking(f report.Finding) bool { return f.Severity == report.SeverityError && !f.Waived }

func applyWaivers(record *report.Record) {
	for i := range record.Findings {
		f := &record.Findings[i]
		f.Waived, f.WaiverReason = false, ""
		for _, waiver := range record.Gate.Waivers {
			if waiver.ID == f.ID {
				f.Waived, f.WaiverReason = true, waiver.Reason
			}
		}
	}
}

// sortByWeight puts first what decided the verdict.
func sortByWeight(findings []report.Finding) {
	weight := func(f report.Finding) int {
		switch {
		case f.Waived:
			return 5
		case f.ID == report.TunnelFault, f.ID == report.UnreachableFromJob:
			return 0
		case f.Severity == report.SeverityError:
			return 1
		case f.ID == report.GeneratorLimit, f.ID == report.Overload, f.ID == report.LoadRejected:
			return 2
		case f.Severity == report.SeverityWarning:
			return 3
		}
		return 4
	}
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return cmp.Compare(weight(a), weight(b)) })
}
