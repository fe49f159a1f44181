package bench

import (
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

func TestWhatCameOfARequestThroughATunnel(t *testing.T) {
	t.Parallel()
	c := &clients{closeDelay: time.Second, usual: map[string]int64{"404": 1}}
	after := func(ms time.Duration) time.Time { return time.Time{}.Add(ms * time.Millisecond) }
	for want, r := range map[report.Result]load.Request{
		report.ResultAnswered: {Status: 404},
		report.Result4xx:      {Status: 429},
		report.Result5xx:      {Status: 503},
		report.ResultRefused:  {Failure: report.LoadRefused},
		report.ResultReset:    {Failure: report.LoadReset, Cause: syscall.ECONNRESET},
		report.ResultRaced:    {Failure: report.LoadReset, Cause: io.EOF, Reused: true, Ended: after(900)},
		report.ResultCut:      {Failure: report.LoadReset, Cause: io.EOF, Reused: true, Ended: after(1200)},
		report.ResultUnknown:  {Failure: report.LoadTunnel},
	} {
		if got := c.resultOf(r); got != want {
			t.Errorf("%+v is %s, want %s", r, got, want)
		}
	}
	// The real SIGKILL comes a little after the time that the rules give.
	late := report.RolloutRequest{Sent: 8200, Took: 1200, Reused: true, Result: report.ResultCut}
	if got := afterExit(late, report.Stop{Exited: 8000, Killed: true}, c.closeDelay); got != report.ResultKilled {
		t.Errorf("a request that was cut by SIGKILL is %s", got)
	}
}
