package report

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

const (
	livenessID  = "deployment/api/web/liveness"
	readinessID = "deployment/api/web/readiness"
	lateEvent   = `probe failed: Get "http://192.0.2.1:8080/healthz": context deadline exceeded (Client.Timeout exceeded while awaiting headers)`
)

// examples are records of every command and verdict. Between them they have every part that is drawn.
var examples = map[string]func() *Record{
	"pass":         passingRun,
	"fail":         func() *Record { return failingRun(30_000) },
	"inconclusive": livePodRun,
	"everything":   launchedRun,
	"lint":         lintRecord,
	"probe":        probeRecord,
}

func forEachExample(t *testing.T, test func(t *testing.T, name string, r *Record)) {
	t.Helper()
	for name, build := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, build())
		})
	}
}

func render(tb testing.TB, r *Record, f Format) string {
	tb.Helper()
	var out bytes.Buffer
	if err := Write(&out, r, f, Style{}); err != nil {
		tb.Fatalf("write %s: %v", f, err)
	}
	return out.String()
}

func listed(role targets.Role, source string) Probe {
	return Probe{
		ID: "deployment/api/web/" + string(role), Source: source, Namespace: "shop", Kind: "Deployment",
		Workload: "api", Container: "web", Role: role, Handler: targets.HTTPGet, Port: 8080, Path: "/healthz",
		Settings: new(targets.DefaultSettings()), Declared: new(targets.DefaultSettings()),
	}
}

// knownLatencies saves encoding the same histograms for every test, which is slow under the race detector.
var knownLatencies sync.Map

func latencyOf(values ...Millis) Latency {
	var key []byte
	for _, value := range values {
		key = binary.AppendUvarint(key, uint64(value.Duration()))
	}
	if known, ok := knownLatencies.Load(string(key)); ok {
		return known.(Latency)
	}
	h := NewHistogram()
	for _, value := range values {
		if err := h.RecordValue(value.Duration().Microseconds()); err != nil {
			panic(err)
		}
	}
	latency := LatencyOf(h)
	knownLatencies.Store(string(key), latency)
	return latency
}

// sampledRun has two probes that share a stream, and no stages yet.
func sampledRun() *Record {
	r := &Record{
		SchemaVersion: SchemaVersion, ToolVersion: "v1.0.0", Command: CommandRun,
		StartedAt: time.Date(2026, 3, 4, 9, 30, 0, 250e6, time.UTC),
		Gate:      Gate{MaxMissRate: 0.01, Headroom: 1.5},
		Route:     &Route{Via: ViaDirect, Address: "127.0.0.1", KubeletVersion: "1.37", StandIn: true},
		Probes:    []Probe{listed(targets.Liveness, "api.yaml:41"), listed(targets.Readiness, "api.yaml:48")},
		Streams:   []Stream{{ID: livenessID, Endpoint: "http://192.0.2.1:8080/healthz", Gap: 100, Cap: 20_000}},
	}
	for i := range r.Probes {
		r.Probes[i].Stream = livenessID
		r.Probes[i].Assessment = &Assessment{Verdict: Pass, Action: Keep, Reason: "These settings pass."}
	}
	return r
}

