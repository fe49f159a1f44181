package fix_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/fix"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  template:
    spec:
      initContainers:
        - {name: proxy, image: proxy, restartPolicy: Always, readinessProbe: {grpc: {port: 1}}}
      containers:
        - name: web
          image: web
          livenessProbe: {httpGet: {port: 80}, periodSeconds: 5}
        - {name: logs, image: logs}
`

var (
	rollout     = strings.NewReplacer("apps/v1", "argoproj.io/v1alpha1", "Deployment", "Rollout").Replace(deployment)
	patchAdvice = []advice{timeout("ness", 4), startup("")}
)

func patchFor(t *testing.T, text string) string {
	t.Helper()
	patch, err := fix.Patch(name, []byte(text), run(t, text, patchAdvice...))
	if err != nil {
		t.Fatal(err)
	}
	return string(patch)
}

func TestMergePatch(t *testing.T) {
	t.Parallel()
	const want = `# kubectl patch deployment "api" -n "shop" --patch-file FILE
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: shop
spec:
  template:
    spec:
      initContainers:
        - name: proxy
          readinessProbe:
            timeoutSeconds: 4
      containers:
        - name: web
          livenessProbe:
            timeoutSeconds: 4
          startupProbe:
            httpGet:
              port: 80
            periodSeconds: 10
            failureThreshold: 30
`
	if diff := cmp.Diff(want, patchFor(t, deployment)); diff != "" {
		t.Error(diff)
	}
}

func TestCustomKindsGetNoMergePatch(t *testing.T) {
	t.Parallel()
	patch := patchFor(t, rollout)
	for _, want := range []string{"--type json", "- op: test\n  path: /spec/template/spec/containers/0/name\n  value: web\n"} {
		if !strings.Contains(patch, want) {
			t.Errorf("%s\nlacks %q", patch, want)
		}
	}
	both := deployment + "---\n" + rollout
	if _, err := fix.Patch(name, []byte(both), run(t, both, patchAdvice...)); err == nil || !strings.Contains(err.Error(), "replace the container list") {
		t.Errorf("got %v", err)
	}
}

func TestPatchDoesWhatApplyDoes(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kubectl"); err != nil {
		t.Skip(err)
	}
	local := []string{"patch", "--local", "-f", name, "--patch-file", "patch.yaml", "-o", "yaml"}
	for _, test := range []struct {
		text, target string
		args         []string
	}{
		{deployment, "", local},
		{deployment, "", []string{"kustomize"}},
		{deployment + "---\n" + strings.Replace(deployment, "name: api", "name: web", 1), "", []string{"kustomize"}},
		{rollout, "", slices.Concat(local, []string{"--type=json"})},
		{rollout, ", target: {kind: Rollout, name: api}", []string{"kustomize"}},
	} {
		folder := t.TempDir()
		write := func(file, text string) error { return os.WriteFile(filepath.Join(folder, file), []byte(text), 0o600) }
		result, err := fix.Apply(name, []byte(test.text), run(t, test.text, patchAdvice...))
		err = errors.Join(err, write(name, test.text), write("patch.yaml", patchFor(t, test.text)), write("kubeconfig", ""),
			write("kustomization.yaml", "resources: [app.yaml]\npatches: [{path: patch.yaml"+test.target+"}]\n"))
		if err != nil {
			t.Fatal(err)
		}
		command := exec.Command("kubectl", test.args...)
		command.Dir, command.Env = folder, append(os.Environ(), "KUBECONFIG="+filepath.Join(folder, "kubeconfig"))
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", test.args, err, output)
		}
		if diff := cmp.Diff(asJSON(t, string(result.Fixed)), asJSON(t, string(output))); diff != "" {
			t.Errorf("%v\n%s", test.args, diff)
		}
	}
}

func asJSON(t *testing.T, text string) (documents []string) {
	t.Helper()
	for document := range strings.SplitSeq(text, "---\n") {
		converted, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, string(converted))
	}
	return documents
}
