//go:build cluster && linux

package cluster_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// pair is an app and the settings of one probe, whose period is 1 s.
type pair struct {
	what, args string
	role       targets.Role
	handler    string
	timeout    int
	threshold  int
	// clients ask for 400 ms of work, over and over.
	clients int
	// startsIn is how long the app takes to listen.
	startsIn time.Duration
	// trips is what the pair is built to do, which keeps the table half and half.
	trips bool
}

const grpcHealth = "grpc: {port: 9090}"

func check(delay string) string { return `exec: {command: [app, check, ` + delay + `, "0"]}` }

var pairs = []pair{
	{"2 workers, 12 clients", twoWorkers, targets.Liveness, httpGet("/"), 1, 3, 12, 0, true},
	{"2 workers, 12 clients", twoWorkers, targets.Readiness, grpcHealth, 1, 3, 12, 0, true},
	{"check takes 1.5 s", "", targets.Liveness, check("1500ms"), 1, 3, 0, 0, true},
	{"answers 500", "", targets.Readiness, httpGet("/broken"), 1, 3, 0, 0, true},
	{"accept queue is full", "", targets.Liveness, tcpSocket(8083), 1, 3, 0, 0, true},
	{"starts in 8 s", "", targets.Startup, tcpSocket(8080), 1, 3, 0, 8 * time.Second, true},
	{"starts in 8 s", "", targets.Liveness, httpGet("/"), 1, 3, 0, 8 * time.Second, true},

	{"2 workers, 12 clients", twoWorkers, targets.Liveness, httpGet("/"), 5, 3, 12, 0, false},
	{"2 workers, 12 clients", twoWorkers, targets.Liveness, tcpSocket(8080), 1, 3, 12, 0, false},
	{"16 workers, 12 clients", "-workers=16", targets.Readiness, grpcHealth, 1, 3, 12, 0, false},
	{"check takes 1.5 s", "", targets.Readiness, check("1500ms"), 5, 3, 0, 0, false},
	{"body ends by close", "", targets.Liveness, httpGet("/ends-by-close"), 1, 3, 0, 0, false},
	{"starts in 4 s", "", targets.Startup, httpGet("/"), 1, 20, 0, 4 * time.Second, false},
	{"starts in 4 s", "", targets.Startup, grpcHealth, 1, 20, 0, 4 * time.Second, false},
}

const pairLoad = "/work?delay=400ms"

// trial is how long a pod must last, once it is up.
const trial = 12 * time.Second

func TestTheKubeletAgrees(t *testing.T) {
	t.Parallel()
	rows := make([]string, len(pairs))
	t.Cleanup(func() {
		fmt.Printf("| App | Probe | T, F | Predicted | The kubelet | Advice | With the advice |\n|---|---|---|---|---|---|---|\n%s", strings.Join(rows, ""))
	})
	for i, p := range pairs {
		t.Run(fmt.Sprint(i+1, " ", p.role, " ", p.what), func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			o := p.predict(l)
			judged := o.Probes[0]
			predicted := judged.TripShare > 0 || judged.AlwaysFails ||
				slices.ContainsFunc(judged.Starts, func(s report.StartResult) bool { return s.KillShare > 0 })
			tripped := p.tripsOn(l, "as-is", predicted, p.probe(p.role, *judged.Settings))
			if predicted != tripped || tripped != p.trips {
				t.Fatalf("predicted to trip: %t; tripped: %t", predicted, tripped)
			}
			advice, after := "keep", ""
			if tripped {
				advice, after = p.followAdvice(l, o)
			}
			rows[i] = fmt.Sprintf("| %s | %s %s | %d, %d | %s | %s | %s | %s |\n",
				p.what, judged.Handler, p.role, p.timeout, p.threshold, p.fate(predicted), p.fate(tripped), advice, after)
		})
	}
}

func (p pair) fate(trips bool) string {
	switch {
	case !trips:
		return "holds"
	case p.role == targets.Readiness:
		return "unready"
	}
	return "restart"
}

