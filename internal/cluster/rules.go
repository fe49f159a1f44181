package cluster

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/probebench/probebench/internal/cluster/kube"
)

// Needs says what a run inside the cluster will do.
type Needs struct {
	Query Query
	// Pod is the pod to measure, where that is known beforehand.
	Pod                   string
	Exec, Clone, LoadPods bool
}

// Rules are the least permissions with which a Job can make the run.
func (n Needs) Rules() ([]rbacv1.PolicyRule, error) {
	var rules []rbacv1.PolicyRule
	allow := func(resource kube.Resource, name string, verbs ...string) {
		rules = append(rules, resource.Rule(name, verbs...))
	}
	pod, lists := n.Pod, n.Query.Selector != "" || n.Clone || n.LoadPods
	for _, ref := range n.Query.Refs {
		kind, name, err := parseRef(ref)
		switch {
		case err != nil:
			return nil, err
		case kind.name == kindPod:
			pod = name
		default:
			allow(kind.resource, name, "get")
			lists = true
		}
	}
	if n.Clone {
		pod = ""
		allow(kube.Jobs, "", "create", "get", "patch", "delete")
		allow(kube.PodLogs, "", "get")
	}
	if lists {
		allow(kube.Pods, "", "list")
	}
	if len(n.Query.Refs) == 0 && n.Query.Selector == "" {
		return rules, nil
	}
	allow(kube.Pods, pod, "get")
	allow(kube.Events, "", "list")
	// Whoever may create a pod can run anything as it, so a clone's counters cost no more trust.
	if n.Exec || n.Clone {
		allow(kube.PodExec, pod, "create")
	}
	return rules, nil
}
