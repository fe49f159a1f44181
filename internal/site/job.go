package site

import (
	"context"
	"fmt"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
)

func (o Options) jobOptions() (resources corev1.ResourceRequirements, overrides job.Overrides, err error) {
	if resources, err = job.ParseResources(o.JobResources); err != nil {
		return resources, nil, fmt.Errorf("--job-resources: %w", err)
	}
	if o.JobOverrides != nil {
		if overrides, err = job.ParseOverrides(o.JobOverrides); err != nil {
			return resources, nil, fmt.Errorf("--job-overrides: %w", err)
		}
	}
	return resources, overrides, nil
}

// JobSpec is what the pods of probebench's own image share, fitted to their namespace if that
// can be read. It also says where a quota has no room for them. The measured pod may be nil.
func (o Options) JobSpec(ctx context.Context, measured *cluster.Pod, plan bench.Plan) (spec job.Spec, refusals []string) {
	spec = job.Spec{Namespace: o.Namespace, Image: o.Image, LoadPods: lo.FromPtr(o.LoadPods), Deadline: Deadline(plan), ServiceAccount: o.JobServiceAccount}
	if measured != nil {
		measured.Place(&spec)
	}
	var policy job.Policy
	if client, err := o.Client(); err == nil && o.Job == "" {
		spec.Namespace, policy = client.Namespace, job.ReadPolicy(ctx, client)
	}
	given, overrides, _ := o.jobOptions() // Validate has checked them.
	spec.Overrides = overrides
	spec.Resources, refusals = policy.Fit(given, spec.LoadPods+lo.Ternary(o.InCluster, 1, 0))
	return spec, refusals
}
