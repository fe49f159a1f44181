//go:build e2e && unix

package e2e

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

const wsgiApp = `import time

def app(environ, start_response):
    if environ["PATH_INFO"] == "/orders":
        time.sleep(2)
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"ok\n"]
`

func TestGunicornWithBusyWorkers(t *testing.T) {
	t.Parallel()
	setUp := func(t *testing.T) (deploy string, args []string) {
		t.Helper()
		address := vacantAddress(t)
		daemon(t, address, command(t, need(t, "gunicorn"), "--workers", "2", "--bind", address,
			"--chdir", filepath.Dir(write(t, "orders.py", wsgiApp)), "orders:app"))
		const probe = "{httpGet: {path: /v1/healthz/, port: 8080}, initialDelaySeconds: 10, periodSeconds: 60}"
		deploy = manifest(t, "readinessProbe: "+probe, "livenessProbe: "+probe)
		return deploy, []string{"-f", deploy, "--address", address, "--wait-ready", "30s", "--load", "/orders", "-d", "10s", "--recovery", "5s"}
	}
	in(t, "one client", func(t *testing.T) {
		_, args := setUp(t)
		run(t, append(args, "--concurrency", "1")...).raisesNothing()
	})
	in(t, "four clients, then the advice", func(t *testing.T) {
		deploy, args := setUp(t)
		args = append(args, "--concurrency", "4")
		before := run(t, args...).exits(fail).finds(report.SlowUnderLoad).advises(report.Change).says("the first byte is late")
		probebench(t, "fix", before.save(), "-f", deploy, "--write").exits(pass)
		run(t, args...).exits(pass).advises(report.Keep)
	})
	in(t, "a rate above its capacity", func(t *testing.T) {
		_, args := setUp(t)
		run(t, append(args, "--rate", "2")...).exits(fail).finds(report.Overload).advises(report.Decline)
	})
}

func TestSharedPool(t *testing.T) {
	t.Parallel()
	loading := func(t *testing.T, route string) result {
		t.Helper()
		database := make(pool, 2)
		address := serve(t, routes{
			"/healthz": database.around(healthy), "/search": database.around(taking(1500 * time.Millisecond)), "/static": taking(20 * time.Millisecond),
		}.handle)
		return run(t, "http://"+address+"/healthz", "--load", route, "--concurrency", "4", "-d", "6s")
	}
	in(t, "its route", func(t *testing.T) {
		loading(t, "/search").exits(fail).finds(report.SlowUnderLoad).advises(report.Change)
	})
	in(t, "another route", func(t *testing.T) { loading(t, "/static").raisesNothing() })
}

func TestStalls(t *testing.T) {
	t.Parallel()
	for name, load := range map[string][]string{"idle": nil, "loaded": {"--load", "/", "--rate", "20"}} {
		in(t, name, func(t *testing.T) {
			args := append([]string{"http://" + serve(t, pausing(2*time.Second, 6*time.Second)) + "/healthz", "-d", "12s"}, load...)
			before := run(t, args...).exits(fail).finds(report.Stalls).advises(report.Change).says("about every")
			run(t, append(args, "--timeout-seconds", strconv.Itoa(before.Probes[0].Recommended.TimeoutSeconds))...).exits(pass)
		})
	}
	in(t, "pauses within the timeout", func(t *testing.T) {
		run(t, "http://"+serve(t, pausing(200*time.Millisecond, 2*time.Second))+"/healthz").raisesNothing()
	})
}

func TestOverload(t *testing.T) {
	t.Parallel()
	in(t, "the probe waits in the queue", func(t *testing.T) {
		run(t, "http://"+serve(t, workers(2, 100*time.Millisecond))+"/healthz", "--load", "/orders", "--rate", "40").
			exits(fail).finds(report.Overload).advises(report.Decline)
	})
	in(t, "the probe stays fast", func(t *testing.T) {
		address := serve(t, routes{"/healthz": healthy, "/orders": workers(2, 100*time.Millisecond)}.handle)
		run(t, "http://"+address+"/healthz", "--load", "/orders", "--rate", "40").exits(inconclusive).finds(report.Overload).advises(report.Decline)
	})
	in(t, "within capacity", func(t *testing.T) {
		run(t, "http://"+serve(t, workers(2, 100*time.Millisecond))+"/healthz", "--load", "/orders", "--rate", "10").raisesNothing()
	})
}

func TestSlowCheck(t *testing.T) {
	t.Parallel()
	// One worker shows whether the sampler makes the check wait behind itself.
	checking := func(t *testing.T, cost time.Duration) result {
		t.Helper()
		return run(t, "http://"+serve(t, make(pool, 1).around(taking(cost)))+"/healthz", "--sample-rate", "1", "-d", "9s")
	}
	in(t, "half of the timeout", func(t *testing.T) { checking(t, 400*time.Millisecond).raisesNothing() })
	in(t, "most of the timeout", func(t *testing.T) {
		checking(t, 750*time.Millisecond).exits(pass).finds(report.ThinMargin).advises(report.Keep)
	})
	in(t, "over the timeout", func(t *testing.T) {
		r := checking(t, 1100*time.Millisecond).exits(fail).finds(report.SlowWhenIdle).advises(report.Change)
		if got := r.Probes[0].Recommended.TimeoutSeconds; got != 2 {
			t.Errorf("recommended a timeout of %d s, want 2", got)
		}
	})
	in(t, "a command over the timeout", func(t *testing.T) {
		pids := filepath.Join(t.TempDir(), "pids")
		deploy := manifest(t, "livenessProbe: {exec: {command: [sh, -c, 'sleep 300 >/dev/null 2>&1 & echo $! >>"+pids+"; sleep 1.2']}}")
		run(t, "-f", deploy, "--local-exec").exits(fail).finds(report.SlowWhenIdle).advises(report.Change)
		awaitGone(t, pids)
	})
}

func TestStagesHaveVerdictsOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := run(t, "http://"+serve(t, workers(2, 100*time.Millisecond))+"/healthz", "--load", "/orders", "--stages", "3s:5,4s:45").
		exits(fail).finds(report.Overload)
	if light, heavy := r.Stages[1].Verdict, r.Stages[2].Verdict; light != report.Pass || heavy != report.Fail {
		t.Errorf("the stages are %s and %s, want a pass and a fail", light, heavy)
	}
}

func TestFindLimit(t *testing.T) {
	t.Parallel()
	r := run(t, "http://"+serve(t, workers(4, 50*time.Millisecond))+"/healthz", "--load", "/orders", "--find-limit", "--rate", "25", "--arrivals", "even").exits(pass)
	const capacity = 80
	if holds, breaks := r.Limit.HoldsRate, r.Limit.BreaksRate; holds < capacity*0.85 || breaks > capacity*1.15 || breaks <= holds || breaks > holds*1.1 {
		t.Errorf("holds %g and breaks %g, want both within 15%% of %d and 10%% of each other", holds, breaks, capacity)
	}
}
