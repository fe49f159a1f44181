package kubelet

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/probebench/probebench/targets"
)

const (
	shortestBlock  = 2 * time.Second
	blocksDrawn    = 30_000
	probesReplayed = 40_000
	// zScore is for a 90% confidence interval.
	zScore = 1.645
)

// Rate is an estimate of trips an hour, with its range and the number of episodes of misses that it rests on.
type Rate struct {
	Estimate, Low, High float64
	Episodes            int
}

// TripRate replays a long timeline that is drawn from the blocks of this one,
// since a run is too short to count trips in. For the range, it replays again
// with episodes as rare, and as common, as their count allows. It returns nil
// where no point missed.
func (t Timeline) TripRate(role targets.Role, settings targets.Settings) *Rate {
	episodes := float64(len(t.Episodes(settings.Timeout())))
	if episodes == 0 || role == targets.Startup {
		return nil
	}
	blocks := t.blocks()
	perHour := func(expectedEpisodes float64) (estimate, low, high float64) {
		trips, hours := resample(blocks, expectedEpisodes/episodes, settings.Timeout()).countTrips(role, settings)
		low, high = PoissonRange(trips)
		return trips / hours, low / hours, high / hours
	}
	fewest, most := PoissonRange(episodes)
	estimate, _, _ := perHour(episodes)
	_, low, _ := perHour(fewest)
	_, _, high := perHour(most)
	if episodes > 1 && !slices.ContainsFunc(blocks, func(b Timeline) bool { return len(b.Episodes(settings.Timeout())) == 0 }) {
		// Every block has an episode, so reweighting the resample changes little. Scale the estimate instead.
		low, high = min(low, estimate*fewest/episodes), max(high, estimate*most/episodes)
	}
	return &Rate{Estimate: estimate, Low: min(low, estimate), High: max(high, estimate), Episodes: int(episodes)}
}

// PoissonRange bounds the mean behind a count, by Wilson and Hilferty's approximation.
func PoissonRange(count float64) (low, high float64) {
	bound := func(n, z float64) float64 { return n * math.Pow(1-1/(9*n)+z/(3*math.Sqrt(n)), 3) }
	if count > 0 {
		low = bound(count, -zScore)
	}
	return low, bound(count+1, zScore)
}

// blocks cuts only between healthy points, which keeps every stall whole.
// The cuts do not depend on a probe's settings, so all settings are compared on the same blocks.
func (t Timeline) blocks() []Timeline {
	usual := max(t.Median(), time.Second)
	var blocks []Timeline
	from := 0
	for i := 1; i < len(t); i++ {
		if t[i].At-t[from].At >= shortestBlock && !t[i-1].Misses(usual) && !t[i].Misses(usual) {
			blocks, from = append(blocks, t[from:i]), i
		}
	}
	return append(blocks, t[from:])
}

// resampled is a long timeline made of randomly resampled blocks. blocks[i] ends at ends[i].
type resampled struct {
	blocks []Timeline
	ends   []time.Duration
}

// resample picks blocks with a fixed seed. Each episode in a block makes it factor times as likely.
func resample(blocks []Timeline, factor float64, timeout time.Duration) resampled {
	cumulative := make([]float64, len(blocks))
	var total float64
	for i, block := range blocks {
		total += math.Pow(factor, float64(len(block.Episodes(timeout))))
		cumulative[i] = total
	}
	random := rand.New(rand.NewPCG(1, 1))
	long := resampled{blocks: make([]Timeline, 0, blocksDrawn), ends: make([]time.Duration, 0, blocksDrawn)}
	for end := time.Duration(0); len(long.blocks) < blocksDrawn && end < 365*24*time.Hour; {
		block := blocks[sort.SearchFloat64s(cumulative, random.Float64()*total)]
		end += block.length()
		long.blocks, long.ends = append(long.blocks, block), append(long.ends, end)
	}
	return long
}

// countTrips runs a worker at as many phases as it takes to send enough probes.
func (d resampled) countTrips(role targets.Role, settings targets.Settings) (trips, hours float64) {
	period := settings.Period()
	length := d.ends[len(d.ends)-1]
	if length/probesReplayed > period {
		length = period * probesReplayed
	}
	runs := probesReplayed / max(length/period, 1)
	for i := range runs {
		for result := range NewWorker(role, settings).run(d.answerFunc(settings.Timeout()), period/runs*i, length) {
			if result.Action.Trips() {
				trips++
			}
		}
	}
	return trips, length.Hours() * float64(runs)
}

func (d resampled) answerFunc(timeout time.Duration) answerFunc {
	var previous [2]int
	return func(at time.Duration) Result {
		b := min(sort.Search(len(d.ends), func(i int) bool { return d.ends[i] > at }), len(d.ends)-1)
		block := d.blocks[b]
		shift := d.ends[b] - block.End()
		i := block.indexAt(at - shift)
		result := block.answer(i, at-shift, previous == [2]int{b, i}, timeout)
		previous, result.End = [2]int{b, i}, result.End+shift
		return result
	}
}
