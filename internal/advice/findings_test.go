package advice

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
)

// example is a run that shows one kind of finding.
type example struct {
	id  report.FindingID
	run func() model
	// verdict is the run's, and waived the same with the finding waived.
	verdict, waived report.Verdict
}

func fromManifest(id report.FindingID, severity report.Severity) func() model {
	return func() model {
		return usual().loaded(10, fast).with(func(r *report.Record) {
			r.Findings = []report.Finding{{ID: id, Probe: r.Probes[0].ID, Severity: severity, Message: "It is wrong."}}
		})
	}
}

func healthyBut(change func(*report.Record)) func() model {
	return func() model { return usual().loaded(10, fast).with(change) }
}

func underLoad(b behaviour) func() model { return func() model { return usual().loaded(30, b) } }

func whenIdle(b behaviour) func() model {
	return func() model { return usual().stage(report.StageIdle, 5, b) }
}

func fault(id report.FindingID) func(*report.Record) {
	return func(r *report.Record) {
		r.Faults = append(r.Faults, report.Fault{ID: id, Count: 2, Message: "it broke"})
	}
}

func inPod(facts report.PodContainer) func(*report.Record) {
	return func(r *report.Record) {
		facts.Name, r.Probes[0].CPULimit = "web", "200m"
		r.Pod = &report.Pod{Containers: []report.PodContainer{facts}}
	}
}

// frozen adds a hang test, in which the app behaves in some way to a probe every 10 s.
func frozen(b behaviour) func(*report.Record) {
	return func(r *report.Record) {
		start := r.Stages[len(r.Stages)-1].End
		stage := report.Stage{Kind: report.StageHangTest, Span: report.Span{Start: start, End: start + 40_000}}
		sent := lo.Filter(b.samples(len(r.Stages), stage.Span), func(_ report.Sample, i int) bool { return i%100 == 0 })
		r.Stages, r.Streams[0].Kubelet = append(r.Stages, stage), map[string][]report.Sample{r.Probes[0].ID: sent}
	}
}

// limitedAtKubeletPace has three samples under load, of which the last two get a 429.
func limitedAtKubeletPace() model {
	return usual().loaded(30, between(5, 30, answers(429))).with(func(r *report.Record) {
		r.Streams[0].Samples = lo.FilterMap(r.Streams[0].Samples, func(s report.Sample, i int) (report.Sample, bool) {
			s.Paced = s.Stage == 1
			return s, s.Stage == 0 || i%100 == 50
		})
	})
}

// queueingBehindEachOther misses at the fast pace, not at the slow one, and again at the fast one.
func queueingBehindEachOther() model {
	m := usual().loaded(30, climbing(100)).stage(report.StageMeasured, 30, fast).stage(report.StagePaceTest, 20, climbing(100))
	m.Stages[1].Repeated, m.Stages[2].Slowed, m.Stages[2].Load, m.Stages[3].Load = true, true, m.Load, m.Load
	return m
}

func slowStart() model {
	return usual().stage(report.StageColdStart, 45, between(0, 40, refuses)).loaded(5, fast)
}

const pass, fail, inconclusive = report.Pass, report.Fail, report.Inconclusive

var examples = []example{
	{report.SlowUnderLoad, underLoad(takes(3000)), fail, fail},
	{report.SlowWhenIdle, whenIdle(takes(1200)), fail, fail},
	{report.Stalls, underLoad(stalling(2, 6, 14, 22)), fail, fail},
	{report.Overload, func() model { return usual().loaded(30, takes(3000)).with(queueing(0, 9999)) }, fail, fail},
	{report.Overload, func() model { return usual().loaded(30, fast).with(queueing(0, 9999)) }, inconclusive, inconclusive},
	{report.ThinMargin, func() model {
		return usual().stage(report.StageIdle, 5, takes(800)).stage(report.StageMeasured, 30, takes(800))
	}, pass, pass},
	{report.WaitsBehindLoad, underLoad(takes(500)), pass, pass},
	{report.LatencyRising, underLoad(climbing(10)), inconclusive, inconclusive},
	{report.LatencyRising, underLoad(climbing(200)), fail, fail},
	{report.FlakyCheck, underLoad(every(20, takes(3000))), fail, fail},
	{report.FlakyCheck, underLoad(every(20, answers(503))), fail, fail},
	{report.FlakyCheck, underLoad(every(300, answers(503))), pass, pass},
	{report.SlowAfterSilence, func() model {
		return usual().stage(report.StageIdle, 5, fast).stage(report.StageSilence, 0.3, takes(1500)).stage(report.StageMeasured, 30, fast)
	}, fail, fail},
	{report.CausedByProbes, queueingBehindEachOther, pass, pass},
	{report.SlowerThanBaseline, func() model {
		return usual().loaded(10, takes(240)).with(func(r *report.Record) { r.Baseline = Compare(r, usual().loaded(10, takes(80)).judged()) })
	}, fail, pass},
	{report.CPUThrottled, healthyBut(inPod(report.PodContainer{ThrottledShare: new(0.4)})), pass, pass},
	{report.KilledDuringStartup, slowStart, fail, pass},
	{report.ReadyTooEarly, rolledOut(life{coldFor: 2000, sleep: 5, drains: true}), fail, pass},
	{report.DropsOnStop, rolledOut(life{drains: true}), fail, pass},
	{report.StopSignalIgnored, rolledOut(life{ignores: true}), fail, pass},
	{report.PreStopFails, rolledOut(life{drains: true, hookFailure: "exit status 1"}), fail, pass},
	{report.GraceTooShort, rolledOut(life{drains: true, sleep: 5, grace: 6, work: 4000}), fail, pass},
	{report.RestartCascade, func() model { return losingAReplica(usual(), between(0, 45, takes(3000))) }, fail, pass},
	{report.FailsWhenIdle, whenIdle(answers(404)), fail, fail},
	{report.FailsWhenIdle, whenIdle(hangs), fail, fail},
	{report.FailsUnderLoad, underLoad(between(5, 10, answers(500))), fail, fail},
	{report.HostRejected, healthyBut(func(r *report.Record) {
		r.Streams[0].HostRejection = &report.HostRejection{Accepted: "localhost", Rejected: "192.0.2.1", Status: 400}
	}), fail, pass},
	{report.RateLimited, limitedAtKubeletPace, fail, inconclusive},
	{report.ResultDiscarded, whenIdle(ends(prober.Discarded, prober.CauseCannotStart)), fail, fail},
	{report.LoopbackOnly, healthyBut(inPod(report.PodContainer{LoopbackPorts: []int{8080}})), fail, pass},
	{report.AppExited, healthyBut(ended(report.EndAppExited)), fail, inconclusive},
	{report.BlindProbe, healthyBut(frozen(fast)), fail, pass},
	{report.BlindProbe, healthyBut(func(r *report.Record) { r.Load.Accepted, r.Load.Statuses = 80, map[string]int64{"200": 80, "500": 20} }), pass, pass},
	{report.RedirectNotFollowed, underLoad(ends(prober.Warning, prober.CauseRedirect)), pass, pass},
	{report.LoadRejected, healthyBut(rejecting), inconclusive, inconclusive},
	{report.GeneratorLimit, healthyBut(paused(6000, 9000)), inconclusive, inconclusive},
	{report.TunnelFault, healthyBut(fault(report.TunnelFault)), inconclusive, inconclusive},
	{report.UnreachableFromJob, healthyBut(fault(report.UnreachableFromJob)), inconclusive, inconclusive},
	{report.RestartedByProbe, healthyBut(killedByLiveness), fail, pass},
	{report.OOMKilled, healthyBut(lastEnded("OOMKilled", 137, time.Minute)), fail, pass},
	{report.Crashing, healthyBut(lastEnded("Error", 1, time.Minute)), fail, pass},
	{report.NotRead, healthyBut(lastEnded("Error", 1, time.Hour)), inconclusive, inconclusive},
	{report.ReadinessFlaps, healthyBut(unreadyFor(time.Second)), fail, pass},
	{report.NeverReady, healthyBut(unreadyFor(time.Minute)), inconclusive, inconclusive},
}

