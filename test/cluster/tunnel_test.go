//go:build cluster && linux

package cluster_test

import (
	"slices"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

// forTCP is a stage that holds enough TCP samples, which a tunnel sends far apart.
const forTCP = "22s"

// Each case is a way in which kubectl port-forward misleads. The readiness
// probe meets it, and the liveness probe beside it must not suffer.
func TestATunnelGivesTheKubeletsAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		handler string
		flags   []string
		// finding is empty for a probe that the kubelet passes.
		finding report.FindingID
		text    string
	}{
		"nothing listens for TCP":     {handler: tcpSocket(9), finding: report.FailsWhenIdle, text: ":9: connect: connection refused"},
		"nothing listens for HTTP":    {handler: "httpGet: {port: 9}", finding: report.FailsWhenIdle, text: ":9: connect: connection refused"},
		"the app resets":              {handler: httpGet("/reset"), finding: report.FailsWhenIdle, text: "connection reset by peer"},
		"the app closes":              {handler: httpGet("/drop"), finding: report.FailsWhenIdle, text: "EOF"},
		"the client closes":           {handler: tcpSocket(8080), flags: []string{"-d", forTCP}},
		"the client resets":           {handler: httpGet("/large?kB=50")},
		"the client times out":        {handler: httpGet("/?delay=1500ms"), finding: report.SlowWhenIdle},
		"a body ends by close":        {handler: httpGet("/ends-by-close")},
		"a body ends by a late close": {handler: httpGet("/closes-late"), finding: report.ResultDiscarded},
		"the accept queue is full":    {handler: tcpSocket(8083), finding: report.FailsWhenIdle, text: "i/o timeout"},
		"large answers share the way": {handler: httpGet("/"), flags: []string{"--load", "/large?kB=50&delay=200ms", "--concurrency", "16"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			pod := l.deploy("", bystander, probe("readiness", c.handler, "periodSeconds: 2", "failureThreshold: 10"))
			o := l.settle(append([]string{"-d", "7s"}, c.flags...)...)
			if c.finding == "" {
				o.want(report.Pass)
				l.await("the kubelet to pass it too", func() bool { return l.status(pod).Ready })
				return
			}
			o.want(report.Fail, c.finding).wantText(c.text)
			if o.Probes[0].Verdict != report.Pass || o.has(report.TunnelFault) {
				t.Errorf("the liveness probe beside it: %s", o.Probes[0].Verdict)
			}
			if l.status(pod).Ready {
				t.Error("the kubelet passes it")
			}
		})
	}
}

// The runtime sends on after the probe has closed, which can clog the tunnel on a slow machine.
func TestABodyLeftUnreadIsNeverHeldAgainstTheApp(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", probe("liveness", httpGet("/large?kB=30000"), "periodSeconds: 30", "timeoutSeconds: 3"))
	if o := l.run("-d", "7s", "--sample-rate", "1"); o.Record == nil || o.Verdict == report.Fail {
		t.Errorf("exit status %d", o.status)
	}
}

func TestATunnelsOwnDelayIsShownAndNotCharged(t *testing.T) {
	t.Parallel()
	const delay = 1100 * time.Millisecond
	l := newLab(t)
	l.deploy("", patientLiveness)
	o := l.settle(append(l.kubeconfig(l.newProxy(delay).interpose), "-d", "10s")...).want(report.Pass)
	if shown := o.Route.TunnelDelay.P50.Duration(); shown < delay*9/10 {
		t.Errorf("the tunnel's delay is shown as %v", shown)
	}
}

func TestADeadTunnelIsReopenedAndBlamed(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", probe("liveness", httpGet("/?delay=40ms"), "periodSeconds: 30", "timeoutSeconds: 3"))
	network := l.newProxy(50 * time.Millisecond)
	p := l.launchRun(append(l.kubeconfig(network.interpose), "-d", "10s", "--sample-rate", "20")...)
	p.awaitMeasuring()
	network.cut()

	o := p.wait().want(report.Inconclusive, report.TunnelFault)
	o.wantText("--in-cluster")
	samples := o.Streams[0].Samples
	if last := samples[len(samples)-1]; o.Probes[0].Failures > 0 || last.Sent < o.Faults[0].Start+1000 {
		t.Errorf("%d failures are held against the app, and the last sample was at %s", o.Probes[0].Failures, last.Sent)
	}
}

func TestATunnelOutlivesARestart(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("", bystander)
	p := l.launchRun("-d", "20s")
	p.awaitMeasuring()
	l.tell(pod, "/exit")

	o := p.wait()
	if o.Record == nil || o.Verdict == report.Pass || o.has(report.TunnelFault) || o.Pod.Containers[0].RestartsAfter != 1 {
		t.Fatal("the restart was missed, or held against the tunnel")
	}
	if samples := o.Streams[0].Samples; !samples[len(samples)-1].Outcome.Passed() {
		t.Error("the new container was not reached")
	}
}

func TestAnAppOnLoopbackNeverPasses(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("-host=127.0.0.1", probe("readiness", httpGet("/")))
	l.settle("-d", "2s").want(report.Fail, report.LoopbackOnly)
	// Without exec the pod's sockets cannot be read.
	l.run(append(l.as("forwarder", mayRead, mayForward), "-d", "2s")...).want(report.Inconclusive).wantText("--in-cluster")
}

func TestAnAppOnThePodsIPTakesAJob(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.deploy(`"-host=$(POD_IP)"`, probe("readiness", httpGet("/"), "periodSeconds: 1"))
	l.await("the pod to be ready", func() bool { return l.status(pod).Ready })
	l.run("-d", "2s").want(report.Inconclusive).wantText("--in-cluster")
	l.run(append(l.as("forwarder", mayRead, mayForward), "-d", "2s")...).want(report.Inconclusive).wantText("--in-cluster")
	l.settle(slices.Concat(inCluster, []string{"-d", "4s"})...).want(report.Pass)
}

func TestAListenerForIPv6OnlyNeverPasses(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", probe("liveness", "httpGet: {port: 8086}", "periodSeconds: 600"))
	if o := l.run("-d", "3s"); o.Record == nil || o.Verdict == report.Pass {
		t.Errorf("exit status %d", o.status)
	}
}

func TestAClosedLoopThatTheTunnelSlowsIsInconclusive(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", bystander)
	l.run("--load", "/ends-by-close", "--concurrency", "2", "-d", "5s").want(report.Inconclusive).wantText("holds back the end")
}
