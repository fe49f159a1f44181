package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/google/go-cmp/cmp"

	"github.com/probebench/probebench/report/internal/doc"
)

func TestChoosingAFormat(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]Format{
		"run.json": JSON, "RUN.JSON": JSON, "a.b/junit.xml": JUnit, "x.md": Markdown, "x.sarif": SARIF,
		"x.sarif.json": SARIF, "x.hlog": HLog, "x.Htm": HTML, "x.txt": Text, "json": "", "a.json/x": "", "x.pdf": "",
	} {
		if got, err := FormatOf(path); got != want || (err != nil) != (want == "") {
			t.Errorf("FormatOf(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
	for _, f := range Formats() {
		if got, err := ParseFormat(strings.ToUpper(string(f))); got != f {
			t.Errorf("ParseFormat(%q) = %q, %v", f, got, err)
		}
	}
	if _, err := ParseFormat("yaml"); err == nil || !strings.Contains(err.Error(), "hlog or html") {
		t.Errorf("got %v, want the formats listed", err)
	}
	if err := Write(io.Discard, passingRun(), "yaml", Style{}); err == nil {
		t.Error("Write took an unknown format")
	}
}

func TestWriteLeavesTheRecordAlone(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, name string, r *Record) {
		t.Helper()
		withFewSamples(r)
		for _, f := range Formats() {
			render(t, r, f)
		}
		if diff := cmp.Diff(withFewSamples(examples[name]()), r); diff != "" {
			t.Errorf("-before +after:\n%s", diff)
		}
	})
}

func parseSARIF(t *testing.T, r *Record) sarifRun {
	t.Helper()
	var log sarifLog
	if err := json.Unmarshal([]byte(render(t, r, SARIF)), &log); err != nil {
		t.Fatal(err)
	}
	return log.Runs[0]
}

func parseJUnit(t *testing.T, r *Record) junitSuite {
	t.Helper()
	var file junitFile
	if err := xml.Unmarshal([]byte(render(t, r, JUnit)), &file); err != nil {
		t.Fatal(err)
	}
	return file.Suite
}

// The verdict decides, whatever the probes and findings under it say.
func TestJUnitAndSARIFAgreeWithTheVerdict(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		for _, r.Verdict = range []Verdict{Fail, Inconclusive, Pass} {
			for i := range r.Findings {
				r.Findings[i].Waived = r.Findings[i].Waived || r.Verdict == Pass
			}
			suite := parseJUnit(t, r)
			if (suite.Failures > 0) != (r.Verdict == Fail) || (suite.Failures+suite.Errors == 0) != (r.Verdict == Pass) || suite.Tests != len(suite.Cases) {
				t.Errorf("%s: JUnit has %d tests, %d failures, %d errors", r.Verdict, suite.Tests, suite.Failures, suite.Errors)
			}
			run := parseSARIF(t, r)
			red := slices.ContainsFunc(run.Results, func(result sarifResult) bool { return result.Level == SeverityError })
			if red == (r.Verdict == Pass) || run.Invocations[0].ExecutionSuccessful == (r.Verdict == Inconclusive) {
				t.Errorf("%s: SARIF has %+v", r.Verdict, run)
			}
		}
	})
}

func TestJUnitFailsOnlyTheProbeAtFault(t *testing.T) {
	t.Parallel()
	r := lintRecord()
	var failed []bool
	for _, c := range parseJUnit(t, r).Cases {
		failed = append(failed, c.Failure != nil)
	}
	if want := []bool{true, false, false, true}; !slices.Equal(failed, want) {
		t.Errorf("failed cases: %v, want %v", failed, want)
	}
}

