package load

import (
	"runtime"
	"runtime/metrics"
)

// cpuPressure tells a process that is short of CPU from one that waits for
// the app. Both have requests waiting, but only in the first do clients queue
// for a core.
type cpuPressure struct {
	runnable [1]metrics.Sample
	// queued is 1 if clients were waiting for a core at the latest sample, and else 0. share is its moving mean.
	queued, share float64
}

func (s *cpuPressure) sample(atThrottle int64) {
	s.runnable[0].Name = "/sched/goroutines/runnable:goroutines"
	metrics.Read(s.runnable[:])
	s.queued = 0
	if s.runnable[0].Value.Uint64()+uint64(atThrottle) > uint64(runtime.GOMAXPROCS(0)) {
		s.queued = 1
	}
	s.share += (s.queued - s.share) / 16
}

func (s *cpuPressure) high() bool { return s.share > 0.7 }
