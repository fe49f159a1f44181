//go:build cluster && linux

package cluster_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

// Two workers of 200 ms take 10 requests a second.
const tenASecond = "/work?delay=200ms"

func TestOverloadingALivePodFailsAndRestartsNothing(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"clients":          {"--concurrency", "200"},
		"ten times":        {"--rate", "100"},
		"a hundred times":  {"--rate", "1000"},
		"from load pods":   append([]string{"--rate", "100"}, threeLoadPods...),
		"in short stages":  {"--stages", "2s:20,2s:30,2s:40,2s:50,2s:60,2s:70"},
		"a longer timeout": {"--rate", "100", "--timeout-seconds", "20"},
		"another probe":    {"--rate", "100", "--role", "readiness"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(flags)
			// The kubelet needs 8 s of failures.
			pod := l.deploy(twoWorkers, probe("liveness", httpGet("/healthz"), "periodSeconds: 4"), probe("readiness", tcpSocket(8080)))
			flags := append([]string{"--load", tenASecond, "--recovery", "3s"}, flags...)
			var o outcome
			if slices.Contains(flags, "--role") || slices.Contains(flags, "--timeout-seconds") {
				// What was asked about did not fail, and was not measured to the end.
				o = l.run(flags...).want(report.Inconclusive)
			} else {
				o = l.settle(flags...).want(report.Fail)
			}
			o.wantText("before the real kubelet could act")
			if within(6*time.Second, func() bool { return l.status(pod).RestartCount > 0 }) {
				t.Error("the pod was restarted")
			}
		})
	}
}

func TestWhatCannotBeMadeSafeNeedsConsent(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy(twoWorkers, probe("liveness", httpGet("/healthz"), "periodSeconds: 1", "initialDelaySeconds: 5", "failureThreshold: 1", "timeoutSeconds: 2"))
	l.run("--load", tenASecond).wantRefusal("failureThreshold 1")
	l.run("--load", tenASecond, "--find-limit").wantRefusal("--clone")
	dry := l.run(slices.Concat([]string{"--load", tenASecond, "--clone", "--dry-run"}, inCluster, threeLoadPods)...)
	if dry.status != 0 || l.served(pod).Requests > 0 {
		t.Fatalf("exit status %d, or load was sent", dry.status)
	}
	dry.wantText("parallelism 3")

	// This shows that the other tests' load would restart a pod.
	l.settle("--load", tenASecond, "--concurrency", "40", "-d", "10s", "--allow-disruption").want(report.Fail)
	l.await("the restart", func() bool { return l.status(pod).RestartCount > 0 })
}

// newLab checks what a pass and a fail leave, in every test.
func TestNothingIsLeftOfARunThatIsCutShort(t *testing.T) {
	t.Parallel()
	job := slices.Concat(inCluster, []string{"--load-pods", "1"})
	here := []string{"--load-pods", "1", "--image", image}
	interrupt := func(p *process) { p.signal(syscall.SIGINT) }
	deleteTarget := func(p *process) { p.delete(p.pods("app=api")[0].Name) }
	for name, c := range map[string]struct {
		flags []string
		cut   func(*process)
		text  string
	}{
		"Ctrl-C on a Job":        {job, interrupt, "interrupted"},
		"Ctrl-C on a clone":      {append([]string{"--clone"}, here...), interrupt, "interrupted"},
		"a Job's target deleted": {job, deleteTarget, "deleted in mid-run"},
		"a tunnel's target, too": {here, deleteTarget, "deleted in mid-run"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(c.flags)
			l.deploy("", bystander)
			p := l.launchRun(append([]string{"--load", "/work?a=secret", "-d", "5m"}, c.flags...)...)
			p.awaitMeasuring()
			c.cut(p)
			p.wait().want(report.Inconclusive).wantText(c.text)
		})
	}
}

func TestWhatAKilledRunLeavesExpires(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"a Job":                 slices.Concat(inCluster, []string{"--load-pods", "1", "-d", "5s"}),
		"a clone and load pods": {"--clone", "--load-pods", "1", "--image", image, "-d", "1h"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(flags)
			l.deploy("", bystander)
			p := l.launchRun(append([]string{"--load", "/work"}, flags...)...)
			p.awaitMeasuring()
			p.signal(syscall.SIGKILL)
			if p.wait(); len(l.leftovers()) == 0 {
				t.Fatal("there is nothing to expire")
			}
			l.await("it all to expire", func() bool { return len(l.leftovers()) == 0 })
		})
	}
}