func (p pair) app(name string, probes ...string) app {
	return app{name: name, args: strings.Trim(p.args+", -start-after="+p.startsIn.String(), ", "), container: probes}
}

func (p pair) probe(role targets.Role, s targets.Settings) string {
	return probe(string(role), p.handler, fmt.Sprintf("timeoutSeconds: %d, periodSeconds: %d, failureThreshold: %d, initialDelaySeconds: %d",
		s.TimeoutSeconds, s.PeriodSeconds, s.FailureThreshold, s.InitialDelaySeconds))
}

// predict measures a pod that the kubelet leaves alone, and judges it by the pair's settings.
func (p pair) predict(l *lab) outcome {
	l.Helper()
	pod := l.start(p.app("api", probe(string(p.role), p.handler, "periodSeconds: 1", "timeoutSeconds: "+strconv.Itoa(p.timeout), unarmed)))
	flags := []string{"--failure-threshold", strconv.Itoa(p.threshold), "-d", "6s"}
	if p.startsIn > 0 {
		flags = append(flags, "--clone", "-d", "3s")
	} else {
		l.await("the app to listen", func() bool { return listens(net.JoinHostPort(pod.Status.PodIP, "8081")) })
	}
	if strings.HasPrefix(p.handler, "exec") {
		flags = append(flags, "-d", "12s")
	}
	if p.handler == tcpSocket(8080) && p.startsIn == 0 {
		flags = append(flags, "-d", forTCP)
	}
	if p.clients > 0 {
		flags = append(flags, "--load", "http://localhost:8080"+pairLoad, "--concurrency", strconv.Itoa(p.clients))
	}
	if p.role == targets.Liveness && p.startsIn == 0 {
		// The start is not what this pair is about.
		flags = append(flags, "--initial-delay-seconds", "3")
	}
	o := l.settle(flags...)
	l.kubectl("", "delete", "deploy/api", "--wait=false")
	if p.trips {
		return o.want(report.Fail)
	}
	return o.want(report.Pass)
}

// tripsOn lets the real kubelet run some probes, under load that is not probebench's.
func (p pair) tripsOn(l *lab, name string, expected bool, probes ...string) bool {
	l.Helper()
	pod := l.start(p.app(name, probes...))
	defer l.kubectl("", "delete", "deploy/"+name, "--wait=false")
	if p.role == targets.Readiness && !within(trial, func() bool { return l.status(pod).Ready }) {
		return true
	}
	ctx, stop := context.WithCancel(l.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for range p.clients {
		clients.Go(func() { keepAsking(ctx, "http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+pairLoad) })
	}

	// The kubelet can be slow to report a trip, which ends the wait anyway.
	length := p.startsIn + trial
	if expected {
		length *= 3
	}
	return within(length, func() bool {
		status := l.status(pod)
		return status.RestartCount > 0 || status.State.Terminated != nil || p.role == targets.Readiness && !status.Ready
	})
}

func keepAsking(ctx context.Context, url string) {
	for ctx.Err() == nil {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
		} else {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (p pair) followAdvice(l *lab, o outcome) (advice, after string) {
	l.Helper()
	var probes, changes []string
	for _, judged := range o.Probes {
		if judged.Action == report.Decline {
			if judged.Reason == "" {
				l.Error("declined without a reason")
			}
			return "declined: " + judged.Reason, ""
		}
		settings := judged.Settings
		if judged.Recommended != nil {
			settings = judged.Recommended
			changes = append(changes, fmt.Sprintf("%s %s: T %d, P %d, F %d", judged.Action, judged.Role, settings.TimeoutSeconds, settings.PeriodSeconds, settings.FailureThreshold))
		}
		probes = append(probes, p.probe(judged.Role, *settings))
	}
	tripped := p.tripsOn(l, "advised", false, probes...)
	if tripped {
		l.Errorf("it trips with the advice too: %v", probes)
	}
	return strings.Join(changes, "; "), p.fate(tripped)
}
