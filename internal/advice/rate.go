package advice

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	shortestBlock  = 2 * time.Second
	blocksDrawn    = 30_000
	probesReplayed = 40_000
	// zScore gives a range that holds nine times in ten.
	zScore = 1.645
)

// rateOf estimates trips per hour from a long timeline that is resampled from
// the measured one. Its range comes from the number of episodes seen: it
// replays again with episodes as rare, and as common, as that count allows.
func rateOf(t timeline, role targets.Role, settings targets.Settings) *report.Rate {
	episodes := len(t.episodes(settings.Timeout()))
	if episodes == 0 || role == targets.Startup {
		return nil
	}
	blocks := blocksOf(t)
	perHour := func(tilt float64) (trips, hours float64) {
		return resample(blocks, tilt, settings.Timeout()).replay(role, settings)
	}
	fewest, most := poissonRange(float64(episodes))

	trips, hours := perHour(1)
	estimate := trips / hours
	trips, hours = perHour(fewest / float64(episodes))
	low, _ := poissonRange(trips)
	low /= hours
	trips, hours = perHour(most / float64(episodes))
	_, high := poissonRange(trips)
	high /= hours
	if episodes > 1 && !slices.ContainsFunc(blocks, func(b timeline) bool { return len(b.episodes(settings.Timeout())) == 0 }) {
		// Without a healthy block, no drawing makes episodes much rarer or commoner.
		low, high = min(low, estimate*fewest/float64(episodes)), max(high, estimate*most/float64(episodes))
	}
	return &report.Rate{Estimate: estimate, Low: min(low, estimate), High: max(high, estimate), Episodes: episodes}
}

// poissonRange bounds the mean behind a count, by Wilson and Hilferty's approximation.
func poissonRange(count float64) (low, high float64) {
	bound := func(n, z float64) float64 { return n * math.Pow(1-1/(9*n)+z/(3*math.Sqrt(n)), 3) }
	if count > 0 {
		low = bound(count, -zScore)
	}
	return low, bound(count+1, zScore)
}

// blocksOf cuts only between healthy samples, which keeps every stall whole.
// No setting has a say in it, so all settings meet the same blocks.
func blocksOf(t timeline) []timeline {
	usual := max(t.median().Duration(), time.Second)
	var blocks []timeline
	from := 0
	for i := 1; i < len(t); i++ {
		if t[i].at-t[from].at >= shortestBlock && !t[i-1].misses(usual) && !t[i].misses(usual) {
			blocks, from = append(blocks, t[from:i]), i
		}
	}
	return append(blocks, t[from:])
}

// resampled is a long timeline made of blocks.
type resampled struct {
	blocks []timeline
	ends   []time.Duration
}

// resample draws blocks with a fixed seed. A block is tilt times as likely for each episode that it holds.
func resample(blocks []timeline, tilt float64, timeout time.Duration) resampled {
	cumulative := make([]float64, len(blocks))
	var total float64
	for i, block := range blocks {
		total += math.Pow(tilt, float64(len(block.episodes(timeout))))
		cumulative[i] = total
	}
	random := rand.New(rand.NewPCG(1, 1))
	long := resampled{blocks: make([]timeline, 0, blocksDrawn), ends: make([]time.Duration, 0, blocksDrawn)}
	var end time.Duration
	for len(long.blocks) < blocksDrawn && end < 365*24*time.Hour {
		block := blocks[sort.SearchFloat64s(cumulative, random.Float64()*total)]
		end += block.totalWeight()
		long.blocks, long.ends = append(long.blocks, block), append(long.ends, end)
	}
	return long
}

// replay runs the worker over the timeline, at as many phases as it takes to send enough probes.
func (r resampled) replay(role targets.Role, settings targets.Settings) (trips, hours float64) {
	period := settings.Period()
	length := r.ends[len(r.ends)-1]
	if length/probesReplayed > period {
		length = period * probesReplayed
	}
	phases := probesReplayed / max(length/period, 1)
	for i := range phases {
		for s := range steadyWorker(role, settings).run(r.app(settings.Timeout()), period/phases*i, length) {
			if s.trips() {
				trips++
			}
		}
	}
	return trips, length.Hours() * float64(phases)
}

func (r resampled) app(timeout time.Duration) app {
	var previous [2]int
	return func(at time.Duration) attempt {
		b := min(sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > at }), len(r.ends)-1)
		block := r.blocks[b]
		within := block.length() - (r.ends[b] - at)
		i := block.indexAt(within)
		again := previous == [2]int{b, i}
		previous = [2]int{b, i}
		return block.attempt(i, within-block[i].at, again, timeout)
	}
}
