package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// mostThreshold is beyond anything that an engineer would merge.
	mostThreshold = 100
	// tripsAnHour is how often independent misses may trip advised settings by chance.
	tripsAnHour = 0.01
)

// search looks for the smallest change under which the probe passes. The
// timeout covers the latency that is common, with headroom, and the threshold
// rides out what is rare. The period gives way only to notice a hang in time.
func (p *probe) search() proposal {
	common, longest := p.commonLatency(), p.corrected.longest()
	if reason := p.latencyUnknown(common); reason != "" {
		return proposal{reason: reason}
	}
	today, within := *p.Settings, p.detectWithin()
	least, covering := max(today.TimeoutSeconds, p.run.withHeadroom(common)), max(today.TimeoutSeconds, p.run.withHeadroom(longest))
	timeouts := []int{least}
	if least > today.TimeoutSeconds {
		// A second or two more may leave the threshold as it is.
		timeouts = append(timeouts, min(least+1, covering), min(least+2, covering))
	}
	candidates := lo.FilterMap(timeouts, func(timeout, _ int) (targets.Settings, bool) { return p.fit(timeout, within) })
	basis := fmt.Sprintf("All but the slowest %s of the probes took up to %s", words.Percent(p.run.Gate.MaxMissRate), common)
	if len(candidates) == 0 && !p.corrected.anyCutOff() {
		candidates, common = lo.FilterMap([]int{covering}, func(timeout, _ int) (targets.Settings, bool) { return p.fit(timeout, within) }), longest
	}
	if common == longest {
		basis = "The slowest probe took " + longest.String()
	}
	if len(candidates) == 0 {
		if _, found := p.fit(covering, math.MaxInt32); found {
			return proposal{reason: fmt.Sprintf("%s. No settings that ride that out notice a hang within %d s. Make the app answer sooner, or raise --detect-within.", basis, within)}
		}
		return proposal{reason: "With a longer timeout the probe still fails: some samples end in an error, or were given up."}
	}
	best := slices.MinFunc(candidates, func(a, b targets.Settings) int {
		return cmp.Or(cmp.Compare(changes(today, a), changes(today, b)), cmp.Compare(a.DetectSeconds(), b.DetectSeconds()))
	})
	return proposal{&best, basis + p.explainChange(best, within)}
}

func changes(from, to targets.Settings) int {
	return lo.Count([]bool{from.TimeoutSeconds != to.TimeoutSeconds, from.PeriodSeconds != to.PeriodSeconds, from.FailureThreshold != to.FailureThreshold}, true)
}

func (p *probe) explainChange(to targets.Settings, within int) string {
	from := *p.Settings
	reason := fmt.Sprintf("; a timeout of %d s is at least %s× that.", to.TimeoutSeconds, words.Number(p.run.Gate.Headroom))
	add := func(applies bool, sentence string) { reason += lo.Ternary(applies, " "+sentence, "") }
	add(to.FailureThreshold != from.FailureThreshold, "The threshold rides out the misses that remain.")
	add(to.PeriodSeconds != from.PeriodSeconds, fmt.Sprintf("The period keeps a hang noticed within %d s.", within))
	add(to.InitialDelaySeconds != from.InitialDelaySeconds, fmt.Sprintf("The delay keeps the %d s that the app has to start in.", from.StartBudgetSeconds()))
	if load := lo.LastOrEmpty(p.run.measuredLoads()); load != nil && p.loadMatters(p.measured(p.corrected)) {
		add(true, "The probe still waits behind the load.")
		add(load.OfferedRate == 0 && load.Command == nil, fmt.Sprintf("That wait grows with the number of clients, so this holds for up to %d.", load.Concurrency))
	}
	return reason
}

// commonLatency is what all but the gate's share of the probes stayed under, in the
// stage that did worst. It goes by both time and count, so that no outlier sets it, however long it stands for.
func (p *probe) commonLatency() (common report.Millis) {
	for _, t := range append(p.gatedParts(p.corrected), p.afterSilence()) {
		latencies := slices.Sorted(slices.Values(lo.Map(t, func(s point, _ int) report.Millis { return s.Finished })))
		if n := len(latencies); n > 1 {
			// Where the two slowest are alike, the slowest is no outlier.
			outliers := max(int(float64(n)*p.run.Gate.MaxMissRate), lo.Ternary(latencies[n-1] > 1.5*latencies[n-2], 1, 0))
			common = max(common, min(t.quantile(1-p.run.Gate.MaxMissRate), latencies[n-1-outliers]))
		}
	}
	return common
}

