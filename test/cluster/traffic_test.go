//go:build cluster && linux

package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestEveryRouteSendsAFileOfRequests(t *testing.T) {
	t.Parallel()
	for name, route := range map[string][]string{"Job": inCluster, "load pods": threeLoadPods} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(route)
			pod := l.deploy("", bystander)
			body := l.write("order {{line " + l.write("only") + "}}")
			flags := []string{"--requests", l.write("POST http://shop.invalid/work\nX-Token: " + token + "\n@" + body + "\n"), "--rate", "20", "-d", "3s"}
			o := l.settle(slices.Concat(flags, route, []string{"--load", "/work", "--load-body", "@" + body, "--load-header", "X-Token: " + token})...)
			if got := l.served(pod); got.Requests != o.Load.Requests || got.Token != token || got.Body != "order only" || strings.Contains(o.stdout+o.stderr, token) {
				t.Errorf("the record has %d requests, and the app saw %+v", o.Load.Requests, got)
			}
		})
	}
}

func TestCommandsReachALivePod(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy(twoWorkers, probe("liveness", httpGet("/healthz"), "periodSeconds: 5"))
	l.settle("--load", "/work", "-d", "2s", "--load-header-command", `echo "X-Token: $(curl -fsS "$PROBEBENCH_URL")"`)
	if got := l.served(pod); got.Token != "ok" {
		t.Errorf("the app saw %+v", got)
	}

	o := l.settle("-d", "1m", "--load-command", `for client in $(seq 12); do (while curl -fs "$PROBEBENCH_URL/work?delay=400ms"; do :; done) & done; wait`)
	stopped := slices.ContainsFunc(o.Stages, func(s report.Stage) bool { return s.Stopped == report.StopProbeFailing })
	if !stopped || o.Verdict == report.Pass || l.status(pod).RestartCount > 0 {
		t.Errorf("the guard did not end the command:\n%s", o.stderr)
	}
}
