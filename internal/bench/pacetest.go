package bench

import (
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

const (
	// deepPile is the number of samples in flight from which a new one may be waiting for the others.
	deepPile = 8
	// slowdown is how many times longer the gap between samples is in a pace test.
	slowdown = 5
	// longestPaceTest bounds each half of the test.
	longestPaceTest = 3 * time.Minute
)

// suspicion is a sign that a stream's own samples caused its late answers.
type suspicion struct {
	stream *stream
	// wait is the latency that counts as the fault.
	wait time.Duration
	// within is how long the fault took to show at the fast pace.
	within time.Duration
	// every is the number of samples from one episode to the next, or 0 for samples that pile up.
	every int
}

// testPace finds out whether the samples caused the misses of the latest stage.
// It runs that stage again at a slower pace, where they must go, and then
// samples fast again, where they must come back. It only records what happens.
func (r *run) testPace(ctx context.Context, first *driver, stage loadStage) {
	suspect, found := r.suspect(first.stage)
	if !found {
		return
	}
	r.record.Stages[first.stage].Repeated = true
	r.setSlow(true)
	if r.load != nil {
		r.rest(ctx)
	}
	// shows gives the number of samples that came before the fault in a stage, or -1.
	shows := func(d *driver) int {
		return slices.IndexFunc(suspect.stream.inStageSince(d.stage, 0), func(e entry) bool { return e.waited(r.now()) > suspect.wait })
	}
	before := suspect.stream.inStageSince(first.stage, 0)
	_, last, _ := lo.FindLastIndexOf(before, func(e entry) bool { return e.waited(r.now()) > suspect.wait })
	// A fault that follows the number of probes cannot come back after fewer than half as many.
	tooSoon := func(d *driver) bool {
		at := shows(d)
		return at >= 0 && (suspect.every == 0 || len(before)-last+at < suspect.every/2)
	}

	slow := stage
	slow.title, slow.slowed, slow.endsEarly = stage.title+", with fewer probes,", true, tooSoon
	if suspect.every > 0 {
		slow.length = max(stage.length, min(2*suspect.within, longestPaceTest))
	}
	d := r.drive(ctx, slow)
	r.setSlow(false)
	if d == nil || tooSoon(d) {
		return
	}
	d = r.drive(ctx, loadStage{
		kind: report.StagePaceTest, title: "Testing whether the probes cause the misses,", shape: stage.shape,
		length: min(suspect.within*3/2+suspect.wait+time.Second, longestPaceTest), endsEarly: func(d *driver) bool { return shows(d) >= 0 },
	})
	r.setSlow(d != nil && shows(d) >= 0)
}

func (r *run) setSlow(slow bool) {
	for _, s := range r.active {
		s.mu.Lock()
		s.slowed = slow
		s.mu.Unlock()
	}
}

// suspect looks for samples that queue behind each other under load, as at a
// busy event loop that takes one connection a turn. Without load, it looks for
// pauses that come back after the same number of samples, as when a worker is replaced.
func (r *run) suspect(index int) (suspicion, bool) {
	stage := r.record.Stages[index]
	for _, s := range r.active {
		sent := s.inStageSince(index, 0)
		if p := s.pace(); p.exact || s.slowed || len(sent) == 0 {
			continue
		}
		longest := lo.Max(lo.Map(sent, func(e entry, _ int) time.Duration { return e.Finished.Duration() }))
		suspect := suspicion{stream: s, wait: max(s.timeout(), longest/2)}
		var starts []int
		for i, e := range sent {
			if e.Finished.Duration() > suspect.wait && (i == 0 || sent[i-1].Finished.Duration() <= suspect.wait) {
				starts = append(starts, i)
			}
		}
		loadWait, known := longestLoadWait(stage)
		switch n := len(starts); {
		case n > 0 && known && lo.LastOrEmpty(sent).Finished.Duration() > s.timeout() && climbingWait(sent) > max(2*loadWait, s.timeout()/2):
			suspect.within = (sent[starts[0]].Sent - stage.Start).Duration()
			return suspect, true
		case n > 1 && r.load == nil && isRegular(starts) && sent[starts[0]+1].Finished.Duration() > s.timeout():
			suspect.every, suspect.within = starts[n-1]-starts[n-2], (sent[starts[n-1]].Sent - sent[starts[n-2]].Sent).Duration()
			return suspect, true
		}
	}
	return suspicion{}, false
}

// isRegular says that some indexes are about equally far apart.
func isRegular(indexes []int) bool {
	gaps := lo.Map(indexes[1:], func(index, i int) int { return index - indexes[i] })
	return 4*slices.Max(gaps) <= 5*slices.Min(gaps)
}

// longestLoadWait is how long the load's requests waited at worst, by Little's law.
// It is unknown where some timed out, or none was answered.
func longestLoadWait(stage report.Stage) (wait time.Duration, known bool) {
	var answered, backlog int64
	for _, tick := range stage.Ticks {
		if tick.Expired > 0 {
			return 0, false
		}
		answered, backlog = answered+tick.Answered, max(backlog, tick.Backlog)
	}
	if answered == 0 {
		return 0, false
	}
	length := (stage.Ticks[len(stage.Ticks)-1].At - stage.Start).Duration()
	return length / time.Duration(answered) * time.Duration(backlog), true
}

// climbingWait looks at each pile, which is a time in which some sample was always
// in flight. It gives the median wait deep in a pile, if that is far longer
// than the wait of the pile's first samples, and otherwise 0. In a pause or behind busy workers,
// the first sample waits as long as any.
func climbingWait(entries []entry) time.Duration {
	var longest time.Duration
	var head report.Millis
	var open, deep []report.Millis
	closePile := func() {
		if slices.Sort(deep); len(deep) >= deepPile && deep[len(deep)/2] > 2*head {
			longest = max(longest, deep[len(deep)/2].Duration())
		}
		head, deep = 0, nil
	}
	for _, e := range entries {
		if open = slices.DeleteFunc(open, func(end report.Millis) bool { return end <= e.Sent }); len(open) == 0 {
			closePile()
		}
		if len(open) < 2 {
			head = max(head, e.Finished)
		} else if len(open) >= deepPile {
			deep = append(deep, e.Finished)
		}
		open = append(open, e.Sent+e.Finished)
	}
	closePile()
	return longest
}
