package report

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/report/internal/doc"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
		Properties  map[string]string `json:"properties"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               FindingID `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool `json:"executionSuccessful"`
	}
	sarifResult struct {
		RuleID       FindingID          `json:"ruleId"`
		Level        Severity           `json:"level"`
		Message      sarifText          `json:"message"`
		Locations    []sarifLocation    `json:"locations,omitempty"`
		Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical sarifPhysical  `json:"physicalLocation,omitzero"`
		Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	}
	sarifPhysical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	}
	sarifLogical struct {
		Name string `json:"fullyQualifiedName"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification,omitempty"`
	}
)

// renderSARIF has a result for each finding, and one for a verdict that they would not show.
func renderSARIF(r *Record, _ Style) ([]byte, error) {
	run := sarifRun{
		Invocations: []sarifInvocation{{ExecutionSuccessful: r.Verdict == Pass || r.Verdict == Fail}},
		Results:     []sarifResult{},
		Properties:  map[string]string{"verdict": string(r.Verdict), "summary": doc.Line(r.Summary)},
	}
	run.Tool.Driver = sarifDriver{Name: "probebench", Version: doc.Line(r.ToolVersion), Rules: []sarifRule{}}

	probes := map[string]Probe{}
	// Code scanning takes no result without a place, so one about the whole run borrows a probe's.
	anywhere := ""
	for _, p := range r.Probes {
		probes[p.ID] = p
		anywhere = cmp.Or(anywhere, p.Source)
	}
	results := append(r.verdictFindings(), r.Findings...)
	for _, f := range results {
		p := probes[f.Probe]
		run.Results = append(run.Results, sarifResultOf(f, p, cmp.Or(f.Source, p.Source, anywhere)))
	}
	for _, same := range lo.PartitionBy(results, func(f Finding) FindingID { return f.ID }) {
		id := same[0].ID
		rule := sarifRule{id, sarifMessage(cmp.Or(findings.Lookup(string(id)).Summary, "Kubernetes probe: "+string(id)))}
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
	}
	return marshal(sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

// verdictFindings keep a record that did not pass from looking clean.
func (r *Record) verdictFindings() []Finding {
	if r.Verdict == Pass || r.Verdict == Fail && slices.ContainsFunc(r.Findings, Finding.fails) {
		return nil
	}
	message := strings.Join(append([]string{r.Summary}, r.furtherReasons()...), "\n")
	return []Finding{{ID: FindingID(r.Verdict), Severity: SeverityError, Message: message}}
}

func sarifResultOf(f Finding, p Probe, source string) sarifResult {
	paragraphs := []string{f.Message, f.Remedy, f.Snippet}
	subject := cmp.Or(f.Probe, f.Workload)
	if subject != "" {
		paragraphs[0] = subject + ": " + f.Message
	}
	if f.Severity != SeverityNote && p.Assessment != nil && p.Recommended != nil {
		paragraphs = append(paragraphs, "Recommended settings:\n"+p.recommendedYAML())
	}
	result := sarifResult{RuleID: f.ID, Level: f.Severity, Message: sarifMessage(paragraphs...)}

	var location sarifLocation
	if file, line := splitSource(source); line > 0 {
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(file), line
	}
	if subject != "" {
		location.Logical = []sarifLogical{{doc.Line(lo.Ternary(source == "" && f.Namespace != "", f.Namespace+"/", "") + subject)}}
	}
	if location.Logical != nil || location.Physical != (sarifPhysical{}) {
		result.Locations = []sarifLocation{location}
	}
	if f.Waived {
		// Some viewers ignore suppressions, and would show an error.
		result.Level = SeverityNote
		result.Suppressions = []sarifSuppression{{"external", doc.Line(f.WaiverReason)}}
	}
	return result
}

// In a SARIF message, braces mark a placeholder and [text](target) a link.
var sarifEscaper = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifMessage(paragraphs ...string) sarifText {
	var kept []string
	for _, paragraph := range paragraphs {
		if paragraph != "" {
			kept = append(kept, strings.Join(doc.Lines(paragraph), "\n"))
		}
	}
	return sarifText{sarifEscaper.Replace(strings.Join(kept, "\n\n"))}
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:/`)

// fileURI keeps a relative path relative. The record may be from another system, so filepath is no help.
func fileURI(file string) string {
	uri := url.URL{Path: path.Clean(strings.ReplaceAll(file, `\`, "/"))}
	if windowsDrive.MatchString(uri.Path) {
		uri.Path = "/" + uri.Path
	}
	if path.IsAbs(uri.Path) {
		uri.Scheme = "file"
	}
	return uri.String()
}
