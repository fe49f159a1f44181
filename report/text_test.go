package report

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/targets"
)

var update = flag.Bool("update", false, "rewrite the golden files and the record's schema")

func checkGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(want), "\r\n", "\n"), got); diff != "" {
		t.Errorf("%s is out of date; if that is intended, run go test ./report -update (-want +got):\n%s", path, diff)
	}
}

func TestText(t *testing.T) {
	t.Parallel()
	forEachExample(t, func(t *testing.T, name string, r *Record) {
		t.Helper()
		checkGolden(t, filepath.Join("testdata", name+".txt"), render(t, r, Text))
	})
}

func TestMarkdown(t *testing.T) {
	t.Parallel()
	checkGolden(t, filepath.Join("testdata", "fail.md"), render(t, failingRun(30_000), Markdown))
}

func TestColorAddsNoMeaning(t *testing.T) {
	t.Parallel()
	sgr := regexp.MustCompile("\x1b\\[\\d+m")
	forEachExample(t, func(t *testing.T, _ string, r *Record) {
		t.Helper()
		var colored bytes.Buffer
		if err := Write(&colored, r, Text, Style{Color: true}); err != nil || !sgr.Match(colored.Bytes()) {
			t.Fatalf("no colour; error %v", err)
		}
		if diff := cmp.Diff(render(t, r, Text), sgr.ReplaceAllString(colored.String(), "")); diff != "" {
			t.Errorf("-plain +coloured:\n%s", diff)
		}
	})
}

func TestRateIsNeverZero(t *testing.T) {
	t.Parallel()
	for rate, want := range map[Rate]string{
		{0, 0, 0, 1}:           "too rare to put a rate on, from 1 episode",
		{0.001, 0, 0.004, 2}:   "too rare to put a rate on, from 2 episodes",
		{0, 0, 0.4, 2}:         "up to 0.4 an hour, from",
		{0.12, 0.001, 2, 2}:    "about 0.12 an hour (up to 2), from",
		{0.8, 0.2, 2.14, 4}:    "about 0.8 an hour (0.2 to 2.1), from 4 episodes",
		{120, 120, 120.2, 1}:   "about 120 an hour, from",
		{1200, 999.7, 1500, 9}: "about 1,200 an hour (1,000 to 1,500), from",
	} {
		if got := rate.sentence(); !strings.HasPrefix(got, want) || !strings.Contains(got, "rarer stalls can be missed") {
			t.Errorf("%v reads %q, want %q and the caveat", rate, got, want)
		}
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]string{0: "0%", 0.0001: "<0.1%", 0.0123: "1.2%", 0.5: "50%", 0.9999: ">99%", 1: "100%"} {
		if got := percent(share); got != want {
			t.Errorf("percent(%v) = %q, want %q", share, got, want)
		}
	}
}

func TestHistogramPutsACutOffProbeBeyondItsTimeout(t *testing.T) {
	t.Parallel()
	r := passingRun()
	r.Probes[0].Latency = latencyOf(998, 1000)
	rows := streamGroups(r)[0].histogram().Rows
	if len(rows) != 3 || rows[0].Share != 0.5 || !rows[1].Rule || rows[2].Share != 0.5 {
		t.Errorf("got %+v, want a half on each side of the rule", rows)
	}
}

func TestRecommendedYAMLParses(t *testing.T) {
	t.Parallel()
	const timing = `"periodSeconds":10,"timeoutSeconds":1}}`
	delayed := targets.DefaultSettings()
	delayed.InitialDelaySeconds = 30
	for _, test := range []struct {
		probe Probe
		want  string
	}{
		{Probe{Handler: targets.HTTPGet, Port: 443, Path: "/a?b: #c\x1b", TLS: true},
			`"httpGet":{"path":"/a?b: #c\u001b","port":443,"scheme":"HTTPS"},`},
		{Probe{Handler: targets.GRPC, Port: 9000, Service: "no"}, `"grpc":{"port":9000,"service":"no"},`},
		{Probe{Handler: targets.HTTPGet, Settings: new(targets.DefaultSettings())}, ``},
		// A delay that the manifest has must be set back, not left out.
		{Probe{Handler: targets.HTTPGet, Settings: new(targets.DefaultSettings()), Declared: &delayed}, `"initialDelaySeconds":0,`},
	} {
		p := test.probe
		p.Role, p.Assessment = targets.Startup, &Assessment{Recommended: new(targets.DefaultSettings())}
		got, err := yaml.YAMLToJSON([]byte(p.recommendedYAML()))
		if want := `{"startupProbe":{"failureThreshold":3,` + test.want + timing; err != nil || string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}