// addStage samples a stage in which the app takes up to slowest to answer.
func addStage(r *Record, kind StageKind, length, slowest Millis, rate float64) {
	index, stage := len(r.Stages), Stage{Kind: kind}
	if index > 0 {
		stage.Start = r.Stages[index-1].End
	}
	stage.End = stage.Start + length

	random := rand.New(rand.NewPCG(1, uint64(index)))
	figures := StageFigures{Stage: index, Verdict: Pass}
	var took []Millis
	for at := stage.Start; at < stage.End; at += 100 {
		latency := 1 + Millis(random.IntN(int(slowest)*10))/10
		r.Streams[0].Samples = append(r.Streams[0].Samples, Sample{
			Stage: index, Due: at, Sent: at, Connected: 0.2, Answered: latency, Finished: latency, Outcome: prober.Success, Status: 200,
		})
		if took = append(took, latency); latency > 1000 {
			figures.Timeouts++
			figures.Verdict = Fail
		}
	}
	figures.Samples, figures.Latency = len(took), latencyOf(took...)
	figures.MissRate = float64(figures.Timeouts) / float64(len(took))
	figures.Phases = Phases{Connect: 0.2, FirstByte: 1 + slowest/2, Body: 0.1}

	if rate > 0 {
		sent := int64(rate * float64(length) / 1000)
		stage.Verdict = figures.Verdict
		stage.Load = &Load{OfferedRate: rate, AchievedRate: rate * 0.99, Duration: length, LoadFigures: LoadFigures{
			Requests: sent, Answered: sent, Accepted: sent, Statuses: map[string]int64{"200": sent}, Latency: latencyOf(50, 52, 50+slowest),
		}}
		for at := stage.Start + 1000; at <= stage.End; at += 1000 {
			stage.Ticks = append(stage.Ticks, LoadTick{At: at, Due: int64(rate), Answered: int64(rate) - random.Int64N(4)})
		}
		r.Load = new(*stage.Load)
		r.Load.Targets = []LoadTarget{{URL: "http://127.0.0.1:8080/orders", Method: "GET", Weight: 1, LoadFigures: r.Load.LoadFigures}}
	}
	r.Stages = append(r.Stages, stage)

	for _, p := range r.Probes {
		if kind == StageIdle || kind == StageMeasured || kind == StageRecovery {
			p.ByStage = append(p.ByStage, figures)
		}
		if kind == StageMeasured {
			p.Figures, p.Verdict = figures.Figures, figures.Verdict
		}
	}
}

func passingRun() *Record {
	r := sampledRun()
	r.Verdict, r.Summary = Pass, "Both probes answer in time at 50 requests a second."
	addStage(r, StageIdle, 5000, 2, 0)
	addStage(r, StageMeasured, 30_000, 12, 50)
	addStage(r, StageRecovery, 5000, 2, 0)
	return r
}

func failingRun(measured Millis) *Record {
	r := sampledRun()
	r.Verdict, r.Summary = Fail, "Under load the probes time out, and the kubelet would restart the container."
	addStage(r, StageIdle, 5000, 2, 0)
	addStage(r, StageMeasured, measured, 2400, 50)
	addStage(r, StageRecovery, 5000, 3, 0)
	for _, p := range r.Probes {
		p.LongestStall, p.TripShare = 1800, 0.4
		p.RestartsPerHour = &Rate{Estimate: 24.2, Low: 11, High: 52.5, Episodes: 61}
		p.Action, p.Reason = Change, "The slowest answer took 2.40 s; 1.5 times that, rounded up, is 4 s."
		p.Recommended = new(*p.Settings)
		p.Recommended.TimeoutSeconds = 4
		for _, timeout := range []int{1, 2, 3, 4, 5, 10} {
			for _, threshold := range []int{1, 2, 3, 5} {
				settings := targets.Settings{PeriodSeconds: 10, TimeoutSeconds: timeout, FailureThreshold: threshold}
				p.Grid = append(p.Grid, GridCell{
					TimeoutSeconds: timeout, FailureThreshold: threshold, DetectSeconds: settings.DetectSeconds(),
					Trips: timeout < 3 && timeout*threshold < 4, Passes: timeout >= 3,
				})
			}
		}
		r.Findings = append(r.Findings, Finding{
			ID: SlowUnderLoad, Probe: p.ID, Source: p.Source, Severity: SeverityError, Basis: Inferred,
			Message: "Connecting is fast and the first byte is late: the probe waits behind busy workers.",
			Remedy:  "Add workers, or answer the probe from outside their pool.",
		})
	}
	r.Probes[0].Marks = []Mark{{27_500, MarkRestart}}
	r.Probes[0].Events = []Event{
		{Type: "Warning", Reason: "Unhealthy", Message: "Liveness " + lateEvent, Count: 3},
		{Type: "Normal", Reason: "Killing", Message: "Container web failed liveness probe, will be restarted", Count: 1},
	}
	r.Probes[1].TripShare = 1
	r.Probes[1].Marks = []Mark{{26_000, MarkUnready}, {35_000, MarkReady}}
	r.Probes[1].Events = []Event{{Type: "Warning", Reason: "Unhealthy", Message: "Readiness " + lateEvent, Count: 3}}
	return r
}

