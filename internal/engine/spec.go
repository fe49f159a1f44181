// Package engine runs an app's image through the docker or podman command, as
// the kubelet would run its container. The container is removed however the run ends.
package engine

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/probebench/probebench/targets"
)

// Programs are the engines, in the order in which they are looked for.
var Programs = []string{"docker", "podman"}

// Find is the engine that was asked for, or else the first on the PATH.
func Find(asked string) (string, error) {
	if asked != "" && !slices.Contains(Programs, asked) {
		return "", fmt.Errorf("--engine must be docker or podman, not %q", asked)
	}
	for _, program := range lo.Ternary(asked != "", []string{asked}, Programs) {
		if _, err := exec.LookPath(program); err == nil {
			return program, nil
		}
	}
	return "", errors.New("--run-image needs " + lo.CoalesceOrEmpty(asked, "docker or podman") + " on the PATH")
}

// Spec is a container. Its command and arguments have had their variables put in.
type Spec struct {
	Program, Image string
	targets.Process
	CPULimit string
	// Variables are the manifest's. Secrets are the user's, whose values stay off the engine's command line.
	Variables, Secrets map[string]string
	// Published has "HOST:PORT:CONTAINER_PORT" for each port.
	Published []string
	// Init makes the app a child of another process, as in a pod that shares its processes.
	Init bool
	// Extra arguments go to the engine's run command.
	Extra []string
}

// Validate finds what the engine could not be asked for.
func (s Spec) Validate() error {
	_, err := s.runCommand("")
	return err
}

func (s Spec) runCommand(name string) ([]string, error) {
	command := []string{s.Program, "run", "--name=" + name, "--pull=never", "--no-healthcheck"}
	add := func(flag, value string) {
		if value != "" {
			command = append(command, flag+"="+value)
		}
	}
	cpu, cpuErr := parseLimit("CPU", s.CPULimit)
	memory, memoryErr := parseLimit("memory", s.MemoryLimit)
	if !cpu.IsZero() {
		// The kubelet gives no less than 10m.
		add("--cpus", strconv.FormatFloat(float64(max(cpu.MilliValue(), 10))/1000, 'f', -1, 64))
	}
	if bytes := strconv.FormatInt(memory.Value(), 10); !memory.IsZero() {
		add("--memory", bytes)
		add("--memory-swap", bytes)
	}
	add("--workdir", s.WorkingDir)
	add("--user", s.User)
	add("--init", lo.Ternary(s.Init, "true", ""))
	add("--entrypoint", lo.FirstOrEmpty(s.Command))
	for _, port := range s.Published {
		add("--publish", port)
	}
	for _, variable := range slices.Concat(Assignments(s.Variables), lo.Keys(s.Secrets)) {
		add("--env", variable)
	}
	return slices.Concat(command, s.Extra, []string{"--", s.Image}, lo.Drop(s.Command, 1), s.Args), errors.Join(cpuErr, memoryErr)
}

func parseLimit(what, text string) (resource.Quantity, error) {
	limit, err := resource.ParseQuantity(lo.CoalesceOrEmpty(text, "0"))
	if err != nil || limit.Sign() < 0 {
		return limit, fmt.Errorf("the manifest's %s limit, %.40q, is not a quantity", what, text)
	}
	return limit, nil
}

// Assignments are variables as NAME=VALUE, in order.
func Assignments(variables map[string]string) []string {
	return slices.Sorted(slices.Values(lo.MapToSlice(variables, func(name, value string) string { return name + "=" + value })))
}
