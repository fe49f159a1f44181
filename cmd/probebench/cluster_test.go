package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/cluster/job"
)

// withoutCluster runs a command line where no cluster can be found.
func withoutCluster(t *testing.T, args ...string) (status exitStatus, stdout, stderr string) {
	t.Helper()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out, log strings.Builder
	status = execute(t.Context(), append([]string{"probebench"}, args...), console{in: strings.NewReader(""), out: &out, err: &log})
	return status, out.String(), log.String()
}

func TestClusterFlagsThatDoNotFit(t *testing.T) {
	url := "http://127.0.0.1:" + untouchedPort(t)
	for line, want := range map[string]string{
		"run deploy/api":                                                   "no cluster is configured",
		"run deplyo/api":                                                   `unknown type "deplyo"`,
		"lint -l a=b=c":                                                    "-l: ",
		"probe deploy/api --port-map 1=2":                                  "--port-map is for manifests",
		"run deploy/api --in-cluster":                                      "go run ./tools/image -push",
		"job deploy/api":                                                   "a Job needs --image",
		"job deplyo/api --image i":                                         `unknown type "deplyo"`,
		"job deploy/api --image i --save a.json":                           "--save has nowhere to write",
		"job deploy/api --image i --load ftp://x":                          "--load: ",
		"job deploy/api --image i -- true":                                 "cannot start a command",
		"run deploy/api --image i":                                         "--image is for",
		"run deploy/api --load /a --load-pods 2":                           "--load-pods needs --image",
		"run deploy/api --load-pods 2 --image i":                           "--load-pods needs --load",
		"run deploy/api --load /a --load-pods 0":                           "from 1 to 100",
		"run deploy/api --load /a --load-pods 3 --concurrency 2 --image i": "without a client",
		"run deploy/api --hang-test 5s":                                    "cannot go with a live target",
		"run deploy/api -- true":                                           "--clone times starts",
		"run " + url + " --clone":                                          "--clone needs a live target",
		"run " + url + " --in-cluster --image i":                           "127.0.0.1 is that pod itself",
		"run " + url + " --load /a --load-pods 2 --image i":                "127.0.0.1 is that pod itself",
	} {
		if status, _, stderr := withoutCluster(t, strings.Fields(line)...); status != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: %v and %q, want %q", line, status, stderr, want)
		}
	}
}

func TestAJobGetsTheSameRunWithItsSecretsApart(t *testing.T) {
	status, manifest, stderr := withoutCluster(t, "job", "http://api.invalid:8080/healthz", "--image", "i", "-d", "7s",
		"--load", "3=/orders?key=hush", "--load", "/cart", "--load-header", "Token: hush", "--probe-header", "Token: hush", "--load-body", "hush")
	if status != exitPass || strings.Contains(manifest, "hush") {
		t.Fatalf("%v: %s\n%s", status, stderr, manifest)
	}
	status, plan, stderr := dryRunOf(t, manifest)
	for _, want := range []string{"api.invalid:8080/orders", "api.invalid:8080/cart", ", 7s"} {
		if status != exitPass || !strings.Contains(plan, want) {
			t.Errorf("%v: no %q in\n%s%s", status, want, plan, stderr)
		}
	}
}

func TestAJobIsPrintedWithoutACluster(t *testing.T) {
	status, manifest, stderr := withoutCluster(t, "job", "deploy/api", "-n", "shop", "--image", "i", "--load", "/orders")
	if status != exitPass || !strings.Contains(stderr, "unchecked") || !strings.Contains(manifest, "kind: RoleBinding") || strings.Contains(manifest, "pods/exec") {
		t.Errorf("%v: %s\n%s", status, stderr, manifest)
	}
}

// dryRunOf runs the container of a printed Job, with the files of its Secret, as a dry run.
func dryRunOf(t *testing.T, manifest string) (status exitStatus, stdout, stderr string) {
	t.Helper()
	var secret corev1.Secret
	var printed batchv1.Job
	first, second, _ := strings.Cut(manifest, "---\n")
	if yaml.Unmarshal([]byte(first), &secret) != nil || yaml.Unmarshal([]byte(second), &printed) != nil || printed.Kind != "Job" {
		t.Fatalf("not a Secret and a Job:\n%s", manifest)
	}

	mounted := t.TempDir()
	for name, data := range secret.Data {
		if err := os.WriteFile(filepath.Join(mounted, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	args := slices.Clone(printed.Spec.Template.Spec.Containers[0].Args)
	for i := range args {
		args[i] = strings.Replace(args[i], job.FilesDir, mounted, 1)
	}
	return withoutCluster(t, append(args, "--dry-run")...)
}

func TestAReleasedJobStillRuns(t *testing.T) {
	manifest, err := os.ReadFile("testdata/released/job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	status, plan, stderr := dryRunOf(t, string(manifest))
	for _, want := range []string{"deployment/orders/api/liveness", "orders.invalid:8080/orders", "orders.invalid:8080/cart", "50 requests/s, 7s"} {
		if status != exitPass || !strings.Contains(plan, want) || strings.Contains(plan, "readiness") {
			t.Errorf("%v: no %q in\n%s%s", status, want, plan, stderr)
		}
	}
}

func TestAJobWithoutSecretsNeedsNoSecret(t *testing.T) {
	_, manifest, _ := withoutCluster(t, "job", "http://api.invalid:8080/healthz", "--image", "i", "--load", "/orders", "-d", "15m")
	var printed batchv1.Job
	if err := yaml.UnmarshalStrict([]byte(manifest), &printed); err != nil || printed.Kind != "Job" {
		t.Fatalf("not one Job (%v):\n%s", err, manifest)
	}
	// The stage may have to be repeated.
	if deadline := *printed.Spec.ActiveDeadlineSeconds; deadline < 2*15*60 {
		t.Errorf("the deadline is %d s", deadline)
	}
	if status, plan, stderr := withoutCluster(t, append(printed.Spec.Template.Spec.Containers[0].Args, "--dry-run")...); !strings.Contains(plan, "15m0s") {
		t.Errorf("%v: %s%s", status, plan, stderr)
	}
	if status, _, stderr := withoutCluster(t, "run", `--job-spec={"Later": 1}`); status != exitUsage || !strings.Contains(stderr, "version") {
		t.Errorf("a spec from a later release: %v, %s", status, stderr)
	}
}
