package advice

import (
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestWhatTheRoutesOfAMixDoToAPass(t *testing.T) {
	rejected := report.LoadFigures{Answered: 1, Statuses: map[string]int64{"404": 1}}
	for name, c := range map[string]struct {
		route report.LoadTarget
		want  report.Verdict
	}{
		"one that got no request": {report.LoadTarget{Share: 0.001}, report.Inconclusive},
		"a stray of a log":        {report.LoadTarget{Share: 0.001, LoadFigures: rejected}, report.Pass},
		"one that matters":        {report.LoadTarget{Share: 0.1, LoadFigures: rejected}, report.Inconclusive},
	} {
		record := usual().loaded(30, fast).with(func(r *report.Record) {
			r.Traffic, r.Load = &report.Traffic{File: &report.RequestFile{}}, r.Stages[len(r.Stages)-1].Load
			r.Load.Targets = []report.LoadTarget{c.route}
		}).judged()
		if record.Verdict != c.want {
			t.Errorf("%s: %s", name, record.Summary)
		}
	}
}

func TestOnlyFastIdenticalRequestsMayBeCached(t *testing.T) {
	for _, c := range []struct {
		repeats, noted bool
		median         report.Millis
	}{{true, true, 2}, {false, false, 2}, {true, false, 200}} {
		record := usual().loaded(30, fast).with(func(r *report.Record) {
			r.Load = r.Stages[len(r.Stages)-1].Load
			r.Load.Latency.P50, r.Load.Targets = c.median, []report.LoadTarget{{Repeats: c.repeats}}
		}).judged()
		if slices.ContainsFunc(record.Notes, func(note string) bool { return strings.Contains(note, "a cache") }) != c.noted {
			t.Errorf("%+v: %q", c, record.Notes)
		}
	}
}
