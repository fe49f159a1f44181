package selfwatch

import "time"

const (
	readingGap = 500 * time.Millisecond
	// busySpan is the length of the "busiest few seconds".
	busySpan = 3 * time.Second
)

// usage finds the most CPU that the process used in any busySpan.
type usage struct {
	// readings go back no further than they must to cover a busySpan.
	readings []reading
	peak     float64
}

type reading struct{ at, cpu time.Duration }

func (u *usage) wants(now time.Duration) bool {
	return now-u.readings[len(u.readings)-1].at >= readingGap
}

func (u *usage) add(now, cpu time.Duration) {
	u.readings = append(u.readings, reading{now, cpu})
	for len(u.readings) > 1 && now-u.readings[1].at >= busySpan {
		u.readings = u.readings[1:]
	}
	u.peak = max(u.peak, u.coresOver(max(busySpan, now-u.readings[0].at)))
}

// peakCores is the peak in cores. A watch shorter than busySpan has only its mean.
func (u *usage) peakCores() float64 {
	watched := u.readings[len(u.readings)-1].at - u.readings[0].at
	return max(u.peak, u.coresOver(max(readingGap, watched)))
}

func (u *usage) coresOver(span time.Duration) float64 {
	return float64(u.readings[len(u.readings)-1].cpu-u.readings[0].cpu) / float64(span)
}
