package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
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
func readSockets(ctx context.Context, client *kube.Client, pod *corev1.Pod) (sockets, error) {
	err := errors.New("no container is running")
	for _, status := range statusesOf(pod) {
		if status.State.Running == nil {
			continue
		}
		var table string
		table, err = container{client, pod.Name, status.Name}.read(ctx, "/proc/net/tcp", "/proc/net/tcp6")
		switch {
		case kube.IsDenied(err):
			return sockets{}, err
		case strings.Contains(table, "local_address"):
			return parseSockets(table), nil
		case err == nil:
			err = errors.New("/proc/net/tcp cannot be read")
		}
	}
	return sockets{}, err
}

// throttling is a cgroup's count of scheduler periods in which it wanted to
// run, and of those in which its CPU limit held it back.
type throttling struct{ periods, throttled int64 }

func (c container) readThrottling(ctx context.Context) (throttling, error) {
	stat, err := c.read(ctx, "/sys/fs/cgroup/cpu.stat", "/sys/fs/cgroup/cpu/cpu.stat")
	if err != nil {
		return throttling{}, err
	}
	return parseThrottling(stat)
}

func parseThrottling(stat string) (throttling, error) {
	var t throttling
	_, counters, _ := strings.Cut(stat, "nr_periods ")
	if _, err := fmt.Sscanf(counters, "%d\nnr_throttled %d", &t.periods, &t.throttled); err != nil || t.periods == 0 {
		return throttling{}, errors.New("the container does not see its cgroup")
	}
	return t, nil
}

// shareSince is the throttled share of the periods since an earlier reading.
func (t throttling) shareSince(before throttling) float64 {
	// A restart begins a new cgroup.
	if t.periods < before.periods || t.throttled < before.throttled {
		before = throttling{}
	}
	return float64(t.throttled-before.throttled) / float64(max(t.periods-before.periods, 1))
}
