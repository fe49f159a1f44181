package advice

import (
	"net/http"
	"sort"

	"github.com/samber/lo"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	sampleGap report.Millis = 100
	sampleCap report.Millis = 20_000
)

func timings(period, timeout, threshold int) targets.Settings {
	return targets.Settings{PeriodSeconds: period, TimeoutSeconds: timeout, FailureThreshold: threshold, SuccessThreshold: 1}
}

// behaviour is what a model app does with a request that is sent at some second.
type behaviour func(at float64) report.Sample

func takes(latency report.Millis) behaviour {
	return func(float64) report.Sample {
		if latency >= sampleCap {
			return report.Sample{Outcome: prober.Failure, Cause: prober.CauseTimeout, Connected: 0.1, Finished: sampleCap, CutOff: true}
		}
		return report.Sample{Outcome: prober.Success, Status: http.StatusOK, Connected: 0.1, Answered: latency, Finished: latency}
	}
}

var fast, hangs = takes(2), takes(sampleCap)

func answers(status int) behaviour {
	return func(float64) report.Sample {
		return report.Sample{Outcome: prober.Failure, Cause: prober.CauseStatus, Status: status, Connected: 0.1, Answered: 2, Finished: 2}
	}
}

func refuses(float64) report.Sample {
	return report.Sample{Outcome: prober.Failure, Cause: prober.CauseRefused, Finished: 0.1}
}

func ends(outcome prober.Outcome, cause prober.Cause) behaviour {
	return func(float64) report.Sample {
		return report.Sample{Outcome: outcome, Cause: cause, Connected: 0.1, Finished: 2}
	}
}

// every behaves in another way once in some samples.
func every(n int, then behaviour) behaviour {
	return func(at float64) report.Sample { return lo.Ternary(int(at*10+0.5)%n == n/2, then, fast)(at) }
}

// climbing gets slower by some time each second.
func climbing(by report.Millis) behaviour {
	return func(at float64) report.Sample { return takes(2 + by*report.Millis(at))(at) }
}

// between is fast at other times.
func between(from, until float64, then behaviour) behaviour {
	return func(at float64) report.Sample {
		if at >= from && at < until {
			return then(at)
		}
		return fast(at)
	}
}

// stalling stands still for some seconds from each of the sorted starts.
func stalling(length float64, starts ...float64) behaviour {
	return func(at float64) report.Sample {
		i := sort.Search(len(starts), func(i int) bool { return starts[i] > at }) - 1
		if i >= 0 && at < starts[i]+length {
			return takes(report.Millis(starts[i]+length-at)*1000 + 2)(at)
		}
		return fast(at)
	}
}

func (b behaviour) samples(stage int, span report.Span) []report.Sample {
	var samples []report.Sample
	for sent := span.Start; sent < span.End; sent += sampleGap {
		sample := b(float64(sent-span.Start) / 1000)
		sample.Stage, sample.Due, sample.Sent = stage, sent, sent
		samples = append(samples, sample)
	}
	return samples
}

// model builds the record of a run on a model app.
type model struct{ *report.Record }

// probed has a liveness probe, and a readiness probe if there are settings for it.
func probed(settings ...targets.Settings) model {
	m := model{&report.Record{
		SchemaVersion: report.SchemaVersion, Command: report.CommandRun, Gate: DefaultGate(),
		Streams: []report.Stream{{ID: "web", Endpoint: "http://192.0.2.1:8080/", Gap: sampleGap, Cap: sampleCap}},
	}}
	for i, role := range []targets.Role{targets.Liveness, targets.Readiness}[:len(settings)] {
		m.Probes = append(m.Probes, report.Probe{
			ID: "deployment/api/web/" + string(role), Kind: "Deployment", Workload: "api", Container: "web", Role: role, Handler: targets.HTTPGet, Port: 8080, Settings: &settings[i], Stream: "web",
		})
	}
	return m
}

func (m model) stage(kind report.StageKind, length float64, b behaviour) model {
	var span report.Span
	if n := len(m.Stages); n > 0 {
		span.Start = m.Stages[n-1].End
	}
	span.End = span.Start + report.Millis(length)*1000
	m.Streams[0].Samples = append(m.Streams[0].Samples, b.samples(len(m.Stages), span)...)
	m.Stages = append(m.Stages, report.Stage{Kind: kind, Span: span})
	return m
}

func served() *report.Load {
	return &report.Load{Concurrency: 4, LoadFigures: report.LoadFigures{
		Requests: 100, Answered: 100, Accepted: 100, Statuses: map[string]int64{"200": 100}, Latency: report.Latency{P50: 50},
	}}
}

// loaded is 5 s of a fast idle app, and a measured stage under 4 clients that are served.
func (m model) loaded(length float64, b behaviour) model {
	m = m.stage(report.StageIdle, 5, fast).stage(report.StageMeasured, length, b)
	m.Load = served()
	m.Stages[len(m.Stages)-1].Load = m.Load
	return m
}

func (m model) with(change func(r *report.Record)) model {
	change(m.Record)
	return m
}

func (m model) judged() *report.Record {
	Judge(m.Record)
	return m.Record
}

func findingsOf(record *report.Record) []report.FindingID {
	var ids []report.FindingID
	for _, finding := range record.Findings {
		ids = append(ids, finding.ID)
	}
	return ids
}
