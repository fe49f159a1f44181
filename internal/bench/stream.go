package bench

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const (
	// The gap between samples is gapFactor × the least idle latency, so that they do not load the app themselves.
	// Past sparseGap it is half of that, since a longer gap would miss whole stalls.
	gapFactor   = 10
	shortestGap = 100 * time.Millisecond
	sparseGap   = 1500 * time.Millisecond
	longestGap  = 10 * time.Second
	// meanGapFactor keeps the samples from filling a check whose latency varies, and that serves one at a time.
	meanGapFactor = 3
	// slowCheck is the latency above which samples must not overlap.
	slowCheck    = 50 * time.Millisecond
	mostInFlight = 32
	shortestCap  = 20 * time.Second
)

// member is a probe that a stream samples for.
type member struct {
	Probe
	// index is its place in the plan, and id its name in the record.
	index int
	id    string
	// nextTick keeps its kubelet stream on one grid through the stages.
	nextTick time.Time
}

// entry is a sample that has been sent, and may still be in flight.
type entry struct {
	report.Sample
	// alone says that the sample before it had ended when it was sent.
	alone, done, dropped bool
}

// stream samples one request for every probe that sends it.
type stream struct {
	members []*member
	// fixedGap is set by a sample rate; kubeletOnly says that the rate is 0.
	fixedGap    time.Duration
	kubeletOnly bool
	// execGap keeps an exec probe from running in a live pod more often than once a period.
	execGap time.Duration
	// due is when the next sample is to be sent. Only the sampling goroutine uses it during a stage.
	due time.Time
	// random is used like due.
	random *rand.Rand

	mu      sync.Mutex
	request targets.Request
	entries []entry
	kubelet map[string][]report.Sample
	// idle has the latencies of the idle samples that passed, or of all while none has. It leaves out
	// those that were sent while another was in flight, so that a stall counts once.
	idle   []time.Duration
	passed bool
	// slowed says that the samples are suspected of causing misses.
	slowed bool
	// limitedAt is when the first 429 came.
	limitedAt time.Time
	rejection *report.HostRejection
	// hostChecked is the failure, or the pass, for which Host was last ruled out.
	hostChecked hostCheck
}

// streamsOf groups the probes that send the same request to the same container.
func streamsOf(plan Plan) []*stream {
	var streams []*stream
	for i, probe := range plan.Probes {
		if probe.Skip != "" {
			continue
		}
		s, found := lo.Find(streams, func(s *stream) bool { return sameRequest(s.first().Probe.Probe, probe.Probe) })
		if !found {
			s = &stream{request: probe.Request, kubelet: map[string][]report.Sample{}, kubeletOnly: plan.SampleRate != nil && *plan.SampleRate == 0}
			s.random = rand.New(rand.NewPCG(plan.Seed, uint64(i)))
			streams = append(streams, s)
		}
		s.members = append(s.members, &member{Probe: probe, index: i})
		if rate := lo.FromPtr(plan.SampleRate); rate > 0 {
			s.fixedGap = time.Duration(float64(time.Second) / rate)
		}
		// It is the pod's own period that counts, whatever the flags made of it.
		if live, found := plan.liveSettings(probe); found && probe.IsExec() {
			s.execGap = min(cmp.Or(s.execGap, live.Period()), live.Period())
		}
	}
	return streams
}

// liveSettings are those that a real kubelet sends a probe with.
func (p Plan) liveSettings(probe Probe) (targets.Settings, bool) {
	live, found := lo.Find(p.Live, func(live targets.Probe) bool { return live.ID() == probe.ID() })
	return live.Settings, found
}

func sameRequest(a, b targets.Probe) bool {
	a.Request.PortName, b.Request.PortName = "", ""
	return a.Namespace == b.Namespace && a.Kind == b.Kind && a.Workload == b.Workload &&
		a.Container.Name == b.Container.Name && reflect.DeepEqual(a.Request, b.Request)
}

func (s *stream) first() *member { return s.members[0] }

// afterStart lists the members that the kubelet goes on sending once the container has started.
func (s *stream) afterStart() []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.Role == targets.Startup })
}

func (s *stream) shortest(of func(targets.Settings) time.Duration) time.Duration {
	shortest := of(s.first().Settings)
	for _, m := range s.members {
		shortest = min(shortest, of(m.Settings))
	}
	return shortest
}

// leastGap keeps the samples from harming a live pod. It outranks every other pace.
func (s *stream) leastGap() time.Duration {
	if pacer, paces := s.first().Prober.(Pacer); paces {
		return max(s.execGap, pacer.LeastGap(s.first().Request))
	}
	return s.execGap
}

func (s *stream) timeout() time.Duration { return s.shortest(targets.Settings.Timeout) }

// sampleCap is how long a sample is waited for in a stage.
func (s *stream) sampleCap(kind report.StageKind) time.Duration {
	var longest time.Duration
	for _, m := range s.members {
		longest = max(longest, m.Settings.Timeout())
	}
	if s.kubeletOnly && kind != report.StageIdle && kind != report.StageColdStart {
		return longest
	}
	return max(shortestCap, 2*longest)
}

// kubeletGap is the mean time between the requests of all the members' workers together.
func (s *stream) kubeletGap() time.Duration {
	var perSecond float64
	for _, m := range s.afterStart() {
		perSecond += 1 / m.Settings.Period().Seconds()
	}
	if perSecond == 0 {
		return s.shortest(targets.Settings.Period)
	}
	return time.Duration(float64(time.Second) / perSecond)
}

// pace is how a stream samples at some moment.
type pace struct {
	gap time.Duration
	// serial samples wait for each other's answers, and stand in for the kubelet stream.
	serial bool
	// exact gaps have no jitter.
	exact bool
}

