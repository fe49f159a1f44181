package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/cluster/tunnel"
	"github.com/probebench/probebench/internal/fleet"
)

// LoadPods is an Indexed Job whose pods make the load.
type LoadPods struct {
	*fleet.Fleet
	// tunnels and created are empty for a prober inside the cluster.
	tunnels []*tunnel.Tunnel
	created *job.Created
}

// StartLoadPods creates the load pods of a spec, and joins them through tunnels.
func StartLoadPods(ctx context.Context, client *kube.Client, spec job.Spec) (*LoadPods, error) {
	bundle, err := job.LoadPods(spec)
	if err != nil {
		return nil, err
	}
	created, err := job.Create(ctx, client, bundle)
	if err != nil {
		return nil, err
	}
	created.Lease(ctx)
	l := &LoadPods{created: created}
	if err := l.join(ctx, client, spec); err != nil {
		return nil, errors.Join(err, l.Remove(ctx))
	}
	return l, nil
}

// JoinLoadPods is for a prober in a Job, whose load pods were created with it.
func JoinLoadPods(ctx context.Context, client *kube.Client, spec job.Spec) (*LoadPods, error) {
	l := &LoadPods{}
	if err := l.join(ctx, client, spec); err != nil {
		return nil, err
	}
	return l, nil
}

// join waits for all of the pods, so that they start together.
func (l *LoadPods) join(ctx context.Context, client *kube.Client, spec job.Spec) error {
	started, err := job.Await(ctx, client, spec.LoadName(), spec.LoadPods)
	if err != nil {
		return err
	}
	var pods []fleet.Pod
	for _, pod := range started {
		if !isRunning(&pod) {
			return fmt.Errorf("load pod %s ended before the run began (%s); is its image this version of probebench?", pod.Name, exitOf(&pod))
		}
		dial := dialDirect
		if l.created != nil {
			tunnel, err := openTunnel(ctx, client, pod.Name, "")
			if err != nil {
				return err
			}
			dial, l.tunnels = tunnel.Dial, append(l.tunnels, tunnel)
		}
		address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(fleet.Port))
		pods = append(pods, fleet.Pod{Name: pod.Name, Dial: func(ctx context.Context) (net.Conn, error) { return dial(ctx, address) }})
	}
	l.Fleet, err = fleet.Join(ctx, spec.Files[job.KeyFile], pods)
	return err
}

// Remove makes the pods exit, and deletes what was created for them.
func (l *LoadPods) Remove(ctx context.Context) error {
	if l.Fleet != nil {
		l.Close()
	}
	for _, tunnel := range l.tunnels {
		tunnel.Close()
	}
	if l.created == nil {
		return nil
	}
	return l.created.Remove(ctx)
}
