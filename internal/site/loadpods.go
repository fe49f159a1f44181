package site

import (
	"context"
	"os"
	"path"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/internal/load"
)

// loadPods is any site, with its load made by pods.
type loadPods struct {
	Site
	options Options
	console Console
	pods    *cluster.LoadPods
}

// WithLoadPods has pods make a site's load, if the options ask for that.
func WithLoadPods(s Site, o Options, console Console) Site {
	if o.LoadPods == nil {
		return s
	}
	return &loadPods{Site: s, options: o, console: console}
}

// Connect starts the pods first, so that no time is spent on measuring if one cannot start.
func (s *loadPods) Connect(ctx context.Context, plan *bench.Plan) (context.Context, error) {
	o := s.options
	client, err := o.Client()
	if err != nil {
		return nil, err
	}
	live, _ := s.Site.(*Live)
	spec, _ := o.JobSpec(ctx, lo.FromPtr(live).Pod, *plan)
	spec.Name, spec.Life = o.Job, job.ShortLife
	// A Job's load pods were created with it.
	reach, keyOf := cluster.JoinLoadPods, func() ([]byte, error) { return os.ReadFile(path.Join(job.FilesDir, job.KeyFile)) }
	if o.Job == "" {
		spec.Name, reach, keyOf = job.UniqueName(plan.Probes[0].Workload), cluster.StartLoadPods, fleet.NewKey
	}
	key, err := keyOf()
	if err != nil {
		return nil, err
	}
	spec.Files = map[string][]byte{job.KeyFile: key}
	s.console.Say("Waiting for the load pods of job/" + spec.LoadName())
	if s.pods, err = reach(ctx, client, spec); err != nil {
		return nil, err
	}
	return s.Site.Connect(ctx, plan)
}

func (s *loadPods) NewLoad(_ context.Context, config load.Config) (bench.Load, error) {
	if live, isLive := s.Site.(*Live); isLive {
		config = live.session.Aim(config)
	}
	return s.pods, s.pods.Configure(config)
}

func (s *loadPods) Close() {
	if s.pods != nil {
		if err := s.pods.Remove(context.Background()); err != nil {
			s.console.Warn(err.Error())
		}
	}
	s.Site.Close()
}
