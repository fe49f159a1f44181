package targets

import (
	"slices"

	"github.com/probebench/probebench/internal/manifest"
)

func (w workloadReader) replicas() int {
	if w.Replicas == nil && slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController", "Rollout"}, w.Kind) {
		return 1
	}
	count, _ := w.Replicas.Int32()
	return max(int(count), 0)
}

// autoscaler is a HorizontalPodAutoscaler and the workload that it scales.
type autoscaler struct {
	namespace, kind, name string
	least                 int
}

func autoscalerOf(object *manifest.Node) []autoscaler {
	if object.Get("kind").Scalar() != "HorizontalPodAutoscaler" {
		return nil
	}
	target := object.Get("spec", "scaleTargetRef")
	least, _ := object.Get("spec", "minReplicas").Int32()
	return []autoscaler{{object.Get("metadata", "namespace").Scalar(), target.Get("kind").Scalar(), target.Get("name").Scalar(), max(int(least), 1)}}
}

func applyAutoscalers(probes []Probe, autoscalers []autoscaler) {
	for _, a := range autoscalers {
		for i, p := range probes {
			if p.Kind == a.kind && p.Workload == a.name && (p.Namespace == a.namespace || p.Namespace == "" || a.namespace == "") {
				probes[i].Replicas = a.least
			}
		}
	}
}
