//go:build e2e && unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		exitOn(os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		exitOn(os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder
}

func contentOf(path ...string) string { return string(lo.Must(os.ReadFile(filepath.Join(path...)))) }

// mends runs an input against a slow app, fixes it, and expects the next run to pass.
func mends(t *testing.T, input ...string) (first result) {
	t.Helper()
	args := slices.Concat(input, []string{"--address", serve(t, taking(1100*time.Millisecond)), "--idle", "3s", "--sample-rate", "3", "-d", "8s"})
	first = run(t, args...).exits(fail)
	probebench(t, slices.Concat([]string{"fix", first.save(), "--write"}, input)...).exits(pass)
	run(t, append(args, "--headroom", "1.1")...).exits(pass)
	probebench(t, slices.Concat([]string{"fix", first.save()}, input)...).exits(pass).says("already fixed")
	return first
}

func TestChart(t *testing.T) {
	t.Parallel()
	in(t, "helm create", func(t *testing.T) {
		chart, values := filepath.Join(t.TempDir(), "shop"), write(t, "prod, eu.yaml", "# production\nreplicaCount: 3 # at least\n")
		command(t, need(t, "helm"), "create", chart).start().wait().exits(0)
		defaults := contentOf(chart, "values.yaml")
		first := mends(t, "--chart", chart, "--values", values)
		if got := contentOf(values); !strings.HasPrefix(got, "# production\nreplicaCount: 3 # at least\nlivenessProbe:\n") || contentOf(chart, "values.yaml") != defaults {
			t.Errorf("the values are now:\n%s", got)
		}
		if source := first.Probes[0].Source; !strings.HasPrefix(source, filepath.Join(chart, "templates", "deployment.yaml")+":") || strings.HasSuffix(source, ":1") {
			t.Errorf("the probe is at %s", source)
		}
	})
	template := func(timeout string) map[string]string {
		return map[string]string{
			"Chart.yaml":            "{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: [{name: app, version: 1.0.0, alias: api}]}",
			"charts/app/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "values.yaml": "",
			"charts/app/templates/pod.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: api, annotations: {nonce: {{ randAlpha 9 }}}}\nspec:\n  containers:\n    - name: web\n" +
				"      livenessProbe:\n        httpGet: {port: 80}\n        timeoutSeconds: " + timeout + "\n",
		}
	}
	in(t, "a value that only a dependency's template names", func(t *testing.T) {
		need(t, "helm")
		chart := folderOf(t, template("{{ .Values.healthTimeout | default 1 }}"))
		if mends(t, "--chart", chart); !strings.HasPrefix(contentOf(chart, "values.yaml"), "api:\n  healthTimeout: ") {
			t.Errorf("the values are now:\n%s", contentOf(chart, "values.yaml"))
		}
	})
	for name, timeout := range map[string]string{
		"a hard-coded timeout":              "1",
		"a value that feeds something else": "{{ .Values.timeout | default 1 }}\n      args: [\"{{ randAlpha 9 }}@db?timeout={{ .Values.timeout | default 1 }}\"]",
	} {
		in(t, name, func(t *testing.T) {
			need(t, "helm")
			chart := folderOf(t, template(timeout))
			saved := run(t, "--chart", chart, "--address", serve(t, taking(1100*time.Millisecond)), "--idle", "3s", "--sample-rate", "3").exits(fail).save()
			if probebench(t, "fix", saved, "--chart", chart, "--write").exits(badInput).says("templates/pod.yaml:9: no value"); contentOf(chart, "values.yaml") != "" {
				t.Error("the values were changed")
			}
		})
	}
}

func TestOverlay(t *testing.T) {
	t.Parallel()
	need(t, "kustomize")
	base := strings.Replace(contentOf(manifest(t, "livenessProbe: {httpGet: {port: 80}}")), "{name: api}", "{name: api, namespace: dev}", 1)
	base = strings.Replace(base, "        - name: web", "        - {name: first, image: sidecar}\n        - name: web", 1)
	repo := folderOf(t, map[string]string{
		"base/kustomization.yaml": "resources: [deploy.yaml]\nnamePrefix: shop-\n", "base/deploy.yaml": base,
		"prod/kustomization.yaml": "# production\nresources: [../base]\nnamespace: prod\nnamePrefix: eu-\nnameSuffix: -v2",
	})
	first := mends(t, "-k", filepath.Join(repo, "prod"))
	if p := first.Probes[0]; p.Source != filepath.Join(repo, "base", "deploy.yaml")+":11" || p.Workload != "eu-shop-api-v2" || contentOf(repo, "base", "deploy.yaml") != base {
		t.Errorf("the probe of %s is at %s", p.Workload, p.Source)
	}
	probebench(t, "fix", first.save(), "-o", "patch").exits(pass).says(`kubectl patch deployment "eu-shop-api-v2" -n "prod"`)
}

func TestProposedProbesPass(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ container, flags []string }{
		"none": {[]string{"ports: [{containerPort: 8080}]"}, []string{"--health-path", "/healthz"}},
		"lax":  {[]string{"livenessProbe: {httpGet: {port: 8080}, initialDelaySeconds: 300, periodSeconds: 60, timeoutSeconds: 50}"}, nil},
	} {
		in(t, name, func(t *testing.T) {
			address, deploy := vacantAddress(t), manifest(t, c.container...)
			args := slices.Concat([]string{"-f", deploy, "--address", address, "--load", "/"}, child(t, "-listen", address, "-delay", "3s"))
			first := run(t, slices.Concat([]string{"--propose"}, c.flags, args)...).exits(pass).says("the longest start took 3.")
			if brief := probebench(t, "report", first.save()).stdout; strings.Count(brief, "\n") > 40 || strings.Count(brief, " Threshold ") != 3 {
				t.Errorf("the report is:\n%s", brief)
			}
			probebench(t, "fix", first.save(), "-f", deploy, "--write").exits(pass)
			linted := probebench(t, "lint", "-f", deploy, "-o", "json").exits(pass).finds()
			if len(linted.Probes) != 3 || linted.Probes[1].Settings.DetectSeconds() > 60 || linted.Probes[0].Settings.StartBudgetSeconds() < 30 {
				t.Errorf("the manifest is now:\n%s", contentOf(deploy))
			}
			run(t, args...).exits(pass).advises(report.Keep)
		})
	}
}
