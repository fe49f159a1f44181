//go:build cluster && linux

package cluster_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/probebench/probebench/report"
)

// kubeconfig writes the cluster's own with a change, and returns the flags that use it.
func (l *lab) kubeconfig(change func(*clientapi.Cluster, *clientapi.AuthInfo)) []string {
	l.Helper()
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err != nil {
		l.Fatal(err)
	}
	context := config.Contexts[config.CurrentContext]
	change(config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo])
	data, err := clientcmd.Write(*config)
	if err != nil {
		l.Fatal(err)
	}
	return []string{"--kubeconfig", l.write(string(data))}
}

// The rules that a run through a port-forward cannot do without.
const (
	mayRead    = `{apiGroups: ["", apps], resources: [pods, deployments], verbs: [get, list]}`
	mayForward = `{apiGroups: [""], resources: [pods/portforward], verbs: [create]}`
)

// as returns the flags that act as a user with only some rules.
func (l *lab) as(name string, rules ...string) []string {
	l.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: NAME}"
	l.apply(strings.ReplaceAll("---\n{"+rbac+", kind: Role, rules: ["+strings.Join(rules, ", ")+"]}\n---\n{"+
		rbac+", kind: RoleBinding, roleRef: {kind: Role, name: NAME}, subjects: [{kind: User, name: NAME}]}", "NAME", name))
	return l.kubeconfig(func(_ *clientapi.Cluster, user *clientapi.AuthInfo) { user.Impersonate = name })
}

func TestFindsAPodAsKubectlWould(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("", bystander, probe("readiness", httpGet("/broken"), "periodSeconds: 1"))
	l.kubectl("", "expose", "deploy/api", "--port", "8080")
	for _, target := range []string{"deployments.apps/api", "svc/api", "po/" + pod.Name, "--selector=app in (api)"} {
		if o := l.launch("probe", target, "--role", "liveness", "-o", "json").wait().want(report.Pass); o.Pod.Name != pod.Name {
			t.Errorf("%s led to pod %s", target, o.Pod.Name)
		}
	}
	l.await("lint to show the kubelet's event", func() bool {
		return strings.Contains(l.launch("lint", "deploy/api").wait().stdout, "Real events")
	})
	l.launch("probe", "deploy/absent").wait().wantRefusal(`"absent" not found in namespace ` + pod.Namespace)
}

func TestNamesAMissingPermission(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", patientLiveness, probe("readiness", "exec: {command: [/bin/true]}"))
	reader := l.as("reader", mayRead)
	for permission, flags := range map[string][]string{
		"create pods/portforward": {"--role", "liveness"},
		"create pods/exec":        {"--role", "readiness"},
		"create jobs.batch":       inCluster,
	} {
		l.run(slices.Concat(reader, flags)...).wantRefusal("missing permission: " + permission)
	}
}

func TestAnExecProbeIsChargedItsOwnTime(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("",
		probe("liveness", `exec: {command: [app, check, 500ms, "0"]}`, "timeoutSeconds: 5", unarmed),
		probe("readiness", `exec: {command: [sh, -c, "echo no database; exit 3"]}`))
	slow := l.kubeconfig(l.newProxy(time.Second).interpose)
	o := l.launch(append([]string{"probe", "deploy/api", "-o", "json"}, slow...)...).wait().want(report.Fail)
	liveness, readiness := o.Probes[0], o.Probes[1]
	if took := liveness.Took.Duration(); !liveness.Result.Passed() || took > 1500*time.Millisecond {
		t.Errorf("a check of 500 ms behind a delay of 1 s: %s after %v", liveness.Result, took)
	}
	if !strings.Contains(readiness.Message, "no database") {
		t.Errorf("a failing check said %q", readiness.Message)
	}
}

func TestAnExecProbeThatTimesOutIsEnded(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	// The kubelet's own probe never comes.
	pod := l.deploy("", probe("liveness", "exec: {command: [sleep, 1h]}", "initialDelaySeconds: 3600"))
	l.launch("probe", "deploy/api", "-o", "json").wait().want(report.Fail).wantText("timed out")
	if processes := l.kubectl("", "exec", pod.Name, "--", "ps"); strings.Contains(processes, "sleep") {
		t.Errorf("the command still runs:\n%s", processes)
	}
}

// The admin port stands in for Istio's agent.
func TestLoadGoesToThePortThatIstioRewrote(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.start(app{
		env:       `{name: ISTIO_KUBE_APP_PROBERS, value: '{"/app-health/web/readyz": {"httpGet": {"path": "/healthz", "port": 8080}}}'}`,
		container: []string{probe("readiness", "httpGet: {path: /app-health/web/readyz, port: 8081}", "periodSeconds: 1", "timeoutSeconds: 3", unarmed)},
	})
	l.await("the pod to be ready", func() bool { return l.status(pod).Ready })
	l.settle("--load", "/work", "-d", "3s").want(report.Pass).wantText("from httpGet :8080/healthz to httpGet :8081/app-health/web/readyz")
	if l.served(pod).Requests == 0 {
		t.Error("the app got no load")
	}
}

// The app's /agent stands in for Istio's agent, which answers 500 at the timeout.
func TestAProbeThatIstioRewroteGetsATimeout(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.start(app{
		env:       `{name: ISTIO_KUBE_APP_PROBERS, value: '{"/agent": {"httpGet": {"path": "/?delay=1500ms", "port": 8080}}}'}`,
		container: []string{probe("liveness", httpGet("/agent"), "periodSeconds: 2", unarmed)},
	})
	l.await("the app to listen", func() bool { return listens(pod.Status.PodIP + ":8081") })
	for _, route := range [][]string{nil, inCluster} {
		o := l.settle(append([]string{"--failure-threshold", "3", "-d", "8s"}, route...)...).want(report.Fail, report.SlowWhenIdle)
		if advice := o.Probes[0].Recommended; advice == nil || advice.TimeoutSeconds < 2 {
			t.Errorf("%v: the advice is %+v", route, advice)
		}
	}
}

func TestAClone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	pod := l.deploy("", probe("liveness", httpGet("/healthz"), "timeoutSeconds: 5", "periodSeconds: 30", "failureThreshold: 2"),
		"resources: {requests: {cpu: 10m}, limits: {cpu: 50m}}")
	p := l.launchRun("--clone", "--starts", "2", "--load", "/burn?delay=20ms", "--concurrency", "1", "-d", "5s")
	p.awaitMeasuring()
	clones := l.pods("probebench/role=clone")
	if len(clones) != 1 || clones[0].Labels["app"] != "" || clones[0].Spec.Containers[0].LivenessProbe != nil {
		t.Fatalf("the clones are %+v", clones)
	}

	o := p.wait().want(report.Pass, report.CPUThrottled)
	if o.Pod.CloneOf != pod.Name || o.Pod.Name != clones[0].Name || len(o.Probes[0].Starts) != 2 || !strings.Contains(o.stderr, "same databases") {
		t.Errorf("pod %+v, with starts %+v", o.Pod, o.Probes[0].Starts)
	}
}

func TestACloneInAJobSparesTheLivePod(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	pod := l.deploy(twoWorkers, probe("liveness", httpGet("/healthz"), "periodSeconds: 30", "initialDelaySeconds: 30", "failureThreshold: 1"))
	l.settle(slices.Concat([]string{"--clone"}, busy, inCluster)...).want(report.Fail, report.SlowUnderLoad)
	if got := l.served(pod); got.Requests > 0 {
		t.Errorf("the live pod got %d requests", got.Requests)
	}
}
