package advice

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/probebench/probebench/report"
)

// growth is a queue of load requests that rose through a stage.
type growth struct {
	// to is its size at the end of span, and answerRate how fast the app answered meanwhile.
	to         int64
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
	// Expiry levels a queue off, so look at the time before it too, if that was long enough to tell.
	first := slices.IndexFunc(ticks, func(tick report.LoadTick) bool { return tick.Expired > 0 })
	if first > 0 && ticks[first-1].At-stage.Start >= 10_000 {
		if g, rises := risesEveryQuarter(stage.Start, ticks[:first]); rises {
			return g, true
		}
	}
	return lateGrowthOf(stage)
}

// lateGrowthOf finds an app whose capacity fell in mid-stage. A short stretch
// takes a clear rise, and answers throughout, which a mere stall does not give.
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
		if rises && float64(g.to-before.Backlog) >= max(rateTolerance*stage.Load.OfferedRate*g.span.Duration().Seconds(), 10) {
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
	g := growth{to: ticks[len(ticks)-1].Backlog, span: span, answerRate: float64(answered) / span.Duration().Seconds()}

	// A rise of under 1% of a quarter's requests is jitter.
	leastRise := max(due/400, 1)
	for quarter := 1; quarter < len(least); quarter++ {
		if least[quarter] == math.MaxInt64 || least[quarter]-least[quarter-1] < leastRise {
			return g, false
		}
	}
	return g, true
}

func attempted(load report.LoadFigures) int64 { return load.Answered + load.Errors }

// rejected counts the requests that the app turned away without doing the work.
func rejected(load report.LoadFigures) int64 {
	classes := load.ErrorClasses
	return load.Answered - load.Accepted + classes[report.LoadRefused] + classes[report.LoadReset] +
		classes[report.LoadTLS] + classes[report.LoadProtocol] + classes[report.LoadOther]
}

func mostlyRejected(load report.LoadFigures) bool { return 2*rejected(load) > attempted(load) }

// undeliveredShare is the part of an open loop's requests that the app never got to deal with.
func undeliveredShare(load *report.Load) float64 {
	due := attempted(load.LoadFigures) + load.Unsent
	if load.OfferedRate == 0 || due == 0 {
		return 0
	}
	classes := load.ErrorClasses
	return float64(load.Unsent+classes[report.LoadRefused]+classes[report.LoadAbandoned]) / float64(due)
}

// rateTolerance is the share of an offered rate that may go missing.
const rateTolerance = 0.05

// unserved counts the requests that timed out, broke or got a server error.
func unserved(load report.LoadFigures) int64 {
	count := load.Errors
	if load.Answered > 0 {
		count -= load.ErrorClasses[report.LoadAbandoned]
	}
	return count + answeredIn(load, '5')
}

// answeredIn counts the HTTP statuses of one class.
func answeredIn(load report.LoadFigures, class byte) int64 {
	var count int64
	for status, n := range load.Statuses {
		if len(status) == 3 && status[0] == class {
			count += n
		}
	}
	return count
}

// outcomesInWords is "404 × 280, refused × 20", the commonest first.
func outcomesInWords(load report.LoadFigures) string {
	counts := maps.Clone(load.Statuses)
	if counts == nil {
		counts = map[string]int64{}
	}
	for class, n := range load.ErrorClasses {
		counts[string(class)] += n
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names[:min(len(names), 4)] {
		parts = append(parts, fmt.Sprintf("%s × %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

// slowestMedian is the usual latency of the slowest route in the load.
func slowestMedian(load *report.Load) report.Millis {
	slowest := load.Latency.P50
	for _, target := range load.Targets {
		slowest = max(slowest, target.Latency.P50)
	}
	return slowest
}
