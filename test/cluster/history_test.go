//go:build cluster && linux

package cluster_test

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

// wantOnly ends the test if the record has another error than one of some kinds.
func (o outcome) wantOnly(ids ...report.FindingID) outcome {
	o.lab.Helper()
	for _, f := range o.Findings {
		if f.Severity == report.SeverityError && !slices.Contains(ids, f.ID) {
			o.lab.Fatalf("the error %s: %s", f.ID, f.Message)
		}
	}
	return o
}

func TestACrashLoopOfASlowStartIsNotBlamedOnThePort(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.start(app{args: "-start-after=25s", container: []string{probe("liveness", httpGet("/"), every(2)), probe("readiness", httpGet("/?r"))}})
	l.await("two restarts", func() bool { return l.status(pod).RestartCount >= 2 })
	o := l.run().want(report.Fail, report.KilledDuringStartup).wantOnly(report.KilledDuringStartup)
	if o.wantText("--clone"); strings.Contains(o.text(), "Check the probe's port") {
		t.Error("the port is blamed")
	}
}

func TestAWorkloadThatItsProbeRestartsDoesNotPass(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("-stall=20s, -calm=30s", probe("liveness", httpGet("/"), every(1), "initialDelaySeconds: 5", "timeoutSeconds: 2"))
	l.await("a restart", func() bool { return l.status(pod).RestartCount >= 1 && listens(pod.Status.PodIP+":8081") })
	o := l.run("-d", "4s").want(report.Fail, report.RestartedByProbe).wantOnly(report.RestartedByProbe)
	if o.Probes[0].Action != report.Decline {
		t.Errorf("the advice is to %s", o.Probes[0].Action)
	}
}

func TestABadReplicaIsNamed(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.apply(oneBadReplica())
	l.await("a restart of one and readiness of the other", func() bool {
		pods := l.pods("app=api")
		return len(pods) == 2 && len(pods[1].Status.ContainerStatuses) > 0 && l.status(&pods[1]).RestartCount > 0 && l.status(&pods[0]).Ready
	})
	o := l.launch(slices.Concat([]string{"run", "sts/api", "-o", "json", "-d", "2s"}, brief)...).wait().want(report.Fail, report.RestartedByProbe)
	if o.Pod.Name != "api-0" || !strings.Contains(o.Summary, "api-1") {
		t.Errorf("measured %s: %s", o.Pod.Name, o.Summary)
	}
}

func TestAKillInMidRunIsBlamedOnTheStall(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("-stall=12s, -calm=20s", probe("liveness", httpGet("/"), every(2), "initialDelaySeconds: 3"))
	o := l.run("-d", "30s").want(report.Fail, report.Stalls).wantOnly(report.Stalls, report.RestartedByProbe)
	if advice := o.Probes[0].Recommended; advice == nil || advice.TimeoutSeconds < 4 {
		t.Errorf("the advice is %+v", advice)
	}
	if !lo.EveryBy(o.Probes[0].Events, func(e report.Event) bool { return e.Predicted }) || slices.ContainsFunc(o.Pod.Events, func(e report.Event) bool { return e.Predicted || e.Last.IsZero() }) {
		t.Errorf("predicted events %+v, and real ones %+v", o.Probes[0].Events, o.Pod.Events)
	}
}

func TestTheLoadComesOffBeforeTheMemoryRunsOut(t *testing.T) {
	t.Parallel()
	for name, route := range map[string][]string{"tunnel": nil, "Job": inCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(route)
			pod := l.deploy("", bystander, "resources: {limits: {memory: 200Mi}}")
			l.run(append([]string{"--load", "/leak?MiB=2", "--rate", "8", "-d", "40s"}, route...)...).want(report.Inconclusive).wantText("before a container's memory")
			if restarts := l.status(pod).RestartCount; restarts > 0 {
				t.Errorf("%d restarts", restarts)
			}
		})
	}
}

func TestAnOOMKillThatCannotBeForeseenHappensOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("", bystander, "resources: {limits: {memory: 64Mi}}")
	// Without exec the memory cannot be watched.
	o := l.run(append(l.as("forwarder", mayRead, mayForward), "--load", "/leak?MiB=2", "--rate", "5", "-d", "60s")...)
	o.want(report.Fail, report.OOMKilled).wantOnly(report.OOMKilled).wantText("was not watched")
	if within(5*time.Second, func() bool { return l.status(pod).RestartCount > 1 }) {
		t.Error("it was killed again")
	}
}

func TestABlindProbeKeepsItsWarning(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", probe("liveness", "exec: {command: [test, -f, /bin/busybox]}", every(1), patient))
	if o := l.settle("-d", "9s").want(report.Pass, report.ExecCannotFail); strings.Contains(o.text(), "notices a hang") {
		t.Error("a time to notice a hang is claimed")
	}
}

// bystanderMedian is that of another client's requests to an app with two synchronous workers.
func bystanderMedian(t *testing.T, ip string, goOn func() bool) time.Duration {
	t.Helper()
	var took []time.Duration
	for ; goOn(); time.Sleep(50 * time.Millisecond) {
		start := time.Now()
		response, err := http.Get("http://" + net.JoinHostPort(ip, "8084"))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	return took[len(took)/2]
}

func TestABystanderNoticesNoRunWithoutLoad(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("", probe("liveness", tcpSocket(8084), every(1)), probe("readiness", "httpGet: {port: 8084}", every(1), "timeoutSeconds: 3"))
	until := func(end time.Time) func() bool { return func() bool { return time.Now().Before(end) } }
	before := bystanderMedian(t, pod.Status.PodIP, until(time.Now().Add(3*time.Second)))
	p := l.launch("run", "deploy/api", "-o", "json", "-d", forTCP)
	p.awaitMeasuring()
	during := bystanderMedian(t, pod.Status.PodIP, until(time.Now().Add(20*time.Second)))
	t.Logf("the bystander's median is %v before the run, and %v during it", before, during)
	if o := p.wait(); o.Record == nil || o.Verdict == report.Fail || during-before > 10*time.Millisecond {
		t.Errorf("exit status %d", o.status)
	}
}

func TestACloneRunsWithHooksAndLabels(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.start(app{
		args: `"-needs=$(APP)"`, env: `{name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}`, grace: "11",
		container: []string{bystander, "lifecycle: {preStop: {sleep: {seconds: 10}}}"},
	})
	l.settle("--clone", "-d", "3s").want(report.Pass)
}

func TestACloneThatDiesShowsItsLastLines(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.start(app{args: "-exit-after=4s", container: []string{bystander}})
	if o := l.run("--clone", "-d", "20s"); o.status == 0 || !strings.Contains(o.stderr, "crashing as asked") || strings.Contains(o.stdout, "crashing as asked") {
		t.Errorf("exit status %d, or its last line is not on standard error alone", o.status)
	}
}