func livePodRun() *Record {
	r := passingRun()
	r.Verdict, r.Summary = Inconclusive, "The tunnel dropped twice."
	r.InconclusiveReasons = []string{"the tunnel dropped twice", "A selected probe was skipped."}
	r.Route = &Route{Via: ViaPortForward, KubeletVersion: "1.37", TunnelDelay: new(latencyOf(2, 3, 9))}
	r.Pod = &Pod{
		Name: "api-7d4b9-x2x", Namespace: "shop", Node: "node-1", CloneOf: "api-7d4b9-abc",
		Containers: []PodContainer{{Name: "web", RestartsBefore: 4, RestartsAfter: 5, ThrottledShare: new(0.31), LoopbackPorts: []int{9090}}},
		Events:     []Event{{Type: "Warning", Reason: "Unhealthy", Message: "Readiness " + lateEvent, Count: 12}},
		Notes:      []string{"Istio has rewritten the probes."},
	}
	r.Stages[1].Stopped = StopBacklog
	r.Load.Pods, r.Load.Unsent, r.Load.Errors = 3, 40, 7
	r.Load.ErrorClasses = map[LoadError]int64{LoadTunnel: 5, LoadTimeout: 2}
	r.Load.Targets = append(r.Load.Targets, LoadTarget{URL: "tcp://127.0.0.1:6379", Weight: 1})

	skipped := listed(targets.Startup, "api.yaml:55")
	skipped.Handler, skipped.Program, skipped.Skipped = targets.Exec, "cat", new("it is an exec probe; add --local-exec")
	skipped.Assessment = &Assessment{Verdict: Inconclusive, Action: Decline, Reason: "It was not sent."}
	r.Probes = append(r.Probes, skipped)
	r.Findings = []Finding{
		{ID: TunnelFault, Severity: SeverityWarning, Basis: Observed, Message: "The port-forward dropped twice.",
			Remedy: "Run inside the cluster.", Snippet: "probebench run deploy/api -n shop --load /orders --rate 50 --in-cluster --image IMAGE"},
		{ID: BlindProbe, Probe: livenessID, Severity: SeverityError, Basis: Observed, Message: "It stays green.",
			Remedy: "Check the workers.", Waived: true, WaiverReason: "The workers are watched elsewhere."},
	}
	r.Notes = []string{"A tunnel hides NetworkPolicies."}
	return r
}

