package load

import (
	"math"
	"slices"
	"testing"

	"github.com/samber/lo"
)

func TestRandomArrivalsHaveExponentialGapsAndAnExactRate(t *testing.T) {
	t.Parallel()
	a := randomArrivals(7)
	const count = 2 * arrivalsInCycle
	var overMean, overThree float64
	for n := range int64(count) {
		gap := a.at(n+1) - a.at(n)
		if gap < 0 || a.lastBy(a.at(n)+gap/2) != n {
			t.Fatalf("request %d is followed by a gap of %g, and is not the last by its middle", n, gap)
		}
		overMean, overThree = overMean+lo.Ternary(gap > 1, 1.0, 0), overThree+lo.Ternary(gap > 3, 1.0, 0)
	}
	if a.at(count) != count || math.Abs(overMean/count-math.Exp(-1)) > 0.01 || math.Abs(overThree/count-math.Exp(-3)) > 0.005 {
		t.Errorf("%d requests take %g mean gaps; %g of the gaps are over the mean, and %g over three times it", count, a.at(count), overMean/count, overThree/count)
	}
	if !slices.Equal(a, randomArrivals(7)) || slices.Equal(a, randomArrivals(8)) {
		t.Error("the seed does not decide the gaps")
	}
}
