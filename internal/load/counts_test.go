package load

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probebench/probebench/report"
)

func TestCountEqualsTheServersUnderFaults(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		scheme   string
		protocol Protocol
		shape    Shape
	}{
		"closed loop": {"http", HTTP1, Shape{Concurrency: 8}},
		"open loop":   {"http", HTTP1, Shape{Rate: 300, Concurrency: 16}},
		"TLS":         {"https", HTTP1, Shape{Concurrency: 8}},
		"HTTP/2":      {"http", H2, Shape{Concurrency: 8}},
	} {
		onBothWires(t, name, func(t *testing.T, config Config) {
			t.Helper()
			var turn, resets, hangs atomic.Int64
			s := serveHTTP(t, tc.scheme, func(_ http.ResponseWriter, r *http.Request) {
				switch turn.Add(1) % 20 {
				case 3, 4:
					resets.Add(1)
					panic(http.ErrAbortHandler)
				case 9:
					hangs.Add(1)
					<-r.Context().Done()
				}
			})
			config.Protocol, config.Timeout = tc.protocol, time.Second
			g := generate(t, config, tc.scheme+"://"+s.address)
			load := runUntil(t, g, tc.shape, 60)
			wantSameCount(t, load, s)
			// On a slow machine any request may time out first.
			reset, timedOut := load.ErrorClasses[report.LoadReset], load.ErrorClasses[report.LoadTimeout]
			if reset == 0 || reset > resets.Load() || timedOut < hangs.Load() || reset+timedOut != load.Errors || load.Errors < resets.Load()+hangs.Load() {
				t.Errorf("errors %v for %d resets and %d hangs", load.ErrorClasses, resets.Load(), hangs.Load())
			}
			if due := g.Counts().Due; load.Answered+load.Errors+load.Unsent != due {
				t.Errorf("%d answered, %d errors and %d unsent of %d", load.Answered, load.Errors, load.Unsent, due)
			}
		})
	}
}

// The app is in memory and on a fake clock, so that it always closes in time.
func TestServerThatClosesWithoutSayingSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen atomic.Int64
		g := simulate(t, Config{Dial: func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() {
				defer far.Close()
				if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					seen.Add(1)
					write(far, okResponse)
					// A request that comes meanwhile is lost.
					time.AfterFunc(closingTime/2, func() { far.Close() })
					discard(far)
				}
			}()
			return near, nil
		}}, 0)
		g.Set(Shape{Concurrency: 2})
		sleep(time.Second)
		load := finish(t, g)
		wantAll(t, load, "200")
		if load.Requests != seen.Load() || load.Latency.Max > 1 {
			t.Errorf("%d sent and %d seen, in up to %v", load.Requests, seen.Load(), load.Latency.Max)
		}
	})
}
