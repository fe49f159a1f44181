package selfwatch

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/probebench/probebench/report"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ms = time.Millisecond

func TestWatchSeesBusyProcess(t *testing.T) {
	t.Parallel()
	w := Start(time.Now())
	for until := cpuTime() + 100*ms; cpuTime() < until; {
		continue
	}
	soFar, final := w.Snapshot(), w.Stop()
	for _, got := range []report.Generator{soFar, final} {
		if got.Cores <= 0 || got.PeakCPU <= 0 || got.PeakCPU > 1 || got.SchedulingDelay.Encoded == "" {
			t.Errorf("got %+v", got)
		}
	}
	if diff := cmp.Diff(final, w.Stop()) + cmp.Diff(final, w.Snapshot()); diff != "" {
		t.Error(diff)
	}
}

func TestPauses(t *testing.T) {
	t.Parallel()
	d := newDelays()
	d.add(10*ms, 35*ms, 0)
	d.add(100*ms, 400*ms, 0)
	d.add(500*ms, 500*ms, 20*ms)
	d.add(600*ms, 600*ms, time.Minute)
	d.add(700*ms, 800*ms, 0)
	if diff := cmp.Diff([]report.Span{{Start: 100, End: 400}, {Start: 600, End: 60_600}}, d.pauses); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheLongestPausesAreKept(t *testing.T) {
	t.Parallel()
	d := newDelays()
	d.add(0, 900*ms, 0)
	for i := range time.Duration(2 * maxPauses) {
		d.add((i+1)*time.Second, (i+1)*time.Second+30*ms, 0)
	}
	ordered := slices.IsSortedFunc(d.pauses, func(a, b report.Span) int { return int(a.Start - b.Start) })
	if len(d.pauses) != maxPauses || d.pauses[0].End != 900 || !ordered {
		t.Errorf("%d pauses from %v on; in order: %v", len(d.pauses), d.pauses[0], ordered)
	}
}

func TestPeakUsage(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		busy, total time.Duration
		want        float64
	}{
		"busy for a while": {5 * time.Second, time.Hour, 1},
		"a spike":          {time.Second, time.Minute, 1.0 / 3},
		"a short watch":    {time.Second, 2 * time.Second, 0.5},
	} {
		var u usage
		for now := time.Duration(0); now <= tc.total; now += readingGap {
			u.add(now, min(now, tc.busy))
		}
		if got := u.peakCores(); math.Abs(got-tc.want) > 0.001 || len(u.readings) > 8 {
			t.Errorf("%s: %v cores from %d readings, want %v", name, got, len(u.readings), tc.want)
		}
	}
}
