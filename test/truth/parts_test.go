//go:build truth

package truth

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// parts puts a server behind the prober, the load and the app that a run is handed. It lives on a fake clock.
type parts struct {
	origin time.Time

	mu sync.Mutex
	*server
	// The load is sent lazily, up to the time of each call.
	offered, nextRequest float64
	gap                  func() float64
	open                 []request
	counts, taken        load.Counts
	latencies            []float64
	takenAt              float64
}

type request struct{ sent, answered float64 }

func newParts(a app) *parts {
	random := rand.New(rand.NewPCG(a.seed, 2))
	return &parts{origin: time.Now(), server: newServer(a, random, 0), gap: random.ExpFloat64}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// lock also brings the load up to date, and returns the time.
func (p *parts) lock() float64 {
	p.mu.Lock()
	now, timeout := time.Since(p.origin).Seconds(), load.DefaultTimeout.Seconds()
	for ; p.offered > 0 && p.nextRequest <= now; p.nextRequest += p.gap() / p.offered {
		p.open = append(p.open, request{p.nextRequest, p.request(p.nextRequest)})
		p.counts.Due++
	}
	p.open = slices.DeleteFunc(p.open, func(r request) bool {
		switch {
		case min(r.answered, r.sent+timeout) > now:
			return false
		case r.answered > r.sent+timeout:
			p.counts.Expired++
		default:
			p.counts.Answered++
			p.latencies = append(p.latencies, r.answered-r.sent)
		}
		return true
	})
	return now
}

func (p *parts) Probe(ctx context.Context, request targets.Request, timeout time.Duration) (prober.Result, error) {
	return p.Sample(ctx, request, timeout, timeout)
}

func (p *parts) Sample(ctx context.Context, _ targets.Request, _, limit time.Duration) (prober.Result, error) {
	now := p.lock()
	result := prober.Result{Outcome: prober.Failure, Cause: prober.CauseRefused, Timing: prober.Timing{Finished: 100 * time.Microsecond}}
	if p.listens(now) {
		answeredAt, healthy := p.health(now)
		took := seconds(answeredAt - now)
		result = prober.Result{Outcome: prober.Success, Status: http.StatusOK, Timing: prober.Timing{Connected: time.Microsecond, Answered: took, Finished: took}}
		if took > limit {
			result = prober.Result{Outcome: prober.Failure, Cause: prober.CauseTimeout, TimedOut: true, Timing: prober.Timing{Connected: time.Microsecond, Finished: limit}}
		} else if !healthy {
			result.Outcome, result.Cause, result.Status = prober.Failure, prober.CauseStatus, http.StatusServiceUnavailable
		}
	}
	p.mu.Unlock()
	select {
	case <-time.After(result.Timing.Finished):
		return result, nil
	case <-ctx.Done():
		return prober.Result{}, ctx.Err()
	}
}

func (*parts) Endpoint(targets.Request) string { return "http://pod:8080/healthz" }

func (p *parts) Set(shape load.Shape) {
	p.nextRequest, p.offered = p.lock(), shape.Rate
	p.mu.Unlock()
}

func (p *parts) Counts() load.Counts {
	p.lock()
	defer p.mu.Unlock()
	return p.counts
}

func (p *parts) Drain(ctx context.Context) {
	for p.Set(load.Shape{}); ctx.Err() == nil && p.Counts().Backlog() > 0; {
		time.Sleep(10 * time.Millisecond)
	}
	p.lock()
	defer p.mu.Unlock()
	p.counts.Failed, p.open = p.counts.Failed+int64(len(p.open)), nil
}

func (p *parts) Take() (report.Load, error) {
	now := p.lock()
	defer p.mu.Unlock()
	answered, expired, abandoned := p.counts.Answered-p.taken.Answered, p.counts.Expired-p.taken.Expired, p.counts.Failed-p.taken.Failed
	figures := report.LoadFigures{
		Requests: p.counts.Due - p.taken.Due, Answered: answered, Accepted: answered, Statuses: map[string]int64{"200": answered},
		Errors: expired + abandoned, ErrorClasses: map[report.LoadError]int64{report.LoadTimeout: expired, report.LoadAbandoned: abandoned},
	}
	if slices.Sort(p.latencies); answered > 0 {
		figures.Latency = report.Latency{P50: report.Millis(1000 * p.latencies[answered/2]), Max: report.Millis(1000 * p.latencies[answered-1])}
	}
	length := now - p.takenAt
	p.taken, p.takenAt, p.latencies = p.counts, now, nil
	return report.Load{LoadFigures: figures, Concurrency: load.DefaultMaxInFlight, Duration: report.Millis(1000 * length), AchievedRate: float64(answered) / length}, nil
}

func (*parts) Outline() (string, time.Duration) { return "the app", 0 }

func (p *parts) Start(context.Context) (time.Time, error) {
	now := p.lock()
	defer p.mu.Unlock()
	p.server = newServer(p.app, p.random, now)
	return time.Now(), nil
}

func (*parts) Exited() <-chan string { return nil }
