package advice

import (
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func usual() model { return probed(targets.DefaultSettings()) }

func ended(reason report.EndReason) func(*report.Record) {
	return func(r *report.Record) { r.Ended = &report.Ending{At: r.Stages[len(r.Stages)-1].End, Reason: reason} }
}

func paused(from, until report.Millis) func(*report.Record) {
	return func(r *report.Record) {
		r.Generator = &report.Generator{Cores: 1, Pauses: []report.Span{{Start: from, End: until}}}
	}
}

func waiving(id report.FindingID) func(*report.Record) {
	return func(r *report.Record) { r.Gate.Waivers = []report.Waiver{{ID: id}} }
}

func rejecting(r *report.Record) {
	r.Load.Accepted, r.Load.Statuses = 40, map[string]int64{"200": 40, "404": 60}
}

// queueing is a queue that rises by 100 a second, with probebench behind its own schedule for some of the time.
func queueing(behind report.Millis, limit int) func(*report.Record) {
	return func(r *report.Record) {
		r.Load.OfferedRate, r.Load.Concurrency, r.Load.Duration, r.Load.Behind = 200, limit, 30_000, behind
		for second := range int64(30) {
			r.Stages[1].Ticks = append(r.Stages[1].Ticks, report.LoadTick{At: report.Millis(6+second) * 1000, Due: 200, Answered: 100, Backlog: 100 * second})
		}
	}
}

func TestVerdict(t *testing.T) {
	lostTunnel := func(r *report.Record) {
		r.Faults = []report.Fault{{ID: report.TunnelFault, Count: 1, Message: "the tunnel died"}}
	}
	outOfPorts := func(r *report.Record) { r.Load.ErrorClasses = map[report.LoadError]int64{report.LoadNoPorts: 1} }
	skipped := func(r *report.Record) { r.Probes[0].Skipped, r.Probes[0].Stream = new("it is invalid"), "" }
	limitedInKubeletStream := func(r *report.Record) {
		r.Streams[0].Kubelet = map[string][]report.Sample{r.Probes[0].ID: answers(429).samples(1, report.Span{Start: 6000, End: 6001})}
	}
	slow := takes(3000)

	for _, test := range []struct {
		name    string
		run     model
		verdict report.Verdict
		finding report.FindingID
		action  report.Action
	}{
		{"healthy", usual().loaded(30, fast), report.Pass, "", report.Keep},
		{"two misses in 2% of the time settle nothing", usual().loaded(10, between(5, 5.2, slow)), report.Inconclusive, report.SlowUnderLoad, report.Decline},
		{"three misses in under 1% of the time", usual().loaded(60, between(5, 5.3, slow)), report.Pass, report.SlowUnderLoad, report.Keep},
		{"one episode in 3% of the time", usual().loaded(10, between(5, 5.3, slow)), report.Inconclusive, report.SlowUnderLoad, report.Decline},
		{"one episode in 7% of the time", usual().loaded(10, between(5, 5.7, slow)), report.Fail, report.SlowUnderLoad, report.Change},
		{"one miss that trips", probed(timings(10, 1, 1)).loaded(60, between(5, 5.1, slow)), report.Fail, report.FlakyCheck, report.Change},
		{"stalls", usual().loaded(30, stalling(2, 6, 14, 22)), report.Fail, report.Stalls, report.Change},
		{"errors under load", usual().loaded(30, between(5, 10, answers(503))), report.Fail, report.FailsUnderLoad, report.Decline},
		{"a sample at the cap", usual().loaded(30, between(5, 10, hangs)), report.Fail, report.SlowUnderLoad, report.Decline},
		{"misses in the recovery alone", usual().loaded(30, fast).stage(report.StageRecovery, 5, slow), report.Fail, report.SlowUnderLoad, report.Change},
		{"misses in the warm-up alone", usual().stage(report.StageWarmup, 5, slow).loaded(30, fast), report.Pass, "", report.Keep},

		{"under 5 samples", usual().loaded(0.4, fast), report.Inconclusive, "", report.Decline},
		{"under 30 with a miss", usual().loaded(2, between(1, 1.1, answers(500))), report.Inconclusive, report.FlakyCheck, report.Decline},
		{"a 429 that no sample met", usual().loaded(30, fast).with(limitedInKubeletStream), report.Inconclusive, report.RateLimited, report.Decline},
		{"skipped", usual().loaded(30, fast).with(skipped), report.Inconclusive, "", report.Decline},
		{"interrupted", usual().loaded(30, fast).with(ended(report.EndInterrupted)), report.Inconclusive, "", report.Decline},
		{"interrupted after it failed", usual().loaded(30, slow).with(ended(report.EndInterrupted)), report.Fail, report.SlowUnderLoad, report.Change},
		{"rejected load", usual().loaded(30, fast).with(rejecting), report.Inconclusive, report.LoadRejected, report.Decline},
		{"rejected load masks no fail", usual().loaded(30, slow).with(rejecting), report.Fail, report.SlowUnderLoad, report.Change},
		{"rejected load, waived", usual().loaded(30, fast).with(rejecting).with(waiving(report.LoadRejected)), report.Inconclusive, report.LoadRejected, report.Decline},
		{"a waiver hides no misses", usual().loaded(30, slow).with(waiving(report.SlowUnderLoad)), report.Fail, report.SlowUnderLoad, report.Change},

		{"the app's queue grows", usual().loaded(30, slow).with(queueing(0, 9999)), report.Fail, report.Overload, report.Decline},
		{"the cap is reached", usual().loaded(30, fast).with(queueing(0, 50)), report.Inconclusive, report.Overload, report.Decline},
		{"our own queue grows", usual().loaded(30, fast).with(queueing(20_000, 9999)), report.Inconclusive, report.GeneratorLimit, report.Decline},
		{"it fails at less than was asked", usual().loaded(30, slow).with(queueing(20_000, 9999)), report.Fail, report.SlowUnderLoad, report.Decline},

		{"a lost tunnel outranks a fail", usual().loaded(30, slow).with(lostTunnel), report.Inconclusive, report.TunnelFault, report.Decline},
		{"so do spent ports", usual().loaded(30, slow).with(outOfPorts), report.Inconclusive, report.GeneratorLimit, report.Decline},
		{"and a lost pod", usual().loaded(30, slow).with(ended(report.EndTargetLost)), report.Inconclusive, "", report.Decline},
		{"our own pause explains the misses", usual().loaded(60, stalling(2, 10)).with(paused(15_000, 17_000)), report.Inconclusive, report.GeneratorLimit, report.Decline},
		{"our own pause came at another time", usual().loaded(60, stalling(2, 10, 20, 30, 40, 50)).with(paused(30_000, 32_000)), report.Fail, report.Stalls, report.Change},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			record := test.run.judged()
			leading := append(findingsOf(record), "")[0]
			if record.Verdict != test.verdict || leading != test.finding || record.Probes[0].Action != test.action {
				t.Errorf("%s, %q, %s; want %s, %q, %s\n%s", record.Verdict, findingsOf(record), record.Probes[0].Action,
					test.verdict, test.finding, test.action, record.Summary)
			}
			if (record.Verdict == report.Inconclusive) != (len(record.InconclusiveReasons) > 0) {
				t.Errorf("a %s has the reasons %q", record.Verdict, record.InconclusiveReasons)
			}
		})
	}
}

