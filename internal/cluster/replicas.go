package cluster

import (
	"cmp"
	"context"

	"github.com/samber/lo"
	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

// Replicas is how many pods the workload has now, or 0 for one that was named by one of its pods.
func (w *Workload) Replicas() int {
	return cmp.Or(w.replicas, lo.Ternary(w.kind == kindPod, 0, len(w.podsWhere(isCurrent))))
}

// LeastReplicas is the minimum of the workload's autoscaler, if it has one.
func (w *Workload) LeastReplicas(ctx context.Context) (int, error) {
	all, err := kube.List[autoscalingv1.HorizontalPodAutoscaler](ctx, w.client, kube.Autoscalers, kube.Selector{})
	for _, autoscaler := range all {
		if target := autoscaler.Spec.ScaleTargetRef; w.owner == (owner{target.Kind, target.Name}) {
			return max(int(lo.FromPtr(autoscaler.Spec.MinReplicas)), 1), nil
		}
	}
	return w.Replicas(), err
}
