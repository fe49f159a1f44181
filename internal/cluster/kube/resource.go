package kube

import (
	"path"

	"github.com/samber/lo"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Resource is a collection of the API.
type Resource struct {
	Group, Version, Name string
}

// The resources that probebench reads or creates, workloads aside.
var (
	Pods            = Resource{"", "v1", "pods"}
	Events          = Resource{"", "v1", "events"}
	Nodes           = Resource{"", "v1", "nodes"}
	PodExec         = Resource{"", "v1", "pods/exec"}
	PodLogs         = Resource{"", "v1", "pods/log"}
	PodForward      = Resource{"", "v1", "pods/portforward"}
	Services        = Resource{"", "v1", "services"}
	LimitRanges     = Resource{"", "v1", "limitranges"}
	ResourceQuotas  = Resource{"", "v1", "resourcequotas"}
	Secrets         = Resource{"", "v1", "secrets"}
	ServiceAccounts = Resource{"", "v1", "serviceaccounts"}
	Jobs            = Resource{"batch", "v1", "jobs"}
	Autoscalers     = Resource{"autoscaling", "v1", "horizontalpodautoscalers"}
	Roles           = Resource{"rbac.authorization.k8s.io", "v1", "roles"}
	RoleBindings    = Resource{"rbac.authorization.k8s.io", "v1", "rolebindings"}
)

// String is the name that kubectl takes, such as "jobs.batch".
func (r Resource) String() string {
	if r.Group == "" {
		return r.Name
	}
	return r.Name + "." + r.Group
}

// Rule allows some verbs, on one object if it is named.
func (r Resource) Rule(name string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{r.Group}, Resources: []string{r.Name}, ResourceNames: lo.Ternary(name == "", nil, []string{name}), Verbs: verbs}
}

func (r Resource) path(namespace string) string {
	root := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		root = path.Join("/api", r.Version)
	}
	if r == Nodes || namespace == "" {
		return path.Join(root, r.Name)
	}
	return path.Join(root, "namespaces", namespace, r.Name)
}
