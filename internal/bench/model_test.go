package bench_test

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// model is an app in a synctest bubble, where a run of minutes takes no time.
type model struct {
	// answer takes as long as the app does, and returns a status.
	answer func(age time.Duration) int
	born   time.Time

	mu                 sync.Mutex
	samples, kubelet   []time.Duration
	inFlight, mostOpen int
}

func newModel(answer func(age time.Duration) int) *model {
	return &model{answer: answer, born: time.Now()}
}

func taking(cost time.Duration) func(time.Duration) int {
	return func(time.Duration) int {
		time.Sleep(cost)
		return http.StatusOK
	}
}

func (m *model) Probe(ctx context.Context, _ targets.Request, timeout time.Duration) (prober.Result, error) {
	return m.send(ctx, &m.kubelet, timeout)
}

func (m *model) Sample(ctx context.Context, _ targets.Request, _, limit time.Duration) (prober.Result, error) {
	m.count(1)
	defer m.count(-1)
	return m.send(ctx, &m.samples, limit)
}

func (*model) Endpoint(targets.Request) string { return "http://pod:8080/" }

func (m *model) count(change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight += change
	m.mostOpen = max(m.mostOpen, m.inFlight)
}

func (m *model) send(ctx context.Context, log *[]time.Duration, limit time.Duration) (prober.Result, error) {
	sent := time.Now()
	m.mu.Lock()
	*log = append(*log, sent.Sub(m.born))
	m.mu.Unlock()

	answered := make(chan int, 1)
	go func() { answered <- m.answer(sent.Sub(m.born)) }()
	select {
	case status := <-answered:
		result := prober.Result{Outcome: prober.Success, Status: status, Timing: prober.Timing{Connected: 1000, Answered: time.Since(sent), Finished: time.Since(sent)}}
		if status != http.StatusOK {
			result.Outcome, result.Cause = prober.Failure, prober.CauseStatus
		}
		return result, nil
	case <-time.After(limit):
		return prober.Result{Outcome: prober.Failure, Cause: prober.CauseTimeout, TimedOut: true, Timing: prober.Timing{Connected: 1000, Finished: limit}}, nil
	case <-ctx.Done():
		return prober.Result{}, ctx.Err()
	}
}

func (m *model) plan(roles ...targets.Role) bench.Plan {
	plan := bench.Plan{Stages: []bench.Stage{bench.Idle{Length: 5 * time.Second}, bench.Measure{}}, Judge: advice.Reviewer{}}
	for _, role := range roles {
		plan.Probes = append(plan.Probes, bench.Probe{Prober: m, Probe: targets.Probe{
			Kind: "Pod", Workload: "api", Role: role, Settings: targets.DefaultSettings(),
			Request: targets.Request{Handler: targets.HTTPGet, Port: 8080, Headers: []targets.Header{{Name: "Host", Value: "pod"}}},
		}})
	}
	return plan
}

func judged(ctx context.Context, t *testing.T, plan bench.Plan) *report.Record {
	t.Helper()
	record := &report.Record{Gate: advice.DefaultGate()}
	for _, probe := range plan.Probes {
		if !probe.GuardOnly {
			record.Probes = append(record.Probes, report.ProbeOf(probe.Probe))
		}
	}
	if err := bench.Run(ctx, plan, record); err != nil {
		t.Fatal(err)
	}
	if took, longest := time.Since(record.StartedAt), plan.Outline().Longest; took > longest {
		t.Errorf("the run took %s, and its outline allows %s", took, longest)
	}
	// The app works off what nobody waits for. A goroutine left after that fails the bubble.
	time.Sleep(24 * time.Hour)
	advice.Judge(record)
	return record
}

// within returns the times that fall in the first stage of a kind.
func within(times []time.Duration, record *report.Record, kind report.StageKind) []time.Duration {
	stage := record.Stages[slices.IndexFunc(record.Stages, func(s report.Stage) bool { return s.Kind == kind })]
	return slices.DeleteFunc(slices.Clone(times), func(at time.Duration) bool {
		return report.MillisOf(at) < stage.Start || report.MillisOf(at) >= stage.End
	})
}

// openLoop calls work at the rate that is set.
type openLoop struct {
	work func()

	mu            sync.Mutex
	shapes        map[time.Time]load.Shape
	stop          chan struct{}
	counts, taken load.Counts
}

func loading(plan *bench.Plan, rate float64, work func()) *openLoop {
	l := &openLoop{work: work, shapes: map[time.Time]load.Shape{}, stop: make(chan struct{})}
	plan.Stages[1] = bench.Measure{Shape: load.Shape{Rate: rate}}
	plan.Stages = append(plan.Stages, bench.Recovery{Length: 5 * time.Second})
	plan.NewLoad = func(context.Context) (bench.Load, error) { return l, nil }
	return l
}

// measuring sets the length of the measured stage.
func measuring(plan *bench.Plan, length time.Duration) {
	plan.Stages[1] = bench.Measure{Length: length, Shape: plan.Stages[1].(bench.Measure).Shape}
}

// searching makes a search of a plan with load.
func searching(plan bench.Plan) bench.Plan {
	plan.Stages = []bench.Stage{plan.Stages[0], bench.Search{Shape: plan.Stages[1].(bench.Measure).Shape}}
	return plan
}

func (l *openLoop) Set(shape load.Shape) {
	close(l.stop)
	stop := make(chan struct{})
	l.shapes[time.Now()], l.stop = shape, stop
	if shape.Rate == 0 {
		return
	}
	go func() {
		for due := time.Tick(time.Duration(float64(time.Second) / shape.Rate)); ; {
			select {
			case <-stop:
				return
			case <-due:
				l.add(&l.counts.Due)
				go func() {
					l.work()
					l.add(&l.counts.Answered)
				}()
			}
		}
	}()
}

func (l *openLoop) add(counter *int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*counter++
}

func (l *openLoop) Counts() load.Counts {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts
}

func (l *openLoop) Drain(context.Context) { l.Set(load.Shape{}) }

func (l *openLoop) Take() (report.Load, error) {
	counts := l.Counts()
	answered := counts.Answered - l.taken.Answered
	figures := report.LoadFigures{Requests: counts.Due - l.taken.Due, Answered: answered, Accepted: answered, Statuses: map[string]int64{"200": answered}}
	l.taken = counts
	return report.Load{LoadFigures: figures, Concurrency: load.DefaultMaxInFlight}, nil
}

// onFor is the time from the first shape to the next.
func (l *openLoop) onFor() time.Duration {
	times := slices.SortedFunc(maps.Keys(l.shapes), time.Time.Compare)
	return times[1].Sub(times[0])
}

// workers serves probes and load from one queue.
func workers(count int, cost time.Duration) (app *model, work func()) {
	pool := make(chan struct{}, count)
	serve := func(cost time.Duration) {
		pool <- struct{}{}
		time.Sleep(cost)
		<-pool
	}
	return newModel(func(time.Duration) int { serve(time.Microsecond); return http.StatusOK }), func() { serve(cost) }
}