// launchedRun has the stages that only an app started by probebench can have.
func launchedRun() *Record {
	r := sampledRun()
	r.Probes = r.Probes[:1]
	r.Verdict, r.Summary = Fail, "The kubelet would kill the app before it has started."
	addStage(r, StageColdStart, 45_000, 1, 0)
	for i := range 400 {
		r.Streams[0].Samples[i].Outcome = prober.Failure
	}
	addStage(r, StageIdle, 5000, 2, 0)
	addStage(r, StageMeasured, 10_000, 20, 20)
	addStage(r, StageMeasured, 10_000, 19_999, 200)
	addStage(r, StageLimitStep, 10_000, 30, 40)
	addStage(r, StageLimitStep, 10_000, 4000, 80)
	addStage(r, StageLimitStep, 10_000, 700, 75)
	addStage(r, StageHangTest, 20_000, 1, 0)
	r.Limit = &Limit{HoldsRate: 75, BreaksRate: 80}

	live := &r.Probes[0]
	live.Latency.AtLeast, live.ByStage[2].Latency.AtLeast = 19_000, 19_000
	live.Settings.TimeoutSeconds, live.CPUPerCheck, live.CPULimit = 2, 120, "200m"
	live.Starts = []StartResult{{FirstAnswer: 40_000, Settled: 41_500, KillShare: 1, KilledFrom: 20_000, KilledUntil: 30_000}, {KillShare: 0.5, KilledFrom: 20_000, KilledUntil: 25_000}}
	live.Hang = &HangResult{Frozen: 20_000, Probes: 2}
	live.RestartsPerHour = &Rate{High: 0.4, Episodes: 1}
	live.Action, live.Reason = Decline, "The queue keeps growing, so no timeout is long enough."

	added := listed(targets.Startup, "api.yaml:41")
	added.Settings, added.Declared, added.TLS = nil, nil, true
	added.Assessment = &Assessment{
		Verdict: Fail, Action: Add, Reason: "The app needs 41.5 s to start.",
		Recommended: &targets.Settings{PeriodSeconds: 5, TimeoutSeconds: 2, SuccessThreshold: 1, FailureThreshold: 14},
	}
	r.Probes = append(r.Probes, added)
	r.Findings = []Finding{{ID: KilledDuringStartup, Probe: livenessID, Source: "api.yaml:41", Severity: SeverityError,
		Basis: Observed, Message: "The app first answered after 40 s.", Remedy: "Add a startupProbe."}}
	r.Baseline = &Comparison{StartedAt: r.StartedAt.AddDate(0, 0, -1), Differences: []string{"The loads differ."}, Rows: []ComparisonRow{
		{Probe: livenessID, Stage: StageIdle, Before: latencyOf(2, 3), After: latencyOf(2, 4)},
		{Probe: livenessID, Stage: StageMeasured, Before: latencyOf(100, 120), After: latencyOf(300, 350), Slower: true},
	}}
	return r
}

func lintRecord() *Record {
	r := &Record{
		SchemaVersion: SchemaVersion, ToolVersion: "v1.0.0", Command: CommandLint, Verdict: Fail, Summary: "3 probes, 1 error.",
		Probes: []Probe{listed(targets.Liveness, "k8s/my api.yaml:41"), listed(targets.Readiness, "k8s/my api.yaml:48"), listed(targets.Liveness, "/srv/worker.yaml:20")},
	}
	worker := &r.Probes[2]
	worker.ID, worker.Workload, worker.Handler, worker.Program = "deployment/worker/web/liveness", "worker", targets.Exec, "find"
	worker.Settings.PeriodSeconds = -5
	r.Findings = []Finding{{ID: ExecCannotFail, Probe: worker.ID, Source: worker.Source, Severity: SeverityError, Basis: Observed,
		Message: "find exits 0 whatever it finds.", Remedy: "Test its output.", Snippet: "exec:\n  command: [sh, -c, 'test -n \"$(find /tmp/beat -mmin -1)\"']\n"}}
	for _, p := range r.Probes {
		r.Findings = append(r.Findings, Finding{ID: DefaultTimeout, Probe: p.ID, Source: p.Source, Severity: SeverityNote, Basis: Observed,
			Message: "timeoutSeconds is left at 1.", Remedy: "Measure it."})
	}
	return r
}

func probeRecord() *Record {
	r := &Record{
		SchemaVersion: SchemaVersion, ToolVersion: "v1.0.0", Command: CommandProbe, Verdict: Fail, Summary: "1 of 2 probes failed.",
		Probes: []Probe{listed(targets.Liveness, "api.yaml:41"), listed(targets.Readiness, "api.yaml:48")},
	}
	r.Probes[0].Result, r.Probes[0].Message, r.Probes[0].Took = prober.Success, "ok\n", 3.1
	r.Probes[1].Result, r.Probes[1].Message, r.Probes[1].Took = prober.Failure, "HTTP probe failed with statuscode: 503", 12
	return r
}