func TestRecommendation(t *testing.T) {
	type both = [2]targets.Settings
	delayed := timings(9, 3, 3)
	delayed.InitialDelaySeconds = 23
	for _, test := range []struct {
		name        string
		today, want both
		latency     report.Millis
		within      int
	}{
		{"headroom × the longest, rounded up", both{timings(10, 1, 4), timings(10, 1, 3)}, both{timings(10, 4, 4), timings(10, 4, 3)}, 2100, 0},
		{"readiness trips first", both{timings(10, 1, 3), timings(10, 1, 3)}, both{timings(10, 3, 4), timings(10, 3, 3)}, 2000, 0},
		{"settings that pass stay", both{timings(10, 5, 3), timings(5, 1, 3)}, both{{}, timings(5, 3, 3)}, 2000, 0},
		{"the period gives way to --detect-within, and the time to start in stays", both{timings(20, 1, 3), timings(5, 1, 3)}, both{delayed, timings(5, 3, 3)}, 2000, 30},
		{"no timeout notices a hang in time", both{timings(10, 1, 3), timings(10, 1, 3)}, both{}, 19_000, 30},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			record := probed(test.today[:]...).loaded(10, takes(test.latency)).with(func(r *report.Record) { r.Gate.DetectWithinSeconds = test.within }).judged()
			var got both
			for i, p := range record.Probes {
				if p.Recommended != nil {
					got[i] = *p.Recommended
				}
			}
			if got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestSamplesWeighAsLongAsTheyStandFor(t *testing.T) {
	// One sample stands for 9 s in which the stream was held up.
	record := usual().loaded(10, between(1, 2, takes(9000))).with(func(r *report.Record) {
		r.Streams[0].Samples = slices.DeleteFunc(r.Streams[0].Samples, func(s report.Sample) bool { return s.Sent > 6000 })
	}).judged()
	if p := record.Probes[0]; p.Samples != 11 || p.MissRate != 0.9 || p.Latency.P50 < 8900 {
		t.Errorf("%d samples, miss rate %g, median %s", p.Samples, p.MissRate, p.Latency.P50)
	}
}

func TestEventsAreTheKubelets(t *testing.T) {
	got := usual().loaded(40, takes(3000)).judged().Probes[0].Events
	const late = `Liveness probe failed: Get "http://192.0.2.1:8080/": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`
	want := []report.Event{
		{Type: "Warning", Reason: "Unhealthy", Message: late, Count: 3, Predicted: true},
		{Type: "Normal", Reason: "Killing", Message: "Container web failed liveness probe, will be restarted", Count: 1, Predicted: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestACheckThatOnlyEverFailedIsNoSlowStart(t *testing.T) {
	t.Parallel()
	record := usual().stage(report.StageColdStart, 120, answers(404)).judged()
	if record.Verdict == report.Pass || slices.Contains(findingsOf(record), report.KilledDuringStartup) {
		t.Errorf("%s, %q", record.Verdict, findingsOf(record))
	}
}

func TestSlowStart(t *testing.T) {
	liveness := targets.DefaultSettings()
	liveness.InitialDelaySeconds = 60
	starting := func(length float64) *report.Record {
		return probed(liveness).stage(report.StageColdStart, length+5, between(0, length, refuses)).loaded(5, fast).judged()
	}

	record := starting(100)
	if start := record.Probes[0].Starts[0]; record.Verdict != report.Fail || start.KillShare != 1 ||
		start.KilledFrom < 79_000 || start.KilledFrom > 79_100 || start.KilledUntil < 89_900 || start.KilledUntil > 90_000 {
		t.Errorf("%s, with the start %+v; want a sure kill from 79 to 90 s", record.Verdict, start)
	}
	if added := record.Probes[1]; added.Action != report.Add || added.Recommended.StartBudgetSeconds() < 150 || added.Recommended.InitialDelaySeconds != 0 {
		t.Errorf("the startup probe is %+v", added.Recommended)
	}
	if record := starting(85); record.Verdict != report.Fail || !strings.Contains(record.Findings[0].Message, "of the moments at which its probes could fall") {
		t.Errorf("a start that is killed at some phases: %s, %v", record.Verdict, record.Findings)
	}
	if record := starting(70); record.Verdict != report.Pass || !slices.Equal(findingsOf(record), []report.FindingID{report.ThinMargin}) {
		t.Errorf("a start with little to spare: %s, %q", record.Verdict, findingsOf(record))
	}
	if record := starting(40); record.Verdict != report.Pass || len(record.Findings) > 0 {
		t.Errorf("a start with time to spare: %s, %q", record.Verdict, findingsOf(record))
	}
}

func TestBaseline(t *testing.T) {
	oneFastBlock := func(at float64) report.Sample { return takes(report.Millis(100 + 200*min(int(at/2), 1)))(at) }
	for name, test := range map[string]struct {
		before, after behaviour
		want          report.Verdict
	}{
		"three times slower":        {takes(100), takes(300), report.Fail},
		"under 1.5 times":           {takes(400), takes(590), report.Pass},
		"under 50 ms":               {takes(2), takes(45), report.Pass},
		"not slower in every block": {takes(100), oneFastBlock, report.Pass},
	} {
		record := usual().loaded(10, test.after).with(func(r *report.Record) { r.Baseline = Compare(r, usual().loaded(10, test.before).judged()) }).judged()
		if record.Verdict != test.want {
			t.Errorf("%s: %s, want %s", name, record.Verdict, test.want)
		}
	}

	otherPath := usual().loaded(10, fast).with(func(r *report.Record) { r.Probes[0].Path = "/ready" }).judged()
	if record := usual().loaded(10, fast).with(func(r *report.Record) { r.Baseline = Compare(r, otherPath) }).judged(); record.Verdict != report.Inconclusive {
		t.Errorf("a baseline of another check gives a %s", record.Verdict)
	}
}

func TestAShortPassSaysWhatItCanMiss(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[float64]bool{30: true, 300: false} {
		record := usual().loaded(seconds, fast).judged()
		if says := strings.Contains(strings.Join(record.Notes, " "), "every few minutes"); says != want || record.Verdict != report.Pass {
			t.Errorf("%g s: %s, with the notes %q", seconds, record.Verdict, record.Notes)
		}
	}
}
