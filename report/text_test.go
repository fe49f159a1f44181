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

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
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
		t.Errorf("%s is out of date; if that is intended, run make generate (-want +got):\n%s", path, diff)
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
		{0, 0, 0, 1}:           "too rare to put a rate on, going by 1 burst",
		{0.001, 0, 0.004, 2}:   "too rare to put a rate on, going by 2 bursts",
		{0, 0, 0.4, 2}:         "up to 0.4 an hour, going by",
		{0.12, 0.001, 2, 2}:    "about 0.12 an hour (up to 2), going by",
		{0.8, 0.2, 2.14, 4}:    "about 0.8 an hour (0.2 to 2.1), going by 4 bursts",
		{120, 120, 120.2, 1}:   "about 120 an hour, going by",
		{1200, 999.7, 1500, 9}: "about 1,200 an hour (1,000 to 1,500), going by",
		{152, 42.6, 203, 2}:    "about 150 an hour (43 to 200), going by",
	} {
		if got := rate.sentence(); !strings.HasPrefix(got, want) || !strings.Contains(got, "a run cannot see what is rarer") {
			t.Errorf("%v reads %q, want %q and the caveat", rate, got, want)
		}
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]string{0: "0%", 0.0001: "<0.1%", 0.0123: "1.2%", 0.5: "50%", 0.9999: ">99%", 1: "100%"} {
		if got := words.Percent(share); got != want {
			t.Errorf("words.Percent(%v) = %q, want %q", share, got, want)
		}
	}
}

func TestHistogramBins(t *testing.T) {
	t.Parallel()
	givenUp := latencyOf(3, 20_000)
	givenUp.AtLeast = 20_000
	for want, latency := range map[string]Latency{
		// A probe that was cut off at its timeout lies beyond it.
		"950 ms to 1 s 50%|timeout 1 s |1 s to 1.1 s 50%":                  latencyOf(998, 1000),
		"timeout 1 s |2 s to 2.5 s 50%|3 s to 3.5 s 25%|4 s to 4.5 s 25%":  latencyOf(2100, 2400, 3200, 4010),
		"under 2 ms 60%|2 ms to 200 ms 20%|800 ms to 1 s 20%|timeout 1 s ": latencyOf(0.5, 0.6, 0.7, 150, 900),
		"under 1 ms 100%|timeout 1 s ":                                     latencyOf(0.3, 0.4, 0.5),
		"3 ms to 4 ms 50%|timeout 1 s |≥ 20 s 50%":                         givenUp,
	} {
		r := passingRun()
		r.Probes[0].Latency = latency
		var rows []string
		for _, row := range streamGroups(r)[0].histogram().Rows {
			rows = append(rows, row.Label+" "+row.Value)
		}
		if got := strings.Join(rows, "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestTextSaysOnlyWhatHolds(t *testing.T) {
	t.Parallel()
	// missing makes a run in which the replay did not trip.
	missing := func(length Millis, change func(r *Record, p *Probe)) *Record {
		r := failingRun(length)
		for i := range r.Probes {
			p := &r.Probes[i]
			p.TripShare, p.Marks, p.Events = 0, nil, nil
			change(r, p)
		}
		return r
	}
	for name, test := range map[string]struct {
		record     *Record
		has, lacks []string
	}{
		"misses that trip nothing": {
			missing(30_000, func(*Record, *Probe) {}),
			[]string{"would not restart the container within this run", "at 127.0.0.1"}, []string{StandInIP},
		},
		"a run that is short for the period": {
			missing(5000, func(*Record, *Probe) {}),
			[]string{"may restart the container; the run was too short to hold 3 probes 10 s apart"}, []string{"would not"},
		},
		"no sample in time": {
			missing(5000, func(_ *Record, p *Probe) { p.AlwaysFails = true }),
			[]string{"would restart the container within 31 s if this goes on", "would mark the pod unready within 31 s", "p99"},
			[]string{"would not", "an hour"},
		},
		"no timing helps": {
			missing(5000, func(r *Record, p *Probe) {
				p.AlwaysFails, r.Load = true, nil
				for i := range r.Streams[0].Samples {
					r.Streams[0].Samples[i].Outcome = prober.Failure
				}
			}),
			[]string{"would restart the container within 31 s", "would never mark the pod ready"},
			[]string{"p99", "by latency", "Margin", "Restarts", "On average"},
		},
		"a check that cannot fail": {
			missing(5000, func(r *Record, p *Probe) {
				p.Handler, p.Recommended, r.Findings = targets.Exec, nil, append(r.Findings, Finding{ID: ExecCannotFail, Probe: p.ID})
			}),
			[]string{"by latency"}, []string{"first byte 1", "detects a hang"},
		},
		"a doubt is given once": {
			missing(5000, func(r *Record, p *Probe) {
				r.Summary, r.InconclusiveReasons = "Nothing failed, but it was interrupted.", []string{"it was interrupted"}
				p.Verdict, p.Action, p.Recommended, p.Reason = Inconclusive, Decline, nil, "No advice, since it was interrupted."
			}),
			[]string{"but it was interrupted"}, []string{"Further doubts", "No advice"},
		},
		"the stand-in shows": {failingRun(1000), []string{StandInIP + " in the messages is a stand-in"}, nil},
	} {
		text := strings.Join(strings.Fields(render(t, test.record, Text)), " ")
		for _, want := range test.has {
			if !strings.Contains(text, want) {
				t.Errorf("%s: no %q in %s", name, want, text)
			}
		}
		for _, unwanted := range test.lacks {
			if strings.Contains(text, unwanted) {
				t.Errorf("%s: %q in %s", name, unwanted, text)
			}
		}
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
