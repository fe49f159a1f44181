package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/samber/lo"
)

const next = "probebench report run.json --details"

func renderAs(tb testing.TB, r *Record, style Style) string {
	tb.Helper()
	var out strings.Builder
	if err := Write(&out, r, Text, style); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestBrief(t *testing.T) {
	t.Parallel()
	checkGolden(t, filepath.Join("testdata", "fail-brief.txt"), renderAs(t, failingRun(30_000), Style{Brief: true, Next: next}))
}

func TestABriefRunFitsAScreenHoweverMuchItFound(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		if r.Command != CommandRun {
			return
		}
		for i := range 12 {
			long := strings.Repeat("A long sentence. ", 20)
			r.Findings, r.Notes = append(r.Findings, Finding{ID: FindingIDs()[i], Severity: SeverityWarning, Message: long}), append(r.Notes, long)
		}
		out, verdict := renderAs(t, r, Style{Brief: true, Next: next}), strings.ToUpper(string(r.Verdict))
		if strings.Count(out, "\n") > 40*len(lo.UniqBy(r.Probes, Probe.owner)) || !strings.HasPrefix(out, verdict) || !strings.HasSuffix(out, next+"\n") || !strings.Contains(out, string(FindingIDs()[11])) {
			t.Errorf("got:\n%s", out)
		}
		if details := strings.Split(renderAs(t, r, Style{Details: true}), "\n\n"); !strings.HasPrefix(lo.LastOrEmpty(details), verdict) {
			t.Errorf("the details end in %s", lo.LastOrEmpty(details))
		}
	})
}

func TestALargeLintEndsWithItsTotals(t *testing.T) {
	t.Parallel()
	r := &Record{Command: CommandLint, Verdict: Fail, Summary: "Many."}
	for i := range 100 {
		r.Findings = append(r.Findings, Finding{ID: DefaultTimeout, Severity: SeverityNote, Source: fmt.Sprintf("note%d.yaml:1", i), Probe: "p"})
	}
	r.Findings = append(r.Findings, slices.Repeat([]Finding{{ID: InvalidProbe, Severity: SeverityError}}, 5)...)
	out := strings.Join(strings.Fields(renderAs(t, r, Style{Brief: true})), " ")
	if strings.Count(out, ".yaml") != fewFindings || !strings.Contains(out, "default-timeout note 100 100 invalid-probe error 5 1") || !strings.HasSuffix(out, "FAIL Many.") {
		t.Errorf("got %s", out)
	}
}

func TestShortReportsHoldNoInvisibleCharacter(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		taint(withFewSamples(r), hostile)
		var out strings.Builder
		out.WriteString(renderAs(t, r, Style{Brief: true, Next: hostile}))
		for _, f := range []Format{Text, Markdown} {
			if err := WriteServices(&out, []Service{{Name: hostile, Record: r}, {Name: "b", Problem: hostile}}, f, Style{}); err != nil {
				t.Fatal(err)
			}
		}
		if at := strings.IndexFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); at >= 0 {
			t.Errorf("it holds %.20q", out.String()[at:])
		}
	})
}

func TestABriefSearchDrawsTheRateThatHeld(t *testing.T) {
	t.Parallel()
	r := sampledRun()
	addStage(r, StageIdle, 5000, 2, 0)
	addStage(r, StageLimitStep, 10_000, 700, 75)
	for _, p := range r.Probes {
		p.Samples, p.ByStage = 100, append(p.ByStage, StageFigures{Stage: 1, Figures: Figures{Samples: 100, Latency: latencyOf(700)}})
	}
	if out := renderAs(t, r, Style{Brief: true}); !strings.Contains(out, "100 probes, 0 missed") {
		t.Errorf("got:\n%s", out)
	}
}

func TestARankingSaysWhatItDidNotJudge(t *testing.T) {
	t.Parallel()
	r := &Record{
		Command: CommandAudit, Verdict: Pass,
		History:  &History{Workloads: []Workload{{Name: "deployment/off"}, {Name: "deployment/bare", Pods: 1, Verdict: Pass}}},
		Findings: []Finding{{ID: NoReadinessProbe, Severity: SeverityWarning, Workload: "deployment/off", Message: "It has none."}},
	}
	out := strings.Join(strings.Fields(renderAs(t, r, Style{Brief: true})), " ")
	for _, want := range []string{"deployment/off (no pod seen) no-readiness-probe warning: It has none.", "not judged deployment/bare"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in %s", want, out)
		}
	}
}
