package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"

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
		Out:        whole.Terminal(false),
	}
	suite.add(junitCase{Class: "probebench", Name: "verdict", Time: suite.Time}, r.Verdict, r.Summary, suite.Out)

	findings := map[string][]Finding{}
	for _, f := range r.Findings {
		findings[f.Probe] = append(findings[f.Probe], f)
	}
	for _, p := range r.Probes {
		// In a folder of manifests, two probes can have the same ID.
		own := slices.DeleteFunc(slices.Clone(findings[p.ID]), func(f Finding) bool {
			return r.Command == CommandLint && !p.couldHave(f)
		})
		suite.addProbe(r, p, own)
	}

	out, err := xml.MarshalIndent(junitFile{Suite: suite}, "", "  ")
	return slices.Concat([]byte(xml.Header), out, []byte("\n")), err
}

func (p Probe) couldHave(f Finding) bool {
	own, _ := splitSource(p.Source)
	file, _ := splitSource(f.Source)
	return file == "" || file == own
}

func (r *Record) startOrEpoch() time.Time {
	if r.StartedAt.Unix() < 0 {
		return time.Unix(0, 0).UTC()
	}
	return r.StartedAt.UTC()
}

func (s *junitSuite) addProbe(r *Record, p Probe, findings []Finding) {
	c := junitCase{Class: doc.Line(strings.TrimPrefix(p.Namespace+"/"+p.owner(), "/")), Name: string(p.Role), Time: "0"}
	verdict, message := Pass, r.Summary
	fault := slices.IndexFunc(findings, Finding.fails)
	switch {
	case fault >= 0:
		verdict, message = Fail, findings[fault].Message
	case p.Skipped != nil && r.Verdict == Pass:
		return
	case p.Skipped != nil:
		verdict, message = Inconclusive, "skipped: "+*p.Skipped
	case p.Assessment != nil:
		verdict = p.Verdict
	case p.Result != "" && !p.Result.Passed():
		verdict, message = Fail, cmp.Or(p.Message, string(p.Result))
	}
	if verdict == Pass || r.Verdict == Pass {
		s.add(c, Pass, "", "")
		return
	}
	// No probe fails a run that could not be judged.
	if r.Verdict != Fail {
		verdict = Inconclusive
	}
	own := &Record{Command: r.Command, Probes: []Probe{p}, Findings: findings}
	weighty, _ := findingSections(own)
	detail := doc.Document{Verdict: verdict.badge(), Summary: p.ID, Blocks: append(weighty, adviceSections(own)...)}
	s.add(c, verdict, message, detail.Terminal(false))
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

func (f Finding) fails() bool { return f.Severity == SeverityError && !f.Waived }
