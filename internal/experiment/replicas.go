package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
)

const (
	// replaceOverhead is what replacing a pod takes beside its start: scheduling it, and routing traffic to it.
	replaceOverhead = 5 * time.Second
	mostReplicas    = 100_000
)

// Replicas describes the loss of one of the pods that share the traffic.
type Replicas struct {
	Lose        bool
	Count       *int
	ReplaceTime *time.Duration
}

func (s Spec) startsTheApp() bool { return s.Site.StartsHere() || s.Site.Clone }

func (s Spec) validateReplicas() error {
	r := s.Replicas
	switch needless := (flags{"--replicas": r.Count != nil, "--replace-time": r.ReplaceTime != nil}).first(); {
	case !r.Lose && needless != "":
		return errors.New(needless + " needs --lose-replica")
	case !r.Lose:
		return nil
	case s.Load.Rate == nil || s.Load.FindLimit:
		return errors.New("--lose-replica needs --load and --rate, with one pod's usual share of the traffic, and cannot go with --find-limit")
	case r.ReplaceTime == nil && !s.startsTheApp():
		return errors.New("--lose-replica needs to know how long a pod takes to replace: give --replace-time, or have the start timed with a command after -- or with --clone")
	}
	return cmp.Or(checkRange("--replicas", r.Count, 1, mostReplicas), checkLength("--replace-time", lo.FromPtrOr(r.ReplaceTime, shortestStage), shortestStage),
		checkRange("--rate, which --lose-replica may double,", s.Load.Rate, leastRate, load.MaxRate/2))
}

// countReplicas leaves the count in the spec, so that a Job need not read it again.
func (e *prepared) countReplicas(ctx context.Context) (err error) {
	count := e.probes[0].Replicas
	switch {
	case e.Replicas.Count != nil:
		count = *e.Replicas.Count
	case e.pod != nil && e.Replicas.Lose:
		if count, err = e.pod.LeastReplicas(ctx); err != nil {
			return fmt.Errorf("--lose-replica: give --replicas, since an autoscaler's minimum cannot be read: %w", err)
		}
	case e.pod != nil:
		count = e.pod.Replicas()
	}
	if e.record.Replicas = count; e.Replicas.Lose {
		e.Replicas.Count = &count
	}
	return lo.Ternary(e.Replicas.Lose && count == 0, errors.New("--lose-replica: the target does not say how many replicas it has; give --replicas"), nil)
}

func (r Replicas) stage(usual load.Shape) bench.LoseReplica {
	return bench.LoseReplica{Usual: usual, Replicas: lo.FromPtr(r.Count), Away: lo.FromPtr(r.ReplaceTime), Overhead: replaceOverhead}
}