// fit gives a timeout the longest period, and the threshold for it, that pass and notice a hang within some seconds.
func (p *probe) fit(timeout, within int) (targets.Settings, bool) {
	settings := *p.Settings
	if settings.TimeoutSeconds = timeout; p.Role == targets.Startup {
		return settings, p.try(p.corrected, settings).passes() // its period and threshold are the time to start in
	}
	slower := p.withMargin()
	// The failures alone take threshold × timeout, and the threshold is never lowered to pay for a timeout.
	settings.PeriodSeconds = min(settings.PeriodSeconds, within/max(p.Settings.FailureThreshold, 1))
	for ; settings.PeriodSeconds >= 1; settings.PeriodSeconds -= max(settings.PeriodSeconds/10, 1) {
		if settings.FailureThreshold = p.Settings.FailureThreshold; settings.DetectSeconds() > within {
			continue
		}
		if settings.FailureThreshold = p.thresholdFor(settings, slower); settings.DetectSeconds() <= within && settings.FailureThreshold <= mostThreshold {
			break
		}
	}
	if budget := p.Settings.StartBudgetSeconds(); p.guardsStart() && settings.StartBudgetSeconds() < budget {
		settings.InitialDelaySeconds = max(settings.InitialDelaySeconds, 1) + budget - settings.StartBudgetSeconds()
	}
	return settings, settings.PeriodSeconds >= 1 && p.try(p.corrected, settings).passes()
}

// withMargin is the timeline on a worse day. A run of minutes does not see the longest wait of an
// hour, so the latencies are longer by the headroom, and by twice that for a queue under random arrivals.
func (p *probe) withMargin() timeline {
	factor := p.run.Gate.Headroom
	if measured := p.measured(p.corrected); p.run.Arrivals != nil && p.loadMatters(measured) {
		factor *= 2
	}
	return p.corrected.slowerBy(factor)
}

// thresholdFor is the least threshold, from the settings' own, that a timeline's misses do not reach.
func (p *probe) thresholdFor(settings targets.Settings, t timeline) int {
	threshold, counts := settings.FailureThreshold, tallyOf(t, settings.Timeout())
	if streak := t.model().LongestStreak(settings); streak >= threshold {
		// The next run of misses may be a little longer than the longest so far.
		threshold = streak + 1 + (streak+4)/5
	}
	// Episodes that are shorter than a period meet the kubelet's probes independently.
	var share float64
	if missed := counts.share * t.totalWeight().Seconds(); missed < float64(counts.episodes*settings.PeriodSeconds) {
		share = lo.Max(lo.Map(p.gatedParts(t), func(part timeline, _ int) float64 { return tallyOf(part, settings.Timeout()).share }))
	}
	// Where latencies vary, some later one will be longer than any so far.
	if t.longest() > 2*t.median() {
		share = max(share, 0.5/float64(len(t)))
	}
	for threshold <= mostThreshold && math.Pow(share, float64(threshold))*(1-share)*3600/float64(settings.PeriodSeconds) > tripsAnHour {
		threshold++
	}
	return threshold
}

// latencyUnknown says why the run has not seen how long probes commonly take, if it has not.
func (p *probe) latencyUnknown(common report.Millis) string {
	switch {
	case slices.ContainsFunc(p.corrected, func(s point) bool { return s.CutOff && s.Finished <= common }):
		return fmt.Sprintf("Some samples were given up after %s, so the run cannot say which timeout would do.", p.stream.Cap)
	case len(p.corrected) < leastSamples:
		return fmt.Sprintf("Only %s, too few to set a timeout by.", words.Count(len(p.corrected), "sample"))
	}
	for index, stage := range p.run.Stages {
		switch q, queues := p.queueIn(index); {
		case stage.Stopped == report.StopBacklog:
			return "The load was taken off to protect the pod before the wait reached its peak. Use --clone to measure that."
		case fellBehind(stage) && p.run.fallsShort(stage):
			return "probebench could not make all of the load, so the run has not seen how long the probe waits under it."
		case queues && index == p.run.lastMeasured() && !q.hasRoom() && !p.run.drainedAfter(index-1):
			return fmt.Sprintf("The app can take about %s, and was offered %s. So close to its capacity, the wait has no bound that a run can show. Add capacity.",
				perSecond(q.capacity), words.Number(q.offered))
		}
	}
	return ""
}

func (p *probe) detectWithin() int {
	return cmp.Or(p.run.Gate.DetectWithinSeconds, max(60, 2*p.Settings.DetectSeconds()))
}
