package advice

import (
	"slices"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestWhatTheClusterSaysOfThePod(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pod      report.Pod
		verdict  report.Verdict
		findings []report.FindingID
	}{
		"nothing":    {report.Pod{}, report.Pass, nil},
		"a doubt":    {report.Pod{Doubts: []string{"a tunnel cannot show it"}}, report.Inconclusive, nil},
		"a restart":  {report.Pod{Containers: []report.PodContainer{{Name: "web", RestartsBefore: 2, RestartsAfter: 3}}}, report.Inconclusive, nil},
		"loopback":   {report.Pod{Containers: []report.PodContainer{{Name: "web", LoopbackPorts: []int{8080}}}}, report.Fail, []report.FindingID{report.LoopbackOnly}},
		"throttling": {report.Pod{Containers: []report.PodContainer{{Name: "web", ThrottledShare: new(0.4)}}}, report.Pass, []report.FindingID{report.CPUThrottled}},
	} {
		got := probed(timings(10, 1, 3)).loaded(10, fast).with(func(r *report.Record) { r.Pod, r.Probes[0].CPULimit = &c.pod, "200m" }).judged()
		if got.Verdict != c.verdict || !slices.Equal(findingsOf(got), c.findings) {
			t.Errorf("%s: %s with %v, want %s with %v", name, got.Verdict, findingsOf(got), c.verdict, c.findings)
		}
	}
}

func TestACloneThatWasReachedLateCannotPassOnItsStart(t *testing.T) {
	t.Parallel()
	const unseenSamples = 80
	for period, want := range map[int]report.Verdict{1: report.Inconclusive, 10: report.Pass} {
		got := probed(timings(period, 1, 3)).stage(report.StageColdStart, 15, fast).loaded(10, fast).with(func(r *report.Record) {
			r.Pod, r.Streams[0].Samples = &report.Pod{CloneOf: "api-1"}, r.Streams[0].Samples[unseenSamples:]
		}).judged()
		if got.Verdict != want {
			t.Errorf("period %d s: %s, want %s: %s", period, got.Verdict, want, got.Summary)
		}
	}
}