func allExamples() []example {
	all := slices.Clone(examples)
	for _, kind := range findings.All() {
		if id := report.FindingID(kind.ID); kind.Source == findings.Manifest {
			all = append(all, example{id, fromManifest(id, report.Severity(kind.Severity)), lo.Ternary(kind.Severity == findings.Error, fail, pass), pass})
		}
	}
	return all
}

func TestEveryFindingHasAnExample(t *testing.T) {
	if missing := lo.Without(report.FindingIDs(), lo.Map(allExamples(), func(e example, _ int) report.FindingID { return e.id })...); len(missing) > 0 {
		t.Errorf("add %q to the examples", missing)
	}
}

func TestEveryFindingWithItsWaiverAndWithAToolError(t *testing.T) {
	for _, e := range allExamples() {
		t.Run(string(e.id), func(t *testing.T) {
			t.Parallel()
			record := e.run().judged()
			if record.Verdict != e.verdict || !slices.Equal(findingsOf(record), []report.FindingID{e.id}) {
				t.Errorf("%s with %q, want %s: %s", record.Verdict, findingsOf(record), e.verdict, record.Summary)
			}

			record = e.run().with(waiving(e.id)).judged()
			listed := slices.ContainsFunc(record.Findings, func(f report.Finding) bool { return f.ID == e.id && f.Waived })
			stagesPass := lo.EveryBy(record.Stages, func(s report.Stage) bool { return s.Verdict == "" || s.Verdict == pass })
			if record.Verdict != e.waived || !listed || record.Verdict == pass && !stagesPass {
				t.Errorf("waived: %s with %+v, want %s: %s", record.Verdict, record.Findings, e.waived, record.Summary)
			}

			record = e.run().with(fault(report.TunnelFault)).judged()
			stays, advised := slices.Contains(findingsOf(record), e.id), slices.ContainsFunc(record.Probes, func(p report.Probe) bool { return p.Action != report.Decline })
			if record.Verdict != inconclusive || advised || stays == (findings.Lookup(string(e.id)).Source == findings.Samples) {
				t.Errorf("with a tool error: %s with %q; it gives advice: %t", record.Verdict, findingsOf(record), advised)
			}
		})
	}
}

func TestAnAddedProbeIsNamedByItsRole(t *testing.T) {
	record := slowStart().with(func(r *report.Record) {
		p := &r.Probes[0]
		p.ID, p.Kind, p.Workload, p.Container = "pod/liveness-http/liveness/liveness", "Pod", "liveness-http", "liveness"
	}).judged()
	if id := record.Probes[1].ID; id != "pod/liveness-http/liveness/startup" {
		t.Errorf("the id is %s", id)
	}
}

func TestAShareIsTheSameInAFindingAndInTheFigures(t *testing.T) {
	var text strings.Builder
	if err := report.Write(&text, usual().loaded(30, between(5, 6.7, takes(1500))).judged(), report.Text, report.Style{}); err != nil {
		t.Fatal(err)
	}
	if shares := lo.Uniq(regexp.MustCompile(`5\.\d%`).FindAllString(text.String(), -1)); !slices.Equal(shares, []string{"5.7%"}) {
		t.Errorf("17 of 300 is given as %q", shares)
	}
}
