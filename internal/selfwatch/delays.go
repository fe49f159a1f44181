package selfwatch

import (
	"cmp"
	"slices"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/probebench/probebench/report"
)

const (
	// pauseThreshold is how late a timer must be to count as a pause.
	pauseThreshold = 25 * time.Millisecond
	// sleepThreshold is well above the noise of comparing two clocks.
	sleepThreshold = 500 * time.Millisecond
	maxPauses      = 1000
)

// delays collects how late the timer was.
type delays struct {
	histogram *hdrhistogram.Histogram
	// pauses are in order of time.
	pauses []report.Span
}

func newDelays() *delays { return &delays{histogram: report.NewHistogram()} }

// add notes a timer that was due and fired at these monotonic times, while the
// machine was asleep for a time that the monotonic clock left out.
//
// A sleep has no length on the run's timeline, but the app went on or its
// connections died. So it is a pause of its real length from where it began.
func (d *delays) add(due, fired, asleep time.Duration) {
	late := max(0, fired-due)
	if asleep > sleepThreshold {
		late += asleep
	}
	// Only a value out of range is an error.
	_ = d.histogram.RecordValue(min(late.Microseconds(), d.histogram.HighestTrackableValue()))
	if late <= pauseThreshold {
		return
	}
	pause := report.Span{Start: report.MillisOf(due), End: report.MillisOf(due + late)}
	if last := len(d.pauses) - 1; last >= 0 && pause.Start <= d.pauses[last].End {
		d.pauses[last].End = max(d.pauses[last].End, pause.End)
		return
	}
	d.pauses = append(d.pauses, pause)
	if len(d.pauses) > maxPauses {
		shortest := slices.MinFunc(d.pauses, func(a, b report.Span) int { return cmp.Compare(a.Length(), b.Length()) })
		i := slices.Index(d.pauses, shortest)
		d.pauses = slices.Delete(d.pauses, i, i+1)
	}
}
