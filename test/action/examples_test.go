//go:build e2e

package action

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

const inconclusive = 3

// runGitHubExample and runGitLabExample return the report that a reviewer is shown.
func runGitHubExample(t *testing.T, r repository) (job, string) {
	t.Helper()
	done := r.runAction(t, decode[[]step](t, documented(t, "docs/ci.md", "- uses:"))[0])
	if want := []string{"pass", "fail", "error", "inconclusive"}[done.status]; done.outputs["verdict"] != want {
		t.Errorf("the outputs are %v, want the verdict %s", done.outputs, want)
	}
	for _, name := range []string{"run.json", "run.html", "run.md", "run.xml", "run.sarif"} {
		if done.status != 2 && strings.Contains(read(t, filepath.Join(done.outputs["reports"], name)), token) {
			t.Errorf("%s holds the token", name)
		}
	}
	return done, done.summary
}

func runGitLabExample(t *testing.T, r repository) (job, string) {
	t.Helper()
	probes := decode[map[string]struct {
		Script    []string
		Artifacts struct {
			Paths   []string
			Reports struct{ JUnit string }
		}
	}](t, documented(t, "docs/ci.md", "script:"))["probes"]
	done := start(t, r.bash(t, strings.Join(probes.Script, "\n")))()
	t.Log(done.log)
	if page := read(t, filepath.Join(r.dir, probes.Artifacts.Paths[0])); !strings.Contains(page, "<svg") {
		t.Error("the artifact has no chart")
	}
	return done, read(t, filepath.Join(r.dir, probes.Artifacts.Reports.JUnit))
}

func TestExamplesGoRedAndGreen(t *testing.T) {
	// They mostly wait, so all four run at once, however few cores there are.
	var all sync.WaitGroup
	defer all.Wait()
	for system, run := range map[string]func(*testing.T, repository) (job, string){"GitHub": runGitHubExample, "GitLab": runGitLabExample} {
		for colour, want := range map[string]struct {
			setting string
			status  int
			words   []string
		}{
			"red":   {"", 1, []string{"slow-under-load", "timeoutSeconds: "}},
			"green": {"            timeoutSeconds: 10\n", 0, []string{"PASS"}},
		} {
			all.Go(func() {
				t.Run(system+"/"+colour, func(t *testing.T) {
					r := newRepository(t)
					r.write(t, "deploy.yaml", read(t, root+"/examples/ci/deploy.yaml")+want.setting)
					done, shown := run(t, r)
					// A busy machine can rightly make a run inconclusive, but never the wrong colour.
					for tries := 1; done.status == inconclusive && tries < 3; tries++ {
						done, shown = run(t, r)
					}
					if done.status != want.status || strings.Contains(done.log+shown, token) {
						t.Errorf("status %d, want %d and no token:\n%s", done.status, want.status, done.log)
					}
					checkHas(t, shown, want.words...)
				})
			})
		}
	}
}

func checkHas(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("there is no %q in:\n%s", word, text)
		}
	}
}

func TestEveryCopyOfAnExampleIsTheOneThatRan(t *testing.T) {
	action := documented(t, "docs/ci.md", "- uses:")
	indented := regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(action, "      $1")
	checkHas(t, read(t, root+"/examples/ci/github-workflow.yml"), indented)
	for file, text := range map[string]string{"probebench.yaml": "version: 1", "gitlab-ci.yml": "script:"} {
		if read(t, root+"/examples/ci/"+file) != documented(t, "docs/ci.md", text) {
			t.Errorf("examples/ci/%s differs from docs/ci.md", file)
		}
	}
	if readme := documented(t, "README.md", "- uses:"); readme != action {
		t.Errorf("the README has\n%s\nand docs/ci.md\n%s", readme, action)
	}
}

func TestKubectlPlugin(t *testing.T) {
	need(t, "kubectl")
	t.Parallel()
	r := newRepository(t)
	r.env = append(r.env, "KUBECONFIG="+filepath.Join(r.dir, "no-cluster"))
	// The plugin is installed as the docs say, but into a folder of this test.
	script := `export GOMODCACHE=$(go env GOMODCACHE) GOPATH=$PWD/go GOBIN= PATH=$PWD/go/bin:$PATH
cd tools/probebench
` + documented(t, "docs/ci.md", "kubectl-probebench") + `kubectl probebench run --help
kubectl __complete probebench run --role ""
kubectl probebench lint -n shop -f "$GOPATH/../deploy.yaml"
kubectl probebench lint || echo "status $?"`
	done := start(t, r.bash(t, script))()
	checkHas(t, done.log, "kubectl probebench run TARGET", "\nreadiness\n", "default-timeout", "status 2")
}
