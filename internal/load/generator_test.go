package load

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probebench/probebench/report"
)

// simulate makes a generator on a test's fake clock, for an app in memory that
// takes latency for each request and works on all of them at once.
func simulate(t *testing.T, config Config, latency time.Duration) *Generator {
	t.Helper()
	actual := epoch
	t.Cleanup(func() { epoch = actual })
	epoch = time.Now().Add(-time.Second)
	if config.Dial == nil {
		config.Dial = func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go answerAfter(t.Context(), far, latency)
			return near, nil
		}
	}
	return generate(t, config, "http://app/")
}

func answerAfter(ctx context.Context, conn net.Conn, latency time.Duration) {
	for in := bufio.NewReader(conn); ; write(conn, okResponse) {
		if _, err := http.ReadRequest(in); err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(latency):
		}
	}
}

// sleep stops just short of d, so that what is due at d is not in doubt.
func sleep(d time.Duration) {
	time.Sleep(d - time.Microsecond)
	synctest.Wait()
}

func near[T ~float64 | ~int64](t *testing.T, what string, got, want T) {
	t.Helper()
	if float64(got) < 0.99*float64(want) || float64(got) > 1.01*float64(want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestOpenLoopIgnoresLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, 2*time.Second)
		g.Set(Shape{Rate: 10})
		synctest.Wait()
		near(t, "the first request's backlog", g.Counts().Backlog(), 1)
		sleep(10 * time.Second)
		near(t, "the backlog", g.Counts().Backlog(), 20)
		load := finish(t, g)
		near(t, "requests", load.Requests, 100)
		near(t, "the achieved rate", load.AchievedRate, 10)
		near(t, "the duration", load.Duration, 10_000)
		near(t, "p99", load.Latency.P99, 2000)
		if load.OfferedRate != 10 || load.Concurrency != DefaultMaxInFlight || load.Unsent != 0 || load.SendDelay.Max > 1 {
			t.Errorf("got %+v", load)
		}
	})
}

func TestRequestsWaitForTheCapInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, time.Second)
		g.Set(Shape{Rate: 2, Concurrency: 1})
		sleep(10 * time.Second)
		if got, want := g.Counts(), (Counts{Due: 20, Answered: 9}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		load := finish(t, g)
		near(t, "unsent", load.Unsent, 10)
		near(t, "the longest send delay", load.SendDelay.Max, 4500)
		near(t, "the longest latency", load.Latency.Max, 5500)
		near(t, "the time behind", load.Behind, 0)
	})
}

func TestWaitingRequestsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{Timeout: 2 * time.Second}, time.Hour)
		g.Set(Shape{Rate: MaxRate, Concurrency: 2})
		sleep(5 * time.Second)
		near(t, "the backlog", g.Counts().Backlog(), 2*MaxRate)
		load := finish(t, g)
		wantAll(t, load, "timeout")
		near(t, "requests", load.Requests, 6)
		near(t, "the lower bound", load.Latency.AtLeast, 2000)
		if due := g.Counts().Due; load.Requests+load.Unsent != due {
			t.Errorf("%d sent and %d unsent of %d", load.Requests, load.Unsent, due)
		}
	})
}

func TestShapesFollowEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, 10*time.Millisecond)
		shapes := []Shape{{Rate: 200}, {Concurrency: 8}, {Concurrency: 2}, {Rate: 1100}, {Rate: 300, Concurrency: 5}, {}}
		g.Set(shapes[0])
		for i, rate := range []float64{200, 800, 200, 1100, 300} {
			sleep(time.Second)
			g.Set(shapes[i+1])
			time.Sleep(time.Microsecond)
			load := take(t, g)
			if load.OfferedRate != shapes[i].Rate || load.AchievedRate < 0.97*rate || load.AchievedRate > 1.03*rate {
				t.Errorf("%+v: offered %v and achieved %v, want %v", shapes[i], load.OfferedRate, load.AchievedRate, rate)
			}
		}
		finish(t, g)
		g.Set(Shape{Concurrency: 1})
		sleep(time.Second)
		near(t, "requests after Drain and Set", finish(t, g).Requests, 100)
	})
}

func TestSameRateKeepsItsSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, time.Millisecond)
		for limit := range 11 {
			g.Set(Shape{Rate: 1, Concurrency: limit + 1})
			sleep(300 * time.Millisecond)
		}
		if load := finish(t, g); load.Requests != 4 || load.AchievedRate != 1 {
			t.Errorf("%d requests in 3.3 s, at %v a second", load.Requests, load.AchievedRate)
		}
	})
}

