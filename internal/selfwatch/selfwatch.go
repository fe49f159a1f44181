// Package selfwatch measures how well this process keeps time, so that its own
// delays are not blamed on the app.
package selfwatch

import (
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/procfs"
	"github.com/probebench/probebench/report"
)

// beat is the time between two looks at the clock.
const beat = 10 * time.Millisecond

// Watch observes the process from Start to Stop.
type Watch struct {
	stop      func()
	snapshots chan chan report.Generator
	// final is set before ended is closed.
	ended chan struct{}
	final report.Generator
}

// Start begins to watch. Pauses are given in the time since origin.
func Start(origin time.Time) *Watch {
	stopped := make(chan struct{})
	w := &Watch{
		stop:      sync.OnceFunc(func() { close(stopped) }),
		snapshots: make(chan chan report.Generator),
		ended:     make(chan struct{}),
	}
	watcher := newWatcher(origin)
	go func() {
		w.final = watcher.run(w.snapshots, stopped)
		close(w.ended)
	}()
	return w
}

// Snapshot returns the figures so far, a pause that has only just ended included.
func (w *Watch) Snapshot() report.Generator {
	reply := make(chan report.Generator, 1)
	select {
	case w.snapshots <- reply:
		return <-reply
	case <-w.ended:
		return w.final
	}
}

// Stop ends the watch. Further calls return the same result.
func (w *Watch) Stop() report.Generator {
	w.stop()
	<-w.ended
	return w.final
}

type watcher struct {
	origin time.Time
	// now and asleep are the clocks at the latest beat.
	now, asleep time.Duration
	delays      *delays
	echo        *Echo
	usage       usage
	group       procfs.CPULimit
	// throttlingBefore is the group's count at the start.
	throttlingBefore procfs.Throttling
}

func newWatcher(origin time.Time) *watcher {
	w := &watcher{origin: origin, delays: newDelays(), echo: NewEcho(), group: procfs.CPULimitOf(os.DirFS("/"), "self")}
	w.throttlingBefore = w.group.Throttling()
	w.now, w.asleep = time.Since(origin), timeAsleep()
	w.usage.add(w.now, cpuTime())
	return w
}

func (w *watcher) run(snapshots <-chan chan report.Generator, stopped <-chan struct{}) report.Generator {
	timer := time.NewTimer(beat)
	defer timer.Stop()
	defer w.echo.Close()
	for {
		select {
		case <-timer.C:
			w.echo.Wait()
			w.look()
		case reply := <-snapshots:
			reply <- w.report()
		case <-stopped:
			return w.report()
		}
		timer.Reset(w.now + beat - time.Since(w.origin))
	}
}

func (w *watcher) look() {
	now, asleep := time.Since(w.origin), timeAsleep()
	w.delays.add(w.now+beat, now, asleep-w.asleep)
	w.now, w.asleep = now, asleep
	if w.usage.wants(now) {
		w.usage.add(now, cpuTime())
	}
}

func (w *watcher) report() report.Generator {
	w.look()
	w.usage.add(w.now, cpuTime())
	// GOMAXPROCS follows a CPU limit, but only in whole cores and never below two.
	cores := float64(min(runtime.NumCPU(), runtime.GOMAXPROCS(0)))
	if w.group.Cores > 0 {
		cores = min(cores, w.group.Cores)
	}
	return report.Generator{
		SchedulingDelay: report.LatencyOf(w.delays.histogram),
		Pauses:          slices.Clone(w.delays.pauses),
		Cores:           cores,
		PeakCPU:         min(1, w.usage.peakCores()/cores),
		ThrottledShare:  w.group.Throttling().ShareSince(w.throttlingBefore),
	}
}
