package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// mostEvents keeps messages that differ only in a port number from filling the report.
const mostEvents = 4

// eventsOf lists what kubectl describe would show after these steps, up to the first restart.
func (s *subject) eventsOf(steps []step) []report.Event {
	var events []report.Event
	var killing []report.Event
	for _, step := range steps {
		if step.from == nil || step.outcome == prober.Success {
			continue
		}
		event := s.eventOf(step.attempt)
		i := slices.IndexFunc(events, func(e report.Event) bool { return e.Message == event.Message })
		switch {
		case i >= 0:
			events[i].Count++
		case len(events) < mostEvents:
			events = append(events, event)
		}
		if step.mark == report.MarkRestart {
			killing = []report.Event{s.killingEvent()}
			break
		}
	}
	return append(events, killing...)
}

func (s *subject) eventOf(a attempt) report.Event {
	role := capitalised(string(s.Role))
	event := report.Event{Type: "Warning", Reason: "Unhealthy", Count: 1}
	message := s.messageOf(a.from.Sample)
	switch {
	case a.outcome == prober.Warning:
		event.Reason, event.Message = "ProbeWarning", role+" probe warning: "+message
	case a.outcome == prober.Failure:
		event.Message = role + " probe failed: " + message
	case a.from.Answered > 0 && s.Handler == targets.HTTPGet:
		event.Message = role + " probe errored and resulted in failure state: " + message
	default:
		event.Message = role + " probe errored and resulted in unknown state: " + message
	}
	return event
}

func (s *subject) killingEvent() report.Event {
	name := cmp.Or(s.Container, "app")
	message := fmt.Sprintf("Container %s failed %s probe, will be restarted", name, s.Role)
	if s.Sidecar {
		message = fmt.Sprintf("Init container %s failed %s probe", name, s.Role)
	}
	return report.Event{Type: "Normal", Reason: "Killing", Message: message, Count: 1}
}

// messageOf is the kubelet's message for a sample. One that waited past the
// timeout has none of its own, since the kubelet would have given up first.
func (s *subject) messageOf(sample report.Sample) string {
	timeout := s.Settings.Timeout()
	switch kind := missOf(sample, timeout); {
	case kind == discarded && sample.Finished.Duration() > timeout && s.Handler == targets.HTTPGet:
		return "context deadline exceeded (Client.Timeout or context cancellation while reading body)"
	case kind != late:
		return sample.Message
	}
	endpoint := s.stream.Endpoint
	switch {
	case sample.Cause == prober.CauseRedirectToTLS:
		return sample.Message
	case s.Handler == targets.HTTPGet:
		return fmt.Sprintf("Get %q: context deadline exceeded (Client.Timeout exceeded while awaiting headers)", endpoint)
	case s.Handler == targets.TCPSocket:
		return fmt.Sprintf("dial tcp %s: i/o timeout", endpoint)
	case s.Handler == targets.Exec:
		return fmt.Sprintf(`command timed out: "%s …" timed out after %s`, endpoint, timeout)
	case sample.Connected == 0 || sample.Connected.Duration() > timeout:
		return fmt.Sprintf("timeout: failed to connect service %q within %s: context deadline exceeded", endpoint, timeout)
	}
	return fmt.Sprintf("timeout: health rpc did not complete within %s", timeout)
}

// kubeletSteps runs the worker over what the kubelet stream really got in some stages.
func (s *subject) kubeletSteps(include func(stage int) bool) []step {
	w := steadyWorker(s.Role, *s.Settings)
	var steps []step
	for _, sample := range s.stream.Kubelet[s.ID] {
		if !include(sample.Stage) {
			continue
		}
		steps = append(steps, step{
			attempt: attempt{outcome: sample.Outcome, from: &point{Sample: sample}},
			start:   sample.Sent.Duration(),
			end:     (sample.Sent + sample.Finished).Duration(),
			mark:    w.observe(sample.Outcome),
		})
	}
	return steps
}

// judgedKubeletSteps is empty where the kubelet stream does not speak for the
// settings under judgement, or may have met the sampler's 429s.
func (s *subject) judgedKubeletSteps() []step {
	sent := s.SentWith
	if sent == nil || sent.PeriodSeconds != s.Settings.PeriodSeconds || sent.TimeoutSeconds != s.Settings.TimeoutSeconds || s.limiter.seen() {
		return nil
	}
	return s.kubeletSteps(s.judged)
}
