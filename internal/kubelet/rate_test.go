package kubelet

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

var simulatedRuns = flag.Int("runs", 30, "simulated runs of each app")

func TestRangeHoldsTheTrueRestartRate(t *testing.T) {
	const runLength, periodsOfTruth = 120, 300_000
	for _, test := range []struct {
		name   string
		period int
		app    func(random *rand.Rand, until float64) behaviour
	}{
		{"6 s stalls, one a minute", 2, func(r *rand.Rand, until float64) behaviour { return stallingAtRandom(r, 6, 60, until) }},
		{"2 s stalls, one every 8 s", 60, func(r *rand.Rand, until float64) behaviour { return stallingAtRandom(r, 2, 6, until) }},
		{"a tenth slow, independently", 10, func(r *rand.Rand, _ float64) behaviour {
			return func(at float64) prober.Result { return takes(seconds(0.002 + 1.5*float64(r.IntN(10)/9)))(at) }
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			settings := timings(test.period, 1, 3)
			ages := periodsOfTruth * settings.Period()
			var truth float64
			for s := range NewWorker(targets.Liveness, settings).run(test.app(rand.New(rand.NewPCG(0, 0)), ages.Seconds()).live(time.Second), 0, ages) {
				if s.Action.Trips() {
					truth += 1 / ages.Hours()
				}
			}

			var held, silent int
			var estimates []float64
			for seed := range *simulatedRuns {
				rate := sampled(test.app(rand.New(rand.NewPCG(uint64(seed), 1)), runLength), runLength).TripRate(targets.Liveness, settings)
				if rate == nil {
					silent++
					continue
				}
				if estimates = append(estimates, rate.Estimate); rate.Low <= truth && truth <= rate.High {
					held++
				}
			}
			slices.Sort(estimates)
			t.Logf("truth %.3g an hour, median estimate %.3g; the range held it in %d of %d runs, and %d saw no miss",
				truth, estimates[len(estimates)/2], held, *simulatedRuns, silent)
			// The docs claim nine in ten of the runs that give a range. Two standard errors allow for the number of runs.
			if ranges := float64(len(estimates)); float64(held) < 0.9*ranges-2*math.Sqrt(0.9*0.1*ranges) {
				t.Error("that is under nine in ten")
			}
		})
	}
}

func TestRateIsNeverZeroAfterAMiss(t *testing.T) {
	if rate := sampled(stalling(1.5, 10), 30).TripRate(targets.Liveness, timings(10, 1, 10)); rate.High <= 0 || rate.Episodes != 1 {
		t.Errorf("rate: %+v", rate)
	}
	if rate := sampled(fast, 30).TripRate(targets.Liveness, timings(10, 1, 3)); rate != nil {
		t.Errorf("a run without a miss has the rate %+v", rate)
	}
}

func TestPoissonRangeIsNearTheExactOne(t *testing.T) {
	for count, exact := range map[float64][2]float64{0: {0, 3.00}, 1: {0.051, 4.74}, 5: {1.97, 10.51}, 50: {38.96, 63.29}} {
		if low, high := PoissonRange(count); math.Abs(low-exact[0]) > 0.05 || math.Abs(high-exact[1]) > 0.05 {
			t.Errorf("%g: %g to %g, want %v", count, low, high, exact)
		}
	}
}
