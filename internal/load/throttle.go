package load

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/probebench/probebench/internal/selfwatch"
)

const (
	// longestTurn is how long one batch of requests may delay a probe.
	longestTurn = 500 * time.Microsecond
	// A batch has this many requests for each core.
	leastBatch, mostBatch = 2, 64
)

// A throttle keeps the load from delaying the probes. Go serves ready sockets
// in order, so a probe's answer would wait behind those of all the clients. The
// throttle lets a batch of requests through, and the next only when every
// socket that is ready has been served.
type throttle struct {
	// left is what remains of the batch. Below 0 it counts the clients that wait.
	left  atomic.Int64
	admit chan struct{}
	// admitter is admitAll, bound once, since a closure would be allocated for each batch.
	admitter func()

	// These belong to the one goroutine that runs admitAll while clients wait.
	echo         *selfwatch.Echo
	batch, cores int64
}

func newThrottle() *throttle {
	t := &throttle{admit: make(chan struct{}), echo: selfwatch.NewEcho(), cores: int64(runtime.GOMAXPROCS(0))}
	t.admitter, t.batch = t.admitAll, t.cores*mostBatch/4
	t.left.Store(t.batch)
	return t
}

// pass waits for a place in a batch, and reports whether it had to.
func (t *throttle) pass() bool {
	left := t.left.Add(-1)
	if left >= 0 {
		return false
	}
	if left == -1 {
		go t.admitter()
	}
	<-t.admit
	return true
}

func (t *throttle) waiting() int64 { return max(0, -t.left.Load()) }

func (t *throttle) admitAll() {
	for more := true; more; {
		start := clock()
		t.echo.Wait()
		batch := t.nextBatch(clock() - start)
		// Once left is no longer negative, another goroutine may start in admitAll.
		waiting := batch - t.left.Add(batch)
		for range min(waiting, batch) {
			t.admit <- struct{}{}
		}
		more = waiting > batch
	}
}

// nextBatch adapts the batch size to how long the last batch took, since a TLS handshake makes a request 50 times as costly.
func (t *throttle) nextBatch(turn time.Duration) int64 {
	if turn > longestTurn {
		t.batch = max(t.batch*3/4, t.cores*leastBatch)
	} else {
		t.batch = min(t.batch+t.cores, t.cores*mostBatch)
	}
	return t.batch
}

func (t *throttle) close() { t.echo.Close() }
