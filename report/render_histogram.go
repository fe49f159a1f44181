package report

import (
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/report/internal/doc"
)

// share is the part of the time that one latency stands for.
type share struct {
	latency Millis
	ofTime  float64
}

// shares are in order of latency.
func (l Latency) shares() []share {
	h, err := l.Histogram()
	if err != nil {
		return nil
	}
	var shares []share
	for _, bar := range h.Distribution() {
		if bar.Count > 0 {
			// By its upper end, so that a request that was cut off at a timeout lies beyond it.
			shares = append(shares, share{Millis(bar.To+1) / 1000, float64(bar.Count) / float64(h.TotalCount())})
		}
	}
	return shares
}

// histogram has a rule at each timeout, and leaves out empty bins.
func (g streamGroup) histogram() doc.Bars {
	bars := doc.Bars{Title: "Share of the time " + g.when() + ", by latency"}
	shares, timeouts := g.lead.Latency.shares(), g.timeouts()
	if len(shares) == 0 {
		return bars
	}
	edges := binEdges(shares, slices.Sorted(maps.Keys(timeouts)), g.lead.Latency.P50)
	bins := make([]float64, len(edges))
	for _, s := range shares {
		bin, _ := slices.BinarySearch(edges, s.latency)
		bins[bin] += s.ofTime
	}
	var tone doc.Tone
	fullest := slices.Max(bins)
	for i, sum := range bins {
		if sum > 0 {
			// A sum of all the shares can miss 1 by a rounding error.
			value := words.Percent(math.Round(sum*1e12) / 1e12)
			bars.Rows = append(bars.Rows, doc.Bar{Label: g.binName(edges, i), Share: sum / fullest, Value: value, Tone: tone})
		}
		if label := timeouts[edges[i]]; label != "" {
			bars.Rows = append(bars.Rows, doc.Bar{Label: label, Rule: true, Tone: doc.Unsure})
			tone = doc.Bad
		}
	}
	return bars
}

// binEdges are the upper ends of the bins. Each side of a timeout has a scale
// of its own, so that a long tail does not blur the answers that were in time.
func binEdges(shares []share, timeouts []Millis, median Millis) []Millis {
	const binsPerSide = 5
	side := func(s share) int {
		i, _ := slices.BinarySearch(timeouts, s.latency)
		return i
	}
	edges := slices.Clone(timeouts)
	for _, within := range lo.PartitionBy(shares, side) {
		low, high := within[0].latency, within[len(within)-1].latency
		width := roundUp(max((high-low)/binsPerSide, high/20))
		for edge := width * Millis(math.Ceil(float64(low/width))-1); edge < high+width; edge += width {
			if i := side(within[0]); edge > 0 && side(share{latency: edge}) == i {
				edges = append(edges, edge)
			}
		}
	}
	// Where most answers are far faster than the first edge, they get a bin of their own.
	if usual := roundUp(2 * median); 5*usual <= slices.Min(edges) && shares[len(shares)-1].latency > usual {
		edges = append(edges, usual)
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// roundUp gives the next of 1 ms, 2 ms, 5 ms, 10 ms and so on.
func roundUp(m Millis) Millis {
	for decade := Millis(1); ; decade *= 10 {
		for _, round := range []Millis{decade, 2 * decade, 5 * decade} {
			if round >= m {
				return round
			}
		}
	}
}

func (g streamGroup) binName(edges []Millis, i int) string {
	switch atLeast := g.lead.Latency.AtLeast; {
	case i == 0:
		return "under " + edges[0].round()
	case atLeast > 0 && atLeast < edges[i]:
		return "≥ " + edges[i-1].round()
	default:
		return edges[i-1].round() + " to " + edges[i].round()
	}
}
