package kube

import "path"

// Resource is a collection of the API.
type Resource struct {
	Group, Version, Name string
}

// The resources that probebench reads or creates, workloads aside.
var (
	Pods            = Resource{"", "v1", "pods"}
	Events          = Resource{"", "v1", "events"}
	Nodes           = Resource{"", "v1", "nodes"}
	Secrets         = Resource{"", "v1", "secrets"}
	ServiceAccounts = Resource{"", "v1", "serviceaccounts"}
	Jobs            = Resource{"batch", "v1", "jobs"}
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

func (r Resource) path(namespace string) string {
	root := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		root = path.Join("/api", r.Version)
	}
	if r == Nodes {
		return path.Join(root, r.Name)
	}
	return path.Join(root, "namespaces", namespace, r.Name)
}