func (s *stream) pace() pace {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kubeletOnly || !s.limitedAt.IsZero() {
		return pace{gap: max(s.kubeletGap(), s.leastGap()), serial: true, exact: true}
	}
	gap := gapFactor * lo.Min(s.idle)
	gap = max(min(gap, max(gap/2, sparseGap)), meanGapFactor*usualOf(s.idle), shortestGap)
	gap = cmp.Or(s.fixedGap, min(gap, longestGap, s.kubeletGap()))
	if s.slowed {
		gap = max(gap, min(slowdown*gap, s.kubeletGap()))
	}
	return pace{gap: max(gap, s.leastGap()), serial: !s.passed || lo.Min(s.idle) > slowCheck || s.slowed || s.leastGap() > 0}
}

// usualLatency is that of the idle app.
func (s *stream) usualLatency() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return usualOf(s.idle)
}

// usualOf is the mean of some latencies without the longest tenth, which may be stalls or a first request.
func usualOf(latencies []time.Duration) time.Duration {
	return lo.Mean(slices.Sorted(slices.Values(latencies))[:len(latencies)-(len(latencies)+5)/10])
}

// quietUntil is the end of the period of silence after a 429.
func (s *stream) quietUntil() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limitedAt.IsZero() {
		return s.limitedAt
	}
	return s.limitedAt.Add(s.shortest(targets.Settings.Period))
}

func (s *stream) currentRequest() targets.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.request
}

// open notes a sample as it is sent, which keeps the entries in order.
func (s *stream) open(sample report.Sample) (index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries = append(s.entries, entry{Sample: sample, alone: len(s.entries) == 0 || s.entries[len(s.entries)-1].done})
	return len(s.entries) - 1
}

func (s *stream) drop(index int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[index].done, s.entries[index].dropped = true, true
}

func (s *stream) close(index int, result prober.Result, idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := &s.entries[index]
	e.Sample, e.done = completed(e.Sample, result), true
	s.noteRateLimit(e.Sample)

	if !idle {
		return
	}
	passed := result.Outcome.Passed()
	if passed && !s.passed {
		s.idle, s.passed = nil, true
	}
	if passed == s.passed && (e.alone || len(s.idle) == 0) {
		s.idle = append(s.idle, result.Timing.Finished)
	}
}

func (s *stream) closeKubelet(m *member, sample report.Sample, result prober.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sample = completed(sample, result)
	if !m.GuardOnly {
		s.kubelet[m.id] = append(s.kubelet[m.id], sample)
	}
	s.noteRateLimit(sample)
}

func (s *stream) noteRateLimit(sample report.Sample) {
	if sample.RateLimited() && s.limitedAt.IsZero() {
		s.limitedAt = time.Now()
	}
}

func completed(sample report.Sample, result prober.Result) report.Sample {
	timing := result.Timing
	sample.Connected, sample.Secured = report.MillisOf(timing.Connected), report.MillisOf(timing.Secured)
	sample.Answered, sample.Finished = report.MillisOf(timing.Answered), report.MillisOf(timing.Finished)
	sample.Outcome, sample.Cause, sample.Status = result.Outcome, result.Cause, result.Status
	sample.Message, sample.CutOff, sample.CPU = result.Summary, result.TimedOut, report.MillisOf(result.CPU)
	return sample
}

// inStageSince returns the entries of a stage that were sent from some time on.
func (s *stream) inStageSince(stage int, from report.Millis) []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := len(s.entries)
	for first > 0 && s.entries[first-1].Stage == stage && s.entries[first-1].Sent >= from {
		first--
	}
	return slices.DeleteFunc(slices.Clone(s.entries[first:]), func(e entry) bool { return e.dropped })
}

// waited is how long the entry took, or has taken by now.
func (e entry) waited(now report.Millis) time.Duration {
	if e.done {
		return e.Finished.Duration()
	}
	return (now - e.Sent).Duration()
}

func (e entry) misses(now report.Millis, timeout time.Duration) bool {
	if !e.done {
		return e.waited(now) > timeout
	}
	return kubelet.MissOf(e.Result(), timeout) != kubelet.NoMiss
}

// canPass says that the entry passed, however late, or got a 429 that a slower pace might avoid.
func (e entry) canPass() bool { return e.Outcome.Passed() || e.RateLimited() }

// beganToMiss says that the latest sample of a stage missed, but that the stage has too few misses to fail.
func (s *stream) beganToMiss(stage int, now report.Millis) bool {
	entries := s.inStageSince(stage, 0)
	missed := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !e.misses(now, s.timeout()) })
	return len(missed) > 0 && len(missed) < leastMisses && missed[len(missed)-1].Sent == entries[len(entries)-1].Sent
}

// record gives a sample that is still in flight as a pass that took as long as it has waited.
func (s *stream) record(now report.Millis) report.Stream {
	pace := s.pace()
	s.mu.Lock()
	defer s.mu.Unlock()
	samples := make([]report.Sample, 0, len(s.entries))
	for _, e := range s.entries {
		if !e.done {
			e.Outcome, e.Finished = prober.Success, max(now-e.Sent, 0)
		}
		if !e.dropped && e.Stage != unrecorded {
			samples = append(samples, e.Sample)
		}
	}
	return report.Stream{
		ID: s.first().id, Endpoint: s.first().Prober.Endpoint(s.request),
		Gap: report.MillisOf(pace.gap), Cap: report.MillisOf(s.sampleCap(report.StageMeasured)), Serial: pace.serial, Crowded: s.slowed,
		Samples: samples, Kubelet: maps.Clone(s.kubelet), HostRejection: s.rejection,
	}
}
