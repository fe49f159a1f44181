package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/samber/lo"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/cluster/kube"
)

// Check asks the API server whether the user has some permissions, and could create a bundle and its pods. It creates
// nothing. It returns every refusal, and the first error that kept it from asking.
func Check(ctx context.Context, client *kube.Client, rules []rbacv1.PolicyRule, bundle job.Bundle) (refusals []string, unchecked error) {
	note := func(err error) {
		switch {
		case kube.IsDenied(err), kube.IsRefused(err):
			refusals = append(refusals, err.Error())
		case unchecked == nil:
			unchecked = err
		}
	}
	for _, rule := range slices.Concat(bundle.Rules(), rules) {
		for _, verb := range rule.Verbs {
			if note(client.Permits(ctx, verb, kube.Resource{Group: rule.APIGroups[0], Name: rule.Resources[0]}, lo.FirstOrEmpty(rule.ResourceNames))); unchecked != nil {
				return refusals, unchecked
			}
		}
	}
	for _, object := range bundle.Trials() {
		// The controller creates the real pods, so the user needs no permission for that.
		if err := client.Admits(ctx, object.Resource, object.Object); object.Resource != kube.Pods || !kube.IsDenied(err) {
			note(err)
		} else {
			note(errors.New("without create on pods, their admission cannot be tried"))
		}
	}
	return lo.Uniq(refusals), unchecked
}
