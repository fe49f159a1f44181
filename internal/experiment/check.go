package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/internal/words"
)

// bundle is the objects of probebench's own image that a run would create, with the quotas that have no room for them.
func (e *prepared) bundle(ctx context.Context) (bundle job.Bundle, refusals []string, err error) {
	if !e.Site.CreatesPods() {
		return nil, nil, nil
	}
	spec, refusals, err := e.jobSpec(ctx, true)
	if !e.Site.InCluster {
		// Load pods get their work over the network, where it may be larger than a Secret.
		spec.Files = lo.PickByKeys(spec.Files, []string{job.KeyFile})
		bundle, err = job.LoadPods(spec)
	} else if err == nil {
		bundle, err = job.Prober(spec)
	}
	return bundle, refusals, err
}

// creations lists what a run would make in the cluster.
func (e *prepared) creations(ctx context.Context) ([]string, error) {
	bundle, _, err := e.bundle(ctx)
	lines := bundle.Describe()
	if e.Site.Clone {
		lines = append(lines, fmt.Sprintf("a Job with a clone of pod %s, for each start; probes and load go to its IP. %s", e.pod.Name(), cluster.CloneNotice))
	}
	return lines, err
}

// access is what the user must be allowed, beyond creating the run's objects.
func (e *prepared) access() (rules []rbacv1.PolicyRule) {
	sent := lo.Filter(e.plan.Probes, func(p bench.Probe, _ int) bool { return p.Skip == "" && e.pod != nil })
	pod := ""
	if e.pod != nil && !e.Site.Clone && e.Site.LoadPods == nil {
		pod = e.pod.Name()
	}
	switch {
	case e.Site.InCluster:
		rules = append(rules, kube.PodLogs.Rule("", "get"))
	case e.Site.LoadPods != nil || e.plan.NewLoad != nil || !lo.EveryBy(sent, bench.Probe.IsExec):
		rules = append(rules, kube.PodForward.Rule(pod, "create"))
	}
	if slices.ContainsFunc(sent, bench.Probe.IsExec) {
		rules = append(rules, kube.PodExec.Rule(pod, "create"))
	}
	return rules
}

// check asks the API server whether it would allow the run, and names every refusal in one error.
// Otherwise it returns a line on what was checked, which is empty for a run that needs no cluster.
func (e *prepared) check(ctx context.Context) (string, error) {
	if e.pod == nil && !e.Site.CreatesPods() {
		return "", nil
	}
	bundle, refusals, err := e.bundle(ctx)
	if err != nil {
		return "", err
	}
	if e.Site.Clone {
		bundle = append(bundle, e.pod.CloneJob(site.Deadline(e.plan), e.Site.AllowDisruption)...)
	}
	client, unchecked := e.Site.Client()
	if unchecked == nil {
		var more []string
		more, unchecked = cluster.Check(ctx, client, e.access(), bundle)
		refusals = append(refusals, more...)
	}
	switch {
	case len(refusals) == 0 && unchecked == nil && e.Site.JobServiceAccount != "":
		return "The API server grants your permissions, and admits what would be created. Those of service account " + e.Site.JobServiceAccount + " were not checked.", nil
	case len(refusals) == 0:
		return lo.Ternary(unchecked == nil, "The API server grants the permissions, and admits what would be created.",
			fmt.Sprintf("Permissions and admission were not all checked: %v.", unchecked)), nil
	case unchecked == nil && slices.ContainsFunc(bundle, func(o job.Object) bool { return o.Resource == kube.Roles }) && client.Permits(ctx, "create", kube.Roles, "") != nil:
		refusals = append(refusals, "(a Job needs a Role only for exec probes, --clone or --load-pods; give --job-service-account, or leave out --in-cluster)")
	}
	return "", errors.New(words.Indented("the cluster would refuse this run:", refusals))
}
