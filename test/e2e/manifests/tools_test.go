//go:build e2e && linux

package manifests

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestHelmKustomizeAndKubectl(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"helm", "kubectl"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
	folder := t.TempDir()
	chart := filepath.Join(folder, "shop")
	output(t, "", "helm", "create", chart)
	rendered := output(t, "", "helm", "template", "shop", chart)
	probes := lint(t, "-", rendered)
	if len(probes) != 2 || probes[0].ID != "deployment/shop/shop/liveness" {
		t.Fatalf("got %+v, want the two probes of Helm's starter chart", probes)
	}

	manifest := save(t, folder, "rendered.yaml", rendered)
	patch := save(t, folder, "patch.yaml", output(t, runAdvising(t, probes[0]), binary, "fix", "-", "-f", manifest, "-o", "patch"))

	save(t, folder, "kustomization.yaml", "resources: [rendered.yaml]\npatches: [{path: patch.yaml}]\n")
	checkOnlyAdvisedChanged(t, probes, lint(t, "-", output(t, "", "kubectl", "kustomize", folder)), 0)

	deployment := output(t, "", "helm", "template", "shop", chart, "--show-only", "templates/deployment.yaml")
	patched := output(t, deployment, "kubectl", "patch", "--local", "-f", "-", "--patch-file", patch, "-o", "yaml")
	checkOnlyAdvisedChanged(t, probes, lint(t, "-", patched), 0)
}
