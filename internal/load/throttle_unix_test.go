//go:build unix

package load

import (
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestThrottleServesReadySocketsBetweenBatches(t *testing.T) {
	// On one core nothing but the throttle lets the reader in while clients are ready to run.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	gate := newThrottle()
	defer gate.close()
	var passed atomic.Int64
	listening, heardAt := make(chan struct{}), make(chan int64, 1)
	s := serveConns(t, "127.0.0.1:0", func(_ *server, conn net.Conn) {
		close(listening)
		discard(io.LimitReader(conn, 1))
		heardAt <- passed.Load()
	})
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	<-listening

	const clients, sentAt = 2000, 100
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			if gate.pass(); passed.Add(1) == sentAt {
				write(conn, "x")
			}
		})
	}
	running.Wait()
	if late := <-heardAt - sentAt; late > 4*mostBatch || passed.Load() != clients || gate.waiting() != 0 {
		t.Errorf("%d clients went before a ready socket; %d passed and %d wait", late, passed.Load(), gate.waiting())
	}
}

func TestBatchFollowsTheCostOfARequest(t *testing.T) {
	t.Parallel()
	for cost, want := range map[time.Duration][2]int64{
		time.Microsecond: {mostBatch, mostBatch}, 25 * time.Microsecond: {15, 21}, time.Millisecond: {leastBatch, leastBatch},
	} {
		gate := &throttle{cores: 1, batch: 10}
		for range 100 {
			gate.nextBatch(time.Duration(gate.batch) * cost)
		}
		if gate.batch < want[0] || gate.batch > want[1] {
			t.Errorf("a batch of %d at %v a request, want %v", gate.batch, cost, want)
		}
	}
}
