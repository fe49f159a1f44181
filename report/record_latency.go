package report

import (
	"fmt"
	"math"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
)

// Millis is a time in milliseconds, the unit of every time in a record.
type Millis float64

// MillisOf rounds d to whole microseconds.
func MillisOf(d time.Duration) Millis {
	return Millis(d.Round(time.Microsecond).Microseconds()) / 1000
}

// Duration is the inverse of [MillisOf].
func (m Millis) Duration() time.Duration {
	return time.Duration(math.Round(float64(m)*1000)) * time.Microsecond
}

// String gives about three significant digits, as in "3.1 ms" or "1.89 s".
func (m Millis) String() string {
	switch {
	case m < 9.95:
		return fmt.Sprintf("%.1f ms", float64(m))
	case m < 999.5:
		return fmt.Sprintf("%.0f ms", float64(m))
	case m < 9995:
		return fmt.Sprintf("%.2f s", float64(m)/1000)
	case m < 99950:
		return fmt.Sprintf("%.1f s", float64(m)/1000)
	default:
		return fmt.Sprintf("%.0f s", float64(m)/1000)
	}
}

// Latency sums up a distribution of latencies.
type Latency struct {
	P50 Millis `json:"p50"`
	P90 Millis `json:"p90"`
	P99 Millis `json:"p99"`
	Max Millis `json:"max"`
	// AtLeast is set where requests were given up: a figure at or above it is a lower bound.
	AtLeast Millis `json:"atLeast,omitempty"`
	// Encoded is the HdrHistogram of microseconds, V2-compressed, in base64.
	// A load request counts once; a probe sample counts once for each
	// millisecond that it stands for.
	Encoded string `json:"histogram,omitempty"`
}

// NewHistogram returns an empty histogram of microseconds, with three
// significant digits up to a day.
func NewHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, (24 * time.Hour).Microseconds(), 3)
}

// LatencyOf sums up a histogram of microseconds.
func LatencyOf(h *hdrhistogram.Histogram) Latency {
	if h.TotalCount() == 0 {
		return Latency{}
	}
	at := func(percentile float64) Millis { return Millis(h.ValueAtPercentile(percentile)) / 1000 }
	// Encoding into memory has no way to fail.
	encoded, _ := h.EncodeV2()
	return Latency{P50: at(50), P90: at(90), P99: at(99), Max: Millis(h.Max()) / 1000, Encoded: string(encoded)}
}

// Histogram decodes the whole distribution.
func (l Latency) Histogram() (*hdrhistogram.Histogram, error) {
	if l.Encoded == "" {
		return NewHistogram(), nil
	}
	h, err := hdrhistogram.Decode([]byte(l.Encoded))
	if err != nil {
		return nil, fmt.Errorf("decode histogram: %w", err)
	}
	return h, nil
}