func TestSARIFPointsAtTheLine(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"./k8s/my api.yaml:41": "k8s/my%20api.yaml 41", "/srv/a#b.yaml:2": "file:///srv/a%23b.yaml 2",
		`C:\k8s\api.yaml:7`: "file:///C:/k8s/api.yaml 7", "a:b.yaml:3": "./a:b.yaml 3", "deployment/api": " 0",
	} {
		r := lintRecord()
		r.Findings[0].Source = source
		at := parseSARIF(t, r).Results[0].Locations[0].Physical
		if got := fmt.Sprint(at.Artifact.URI, " ", at.Region.StartLine); got != want {
			t.Errorf("%s is at %q, want %q", source, got, want)
		}
	}
}

func TestHLogReadsBack(t *testing.T) {
	t.Parallel()
	r := failingRun(30_000)
	r.Probes[0].ID = "url/[::1], x"
	byStage := r.Probes[0].ByStage
	log := hdrhistogram.NewHistogramLogReader(strings.NewReader(render(t, r, HLog)))
	for _, want := range []struct {
		tag     string
		stage   int
		latency Latency
	}{
		{"url/_::1___x:idle", 0, byStage[0].Latency},
		{"url/_::1___x:measured", 1, byStage[1].Latency},
		{"load:measured", 1, r.Stages[1].Load.Latency},
		{"url/_::1___x:recovery", 2, byStage[2].Latency},
	} {
		h, err := log.NextIntervalHistogram()
		if err != nil || h == nil {
			t.Fatalf("no interval for %s: %v", want.tag, err)
		}
		if h.Tag() != want.tag || LatencyOf(h) != want.latency {
			t.Errorf("got %s %+v, want %+v", h.Tag(), LatencyOf(h), want)
		}
		base := r.StartedAt.UnixMilli()
		if got := (Span{Millis(h.StartTimeMs() - base), Millis(h.EndTimeMs() - base)}); got != r.Stages[want.stage].Span {
			t.Errorf("%s spans %v", want.tag, got)
		}
	}
	if h, err := log.NextIntervalHistogram(); h != nil || err != nil {
		t.Errorf("one interval too many: %v", err)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	t.Parallel()
	r := lintRecord()
	for i := range 2000 {
		p := r.Probes[0]
		p.ID = fmt.Sprintf("deployment/api-%d/web/liveness", i)
		r.Probes = append(r.Probes, p)
	}
	out := render(t, r, Markdown)
	if len(out) > doc.MarkdownLimit || !strings.Contains(out, "exec-cannot-fail") || !strings.Contains(out, "The rest is left out") {
		t.Errorf("%d bytes, ending in %q", len(out), out[len(out)-200:])
	}
	if strings.Count(out, "<details>") != strings.Count(out, "</details>") {
		t.Error("a folded section is left open")
	}
}

func TestHTMLOfAnHourStaysSmall(t *testing.T) {
	t.Parallel()
	if size := len(render(t, failingRun(3_600_000), HTML)); size > 100<<10 {
		t.Errorf("%d bytes", size)
	}
}

func BenchmarkWrite(b *testing.B) {
	for _, minutes := range []Millis{6, 60} {
		r := failingRun(minutes * 60_000)
		for _, f := range Formats() {
			b.Run(fmt.Sprintf("%s/%.0fmin", f, minutes), func(b *testing.B) {
				size := 0
				for b.Loop() {
					size = len(render(b, r, f))
				}
				b.ReportMetric(float64(size), "bytes")
			})
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for _, minutes := range []Millis{6, 60} {
		saved := render(b, failingRun(minutes*60_000), JSON)
		b.Run(fmt.Sprintf("%.0fmin", minutes), func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(strings.NewReader(saved)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestSteadyTicksLoseNoRequest(t *testing.T) {
	t.Parallel()
	var stage Stage
	for _, at := range []Millis{250, 500, 750, 1000, 2000, 3000, 3010} {
		stage.Ticks = append(stage.Ticks, LoadTick{At: at, Due: 10, Answered: 9})
	}
	want := []LoadTick{{At: 1000, Due: 40, Answered: 36}, {At: 2000, Due: 10, Answered: 9}, {At: 3010, Due: 20, Answered: 18}}
	if got := steadyTicks(stage); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
