package report

import (
	"cmp"
	"fmt"
	"math"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

func rolloutSection(r *Record, f Format) []doc.Block {
	o := r.Rollout
	if o == nil || len(o.Requests) == 0 {
		return nil
	}
	section := doc.Section{Title: "Rollout", Aside: fmt.Sprintf("%s requests a second, routing lag %s", words.Number(o.Rate), o.RoutingLag)}
	var facts doc.Facts
	facts.Add("Coming up", o.readySentence())
	if o.Stop != nil {
		facts.Add("Going down", o.stopSentence())
	}
	section.Add(facts, o.resultTable())
	if o.Stop != nil && f == HTML {
		section.Add(o.stopPlot())
	}
	return []doc.Block{section}
}

func (o *Rollout) readySentence() string {
	if !o.HasReadiness {
		return fmt.Sprintf("no readiness probe, so traffic began %s after the start", o.Ready)
	}
	return fmt.Sprintf("serving %s after the start, and Ready %s to %s after that", o.Serving, max(o.Ready-o.Serving, 0), max(o.LatestReady-o.Serving, 0))
}

func (o *Rollout) stopSentence() string {
	s, signal := o.Stop, cmp.Or(o.Stop.Signal, "the stop signal")
	when := lo.Ternary(s.Signalled == 0, " after the hook", fmt.Sprintf(" %s after the deletion", max(s.Signalled-s.Deleted, 0)))
	return fmt.Sprintf("%s%s, %s at %s; grace period %d s", signal, when, lo.Ternary(s.Killed, "SIGKILL", "exit"), max(s.Exited-s.Deleted, 0), o.Settings.GraceSeconds)
}

func (o *Rollout) resultTable() doc.Table {
	table := doc.Table{TextColumns: 1, Head: []string{"requests", "new connections", "kept alive"}}
	stopping := func(r RolloutRequest) bool { return o.Stop != nil && r.Ended() >= o.Stop.Deleted }
	for _, phase := range lo.PartitionBy(o.Requests, stopping) {
		table.Rows = append(table.Rows, doc.Row{Heading: lo.Ternary(stopping(phase[0]), "going down", "coming up")})
		for _, same := range lo.PartitionBy(phase, func(r RolloutRequest) Result { return r.Result }) {
			kept := lo.CountBy(same, func(r RolloutRequest) bool { return r.KeptAlive })
			table.Add(lo.Ternary(same[0].IsLost(), doc.Bad, ""), same[0].Result.Words(), words.Int(len(same)-kept), words.Int(kept))
		}
	}
	return table
}

// stopPlot shows each request when it was sent, from a little before the deletion.
func (o *Rollout) stopPlot() doc.Plot {
	const second = 1000
	s := o.Stop
	length := float64(max(s.Exited-s.Deleted, o.RoutingLag))
	interval := second * math.Ceil(max(length/8, 1)/second)
	x := func(at Millis) float64 { return float64(at-s.Deleted) + interval }
	moment := func(name string, shape doc.Shape, tone doc.Tone, at Millis) doc.Series {
		return doc.Series{Name: name, Shape: shape, Tone: tone, Moments: true, Points: lo.Ternary(at == 0, nil, []doc.Point{{X: x(at)}})}
	}
	series := []doc.Series{
		{Name: "answered", Shape: doc.Dot}, {Name: "lost", Shape: doc.Cross, Tone: doc.Bad}, {Name: "not the app's fault", Shape: doc.Square, Tone: doc.Quiet},
		moment("stop signal", doc.Down, doc.Unsure, s.Signalled), moment(lo.Ternary(s.Killed, "SIGKILL", "exit"), doc.Diamond, lo.Ternary(s.Killed, doc.Bad, doc.Good), s.Exited),
	}
	for _, r := range o.Requests {
		if i := lo.If(r.Result == ResultAnswered, 0).ElseIf(r.IsLost(), 1).Else(2); x(r.Sent) >= 0 || r.Ended() >= s.Deleted {
			series[i].Points = append(series[i].Points, doc.Point{X: x(r.Sent), Y: float64(r.Took)})
		}
	}
	return doc.Plot{
		Title: "Requests during the stop, from the deletion", Height: 180, Series: series, Y: latencyAxis(series, nil),
		X:     doc.EvenAxis(length+2*interval, interval, func(ms float64) string { return words.Number((ms-interval)/second) + " s" }),
		Bands: []doc.Band{{From: interval, To: x(s.Deleted + o.RoutingLag), Label: "new connections still arrive"}},
	}
}

func (o *Rollout) adviceSection() []doc.Block {
	if o == nil || o.Recommended == nil {
		return nil
	}
	yaml := fmt.Sprintf("terminationGracePeriodSeconds: %d", o.Recommended.GraceSeconds)
	if o.Recommended.SleepSeconds != o.Settings.SleepSeconds {
		yaml += fmt.Sprintf("\ncontainers:\n  - name: %s\n    lifecycle:\n      preStop:\n        sleep:\n          seconds: %d", yamlString(cmp.Or(o.Container, "NAME")), o.Recommended.SleepSeconds)
	}
	return []doc.Block{doc.Section{Title: "Change how the pod stops", Blocks: []doc.Block{doc.Span{Text: o.Reason}, doc.Code{Language: "yaml", Text: yaml}}}}
}
