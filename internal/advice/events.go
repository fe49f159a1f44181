package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/kubelet"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// mostEvents keeps messages that differ only in a port number from filling the report.
const mostEvents = 4

// kubeletProbe is one probe at the kubelet's pace, replayed or really sent.
type kubeletProbe struct {
	report.Sample
	// outcome is the sample's outcome under the probe's timeout. at is when the kubelet got that result.
	outcome prober.Outcome
	at      report.Millis
	action  kubelet.Action
}

func (k kubeletProbe) trips() bool  { return k.action.Trips() }
func (k kubeletProbe) missed() bool { return !k.outcome.Passed() }

// probesOf gives the results of a replay their samples, and their times on the run's clock.
func (t timeline) probesOf(results []kubelet.Result) (probes []kubeletProbe) {
	for _, result := range results {
		if result.Point >= 0 {
			s := t[result.Point]
			probes = append(probes, kubeletProbe{*s.Sample, result.Outcome, s.Sent + report.MillisOf(result.End-s.at), result.Action})
		}
	}
	return probes
}

// eventsOf lists what kubectl describe would show after some probes, up to the first restart.
func (p *probe) eventsOf(probes []kubeletProbe) (events []report.Event) {
	for _, k := range probes {
		if k.outcome == prober.Success {
			continue
		}
		event := p.eventOf(k)
		if i := slices.IndexFunc(events, func(e report.Event) bool { return e.Message == event.Message }); i >= 0 {
			events[i].Count++
		} else if len(events) < mostEvents {
			events = append(events, event)
		}
		if k.action == kubelet.Restart {
			return append(events, p.killingEvent())
		}
	}
	return events
}

func (p *probe) eventOf(k kubeletProbe) report.Event {
	role := words.Capitalised(string(p.Role))
	event := report.Event{Type: "Warning", Reason: "Unhealthy", Count: 1, Predicted: true}
	message := p.messageOf(k.Sample)
	switch {
	case k.outcome == prober.Warning:
		event.Reason, event.Message = "ProbeWarning", role+" probe warning: "+message
	case k.outcome == prober.Failure:
		event.Message = role + " probe failed: " + message
	case k.Answered > 0 && p.Handler == targets.HTTPGet:
		event.Message = role + " probe errored and resulted in failure state: " + message
	default:
		event.Message = role + " probe errored and resulted in unknown state: " + message
	}
	return event
}

func (p *probe) killingEvent() report.Event {
	name := cmp.Or(p.Container, "app")
	message := fmt.Sprintf("Container %s failed %s probe, will be restarted", name, p.Role)
	if p.Sidecar {
		message = fmt.Sprintf("Init container %s failed %s probe", name, p.Role)
	}
	return report.Event{Type: "Normal", Reason: "Killing", Message: message, Count: 1, Predicted: true}
}

// messageOf is the kubelet's message for a sample. One that waited past the
// timeout has none of its own, since the kubelet would have given up first.
func (p *probe) messageOf(sample report.Sample) string {
	timeout := p.Settings.Timeout()
	switch kind := kubelet.MissOf(sample.Result(), timeout); {
	case kind == kubelet.Discarded && sample.Finished.Duration() > timeout && p.Handler == targets.HTTPGet:
		return "context deadline exceeded (Client.Timeout or context cancellation while reading body)"
	case kind != kubelet.Late:
		return sample.Message
	}
	endpoint := p.stream.Endpoint
	switch {
	case sample.Cause == prober.CauseRedirectToTLS:
		return sample.Message
	case p.Handler == targets.HTTPGet:
		return fmt.Sprintf("Get %q: context deadline exceeded (Client.Timeout exceeded while awaiting headers)", endpoint)
	case p.Handler == targets.TCPSocket:
		return fmt.Sprintf("dial tcp %s: i/o timeout", endpoint)
	case p.Handler == targets.Exec:
		return fmt.Sprintf(`command timed out: "%s …" timed out after %s`, endpoint, timeout)
	case (sample.Connected == 0 || sample.Connected.Duration() > timeout) && lo.FromPtr(p.run.Route).KubeletVersion < "1.38":
		return fmt.Sprintf("timeout: failed to connect service %q within %s: context deadline exceeded", endpoint, timeout)
	}
	return fmt.Sprintf("timeout: health rpc did not complete within %s", timeout)
}

// kubeletProbes runs a worker over what the kubelet stream really got in some stages.
func (p *probe) kubeletProbes(include func(stage int) bool) (probes []kubeletProbe) {
	worker := kubelet.NewWorker(p.Role, *p.Settings)
	for _, sample := range p.beforeTheAppWentAway(p.stream.Kubelet[p.ID]) {
		if include(sample.Stage) {
			probes = append(probes, kubeletProbe{sample, sample.Outcome, sample.Sent + sample.Finished, worker.Observe(sample.Outcome)})
		}
	}
	return probes
}

// judgedKubeletProbes is empty if the kubelet stream was sent with another period
// or timeout than is being judged, or may have got 429s that the sampler caused.
func (p *probe) judgedKubeletProbes() []kubeletProbe {
	sent := p.SentWith
	if sent == nil || sent.PeriodSeconds != p.Settings.PeriodSeconds || sent.TimeoutSeconds != p.Settings.TimeoutSeconds || p.limiter.met() {
		return nil
	}
	return p.kubeletProbes(func(stage int) bool { return p.judged(stage) && !slices.Contains(p.excused, stage) })
}
