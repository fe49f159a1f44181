//go:build cluster && linux

package cluster_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/report"
)

const (
	nodeIP     = "10.88.0.1"
	twoWorkers = "-workers=2"
	token      = "s3cr3t-$(HOME)"
)

var (
	patientLiveness = probe("liveness", httpGet("/healthz"), "periodSeconds: 30")
	// bystander is for tests that are not about lateness, which a busy machine can cause.
	bystander = probe("liveness", httpGet("/healthz"), "periodSeconds: 30", "timeoutSeconds: 3")
	// busy keeps two workers two seconds behind.
	busy = []string{"--load", "/work?delay=400ms", "--concurrency", "12", "-d", "5s"}
)

func TestEveryRouteFindsTheBusyWorkers(t *testing.T) {
	t.Parallel()
	for name, route := range map[string]struct {
		flags []string
		via   report.Via
		peers int
	}{
		"tunnel":            {nil, report.ViaPortForward, 1},
		"Job":               {inCluster, report.ViaJob, 1},
		"load pods":         {threeLoadPods, report.ViaPortForward, 3},
		"Job and load pods": {slices.Concat(inCluster, threeLoadPods), report.ViaJob, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.reserve(route.flags)
			pod := l.deploy(twoWorkers, patientLiveness)
			o := l.settle(slices.Concat(busy, route.flags, []string{"--load-header", "X-Token: " + token, "--load-body", "order", "--recovery", "3s"})...)
			o.want(report.Fail, report.SlowUnderLoad)

			if o.Route.Via != route.via || o.Route.KubeletVersion != "1.34" || o.Pod.Name != pod.Name {
				t.Errorf("route %+v to pod %s", o.Route, o.Pod.Name)
			}
			got := l.served(pod)
			if got.Requests != o.Load.Requests || len(got.Peers) != route.peers || got.Token != token || got.Body != "order" {
				t.Errorf("the record has %d requests, and the app saw %+v", o.Load.Requests, got)
			}
			if strings.Contains(o.stdout+o.stderr, token) {
				t.Error("a header's value is in the output")
			}
		})
	}
}

func TestAUsersOwnPortForwardFindsTheBusyWorkers(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy(twoWorkers, patientLiveness)
	forward := exec.CommandContext(t.Context(), "kubectl", "port-forward", "-n", pod.Namespace, pod.Name, ":8080")
	said, err := forward.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := forward.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = forward.Wait() })
	line, _ := bufio.NewReader(said).ReadString('\n')
	port := regexp.MustCompile(`:(\d+) ->`).FindStringSubmatch(line)
	if port == nil {
		t.Fatalf("kubectl said %q", line)
	}

	manifest := l.write(app{container: []string{patientLiveness}}.manifest())
	l.settle(slices.Concat(busy, []string{"-f", manifest, "--port-map", "8080=" + port[1], "-d", "15s"})...).want(report.Fail, report.SlowUnderLoad)
}

func (l *lab) write(content string) (path string) {
	l.Helper()
	path = filepath.Join(l.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		l.Fatal(err)
	}
	return path
}

func TestThePrintedJobLeavesItsReportAndVerdict(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.deploy(twoWorkers, patientLiveness, probe("readiness", `exec: {command: [app, check, 0s, "0"]}`, "periodSeconds: 1", "timeoutSeconds: 10", unarmed))
	printed := l.launch(slices.Concat([]string{"job", "deploy/api", "--image", image, "--load-header", "X-Token: " + token}, brief, busy)...).wait()
	if printed.status != 0 || strings.Contains(printed.stdout, "s3cr3t") {
		t.Fatalf("exit status %d, or a secret in the clear", printed.status)
	}

	l.kubectl(printed.stdout, "apply", "-f", "-")
	var ended *corev1.ContainerStateTerminated
	l.await("the Job to end", func() bool {
		for _, pod := range l.pods("job-name=probebench-api") {
			for _, status := range pod.Status.ContainerStatuses {
				ended = status.State.Terminated
			}
		}
		return ended != nil
	})
	log := l.kubectl("", "logs", "job/probebench-api")
	if ended.ExitCode != 1 || !strings.Contains(log, "slow-under-load") || !strings.Contains(log, "  readiness\n") || strings.Contains(log, "skipped") || l.served(pod).Token != token {
		t.Errorf("exit code %d, and the log:\n%s", ended.ExitCode, log)
	}
	l.kubectl(printed.stdout, "delete", "-f", "-")
	l.await("the Job's pod to go", func() bool { return len(l.leftovers()) == 0 })
}

func TestAJobTakesAManifestAndAnAddress(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.deploy("")
	manifest := l.write(app{container: []string{probe("liveness", httpGet("/broken"))}}.manifest())
	l.settle(append([]string{"-f", manifest, "--address", pod.Status.PodIP}, inCluster...)...).want(report.Fail, report.FailsWhenIdle)
}

func TestLoadPodsShareARate(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(threeLoadPods)
	pod := l.deploy("", bystander)
	o := l.settle(append([]string{"--load", "/work", "--rate", "30", "-d", "8s"}, threeLoadPods...)...).want(report.Pass)
	got := l.served(pod)
	if got.Requests != o.Load.Requests || len(got.Peers) != 3 {
		t.Errorf("the record has %d requests, and the app saw %+v", o.Load.Requests, got)
	}
	for peer, requests := range got.Peers {
		if share := float64(requests) / float64(got.Requests); share < 0.2 || share > 0.5 {
			t.Errorf("%s sent %d of %d requests", peer, requests, got.Requests)
		}
	}
}

func TestALostLoadPodMakesTheRunInconclusive(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(threeLoadPods)
	l.deploy("", bystander)
	p := l.launchRun(append([]string{"--load", "/work", "-d", "8s"}, threeLoadPods...)...)
	p.awaitMeasuring()
	lost := l.pods("probebench/role=load")[0].Name
	l.delete(lost)
	p.wait().want(report.Inconclusive).wantText(lost)
}

func (l *lab) delete(pod string) {
	l.Helper()
	if err := l.client.Delete(l.Context(), kube.Pods, pod); err != nil {
		l.Fatal(err)
	}
}

func TestAJobThatIsKeptFromAReadyPodBlamesTheNetwork(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.deploy("-only-from="+nodeIP, probe("readiness", httpGet("/"), "periodSeconds: 1", "timeoutSeconds: 3"))
	l.await("the pod to be ready", func() bool { return l.status(pod).Ready })
	l.run(inCluster...).want(report.Inconclusive, report.UnreachableFromJob)
}

func TestAJobThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	l.deploy("", bystander)
	l.run("--in-cluster", "--image", "localhost/absent").wantRefusal("cannot pull image localhost/absent")
	l.run("--in-cluster", "--image", "localhost/app").wantRefusal("is localhost/app probebench's image")

	l.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: huge}, spec: {limits: [{type: Container, defaultRequest: {ephemeral-storage: 1Pi}}]}}`)
	l.run(inCluster...).wantRefusal("cannot be scheduled")
}
