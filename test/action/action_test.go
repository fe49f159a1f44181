//go:build e2e

package action

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

const actionPath = "./tools/probebench"

func TestActionlint(t *testing.T) {
	need(t, "actionlint", "shellcheck")
	t.Parallel()
	r := newRepository(t)
	r.write(t, ".github/workflows/probes.yml", read(t, root+"/examples/ci/github-workflow.yml"))

	// Of an action, actionlint reads only the metadata, so its steps are checked as a workflow's.
	action := decode[metadata](t, read(t, root+"/action.yml"))
	steps, err := yaml.Marshal(action.Runs.Steps)
	must(t, err)
	inputs := strings.Join(slices.Sorted(maps.Keys(action.Inputs)), ": {type: string}, ") + ": {type: string}"
	workflow := "on:\n  workflow_call:\n    inputs: {" + inputs + "}\n"
	workflow += "jobs:\n  steps:\n    runs-on: ubuntu-latest\n    steps:" + strings.ReplaceAll("\n"+string(steps), "\n", "\n      ")
	r.write(t, ".github/workflows/steps.yml", workflow)

	if done := start(t, r.bash(t, "git init -q . && actionlint && shellcheck server tools/probebench/action.sh"))(); done.status != 0 {
		t.Error(done.log)
	}
}

func TestInputsAreNeverShellText(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	const odd = "a b; $(touch ran) `touch ran` *"
	r.write(t, "sub/"+odd+".yaml", "version: 1\nfilename: ../deploy.yaml\n")
	done := r.runAction(t, step{Uses: actionPath, With: map[string]string{
		"command": "lint", "working-directory": "sub", "config": odd + ".yaml",
		"args": "--role liveness\n  --ignore 'default-timeout=" + odd + "'\n",
	}})
	if _, err := os.Stat(filepath.Join(r.dir, "sub/ran")); err == nil || done.status != 0 {
		t.Fatalf("status %d; an input may have run:\n%s", done.status, done.log)
	}
	checkHas(t, read(t, filepath.Join(done.outputs["reports"], "run.json")), odd)
}

func TestBadInputIsRedAndSaysSo(t *testing.T) {
	t.Parallel()
	for want, inputs := range map[string]map[string]string{
		"must be run, lint":        {"command": "version"},
		"quote that is not closed": {"args": "--load '/orders"},
		"missing.yaml":             {"config": "missing.yaml"},
	} {
		done := newRepository(t).runAction(t, step{Uses: actionPath, With: inputs})
		if done.status != 2 || done.outputs["verdict"] != "error" || done.outputs["reports"] != "" {
			t.Errorf("%v: status %d and outputs %v", inputs, done.status, done.outputs)
		}
		checkHas(t, done.log, want, "::error ")
		checkHas(t, done.summary, "no report")
	}
}

func TestACancelledJobIsInconclusiveAndKeepsItsReport(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	process, wait := r.startAction(t, step{Uses: actionPath, With: map[string]string{
		"config": "probebench.yaml", "args": "--idle 2m --timeout-seconds 10 -- sh -c 'touch started && exec ./server'",
	}})
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(r.dir, "started")); err == nil {
			break
		}
	}
	must(t, process.Signal(os.Interrupt))
	done := wait()
	if done.status != inconclusive || done.outputs["verdict"] != "inconclusive" {
		t.Errorf("status %d and outputs %v:\n%s", done.status, done.outputs, done.log)
	}
	checkHas(t, done.summary, "interrupted")
}

func TestSeveralConfigsGiveOneSummary(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write(t, "bad/pod.yaml", "{kind: Pod, metadata: {name: bad}, spec: {containers: [{name: c, livenessProbe: {}}]}}")
	r.write(t, "bad/probebench.yaml", "version: 1\nfilename: pod.yaml\n")
	r.write(t, "good/probebench.yaml", "version: 1\nfilename: ../deploy.yaml\n")
	done := r.runAction(t, step{Uses: actionPath, With: map[string]string{"command": "lint", "config": "good/probebench.yaml\nbad/probebench.yaml\n"}})
	if done.status != 1 || done.outputs["verdict"] != "fail" {
		t.Errorf("status %d and outputs %v:\n%s", done.status, done.outputs, done.log)
	}
	checkHas(t, done.summary, "1 of 2 services passes")
	checkHas(t, read(t, filepath.Join(done.outputs["reports"], "run.bad.sarif")), "invalid-probe")
}
