package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// maxEvents is how many different events a record keeps.
const maxEvents = 10

// summarize lists events with the latest first, and adds up those that read the same.
func summarize(events []corev1.Event, probes []targets.Probe) []report.Event {
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return lastSeen(b).Compare(lastSeen(a)) })
	var summary []report.Event
	for _, event := range events {
		message := shareable(event, probes)
		count := max(int(event.Count), 1)
		if i := slices.IndexFunc(summary, func(e report.Event) bool { return e.Message == message }); i >= 0 {
			summary[i].Count += count
		} else if len(summary) < maxEvents {
			summary = append(summary, report.Event{Type: event.Type, Reason: event.Reason, Message: message, Count: count})
		}
	}
	return summary
}

func lastSeen(event corev1.Event) time.Time {
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time)
}

// kubeletWords are the messages in which the kubelet repeats nothing that an app sent.
var kubeletWords = regexp.MustCompile(`^(HTTP probe failed with statuscode: \d+` +
	`|service unhealthy \(responded with "[A-Z_]+"\)` +
	`|timeout: health rpc did not complete within \w+` +
	`|timeout: failed to connect service "[^" ]+" within \w+: context deadline exceeded` +
	`|(Get "[^"]+": )?(EOF|http: server gave HTTP response to HTTPS client` +
	`|(context deadline exceeded|net/http: request canceled( while waiting for connection)?)( \(Client\.Timeout[\w ]+\))?` +
	`|(dial|read|write) tcp \S+ (\w+: )?(connection refused|connection reset by peer|i/o timeout|no route to host)( \(Client\.Timeout[\w ]+\))?))`)

// shareable is an event's message without what a record must not hold: a
// body, a command's output or arguments, or the query of a redirect.
func shareable(event corev1.Event, probes []targets.Probe) string {
	lead, detail, _ := strings.Cut(event.Message, ": ")
	if lead == "(combined from similar events)" {
		lead, detail, _ = strings.Cut(detail, ": ")
	}
	known := kubeletWords.FindString(detail)
	switch {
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
