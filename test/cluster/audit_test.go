//go:build cluster && linux

package cluster_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

func every(seconds int) string { return fmt.Sprint("periodSeconds: ", seconds) }

// patient keeps a busy machine from failing the probe of a workload that is meant to be healthy.
const patient = "timeoutSeconds: 10"

// fault is a workload and the one thing that is wrong with it, if any.
type fault struct {
	app
	want report.FindingID
	// needsCounters says that it shows only in the kubelet's counters.
	needsCounters bool
}

var faults = []fault{
	{app: app{name: "healthy", replicas: "2", container: []string{probe("liveness", httpGet("/"), every(5), patient), probe("readiness", httpGet("/?r"), every(1), patient)}}},
	{app: app{name: "slow-but-guarded", args: "-start-after=12s", container: []string{probe("startup", httpGet("/"), every(1), patient, "failureThreshold: 100"), probe("liveness", grpcHealth, every(2), patient)}}},
	{app: app{name: "slow-to-be-ready", args: "-start-after=15s", container: []string{probe("readiness", httpGet("/"), every(1), patient)}}},
	{app: app{name: "scaled-down", replicas: "0", container: []string{probe("liveness", httpGet("/"), patient)}}},
	{app: app{name: "slow-start", args: "-start-after=25s", container: []string{probe("liveness", httpGet("/"), every(2))}}, want: report.KilledDuringStartup},
	{app: app{name: "short-startup", args: "-start-after=25s", container: []string{probe("startup", tcpSocket(8080), every(2))}}, want: report.KilledDuringStartup},
	{app: app{name: "stalls", args: "-stall=20s", container: []string{probe("liveness", httpGet("/"), every(1), "initialDelaySeconds: 5")}}, want: report.RestartedByProbe},
	{app: app{name: "flaps", args: "-stall=6s, -calm=12s", container: []string{probe("readiness", httpGet("/"), every(1), "failureThreshold: 2")}}, want: report.ReadinessFlaps},
	{app: app{name: "wrong-path", container: []string{probe("readiness", httpGet("/broken"), every(1))}}, want: report.NeverReady},
	{app: app{name: "near-timeout", container: []string{probe("liveness", httpGet("/?delay=2600ms"), every(3), "timeoutSeconds: 5")}}, want: report.ThinMargin, needsCounters: true},
	{app: app{name: "out-of-memory", args: "-grow=10", container: []string{probe("liveness", httpGet("/"), every(2), patient), "resources: {limits: {memory: 64Mi}}"}}, want: report.OOMKilled},
	{app: app{name: "crashes", args: "-exit-after=12s", container: []string{probe("liveness", httpGet("/"), every(3), patient)}}, want: report.Crashing},
	{app: app{name: "quits", args: "-start-after=4s, -exit-after=16s", container: []string{probe("liveness", httpGet("/"), every(3), patient)}}, want: report.Crashing},
	{app: app{name: "cannot-run", container: []string{probe("liveness", "exec: {command: [/absent]}", every(3))}}, want: report.ResultDiscarded},
	{app: app{name: "exposed"}, want: report.NoReadinessProbe},
}

// oneBadReplica has two pods, of which the second fails its probes.
func oneBadReplica() string {
	a := app{
		name: "api", replicas: "2", env: "{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}",
		container: []string{
			probe("liveness", `exec: {command: [sh, -c, 'test "$POD" != api-1']}`, every(2), patient),
			probe("readiness", `exec: {command: [sh, -c, 'test "$POD" != api-1']}`, every(2), patient),
		},
	}
	return strings.NewReplacer("kind: Deployment", "kind: StatefulSet", "\nspec:\n", "\nspec:\n  podManagementPolicy: Parallel\n").Replace(a.manifest())
}

// bind gives a user one of the built-in roles in the test's namespace, and returns the flags that act as that user.
func (l *lab) bind(role string) []string {
	l.Helper()
	l.kubectl("", "create", "rolebinding", role, "--clusterrole", role, "--user", role)
	return []string{"--as", role}
}

func (l *lab) audit(flags ...string) outcome {
	l.Helper()
	return l.launch(append([]string{"audit", "-o", "json"}, flags...)...).wait()
}

// findingsOn are the errors and warnings on a workload.
func (o outcome) findingsOn(workload string) []report.Finding {
	return lo.Filter(o.Findings, func(f report.Finding, _ int) bool { return f.Workload == workload && f.Severity != report.SeverityNote })
}

func TestAuditFindsAJobThatAProbeEnded(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	job := app{name: "import", container: []string{probe("liveness", httpGet("/broken"), every(1), "initialDelaySeconds: 5")}}.manifest()
	l.apply(regexp.MustCompile(`(?m)^  (replicas|selector):.*\n`).ReplaceAllString(strings.NewReplacer(
		"apps/v1", "batch/v1", "kind: Deployment", "kind: Job", "\nspec:\n", "\nspec:\n  backoffLimit: 0\n", "\n    spec:\n", "\n    spec:\n      restartPolicy: Never\n",
	).Replace(job), ""))
	l.kubectl("", "wait", "job/import", "--for=condition=Failed", "--timeout=3m")
	if found := l.audit().findingsOn("job/import"); !slices.ContainsFunc(found, func(f report.Finding) bool { return f.ID == report.RestartedByProbe }) {
		t.Errorf("findings: %+v", found)
	}
}

