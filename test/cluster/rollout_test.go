//go:build cluster && linux

package cluster_test

import (
	"testing"

	"github.com/probebench/probebench/report"
)

func TestARolloutStopsTheCloneAndNotThePod(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.start(app{grace: "20", container: []string{probe("readiness", httpGet("/"), every(10), patient)}})
	o := l.run("--clone", "--load", "/?delay=500ms", "--rate", "8", "-d", "5s", "--rollout").want(report.Fail, report.DropsOnStop)
	if stop := o.Rollout.Stop; stop.Killed || stop.Signalled != stop.Deleted {
		t.Errorf("an app without a hook that exits on the signal: %+v", stop)
	}
	if status := l.status(pod); status.RestartCount > 0 || status.State.Running == nil {
		t.Errorf("the live pod: %+v", status)
	}
}
