package advice

import (
	"math"
	"slices"

	"github.com/probebench/probebench/report"
)

// growth is a queue of load requests that rose through a stage.
type growth struct {
	// backlog is its size at the end of span, and answerRate how fast the app answered meanwhile.
	backlog    int64
	span       report.Millis
	answerRate float64
}

// growthOf looks for a queue that keeps growing, which only an open loop can show.
func growthOf(stage report.Stage) (growth, bool) {
	if stage.Load == nil || stage.Load.OfferedRate == 0 || len(stage.Ticks) == 0 {
		return growth{}, false
	}
	ticks := stage.Ticks
	if stage.Stopped == report.StopBacklog {
		g, _ := risesEveryQuarter(stage.Start, withExpired(ticks))
		return g, true
	}
	if g, rises := risesEveryQuarter(stage.Start, ticks); rises {
		return g, true
	}
	// A queue stops growing once its requests time out, so look at the time before that too, if it was long enough to tell.
	first := slices.IndexFunc(ticks, func(tick report.LoadTick) bool { return tick.Expired > 0 })
	if first > 0 && ticks[first-1].At-stage.Start >= 10_000 {
		if g, rises := risesEveryQuarter(stage.Start, ticks[:first]); rises {
			return g, true
		}
	}
	return lateGrowthOf(stage)
}

// lateGrowthOf finds an app whose capacity fell in mid-stage. In so short a time it
// asks for a clear rise, and for answers in every tick, so that a stall does not count.
func lateGrowthOf(stage report.Stage) (growth, bool) {
	const shortest report.Millis = 6000
	end := stage.Ticks[len(stage.Ticks)-1].At
	for length := (end - stage.Start) / 2; length >= shortest; length /= 2 {
		from := slices.IndexFunc(stage.Ticks, func(tick report.LoadTick) bool { return tick.At >= end-length })
		before, ticks := stage.Ticks[from], stage.Ticks[from+1:]
		stalled := slices.ContainsFunc(ticks, func(tick report.LoadTick) bool { return tick.Answered == 0 })
		if len(ticks) == 0 || stalled {
			continue
		}
		g, rises := risesEveryQuarter(before.At, ticks)
		if rises && float64(g.backlog-before.Backlog) >= max(rateTolerance*stage.Load.OfferedRate*g.span.Duration().Seconds(), 10) {
			return g, true
		}
	}
	return growth{}, false
}

// withExpired adds the requests that timed out to the backlog. They have left
// probebench's count, but may still be in the app's queue.
func withExpired(ticks []report.LoadTick) []report.LoadTick {
	ticks = slices.Clone(ticks)
	var expired int64
	for i := range ticks {
		ticks[i].Backlog += expired
		expired += ticks[i].Expired
	}
	return ticks
}

// risesEveryQuarter compares the minimum backlog of each quarter, so that a burst does not count as growth.
func risesEveryQuarter(start report.Millis, ticks []report.LoadTick) (growth, bool) {
	span := max(ticks[len(ticks)-1].At-start, 1)
	least := [4]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64}
	var due, answered int64
	from := start
	for _, tick := range ticks {
		quarter := min(max(int(4*((from+tick.At)/2-start)/span), 0), 3)
		least[quarter] = min(least[quarter], tick.Backlog)
		due, answered, from = due+tick.Due, answered+tick.Answered, tick.At
	}
	g := growth{backlog: ticks[len(ticks)-1].Backlog, span: span, answerRate: float64(answered) / span.Duration().Seconds()}

	// A rise of under 1% of a quarter's requests is jitter.
	leastRise := max(due/400, 1)
	for quarter := 1; quarter < len(least); quarter++ {
		if least[quarter] == math.MaxInt64 || least[quarter]-least[quarter-1] < leastRise {
			return g, false
		}
	}
	return g, true
}
