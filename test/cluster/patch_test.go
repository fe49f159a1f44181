//go:build cluster && linux

package cluster_test

import (
	"os/exec"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestProposedProbesArePatchedIntoALiveWorkload(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", probe("liveness", httpGet("/healthz"), "periodSeconds: 60", "timeoutSeconds: 30"))
	record := l.write(l.settle("--propose", "-d", "3s").want(report.Pass).stdout)
	patch, err := exec.Command(*binary, "fix", record, "-o", "patch").Output()
	if err != nil {
		t.Fatal(err)
	}
	l.kubectl("", "patch", "deployment", "api", "--patch-file", l.write(string(patch)))
	const paths = "jsonpath={range .spec.template.spec.containers[0]}{.startupProbe.httpGet.path} {.readinessProbe.periodSeconds} {.livenessProbe.periodSeconds}{end}"
	if got := l.kubectl("", "get", "deployment", "api", "-o", paths); got != "/healthz 5 10" {
		t.Errorf("the workload now has %q", got)
	}
}
