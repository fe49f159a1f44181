//go:build cluster && linux

package cluster_test

import (
	"slices"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestAJobFitsItsNamespace(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	l.deploy("", bystander, "resources: {requests: {cpu: 10m, memory: 20Mi}, limits: {cpu: 500m, memory: 100Mi}}")
	l.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, max: {memory: 400Mi}, maxLimitRequestRatio: {memory: 2}}]}}`)
	l.quota("limits.cpu=3,requests.memory=1Gi")
	editor := l.bind("edit")
	overrides := l.write("metadata: {labels: {team: shop}}\nspec: {tolerations: [{key: tools, operator: Exists}]}")
	flags := slices.Concat(editor, inCluster, []string{"--job-overrides", overrides, "--load", "/work", "-d", "5s", "--request-timeout", "3s"})
	if dry := l.run(append(flags, "--dry-run")...); dry.status != 0 {
		t.Fatalf("the dry run has exit status %d", dry.status)
	}
	p := l.launchRun(flags...)
	p.awaitMeasuring()
	if pods := l.pods("team=shop"); len(pods) != 1 || pods[0].Spec.SecurityContext.RunAsUser != nil || pods[0].Spec.Tolerations[0].Key != "tools" {
		t.Errorf("the Job's pods are %+v", pods)
	}
	if o := p.wait(); o.Record == nil || o.Verdict == report.Fail || o.Route.Via != report.ViaJob || len(o.History.Workloads) != 1 || o.Load.Answered == 0 {
		t.Errorf("exit status %d", o.status)
	}
}

// quota returns once it is in force.
func (l *lab) quota(hard string) {
	l.Helper()
	l.kubectl("", "create", "quota", "q", "--hard", hard)
	l.await("the quota to be counted", func() bool { return l.kubectl("", "get", "quota", "q", "-o", "jsonpath={.status.used}") != "" })
}

func TestEveryRefusalComesAtOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.deploy("", bystander, probe("readiness", "exec: {command: [/bin/busybox]}"))
	l.apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, max: {memory: 400Mi}}]}}`)
	l.quota("limits.cpu=1m")
	flags := slices.Concat(l.bind("edit"), inCluster, []string{"--job-resources", "limits.memory=2Gi"})
	for _, o := range []outcome{l.run(flags...), l.run(append(flags, "--dry-run")...)} {
		for _, refusal := range []string{"create roles.rbac", "create rolebindings.rbac", "quota q has 1m of limits.cpu left", "maximum memory usage per Container is 400Mi", "--job-service-account"} {
			o.wantRefusal(refusal)
		}
	}
}

func TestAJobRunsAsAnAccountThatExists(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.reserve(inCluster)
	l.deploy("", probe("liveness", `exec: {command: [app, check, 0s, "1"]}`, every(1), patient, unarmed))
	l.kubectl("", "create", "serviceaccount", "tools")
	l.kubectl("", "create", "rolebinding", "tools", "--clusterrole", "edit", "--serviceaccount", l.client.Namespace+":tools")
	l.settle(slices.Concat(l.bind("edit"), inCluster, []string{"--job-service-account", "tools"})...).want(report.Fail, report.FailsWhenIdle)
}
