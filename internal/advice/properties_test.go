package advice

import (
	"flag"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// check is seeded and quick, unless rapid's own flags ask for more.
func check(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]int{"rapid.seed": 1, "rapid.checks": checks} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(strconv.Itoa(value))
			t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
		}
	}
	rapid.Check(t, property)
}

const drawnLength = 40

// anyApp has a few stretches in which it is slow, stalled, hung or failing.
func anyApp(t *rapid.T) behaviour {
	app := fast
	for range rapid.IntRange(1, 4).Draw(t, "troubles") {
		from, length := rapid.Float64Range(0, drawnLength).Draw(t, "from"), rapid.Float64Range(0.1, 15).Draw(t, "length")
		slow := takes(report.Millis(rapid.IntRange(100, 9000).Draw(t, "latency")))
		trouble := []behaviour{slow, stalling(length, from), slow, answers(503), hangs}[rapid.IntRange(0, 4).Draw(t, "kind")]
		otherwise := app
		app = func(at float64) report.Sample {
			if at >= from && at < from+length {
				return trouble(at)
			}
			return otherwise(at)
		}
	}
	return app
}

func anySettings(t *rapid.T) targets.Settings {
	return timings(rapid.IntRange(1, 10).Draw(t, "period"), rapid.IntRange(1, 4).Draw(t, "timeout"), rapid.IntRange(1, 5).Draw(t, "threshold"))
}

func TestRecommendedSettingsPassOnTheirTimeline(t *testing.T) {
	changed := 0
	check(t, 20, func(t *rapid.T) {
		m := probed(anySettings(t), anySettings(t)).loaded(drawnLength, anyApp(t))
		for i, p := range m.judged().Probes {
			if p.Action == report.Decline {
				return
			}
			if p.Recommended != nil {
				if changed++; p.Recommended.TimeoutSeconds < p.Settings.TimeoutSeconds {
					t.Fatalf("the timeout was lowered to %d", p.Recommended.TimeoutSeconds)
				}
				if p.Role == targets.Liveness && p.Recommended.StartBudgetSeconds() < p.Settings.StartBudgetSeconds() {
					t.Fatalf("%+v leaves less time to start in", p.Recommended)
				}
				m.Probes[i].Settings = p.Recommended
			}
		}
		if again := m.judged(); again.Verdict != report.Pass {
			t.Fatalf("with the advice taken: %s", again.Summary)
		}
	})
	if changed == 0 {
		t.Error("no case got advice")
	}
}

func TestJudgingTwiceEqualsJudgingOnce(t *testing.T) {
	check(t, 4, func(t *rapid.T) {
		settings, app := anySettings(t), anyApp(t)
		build := func() model { return probed(settings).stage(report.StageColdStart, 20, app).loaded(drawnLength, app) }
		if diff := cmp.Diff(build().judged(), model{build().judged()}.judged()); diff != "" {
			t.Fatal(diff)
		}
	})
}
