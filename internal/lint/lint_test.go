package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// check lints a container that has these lines, from line 6 on.
func check(t *testing.T, lines ...string) []report.Finding {
	t.Helper()
	text := "kind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    " + strings.Join(lines, "\n    ")
	probes, err := targets.Parse("app.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(lint.Check(probes)...)
}

func TestRules(t *testing.T) {
	t.Parallel()
	const (
		get     = "httpGet: {port: 80}, timeoutSeconds: 2"
		startup = "startupProbe: {" + get + "}"
		ready   = "readinessProbe: {" + get + "}"
	)
	for _, test := range []struct {
		lines         []string
		want, message string
	}{
		{[]string{"livenessProbe: {" + get + ", failureThreshold: 6}", ready, startup}, "", ""},
		{[]string{"livenessProbe: {httpGet: {port: 80, path: /live}, timeoutSeconds: 1}", ready, startup}, "", ""},
		{[]string{"readinessProbe: {tcpSocket: {port: 80}, timeoutSeconds: 10}"}, "", ""},
		{[]string{"startupProbe: {exec: {command: [cat, /started]}, timeoutSeconds: 1}"}, "", ""},
		{[]string{"livenessProbe:", "  tcpSocket: {port: 80}", "  timeoutSecond: 5"}, "invalid-probe error app.yaml:8", "timeoutSeconds?"},
		{[]string{"readinessProbe: {httpGet: {port: web}, timeoutSeconds: 1}"}, "unknown-port-name error app.yaml:6", "never becomes ready"},
		{[]string{"livenessProbe: {" + get + "}", ready, startup}, "restart-before-unready warning app.yaml:6", "32 s of a hang, against 32 s"},
		{[]string{"livenessProbe: {" + get + ", initialDelaySeconds: 15}"}, "startup-budget note app.yaml:6", "34 s"},
		{[]string{startup, "livenessProbe: {tcpSocket: {port: 80}, timeoutSeconds: 1}"}, "blind-probe note app.yaml:7", "frozen"},
		{[]string{ready, "lifecycle: {preStop: {sleep: {seconds: 27}}}"}, "", ""},
		{[]string{ready, startup, "lifecycle: {preStop: {sleep: {seconds: 31}}}"}, "prestop-fails error app.yaml:7", "rejects"},
		{[]string{ready, "lifecycle: {preStop: {tcpSocket: {port: 80}}}"}, "prestop-fails warning app.yaml:6", "tcpSocket"},
		{[]string{ready, "lifecycle: {preStop: {exec: {command: [/bin/sh, -c, sleep 60]}}}"}, "grace-too-short warning app.yaml:6", "only 2 s"},
		{[]string{ready, "lifecycle: {preStop: {exec: {command: [sh, -c, 'test -f /drained || sleep 60']}}}"}, "", ""},
		{[]string{ready, "lifecycle: {preStop: {exec: {command: [bash, -ec, 'sleep 20 && nginx -s quit; sleep 20']}}}"}, "grace-too-short warning app.yaml:6", "of 40 s"},
		{[]string{ready, "lifecycle: {preStop: {httpGet: {port: admin}}}"}, "prestop-fails warning app.yaml:6", "admin"},
		{[]string{"readinessProbe: {httpGet: {port: 80}}"}, "default-timeout note app.yaml:6", "1 s"},
		{[]string{"readinessProbe: {" + get + ", periodSeconds: 1}"}, "timeout-exceeds-period note app.yaml:6", "7 s"},
	} {
		var got []string
		for _, f := range check(t, test.lines...) {
			got = append(got, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Source))
			if !strings.Contains(f.Message, test.message) || f.Remedy == "" || f.Basis == "" || !strings.HasPrefix(f.Probe, "pod/p/c/") {
				t.Errorf("got %+v, want a whole finding that says %q", f, test.message)
			}
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%q: got %q, want %q", test.lines, got, test.want)
		}
	}
}

func TestSuggestedThresholdEndsTheWarning(t *testing.T) {
	t.Parallel()
	const ready, live = "readinessProbe: {grpc: {port: 1}, timeoutSeconds: 5}", "  grpc: {port: 1}\n      periodSeconds: 4"
	warning := check(t, ready, "livenessProbe:", live)[0]
	if warning.Snippet != "livenessProbe:\n  failureThreshold: 10" {
		t.Fatalf("got %+v", warning)
	}
	if after := check(t, append([]string{ready}, append(strings.Split(warning.Snippet, "\n"), live)...)...); after[0].ID == warning.ID {
		t.Errorf("still got %+v", after[0])
	}
}

func TestErrorsOnPublicManifests(t *testing.T) {
	t.Parallel()
	const folder = "../../../shared/manifests"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the public manifests are not beside the repository")
	}
	probes, err := targets.Load([]string{folder}, nil)
	if probes == nil {
		t.Fatal(err)
	}
	var got []string
	for _, finding := range slices.Concat(lint.Check(probes)...) {
		if finding.Severity == report.SeverityError {
			got = append(got, filepath.Base(finding.Source)+" "+string(finding.ID))
		}
	}
	// The one has `echo "liveness"` as a single item, and the other only echoes.
	want := []string{"kompose-deploymentconfigs.yaml:276 exec-needs-shell", "kompose-deploymentconfigs.yaml:287 exec-cannot-fail"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const workload = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%d
spec:
  selector:
    matchLabels: {app: app-%[1]d}
  template:
    metadata:
      labels: {app: app-%[1]d}
    spec:
      containers:
        - name: web
          image: example/web:1.0
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            exec:
              command: [sh, -c, find /tmp/beat -mmin -1 | grep -q .]
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
`

func BenchmarkLint(b *testing.B) {
	for _, count := range []int{500, 5000} {
		var data []byte
		for i := range count {
			data = fmt.Appendf(data, workload, i)
		}
		b.Run(fmt.Sprint(count, "-workloads"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				probes, err := targets.Parse("app.yaml", data)
				if findings := slices.Concat(lint.Check(probes)...); err != nil || len(findings) != 3*count {
					b.Fatalf("got %d findings, %v", len(findings), err)
				}
			}
		})
	}
}
