package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// The reasons of the kubelet's events on a probe that did not pass, and on a container that it starts or stops.
const (
	reasonUnhealthy = "Unhealthy"
	reasonStarted   = "Started"
	reasonKilling   = "Killing"
)

// maxEvents is how many different events a record keeps.
const maxEvents = 10

// summarize lists events with the latest first, and adds up those that read the same.
func summarize(events []corev1.Event, probes []targets.Probe) []report.Event {
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	var summary []report.Event
	for _, event := range events {
		message := shareable(event, probes)
		count := countOf(event)
		if i := slices.IndexFunc(summary, func(e report.Event) bool { return e.Message == message }); i >= 0 {
			summary[i].Count += count
		} else if len(summary) < maxEvents {
			summary = append(summary, report.Event{Type: event.Type, Reason: event.Reason, Message: message, Count: count, Last: lastSeen(event)})
		}
	}
	return summary
}

func lastSeen(event corev1.Event) time.Time {
	return lo.Latest(event.LastTimestamp.Time, event.EventTime.Time, lo.FromPtr(event.Series).LastObservedTime.Time).UTC()
}

// combined begins the message of an event that stands for several with different messages.
const combined = "(combined from similar events): "

// countOf gives a combined event as one, since its count mixes containers and probes.
func countOf(event corev1.Event) int {
	if strings.HasPrefix(event.Message, combined) {
		return 1
	}
	return int(max(event.Count, lo.FromPtr(event.Series).Count, 1))
}

// containerOf reads a field path such as "spec.containers{web}".
func containerOf(event corev1.Event) string {
	_, name, _ := strings.Cut(strings.TrimSuffix(event.InvolvedObject.FieldPath, "}"), "{")
	return name
}

var killedByProbe = regexp.MustCompile(`ontainer \S+ failed (liveness|startup) probe`)

// lastOf is the time of the latest event with some reason. A probe's kills are left out.
func lastOf(events []corev1.Event, reason string) (last time.Time) {
	for _, event := range events {
		if event.Reason == reason && !killedByProbe.MatchString(event.Message) {
			last = lo.Latest(last, lastSeen(event))
		}
	}
	return last
}

// addEvents takes those of a container's events that are about one probe.
func addEvents(history *report.ProbeHistory, events []corev1.Event, probes []targets.Probe) {
	for _, event := range events {
		lead, detail, _ := strings.Cut(strings.TrimPrefix(event.Message, combined), ":")
		switch kill := killedByProbe.FindStringSubmatch(lead); {
		case event.Reason == reasonKilling && kill != nil && kill[1] == string(history.Role):
			history.Kills, history.LastKill = history.Kills+countOf(event), lo.Latest(history.LastKill, lastSeen(event))
		case event.Reason == reasonUnhealthy && strings.HasPrefix(strings.ToLower(lead), string(history.Role)+" probe"):
			miss := report.MissEvent{Discarded: strings.Contains(lead, "errored"), Message: shareable(event, probes), Count: countOf(event), First: lastSeen(event), Last: lastSeen(event)}
			if miss.Count > 1 {
				miss.First = cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time).UTC()
			}
			miss.Cause, miss.Status = causeOf(detail)
			history.Misses = append(history.Misses, miss)
		}
	}
}

// causes are known by parts of the kubelet's and the runtime's messages. The first that matches counts.
var causes = []struct {
	cause prober.Cause
	parts []string
}{
	{prober.CauseCannotStart, []string{"executable file", `exec: "`}},
	{prober.CauseUnknownPort, []string{"strconv.Atoi", `port "`}},
	{prober.CauseBodyTimeout, []string{"while reading body"}},
	{prober.CauseRefused, []string{"connection refused", "actively refused", "failed to connect service"}},
	{prober.CauseTimeout, []string{"deadline exceeded", "Client.Timeout", "i/o timeout", "timed out", "did not complete within"}},
	{prober.CauseNotServing, []string{"service unhealthy"}},
	{prober.CauseClosed, []string{"EOF", "connection reset"}},
}

// notInTheImage is how a shell says that it lacks a program.
var notInTheImage = regexp.MustCompile(`sh: .*: (command )?not found`)

func causeOf(detail string) (cause prober.Cause, status int) {
	if notInTheImage.MatchString(detail) {
		return prober.CauseCannotStart, 0
	}
	if _, err := fmt.Sscanf(detail, " HTTP probe failed with statuscode: %d", &status); err == nil {
		return prober.CauseStatus, status
	}
	for _, known := range causes {
		if slices.ContainsFunc(known.parts, func(part string) bool { return strings.Contains(detail, part) }) {
			return known.cause, 0
		}
	}
	return "", 0
}

// kubeletWords are the messages in which the kubelet repeats nothing that an app sent.
var kubeletWords = regexp.MustCompile(`^(HTTP probe failed with statuscode: \d+` +
	`|service unhealthy \(responded with "[A-Z_]+"\)` +
	`|timeout: health rpc did not complete within \w+` +
	`|error: failed to connect service at "[^" ]+"` +
	`|timeout: failed to connect service "[^" ]+" within \w+: context deadline exceeded` +
	`|(Get "[^"]+": )?(EOF|http: server gave HTTP response to HTTPS client` +
	`|(context deadline exceeded|net/http: request canceled( while waiting for connection)?)( \(Client\.Timeout[\w ]+\))?` +
	`|(dial|read|write) tcp \S+ (\w+: )?(connection refused|connection reset by peer|i/o timeout|no route to host)( \(Client\.Timeout[\w ]+\))?))`)

// shareable is an event's message without what a record must not hold: a
// body, a command's output or arguments, or the query of a redirect.
func shareable(event corev1.Event, probes []targets.Probe) string {
	lead, detail, _ := strings.Cut(strings.TrimPrefix(event.Message, combined), ": ")
	known := kubeletWords.FindString(detail)
	switch cause, _ := causeOf(detail); {
	case cause == prober.CauseCannotStart:
		return lead + ": the command cannot be started"
	case strings.HasPrefix(detail, "command timed out"):
		return lead + ": command timed out"
	case known == "":
		return lead + " (details withheld)"
	}
	if _, rest, ok := strings.Cut(known, `Get "`); ok {
		address, _, _ := strings.Cut(rest, `"`)
		own := slices.ContainsFunc(probes, func(p targets.Probe) bool { return p.Request.Path != "" && strings.HasSuffix(address, p.Request.Path) })
		if bare, _, _ := strings.Cut(address, "?"); !own {
			known = strings.Replace(known, address, bare, 1)
		}
	}
	return lead + ": " + known
}