func TestAuditReportsPodsThatAQuotaRefuses(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.kubectl("", "create", "quota", "none", "--hard", "pods=0")
	l.apply(app{name: "api", replicas: "2", container: []string{probe("liveness", httpGet("/"), patient)}}.manifest())
	l.audit().want(report.Inconclusive, report.NotRead).wantText("it has 0 of its 2 pods")
	l.audit("deploy/api").want(report.Inconclusive, report.NotRead).wantText("it has 0 of its 2 pods")
}

func TestAuditNamesAPodWithoutProbesThatCannotStart(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.apply(strings.Replace(app{}.manifest(), "localhost/app", "localhost/absent", 1))
	l.await("the audit to name it", func() bool { return strings.Contains(l.audit().text(), "ErrImageNeverPull") })
	l.audit().want(report.Inconclusive, report.NotRead).wantText("kubectl describe pod api-")
}

// It runs alone, since its many pods would starve the node under the other tests.
func TestAuditNamesEachFault(t *testing.T) {
	l := newLab(t)
	viewer, prometheus := l.bind("view"), l.startPrometheus()
	for _, fault := range faults {
		l.apply(fault.manifest())
	}
	l.apply(oneBadReplica())
	l.kubectl("", "expose", "deploy/exposed", "deploy/healthy", "--port", "8080")
	want := map[string]report.FindingID{"statefulset/api": report.RestartedByProbe}
	for _, fault := range faults {
		want["deployment/"+fault.name] = fault.want
	}

	for _, reader := range []struct {
		name        string
		flags       []string
		hasCounters bool
	}{{"an admin", nil, true}, {"a viewer", viewer, false}, {"a viewer with Prometheus", slices.Concat(viewer, prometheus), true}} {
		var o outcome
		// Faults take time to show, and a wrong cause fails at any moment.
		l.await("every fault to show to "+reader.name, func() bool {
			time.Sleep(2 * time.Second)
			o = l.audit(reader.flags...)
			return o.showsEach(want, reader.hasCounters)
		})
		unread := slices.ContainsFunc(o.findingsOn(""), func(f report.Finding) bool { return f.ID == report.NotRead })
		if o.want(report.Fail); unread == reader.hasCounters || len(o.History.Workloads) != len(want) || want[o.History.Workloads[0].Name] != report.KilledDuringStartup {
			t.Errorf("%s: unread is %+v, and the worst is %s", reader.name, o.History.Unread, o.History.Workloads[0].Name)
		}
		o.wantText("only pod api-1 of 2")
		if testing.Verbose() {
			t.Log(reader.name, "\n", o.text())
		}
	}

	l.audit("deploy/healthy").want(report.Pass).wantText("timeout 10 s")
	l.audit(append(viewer, "deploy/healthy")...).want(report.Inconclusive, report.NotRead)
	l.audit("deploy/scaled-down").want(report.Inconclusive)
	l.audit("-l", "app=slow-start").want(report.Fail).wantText("probebench run deployment/slow-start -n " + l.client.Namespace + " --clone")
	l.audit("deploy/healthy", prometheus[0], prometheus[1]).want(report.Inconclusive).wantText("401 Unauthorized")
	l.launch("lint", "-o", "json").wait().want(report.Pass, report.NoReadinessProbe).wantText("deployment/scaled-down")
	if all := l.audit("-A"); !slices.ContainsFunc(all.Findings, func(f report.Finding) bool { return f.Namespace == l.client.Namespace }) {
		t.Error("-A leaves the namespace out")
	}
}

// showsEach says whether each workload has its finding yet, and ends the test if one has another.
func (o outcome) showsEach(want map[string]report.FindingID, hasCounters bool) bool {
	o.lab.Helper()
	shown := true
	for name, id := range want {
		found := o.findingsOn(name)
		for _, f := range found {
			if f.ID != id && (f.Severity == report.SeverityError || !slices.Contains(passing, f.ID)) {
				o.lab.Fatalf("%s has %s: %s", name, f.ID, f.Message)
			}
		}
		hidden := !hasCounters && slices.ContainsFunc(faults, func(f fault) bool { return f.needsCounters && "deployment/"+f.name == name })
		shown = shown && (id == "" || hidden || slices.ContainsFunc(found, func(f report.Finding) bool { return f.ID == id }))
	}
	return shown
}

// passing are the warnings that are true of any workload for a while: as it starts, or until its fault has tripped a probe.
var passing = []report.FindingID{report.NotRead, report.NeverReady, report.FlakyCheck, report.RestartBeforeUnready}

// startPrometheus has Debian's Prometheus scrape the kubelet, behind a login. It returns the flags that read it.
func (l *lab) startPrometheus() []string {
	l.Helper()
	state := filepath.Dir(os.Getenv("KUBECONFIG"))
	config := l.write(fmt.Sprintf(`scrape_configs:
- {job_name: kubelet, scrape_interval: 2s, scheme: https, metrics_path: /metrics/probes, honor_labels: true, static_configs: [{targets: ["%s:10250"]}],
   tls_config: {insecure_skip_verify: true, cert_file: %s/admin.crt, key_file: %[2]s/admin.key}}`, nodeIP, state))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		l.Fatal(err)
	}
	listener.Close()
	server := exec.CommandContext(l.Context(), "prometheus", "--config.file", config, "--storage.tsdb.path", l.TempDir(), "--web.listen-address", listener.Addr().String())
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := server.Start(); err != nil {
		l.Fatal(err)
	}
	l.Cleanup(func() { _ = server.Wait() })
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	l.Cleanup(login.Close)
	return []string{"--prometheus", login.URL, "--prometheus-header", "Authorization: Bearer " + token}
}
