// Package conformance sends each behaviour through probebench's prober and
// through the kubelet's own, and compares the outcome, the message and what the
// server received. It is a module of its own, so that probebench does not
// depend on k8s.io/kubernetes.
package conformance
