package cluster

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/procfs"
)

// lookTimeout bounds a command with which probebench looks into a container.
const lookTimeout = 15 * time.Second

// container is a container in which commands can be run.
type container struct {
	client    *kube.Client
	pod, name string
}

// run runs a short command, and says when it started. Its exit status is left
// to the caller: cat fails if one of its files is missing.
func (c container) run(ctx context.Context, command ...string) (kube.Exit, time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	process, err := c.client.Exec(ctx, c.pod, c.name, command)
	if err != nil {
		return kube.Exit{}, time.Time{}, err
	}
	defer process.Close()
	exit, err := process.Wait(ctx)
	return exit, process.Started, err
}

// read returns the contents of those files that exist.
func (c container) read(ctx context.Context, files ...string) (string, error) {
	exit, _, err := c.run(ctx, append([]string{"cat"}, files...)...)
	switch {
	case err != nil:
		return "", err
	case exit.RuntimeError != "" && !cannotStart(exit.RuntimeError):
		return "", errors.New("the container takes no command")
	case exit.RuntimeError != "", exit.Status == 126, exit.Status == 127:
		return "", errors.New("the image has no cat")
	default:
		return exit.Stdout, nil
	}
}

// readSockets asks each container in turn, since they share one network.
func readSockets(ctx context.Context, client *kube.Client, pod *corev1.Pod) (procfs.Sockets, error) {
	err := errors.New("no container is running")
	for _, status := range statusesOf(pod) {
		if status.State.Running == nil {
			continue
		}
		var table string
		table, err = container{client, pod.Name, status.Name}.read(ctx, "/proc/net/tcp", "/proc/net/tcp6")
		switch {
		case kube.IsDenied(err):
			return procfs.Sockets{}, err
		case strings.Contains(table, "local_address"):
			return procfs.ParseSockets(table), nil
		case err == nil:
			err = errors.New("/proc/net/tcp cannot be read")
		}
	}
	return procfs.Sockets{}, err
}

func (c container) readThrottling(ctx context.Context) (procfs.Throttling, error) {
	stat, err := c.read(ctx, "/sys/fs/cgroup/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat")
	throttling := procfs.ParseThrottling(stat)
	if err == nil && throttling.Periods == 0 {
		err = errors.New("the container does not see its cgroup")
	}
	return throttling, err
}