func TestDrainAbandons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, time.Hour)
		g.Set(Shape{Concurrency: 3})
		sleep(time.Second)
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		g.Drain(ctx)
		load := take(t, g)
		wantAll(t, load, "abandoned")
		near(t, "requests", load.Requests, 3)
		near(t, "the lower bound", load.Latency.AtLeast, 2000)
	})
}

func TestClosedLoopBacksOff(t *testing.T) {
	refuse := Config{Dial: func(context.Context, string) (net.Conn, error) { return nil, errors.New("refused") }}
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, refuse, 0)
		g.Set(Shape{Concurrency: 4})
		sleep(10 * time.Second)
		if load := finish(t, g); load.Errors < 400 || load.Errors > 450 {
			t.Errorf("%d attempts, want 10 a second from each client", load.Errors)
		}
	})
}

func TestNoBurstAfterSuspension(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := simulate(t, Config{}, time.Millisecond)
		g.Set(Shape{Rate: 100})
		sleep(time.Second)
		g.mu.Lock()
		epoch = epoch.Add(-10 * time.Second)
		g.mu.Unlock()
		sleep(time.Second)
		load := finish(t, g)
		near(t, "requests", load.Requests, 200)
		near(t, "unsent", load.Unsent, 1000)
		near(t, "the time behind", load.Behind, 10_000)
	})
}

func TestAchievedRateIsNotFlatteredByDraining(t *testing.T) {
	t.Parallel()
	near(t, "a healthy app's rate", achievedRate(300, 30*time.Second, 32*time.Second), 10)
	near(t, "an overloaded app's rate", achievedRate(300, 30*time.Second, 60*time.Second), 5)
}

func TestMix(t *testing.T) {
	t.Parallel()
	var missing atomic.Int64
	s := serveHTTP(t, "http", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			missing.Add(1)
			w.WriteHeader(http.StatusNotFound)
		}
	})
	other := serveConns(t, "127.0.0.1:0", func(_ *server, conn net.Conn) { discard(conn) })
	g := generate(t, Config{}, "6=http://"+s.address+"/", "3=http://"+s.address+"/missing", "tcp://"+other.address)
	load := runUntil(t, g, Shape{Concurrency: 2}, 100)
	for i, want := range []string{"200", "404", "connected"} {
		target := load.Targets[i]
		wantAll(t, report.Load{LoadFigures: target.LoadFigures}, want)
		if off := 10*target.Requests - int64(target.Weight)*load.Requests; off < -10 || off > 10 {
			t.Errorf("%s got %d of %d requests", target.URL, target.Requests, load.Requests)
		}
	}
	if load.Accepted != load.Requests-missing.Load() || s.conns.Load() > 2 {
		t.Errorf("%d accepted of %d, over %d connections", load.Accepted, load.Requests, s.conns.Load())
	}
}

func TestTCPHoldsConnections(t *testing.T) {
	t.Parallel()
	s := serveConns(t, "127.0.0.1:0", func(s *server, conn net.Conn) {
		if write(conn, "hello\n"); s.requests.Add(1) > 5 {
			discard(conn)
		}
	})
	g := generate(t, Config{}, "tcp://"+s.address)
	g.Set(Shape{Concurrency: 50})
	eventually(t, "the five that were dropped are replaced", func() bool { return s.conns.Load() == 55 && s.open.Load() == 50 })
	g.Set(Shape{Concurrency: 10})
	eventually(t, "10 are left", func() bool { return s.open.Load() == 10 })
	g.Set(Shape{Rate: 1000, Concurrency: 20})
	eventually(t, "the oldest make way", func() bool { return s.conns.Load() > 150 && s.open.Load() <= 25 })
	load := finish(t, g)
	wantAll(t, load, "connected")
	eventually(t, "all are closed", func() bool { return s.open.Load() == 0 && s.conns.Load() == load.Requests })
}

// answerBlindly allocates nothing, so that the client's allocations can be counted.
func answerBlindly(_ *server, conn net.Conn) {
	for request, response := make([]byte, 1024), []byte(okResponse); ; {
		if _, err := conn.Read(request); err != nil {
			return
		}
		if _, err := conn.Write(response); err != nil {
			return
		}
	}
}

func BenchmarkHTTP1(b *testing.B) {
	g := generate(b, Config{}, "http://"+serveConns(b, "127.0.0.1:0", answerBlindly).address)
	b.ReportAllocs()
	g.Set(Shape{Concurrency: 64})
	b.ResetTimer()
	for g.Counts().Answered < int64(b.N) {
		time.Sleep(time.Millisecond)
	}
}
