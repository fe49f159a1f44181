package main

import (
	"strings"
	"testing"
	"time"

	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
)

func TestProgressOnAPipeAndOnATerminal(t *testing.T) {
	t.Parallel()
	measuring := experiment.Status{Stage: 2, Kind: report.StageMeasured, Title: "Measuring with 4 clients", Length: 6 * time.Second}
	draining, failing := measuring, measuring
	draining.Elapsed, draining.Samples, draining.Misses, draining.Slowest = 8*time.Second, 50, 7, 2*time.Second
	failing.Failure = "a\n\x1b[2J" + strings.Repeat("b", 100)
	starting := experiment.Status{Stage: 1, Kind: report.StageColdStart, Title: "Starting the app", Failure: `Get "http://192.0.2.1:80/": dial tcp 192.0.2.1:80: connect: connection refused`}
	waiting := starting
	waiting.Elapsed, waiting.Failure = 10*time.Second, "statuscode: 404"
	statuses := []experiment.Status{starting, waiting, waiting, draining, failing, {}}
	for live, want := range map[bool]string{
		false: "Starting the app\nStarting the app  10 s  statuscode: 404\nMeasuring with 4 clients, 6s\n",
		true: clearLine + "Starting the app  0 s  connection refused" +
			strings.Repeat(clearLine+"Starting the app  10 s  statuscode: 404", 2) +
			clearLine + "Measuring with 4 clients  6/6 s  missed 7 of 50, slowest 2.00 s" +
			clearLine + "Measuring with 4 clients  0/6 s  a \ufffd[2J" + strings.Repeat("b", 40) + clearLine,
	} {
		var out strings.Builder
		p := &progress{console: console{err: &out}, live: live}
		for _, status := range statuses {
			p.Progress(status)
		}
		if out.String() != want {
			t.Errorf("got  %q\nwant %q", out.String(), want)
		}
	}
}
