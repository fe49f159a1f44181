package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// loadPodsSite is any site, with its load made by pods.
type loadPodsSite struct {
	site
	options *runOptions
	pods    *cluster.LoadPods
}

// connect starts the pods first, so that one which cannot start costs no measuring.
func (s *loadPodsSite) connect(ctx context.Context, plan *bench.Plan, record *report.Record) (context.Context, error) {
	client, err := s.options.target.connect()
	if err != nil {
		return nil, err
	}
	flags := &s.options.target.cluster
	spec := job.Spec{
		Name: flags.job.name, Namespace: client.Namespace, Image: flags.image,
		Deadline: deadlineOf(*plan), Life: job.ShortLife, LoadPods: flags.loadPods,
	}
	if live, isLive := s.site.(*liveSite); isLive {
		spec.PullSecrets = live.pod.PullSecrets()
	}
	reach, keyOf := cluster.JoinLoadPods, func() ([]byte, error) { return os.ReadFile(path.Join(job.FilesDir, job.KeyFile)) }
	if !flags.job.inside() {
		spec.Name, reach, keyOf = job.UniqueName(plan.Targets[0].Probe.Workload), cluster.StartLoadPods, fleet.NewKey
	}
	key, err := keyOf()
	if err != nil {
		return nil, err
	}
	spec.Files = map[string][]byte{job.KeyFile: key}
	s.options.console.say("Waiting for the load pods of job/" + spec.LoadName())
	if s.pods, err = reach(ctx, client, spec); err != nil {
		return nil, err
	}
	return s.site.connect(ctx, plan, record)
}

func (s *loadPodsSite) newLoad(ctx context.Context, config load.Config) (bench.Load, error) {
	if live, isLive := s.site.(*liveSite); isLive {
		config = live.session.Aim(ctx, config)
	}
	return s.pods, s.pods.Configure(config)
}

func (s *loadPodsSite) close() {
	if s.pods != nil {
		if err := s.pods.Remove(context.Background()); err != nil {
			s.options.console.warn(err.Error())
		}
	}
	s.site.close()
}

func newLoadPodCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.LoadPodCommand + " KEY_FILE",
		Short:  "Make load for the prober that holds the same key",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", ":"+strconv.Itoa(fleet.Port))
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Waiting for the prober on port", fleet.Port)
			return fleet.Serve(cmd.Context(), listener, key)
		},
	}
}
