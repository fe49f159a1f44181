// Package selfwatch measures how well this process keeps time, so that its own
// delays are not blamed on the app.
package selfwatch

import (
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/probebench/probebench/report"
)

// beat is the time between two looks at the clock.
const beat = 10 * time.Millisecond

// Watch observes the process from Start to Stop.
type Watch struct{ stop func() report.Generator }

// Start begins to watch. Pauses are given in the time since origin.
func Start(origin time.Time) *Watch {
	stopped, result := make(chan struct{}), make(chan report.Generator)
	go func() { result <- watch(origin, stopped) }()
	return &Watch{stop: sync.OnceValue(func() report.Generator {
		close(stopped)
		return <-result
	})}
}

// Stop ends the watch. Further calls return the same result.
func (w *Watch) Stop() report.Generator { return w.stop() }

func watch(origin time.Time, stopped <-chan struct{}) report.Generator {
	group := findCgroup(os.DirFS("/"))
	throttlingBefore := group.throttling()
	cores := float64(min(runtime.NumCPU(), runtime.GOMAXPROCS(0)))
	if group.cores > 0 {
		cores = min(cores, group.cores)
	}

	var usage usage
	delays := newDelays()
	now, asleep := time.Since(origin), timeAsleep()
	usage.add(now, cpuTime())
	timer := time.NewTimer(beat)
	defer timer.Stop()
	for running := true; running; {
		due := now + beat
		select {
		case <-stopped:
			running = false
		case <-timer.C:
		}
		now = time.Since(origin)
		timer.Reset(beat)
		asleepBefore := asleep
		asleep = timeAsleep()
		delays.add(due, now, asleep-asleepBefore)
		if !running || usage.wants(now) {
			usage.add(now, cpuTime())
		}
	}
	return report.Generator{
		SchedulingDelay: report.LatencyOf(delays.histogram),
		Pauses:          delays.pauses,
		Cores:           cores,
		PeakCPU:         min(1, usage.peakCores()/cores),
		ThrottledShare:  group.throttling().shareSince(throttlingBefore),
	}
}
