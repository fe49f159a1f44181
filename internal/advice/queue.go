package advice

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/findings"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
)

// growth is a queue of load requests that rose through a stage.
type growth struct {
	// backlog is its size at the end of span, and answerRate how fast the app answered meanwhile.
	backlog    int64
	span       report.Millis
	answerRate float64
}

// growthOf looks for a queue that keeps growing, which only an open loop can
// show. It tries the whole stage and then its last parts, for an app whose capacity fell on the way.
func (r *run) growthOf(stage report.Stage) (g growth, grows bool) {
	const shortestPart report.Millis = 6000
	if stage.Load == nil || stage.Load.OfferedRate == 0 || len(stage.Ticks) == 0 {
		return growth{}, false
	}
	ticks := withExpired(stage.Ticks)
	if g, grows = r.risesIn(stage.Start, ticks, stage.Load.OfferedRate); grows || stage.Stopped == report.StopBacklog {
		return g, true
	}
	end := ticks[len(ticks)-1].At
	for length := (end - stage.Start) / 2; length >= shortestPart; length /= 2 {
		from := slices.IndexFunc(ticks, func(tick report.LoadTick) bool { return tick.At >= end-length })
		before, part := ticks[from], ticks[from+1:]
		// So short a time takes a clear rise, and answers in every tick, which a stall does not give.
		if len(part) == 0 || slices.ContainsFunc(part, func(tick report.LoadTick) bool { return tick.Answered == 0 }) {
			continue
		}
		late, rises := r.risesIn(before.At, part, stage.Load.OfferedRate)
		if rises && float64(late.backlog-before.Backlog) >= max(rateTolerance*stage.Load.OfferedRate*late.span.Duration().Seconds(), 10) {
			return late, true
		}
	}
	return g, false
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

// risesIn goes by the least backlog in each quarter, which a burst does not move.
func (r *run) risesIn(start report.Millis, ticks []report.LoadTick, rate float64) (growth, bool) {
	span := max(ticks[len(ticks)-1].At-start, 1)
	least := [4]float64{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
	var due, answered, failed, endedLate, lateSeconds float64
	from := start
	for _, tick := range ticks {
		quarter := min(max(int(4*((from+tick.At)/2-start)/span), 0), 3)
		least[quarter] = min(least[quarter], float64(tick.Backlog))
		if quarter >= 2 {
			endedLate, lateSeconds = endedLate+float64(tick.Answered+tick.Failed), lateSeconds+(tick.At-from).Duration().Seconds()
		}
		due, answered, failed, from = due+float64(tick.Due), answered+float64(tick.Answered), failed+float64(tick.Failed), tick.At
	}
	g := growth{backlog: ticks[len(ticks)-1].Backlog, span: span, answerRate: answered / span.Duration().Seconds()}
	if math.IsInf(slices.Max(least[:]), 1) {
		return g, false
	}
	if r.Arrivals == nil {
		// A rise of under 1% of a quarter's requests is jitter.
		return g, min(least[1]-least[0], least[2]-least[1], least[3]-least[2]) >= max(math.Floor(due/400), 1)
	}
	// Random arrivals make a queue wander. It grows only if the app fell behind the rate by more than
	// chance explains, and still did in the second half. A slow route falls behind only at first.
	offered, offeredLate := rate*span.Duration().Seconds(), rate*lateSeconds
	behind := offered - answered - failed
	goesOn := offeredLate-endedLate >= 3*math.Sqrt(offeredLate) || least[3]-least[1] >= behind/4+math.Sqrt(least[1])
	return g, behind >= 2.5*math.Sqrt(offered) && least[2] > least[0] && goesOn
}

// queue is what a probe shows of an app that is busy most of the time, under random arrivals.
type queue struct {
	// offered is the rate of the load. capacity is the rate of answers while the probe had to wait, with its standard error.
	offered, capacity, uncertainty float64
	// waiting is the share of the time in which the probe had to wait.
	waiting float64
}

func (q queue) hasRoom() bool     { return q.capacity-2*q.uncertainty > q.offered }
func (q queue) clearlyOver() bool { return q.capacity+3*q.uncertainty < q.offered }

// queuesOften is enough waiting behind the load for an hour to bring far longer waits than a short run has.
func (p *probe) queuesOften(index int) bool {
	q, _ := p.queueIn(index)
	return q.waiting >= 0.2 && p.loadMatters(p.stage(index))
}

// queueIn measures waits that vary, behind a backlog of load that accounts for them. It says whether the probe mostly waits so.
func (p *probe) queueIn(index int) (q queue, mostly bool) {
	const noticeable = 20
	stage, t := p.run.Stages[index], p.stage(index)
	if p.run.Arrivals == nil || stage.Load == nil || len(stage.Ticks) == 0 || len(t) == 0 || fellBehind(stage) || t.quantile(0.9) < 2*t.quantile(0.1) {
		return queue{}, false
	}
	prompt := 2*p.idle().median() + noticeable
	var answers, backlog, seconds float64
	from := stage.Start
	for _, tick := range stage.Ticks {
		// The samples that were in effect during the tick.
		first := max(sort.Search(len(t), func(i int) bool { return t[i].Sent > from })-1, 0)
		last := sort.Search(len(t), func(i int) bool { return t[i].Sent > tick.At })
		// An app that had nothing to do at some moment of the tick did not show its capacity.
		if tick.Backlog > 0 && lo.EveryBy(t[first:last], func(s point) bool { return s.Finished > prompt }) {
			length := (tick.At - from).Duration().Seconds()
			answers, backlog, seconds = answers+float64(tick.Answered), backlog+float64(tick.Backlog)*length, seconds+length
		}
		from = tick.At
	}
	waiting := lo.SumBy(t, func(s point) time.Duration { return lo.Ternary(s.Finished > prompt, s.weight, 0) })
	// By Little's law, a queue in which the probe waits holds about rate × wait requests.
	if seconds == 0 || backlog < answers*t.median().Duration().Seconds()/3 {
		return queue{}, false
	}
	q = queue{stage.Load.OfferedRate, answers / seconds, math.Sqrt(answers+1) / seconds, waiting.Seconds() / t.totalWeight().Seconds()}
	return q, q.waiting >= 0.5
}

// lastMeasured is the last judged stage with a load of its own, or -1.
func (r *run) lastMeasured() int {
	_, index, _ := lo.FindLastIndexOf(r.Stages, func(s report.Stage) bool { return s.CountsAs() == report.StageMeasured || s.Confirms })
	return index
}

// drainedAfter says that a later stage with load worked off the queue of this one.
func (r *run) drainedAfter(index int) bool {
	floor := func(ticks []report.LoadTick) int64 {
		return lo.Min(lo.Map(ticks, func(tick report.LoadTick, _ int) int64 { return tick.Backlog }))
	}
	last := r.lastMeasured()
	return last > index && len(r.Stages[last].Ticks) > 0 && floor(r.Stages[last].Ticks) <= lo.LastOrEmpty(r.Stages[index].Ticks).Backlog/4
}

const overloadRemedy = "Add workers or replicas, or shed load with a bounded queue. --find-limit finds the rate that this pod can take."

func overloadInWords(stage report.Stage, g growth) string {
	return fmt.Sprintf("Offered %s, the app answered %s a second. After %s the queue stood at %s.",
		loadInWords(stage.Load), words.Number(g.answerRate), g.span, words.Count(g.backlog, "request"))
}

// overloaded finds a probe that waits in a queue of load requests which never drained.
func (p *probe) overloaded() (conclusion, bool) {
	for index, stage := range p.run.Stages {
		if g, waits := p.waitsInGrowingQueue(index); waits && !p.run.drainedAfter(index) {
			return conclusion{
				Kind: findings.Overload, Reason: "waits in a queue that keeps growing at " + loadInWords(stage.Load),
				Message: overloadInWords(stage, g) + " The probe waits in it.", Remedy: "No probe setting helps. " + overloadRemedy,
				NoAdvice: "The wait keeps growing for as long as the load lasts, so any timeout only puts the failure off.",
			}, true
		}
	}
	return conclusion{}, false
}

// waitsInGrowingQueue tells a probe that the load's queue holds up from one
// that stalls now and then, or is just as slow without it.
func (p *probe) waitsInGrowingQueue(index int) (growth, bool) {
	stage, timeout := p.run.Stages[index], p.Settings.Timeout()
	t := p.corrected.where(func(stage int) bool { return stage == index })
	if len(t) == 0 || fellBehind(stage) {
		return growth{}, false
	}
	g, grows := p.run.growthOf(stage)
	end := t[slices.IndexFunc(t, func(s point) bool { return s.at+s.weight > t.length()*3/4 }):]
	if idle := p.idle().median(); idle.Duration() > timeout && end.longest() < 2*idle {
		return g, false
	}
	if q, queues := p.queueIn(index); queues && q.capacity < q.offered && (stage.Length() >= 60_000 || q.clearlyOver()) {
		g.answerRate = q.capacity
		return g, true
	}
	return g, grows && (tallyOf(end, timeout).share > 0.5 || t[len(t)-1].misses(timeout) || stage.Stopped != "" && tallyOf(t, timeout).misses() > 0)
}
