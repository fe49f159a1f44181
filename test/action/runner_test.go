//go:build e2e

package action

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// step is one of a workflow or of a composite action.
type step struct {
	ID               string            `json:"id,omitempty"`
	Uses             string            `json:"uses,omitempty"`
	With             map[string]string `json:"with,omitempty"`
	Shell            string            `json:"shell,omitempty"`
	WorkingDirectory string            `json:"working-directory,omitempty"`
	Env              map[string]string `json:"env,omitempty"`
	Run              string            `json:"run,omitempty"`
}

type metadata struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct{ Steps []step }
}

// job is what a runner keeps of a step.
type job struct {
	status       int
	log, summary string
	outputs      map[string]string
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

var inputExpression = regexp.MustCompile(`\$\{\{ inputs\.([\w-]+) \}\}`)

// startAction does for a local composite action of one step what GitHub's runner does.
func (r repository) startAction(t *testing.T, use step) (process *os.Process, wait func() job) {
	t.Helper()
	path := filepath.Join(r.dir, use.Uses)
	action := decode[metadata](t, read(t, filepath.Join(path, "action.yml")))
	if len(action.Runs.Steps) != 1 || action.Runs.Steps[0].Shell != "bash" {
		t.Fatal("this stand-in for the runner knows only one step, in bash")
	}
	only := action.Runs.Steps[0]
	fill := func(text string) string {
		return inputExpression.ReplaceAllStringFunc(text, func(expression string) string {
			name := inputExpression.FindStringSubmatch(expression)[1]
			if value, given := use.With[name]; given {
				return value
			}
			return action.Inputs[name].Default
		})
	}

	temp := t.TempDir()
	summary, outputs := filepath.Join(temp, "summary"), filepath.Join(temp, "outputs")
	cmd := r.bash(t, fill(only.Run))
	cmd.Dir = filepath.Join(r.dir, fill(only.WorkingDirectory))
	cmd.Env = append(cmd.Env, "GITHUB_ACTION_PATH="+path, "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+summary, "GITHUB_OUTPUT="+outputs)
	for name, value := range only.Env {
		cmd.Env = append(cmd.Env, name+"="+fill(value))
	}
	ended := start(t, cmd)

	return cmd.Process, func() job {
		done := ended()
		done.summary, done.outputs = read(t, summary), map[string]string{}
		for line := range strings.Lines(read(t, outputs)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			for name, output := range action.Outputs {
				if output.Value == "${{ steps."+only.ID+".outputs."+key+" }}" {
					done.outputs[name] = value
				}
			}
		}
		return done
	}
}

func (r repository) runAction(t *testing.T, use step) job {
	t.Helper()
	_, wait := r.startAction(t, use)
	return wait()
}

func (r repository) bash(t *testing.T, script string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	cmd.Dir = r.dir
	cmd.Env = append(cmd.Environ(), r.env...)
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) (wait func() job) {
	t.Helper()
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() job {
		err := cmd.Wait()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
			t.Fatal(err)
		}
		return job{status: cmd.ProcessState.ExitCode(), log: log.String()}
	}
}
