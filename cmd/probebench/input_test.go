package main

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
)

const podOnPort = `apiVersion: v1
kind: Pod
metadata: {name: api}
spec:
  containers:
    - name: web
      livenessProbe: {httpGet: {path: /healthz, port: %s}}
`

// untouchedPort fails the test if anything connects to it.
func untouchedPort(t *testing.T) string {
	t.Helper()
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("something was sent") }
	server.Start()
	t.Cleanup(server.Close)
	return strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func TestBadInputNamesItsCauseAndSendsNothing(t *testing.T) {
	// Even a case that wrongly goes through reaches no other server.
	port, secondPort := untouchedPort(t), untouchedPort(t)
	pod := fmt.Sprintf(podOnPort, port)
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"pod.yaml":       pod,
		"two.yaml":       pod + "---\n" + strings.Replace(pod, "name: api", "name: shop", 1),
		"ports.yaml":     pod + "      readinessProbe: {tcpSocket: {port: " + secondPort + "}}\n",
		"broken.yaml":    pod + "     readinessProbe: [\n",
		"chart.yaml":     fmt.Sprintf(podOnPort, "{{ .Values.port }}"),
		"unprobed.yaml":  strings.Split(pod, "      livenessProbe")[0],
		"truncated.json": `{"schemaVersion": 1, "verdict": "pa`,
		"future.json":    `{"schemaVersion": 99}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	expand := strings.NewReplacer("URL", "http://127.0.0.1:"+port, "PORT", port, "POD", "-f pod.yaml")
	for line, want := range map[string]string{
		"run":                          "no target",
		"run pod.yaml":                 "write -f pod.yaml",
		"run localhost:PORT/healthz":   "has no scheme",
		"run ftp://localhost:PORT":     "ftp",
		"run URL -f pod.yaml":          "not both",
		"run -f missing.yaml":          "missing.yaml",
		"run -f broken.yaml":           "broken.yaml:",
		"run -f chart.yaml":            "helm template",
		"run -f unprobed.yaml":         "nothing to probe",
		"run -f two.yaml":              "pod/api\n  pod/shop",
		"probe -f two.yaml pod/nobody": "no workload pod/nobody",
		"run POD -c 50":                "--concurrency 50",
		"run POD --role readiness":     "pod/api/web/liveness",
		"run POD --role alive":         "--role must be",

		"run URL -H Authorization:SECRET":              "--probe-header",
		"run URL --probe-header SECRET":                "Name: value",
		"run URL --timeout-seconds 0":                  "at least 1",
		"run URL --success-threshold 2":                "successThreshold",
		"run URL --kubelet-version new":                "--kubelet-version",
		"run URL --address 127.0.0.1":                  "is for manifests",
		"run -f pod.yaml --address PORT":               "write 127.0.0.1:" + port,
		"run -f pod.yaml --port-map 8080:1":            "8080=18080",
		"run -f ports.yaml --address 127.0.0.1:PORT":   "--port-map",
		"run -f ports.yaml --load /orders":             "several ports",
		"run URL --rate 50":                            "--rate needs --load",
		"run URL --load / --rate NaN":                  "--rate must be",
		"run URL --load / --rate 10000001":             "10000000",
		"run URL --load / --concurrency 100001":        "100000",
		"run URL --load / --stages 30s":                "LENGTH:RATE",
		"run URL --load / --stages 30s:1 -d 1m":        "cannot go with --duration",
		"run URL --load / --stages 20h:1,20h:1":        "24h",
		"run URL --load / --load-body @missing":        "missing",
		"run URL --load / --load-protocol h3":          "h3",
		"run URL -d 25h":                               "24h",
		"run URL -d 30":                                "missing unit",
		"run URL --sample-rate 1001":                   "1000",
		"run URL --hang-test 90s":                      "after --",
		"run URL --role startup --load / --find-limit": "needs a liveness",
		"run URL --starts 3":                           "needs an app",
		"run URL --starts 101 -- true":                 "100",
		"run URL -- ./no-such-server":                  "no-such-server",
		"run URL --max-miss-rate 5":                    "such as 1%",
		"run URL --headroom 0.5":                       "--headroom",
		"run URL --ignore slow":                        "slow-under-load",
		"run URL --baseline truncated.json":            "truncated.json",
		"run URL -o yaml":                              "json",
		"run URL --save run.pdf":                       ".html",
		"run URL --save no/such/folder.json":           "no/such",
		"run" + strings.Repeat(" URL", 101):            "limit of 100",
		"run URL --load / --stages " + manyStages(101): "100 stages",

		"report":             "one saved run",
		"report pod.yaml":    "pod.yaml",
		"report future.json": "99",
		"fix future.json":    "-f FILE",
		"demo nonsense":      "busy-workers",
		"rum":                "Did you mean",
	} {
		var stdout, stderr bytes.Buffer
		status := execute(t.Context(), strings.Fields("probebench "+expand.Replace(line)), console{out: &stdout, err: &stderr})
		if said := stderr.String(); status != exitUsage || stdout.Len() > 0 || !strings.Contains(said, want) || strings.Contains(said, "SECRET") {
			t.Errorf("%.60s: exit status %d, want 2 and %q in:\n%s%s", line, status, want, said, &stdout)
		}
	}
}

func manyStages(count int) string { return strings.TrimSuffix(strings.Repeat("1s:1,", count), ",") }
