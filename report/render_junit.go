package report

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report/internal/doc"
)

// These keep to what both Ant's schema and Jenkins' allow.
type (
	junitFile struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name       string          `xml:"name,attr"`
		Package    string          `xml:"package,attr"`
		ID         int             `xml:"id,attr"`
		Hostname   string          `xml:"hostname,attr"`
		Timestamp  string          `xml:"timestamp,attr"`
		Time       string          `xml:"time,attr"`
		Tests      int             `xml:"tests,attr"`
		Failures   int             `xml:"failures,attr"`
		Errors     int             `xml:"errors,attr"`
		Properties []junitProperty `xml:"properties>property"`
		Cases      []junitCase     `xml:"testcase"`
		Out        string          `xml:"system-out"`
		Err        string          `xml:"system-err"`
		names      map[string]int
	}
	junitProperty struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	junitCase struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		Time    string        `xml:"time,attr"`
		Error   *junitProblem `xml:"error"`
		Failure *junitProblem `xml:"failure"`
	}
	junitProblem struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr"`
		Detail  string `xml:",chardata"`
	}
)

// renderJUnit has a case for the verdict and one for each probe. Inconclusive
// is an error, since most viewers show a skipped case as green.
func renderJUnit(r *Record, _ Style) ([]byte, error) {
	var length Millis
	for _, stage := range r.Stages {
		length = max(length, stage.End)
	}
	whole := compose(r, Text)
	suite := junitSuite{
		Name: doc.Line(whole.Title), Package: "probebench", Hostname: "localhost",
		Timestamp: r.startOrEpoch().Format("2006-01-02T15:04:05"), Time: fmt.Sprintf("%.3f", length/1000),
		Properties: []junitProperty{{"verdict", string(r.Verdict)}, {"toolVersion", doc.Line(r.ToolVersion)}},
		Out:        whole.Terminal(false), names: map[string]int{},
	}
	suite.add(junitCase{Class: "probebench", Name: "verdict", Time: suite.Time}, r.Verdict, r.Summary, suite.Out)

	byProbe := lo.GroupBy(r.Findings, func(f Finding) string { return f.Probe })
	for _, p := range r.Probes {
		suite.addProbe(r, p, byProbe[p.ID])
	}
	// A crash or an OOM kill is about no probe.
	for _, f := range byProbe[""] {
		if r.Command == CommandAudit && f.fails() {
			suite.add(junitCase{Class: doc.Line(f.Namespace + "/" + f.Workload), Name: string(f.ID), Time: "0"}, Fail, f.Message, doc.Line(f.Remedy))
		}
	}
	out, err := xml.MarshalIndent(junitFile{Suite: suite}, "", "  ")
	return slices.Concat([]byte(xml.Header), out, []byte("\n")), err
}

func (r *Record) startOrEpoch() time.Time {
	if r.StartedAt.Unix() < 0 {
		return time.Unix(0, 0).UTC()
	}
	return r.StartedAt.UTC()
}

func (s *junitSuite) addProbe(r *Record, p Probe, found []Finding) {
	c := junitCase{Class: doc.Line(strings.TrimPrefix(p.Namespace+"/"+p.owner(), "/")), Name: string(p.Role), Time: "0"}
	// A base and its overlay have the same probe, and some viewers keep only one case of a name.
	if s.names[c.Class+c.Name]++; s.names[c.Class+c.Name] > 1 {
		c.Name += fmt.Sprintf(" #%d", s.names[c.Class+c.Name])
	}
	own := &Record{Command: r.Command, Probes: []Probe{p}, Findings: found}
	d := findings.Decide(r.conclusions(own.Probes, found), findings.Policy{})
	if d.Effect == findings.NoEffect || r.Verdict == Pass {
		s.add(c, Pass, "", "")
		return
	}
	verdict := Verdict(d.Verdict())
	if r.Verdict != Fail {
		verdict = Inconclusive // no probe fails a run that could not be judged
	}
	weighty, _ := findingSections(own)
	detail := doc.Document{Verdict: verdict.badge(), Summary: p.ID, Blocks: append(weighty, adviceSections(own)...)}
	s.add(c, verdict, d.Standing[0].Reason, detail.Terminal(false))
}

func (s *junitSuite) add(c junitCase, verdict Verdict, message, detail string) {
	problem := &junitProblem{Message: doc.Line(message), Type: string(verdict), Detail: detail}
	switch verdict {
	case Pass:
	case Fail:
		c.Failure = problem
		s.Failures++
	default:
		c.Error = problem
		s.Errors++
	}
	s.Tests++
	s.Cases = append(s.Cases, c)
}
