package cluster

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/internal/load"
)

// aim points the load at the measured pod: the targets that name localhost or,
// for a clone, the original. It notes those that go elsewhere.
func (s *Session) aim(config load.Config, way *way) load.Config {
	config.Targets = slices.Clone(config.Targets)
	for i, target := range config.Targets {
		if target.Host == "" || target.Host == s.target.PodIP() || isLoopback(target.Host) {
			config.Targets[i].Host = way.pod.Status.PodIP
		} else {
			s.notes = append(s.notes, fmt.Sprintf("The load on %s was sent as written, and may not have reached this pod.", target))
		}
	}
	return config
}

// Generator makes the load in this process. Outside the cluster it gets a
// tunnel of its own, since probes would queue behind it in theirs.
func (s *Session) Generator(ctx context.Context, config load.Config) (*load.Generator, error) {
	way := s.current()
	config = s.aim(config, way)
	if !s.options.Inside {
		tunnel, err := openTunnel(ctx, way.client, way.pod.Name)
		if err != nil {
			return nil, err
		}
		s.closeWith(tunnel.Close)
		for _, target := range config.Targets {
			if target.Host == way.pod.Status.PodIP {
				// This spares the first requests the wait. They meet any error again.
				_ = tunnel.Knock(ctx, net.JoinHostPort(target.Host, strconv.Itoa(target.Port)))
			}
		}
		config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); host == way.pod.Status.PodIP {
				return tunnel.Dial(ctx, address)
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	generator, err := load.New(ctx, config)
	if err != nil {
		return nil, err
	}
	s.closeWith(generator.Close)
	return generator, nil
}

// Aim tells load pods what to send to the measured pod.
func (s *Session) Aim(pods *fleet.Fleet, config load.Config) error {
	return pods.Configure(s.aim(config, s.current()))
}

// StartLoadPods creates load pods and joins them.
func (s *Session) StartLoadPods(ctx context.Context, count int, image string) (*fleet.Fleet, error) {
	key, err := fleet.NewKey()
	if err != nil {
		return nil, err
	}
	spec := job.Spec{
		Name: job.UniqueName(s.target.name), Namespace: s.target.client.Namespace, Image: image,
		Deadline: s.options.Deadline, Life: job.ShortLife, Files: map[string][]byte{job.KeyFile: key}, LoadPods: count,
	}
	created, err := job.Create(ctx, s.target.client, job.LoadPods(spec))
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, created.Remove)
	s.options.Say(fmt.Sprintf("waiting for the %d pods of job/%s", count, spec.LoadName()))
	pods, closeTunnels, err := JoinLoadPods(ctx, s.target.client, LoadJob{spec.LoadName(), count, key}, s.options.Inside)
	if err != nil {
		return nil, err
	}
	s.closeWith(closeTunnels)
	return pods, nil
}

func (s *Session) closeWith(end func()) {
	s.closers = append(s.closers, func(context.Context) error {
		end()
		return nil
	})
}

// LoadJob is an Indexed Job of load pods.
type LoadJob struct {
	Name string
	Pods int
	Key  []byte
}

// JoinLoadPods waits for all of a Job's pods, so that they start together.
// Calling leave makes them exit.
func JoinLoadPods(ctx context.Context, client *kube.Client, loadJob LoadJob, inside bool) (joined *fleet.Fleet, leave func(), err error) {
	started, err := job.Await(ctx, client, loadJob.Name, loadJob.Pods)
	if err != nil {
		return nil, nil, err
	}
	var closers []func()
	leave = func() {
		for _, end := range slices.Backward(closers) {
			end()
		}
	}
	var pods []fleet.Pod
	for _, pod := range started {
		if !isRunning(&pod) {
			leave()
			return nil, nil, fmt.Errorf("load pod %s ended before the run began (%s); is its image this version of probebench?", pod.Name, exitOf(&pod))
		}
		dial := func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
		if !inside {
			tunnel, err := openTunnel(ctx, client, pod.Name)
			if err != nil {
				leave()
				return nil, nil, err
			}
			dial, closers = tunnel.Dial, append(closers, tunnel.Close)
		}
		address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(fleet.Port))
		pods = append(pods, fleet.Pod{Name: pod.Name, Dial: func(ctx context.Context) (net.Conn, error) { return dial(ctx, address) }})
	}
	if joined, err = fleet.Join(ctx, loadJob.Key, pods); err != nil {
		leave()
		return nil, nil, err
	}
	closers = append(closers, joined.Close)
	return joined, leave, nil
}
