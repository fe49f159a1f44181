package advice

import (
	"fmt"
	"strings"
	"testing"

	"github.com/samber/lo"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func TestFailuresNameTheirCause(t *testing.T) {
	for want, app := range map[string]behaviour{
		"does not log in": answers(401), "Host header": answers(400), "probe's path": answers(404), "sends GET": answers(405),
		"a proxy": answers(502), "says that it is unhealthy": answers(500), "200 to 399": answers(418),
		"nothing listens on port 8080": refuses, "cannot be reached": ends(prober.Failure, prober.CauseUnreachable),
		"closed without an answer": ends(prober.Failure, prober.CauseClosed), "another protocol": ends(prober.Failure, prober.CauseMalformed),
		"scheme: HTTP)": ends(prober.Failure, prober.CauseServerPlain), "scheme: HTTPS": ends(prober.Failure, prober.CauseServerTLS),
		"handshake fails": ends(prober.Failure, prober.CauseTLS), "X-Forwarded-Proto": ends(prober.Failure, prober.CauseRedirectToTLS),
		"lead nowhere": ends(prober.Failure, prober.CauseRedirectLoop), "SERVING": ends(prober.Failure, prober.CauseNotServing),
		"grpc.health.v1": ends(prober.Failure, prober.CauseNoHealthService), "know the name": ends(prober.Failure, prober.CauseUnknownService),
		"exits with status": ends(prober.Failure, prober.CauseExit), "ends in an error": ends(prober.Failure, prober.CauseRPC),
		"breaks off": ends(prober.Discarded, prober.CauseBodyBroken), "cannot be built": ends(prober.Discarded, prober.CauseBadRequest),
		"went away for a while": between(1, 3, refuses),
	} {
		record := probed(timings(10, 1, 3), timings(10, 1, 3)).stage(report.StageIdle, 5, app).judged()
		if said := fmt.Sprint(record.Findings); record.Verdict != fail || !strings.Contains(said, want) || record.Probes[0].Action != report.Decline {
			t.Errorf("%s, without %q in %s", record.Verdict, want, said)
		}
	}
}

// searched has a step at each rate. Past 50 a second, the probe behaves in some way.
func searched(beyond behaviour, rates ...float64) model {
	m := usual().stage(report.StageIdle, 5, fast)
	for _, rate := range rates {
		m = m.stage(report.StageLimitStep, 10, lo.Ternary(rate > 50, beyond, fast))
		m.Load = served()
		m.Load.OfferedRate, m.Stages[len(m.Stages)-1].Load = rate, m.Load
		m = m.stage(report.StageRecovery, 1, fast)
	}
	return m
}

func TestLimitSearch(t *testing.T) {
	slow := takes(3000)
	stayingDown := func(r *report.Record) {
		for i, s := range r.Streams[0].Samples {
			if s.Stage == len(r.Stages)-1 {
				r.Streams[0].Samples[i].Outcome = prober.Failure
			}
		}
	}
	for name, c := range map[string]struct {
		run     model
		verdict report.Verdict
		limit   report.Limit
		says    string
	}{
		"found":            {searched(slow, 20, 40, 80, 60, 50), pass, report.Limit{HoldsRate: 50, BreaksRate: 60}, "holds 50"},
		"nothing breaks":   {searched(fast, 40, 80), inconclusive, report.Limit{HoldsRate: 80}, "no rate that was tried breaks"},
		"nothing holds":    {searched(slow, 160, 80), fail, report.Limit{BreaksRate: 80}, "No rate held"},
		"rejected":         {searched(fast, 20).with(rejecting), inconclusive, report.Limit{}, "was rejected"},
		"shed at a rate":   {searched(fast, 20, 40).with(rejecting), pass, report.Limit{HoldsRate: 20, BreaksRate: 40}, "breaks at 40"},
		"too little CPU":   {searched(fast, 20, 40).with(func(r *report.Record) { r.Load.Unsent, r.Load.Behind = 50, 9000 }), inconclusive, report.Limit{HoldsRate: 20}, "this machine"},
		"it stays down":    {searched(slow, 40, 80).with(stayingDown), inconclusive, report.Limit{HoldsRate: 40, BreaksRate: 80}, "did not recover"},
		"a step cut short": {searched(slow, 40, 80).with(ended(report.EndInterrupted)), inconclusive, report.Limit{HoldsRate: 40}, "interrupted"},
	} {
		record := c.run.judged()
		if record.Verdict != c.verdict || *record.Limit != c.limit || !strings.Contains(record.Summary, c.says) || (Reviewer{}).Verdict(record, 1) != record.Stages[1].Verdict {
			t.Errorf("%s: %s with %+v: %s", name, record.Verdict, record.Limit, record.Summary)
		}
	}
}

func TestReasonsForDoubt(t *testing.T) {
	healthy := func() model { return usual().loaded(30, fast) }
	limiter := func(at float64) report.Sample { return lo.Ternary(int(at*10+0.5)%10 == 0, fast, answers(503))(at) }
	lateGrowth := func(r *report.Record) {
		queueing(0, 9999)(r)
		for i := range r.Stages[1].Ticks {
			r.Stages[1].Ticks[i].Backlog = int64(100 * max(i-16, 0))
		}
	}
	for want, run := range map[string]model{
		"a rate limit that the kubelet would not": usual().stage(report.StageIdle, 5, limiter).stage(report.StageMeasured, 30, limiter),
		"the app took 100 of the 200":             healthy().with(lateGrowth),
		"never sent":                              healthy().with(func(r *report.Record) { r.Load.OfferedRate, r.Load.Unsent = 5, 50 }),
		"no load request was sent":                healthy().with(func(r *report.Record) { r.Load.LoadFigures = report.LoadFigures{} }),
		"the load on /b was rejected": healthy().with(func(r *report.Record) {
			r.Load.Targets = []report.LoadTarget{{URL: "/b", LoadFigures: report.LoadFigures{Answered: 9, Statuses: map[string]int64{"302": 9}}}}
		}),
		"to protect the live pod": healthy().with(func(r *report.Record) {
			r.Stages[1].Kind, r.Stages[1].Stopped = report.StageWarmup, report.StopProbeFailing
		}),
		"its own CPU limit": healthy().with(func(r *report.Record) { r.Generator = &report.Generator{Cores: 1, ThrottledShare: 0.5} }),
		"could not go on: no": healthy().with(func(r *report.Record) {
			r.Ended = &report.Ending{At: 35_000, Reason: report.EndStageFailed, Detail: "no"}
		}),
		"had begun to miss":     usual().loaded(30, between(29.9, 30, answers(500))),
		"was not measured":      usual().stage(report.StageIdle, 5, fast),
		"--wait-ready ran out":  usual().stage(report.StageColdStart, 5, refuses).stage(report.StageIdle, 5, refuses).with(ended(report.EndNeverReady)),
		"crashed as it started": usual().stage(report.StageColdStart, 1, refuses).with(ended(report.EndAppExited)),
		"whether 30 s would do": probed(timings(10, 30, 3)).loaded(30, between(5, 10, hangs)),
		"has no probe":          probed(),
	} {
		if record := run.judged(); record.Verdict != inconclusive || !strings.Contains(record.Summary, want) {
			t.Errorf("%s, without %q in: %s", record.Verdict, want, record.Summary)
		}
	}
}

func TestHangResultCountsFromTheFreeze(t *testing.T) {
	record := usual().loaded(10, fast).with(frozen(between(10, 99, answers(500)))).judged()
	if want := (report.HangResult{Frozen: 40_000, Probes: 4, FirstFailure: 10_002, Tripped: 30_002}); record.Verdict != pass || *record.Probes[0].Hang != want {
		t.Errorf("%s with %+v", record.Verdict, record.Probes[0].Hang)
	}
}

func TestAStartupProbeThatIsTooShortIsChanged(t *testing.T) {
	record := probed(timings(10, 1, 3), timings(2, 1, 3)).with(func(r *report.Record) {
		r.Probes[0].HasStartupProbe, r.Probes[1].Role = true, targets.Startup
	}).stage(report.StageColdStart, 45, between(0, 40, refuses)).loaded(5, fast).judged()
	liveness, startup := record.Probes[0], record.Probes[1]
	if len(record.Findings) != 1 || liveness.Action != report.Keep || startup.Action != report.Change || startup.Recommended.StartBudgetSeconds() < 60 {
		t.Errorf("%q; %s liveness, %s startup to %+v", findingsOf(record), liveness.Action, startup.Action, startup.Recommended)
	}
}

func TestRecordsWithoutMeasurements(t *testing.T) {
	linted := fromManifest(report.InvalidProbe, report.SeverityError)().Record
	if JudgeFindings(linted); linted.Verdict != fail || linted.Summary != "1 probe: 1 error, 0 warnings and 0 notes." {
		t.Errorf("%s: %s", linted.Verdict, linted.Summary)
	}
	for outcome, want := range map[prober.Outcome]report.Verdict{prober.Warning: pass, prober.Discarded: fail, "": inconclusive} {
		record := usual().with(func(r *report.Record) {
			r.Probes[0].Result, r.Probes[0].Skipped = outcome, lo.Ternary(outcome == "", new("no"), nil)
		}).Record
		if JudgeAttempts(record); record.Verdict != want {
			t.Errorf("one attempt with the outcome %q: %s", outcome, record.Verdict)
		}
	}
}

func TestAnAppThatDiesWithAnEmptyQueueIsNotOverloaded(t *testing.T) {
	t.Parallel()
	record := usual().loaded(2, between(0.4, 2, takes(60))).with(func(r *report.Record) {
		r.Arrivals, r.Load.OfferedRate, r.Load.Concurrency, r.Load.Duration = &report.Arrivals{}, 10, 100, 2000
		r.Stages[1].Ticks = []report.LoadTick{{At: 5500, Due: 4, Answered: 4}, {At: 6000, Due: 5, Failed: 5}, {At: 7000, Due: 10, Failed: 10}}
	}).judged()
	if found := findingsOf(record); lo.Contains(found, report.Overload) {
		t.Errorf("findings %q", found)
	}
}

func TestARiseMustStandOutFromTheNoise(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout int
		noise   report.Millis
		rises   bool
	}{"clear": {1, 0, true}, "noisy": {1, 30, false}, "far from the timeout": {3, 0, false}} {
		var samples int
		record := probed(timings(10, c.timeout, 3)).loaded(7, func(at float64) report.Sample {
			samples++
			return takes(5 + 3*report.Millis(at) + c.noise*report.Millis(samples%2))(at)
		}).judged()
		if found := findingsOf(record); lo.Contains(found, report.LatencyRising) != c.rises {
			t.Errorf("%s: findings %q", name, found)
		}
	}
}
