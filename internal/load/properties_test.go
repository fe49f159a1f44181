package load

import (
	"bufio"
	"bytes"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"pgregory.net/rapid"

	"github.com/probebench/probebench/report"
)

func TestQueueLosesNoRequest(t *testing.T) {
	t.Parallel()
	random := randomArrivals(1)
	rapid.Check(t, func(t *rapid.T) {
		q := queue{arrivals: lo.Ternary(rapid.Bool().Draw(t, "random"), random, nil)}
		var now, lastDue time.Duration
		var gone int64
		rate := rapid.Float64Range(0.001, MaxRate)
		q.setRate(now, rate.Draw(t, "rate"))
		t.Repeat(map[string]func(*rapid.T){
			"": func(t *rapid.T) {
				now += time.Duration(rapid.Int64Range(0, int64(time.Minute)).Draw(t, "wait"))
				q.release(now)
				if q.waiting() < 0 || gone+q.waiting() != q.released.Load() || q.nextDue() < now-1 {
					t.Fatalf("%d gone and %d waiting of %d; next at %v", gone, q.waiting(), q.released.Load(), q.nextDue())
				}
			},
			"set":    func(t *rapid.T) { q.setRate(now, rate.Draw(t, "rate")) },
			"expire": func(*rapid.T) { gone += q.expire(now - time.Second) },
			"claim": func(t *rapid.T) {
				if next, ok := q.claim(); ok {
					if next.due < lastDue-1 || next.due > now+1 {
						t.Fatalf("due at %v, after %v and by %v", next.due, lastDue, now)
					}
					gone, lastDue = gone+1, next.due
				}
			},
		})
	})
}

func TestMergingEqualsCountingTogether(t *testing.T) {
	t.Parallel()
	outcomes := rapid.SampledFrom([]outcome{
		answered(200), answered(503), answered(statusGRPC), {failure: report.LoadRefused}, {failure: report.LoadTimeout, sent: true},
	})
	described := []report.LoadTarget{{URL: "http://app/"}, {URL: "http://app/"}}
	// Each histogram is a quarter of a megabyte to scan, so the cases are few.
	for seed := range 3 {
		parts := rapid.SliceOfN(rapid.SliceOfN(outcomes, 0, 200), 2, 3).Example(seed)
		together := &shard{interval: newInterval(2)}
		var loads []report.Load
		for _, part := range parts {
			apart := &shard{interval: newInterval(2)}
			for i, out := range part {
				left := rapid.Int64Range(1, 1e9).Example(seed + i)
				for _, s := range []*shard{apart, together} {
					s.record(i%2, ticket{paced: true}, time.Duration(left), time.Duration(left)+time.Millisecond, out)
				}
			}
			loads = append(loads, report.Load{Unsent: 1})
			apart.interval.fill(&loads[len(loads)-1], described)
		}
		want := report.Load{Unsent: int64(len(parts))}
		together.interval.fill(&want, described)
		got, err := MergeStages(loads...)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("seed %d: %v\n%s", seed, err, diff)
		}
		want.Pods = len(parts)
		got, err = MergePods(loads...)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("seed %d, side by side: %v\n%s", seed, err, diff)
		}
	}
}

func TestMergedRates(t *testing.T) {
	t.Parallel()
	a := report.Load{Duration: 1000, OfferedRate: 100, AchievedRate: 100, Concurrency: 4, Behind: 1}
	b := report.Load{Duration: 3000, OfferedRate: 200, AchievedRate: 20, Concurrency: 8, Behind: 2}
	none := report.LoadFigures{Statuses: map[string]int64{}}
	stages, _ := MergeStages(a, b)
	pods, _ := MergePods(a, b)
	if diff := cmp.Diff([]report.Load{
		{LoadFigures: none, Duration: 4000, OfferedRate: 175, AchievedRate: 40, Concurrency: 8, Behind: 3},
		{LoadFigures: none, Duration: 3000, OfferedRate: 300, AchievedRate: 120, Concurrency: 12, Behind: 2, Pods: 2},
	}, []report.Load{stages, pods}); diff != "" {
		t.Error(diff)
	}
	a.Latency.Encoded = "junk"
	if _, err := MergePods(a, b); err == nil {
		t.Error("a broken histogram was merged")
	}
}

// FuzzResponse checks that how the bytes are split into reads changes no answer.
func FuzzResponse(f *testing.F) {
	f.Add([]byte(okResponse))
	f.Add([]byte("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n"))
	gate := newThrottle()
	defer gate.close()
	f.Fuzz(func(t *testing.T, response []byte) {
		whole := responseReader{in: bufio.NewReaderSize(nil, usualHeaderSize), source: source{throttle: gate}}
		whole.reset(bytes.NewReader(response))
		got, _, err := whole.read()
		if err != nil {
			return
		}
		split := responseReader{in: bufio.NewReaderSize(nil, usualHeaderSize), source: source{throttle: gate}}
		split.reset(iotest.OneByteReader(bytes.NewReader(response)))
		if again, _, err := split.read(); got < 0 || got > 999 || err == nil && again != got {
			t.Errorf("status %d at once and %d byte by byte", got, again)
		}
	})
}
