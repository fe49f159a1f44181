package targets

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/probebench/probebench/internal/manifest"
)

// Process is how a manifest has a container run. Its quantities are as written.
type Process struct {
	Command, Args []string
	Env           []Variable
	WorkingDir    string
	// User is "UID" or "UID:GID", if the manifest sets one.
	User        string
	MemoryLimit string
	// Restricted says that a securityContext sets more than the user.
	Restricted bool
	PostStart  *Hook
	// Ports has those that it declares, by their names or else their numbers.
	Ports map[string]int
	// Sources names each ConfigMap and Secret of envFrom, as in "Secret db".
	Sources []string
	// Mounts has the paths of its volumes, and Neighbours the names of the pod's other containers.
	Mounts, Neighbours []string
}

// Variable is one entry of env. Source is set, as in "Secret db", where only a cluster has the value.
type Variable struct{ Name, Value, Source string }

// mostNeighbours keeps a huge pod from taking quadratic time.
const mostNeighbours = 20

func processOf(container *manifest.Node, pod manifest.Pod, owner owner) *Process {
	texts := func(list *manifest.Node, keys ...string) []string {
		return lo.Map(list.Elements(), func(item *manifest.Node, _ int) string { return item.Get(keys...).Scalar() })
	}
	security := func(key string) string {
		return lo.CoalesceOrEmpty(container.Get("securityContext", key).Scalar(), pod.Spec.Get("securityContext", key).Scalar())
	}
	p := &Process{
		Command: texts(container.Get("command")), Args: texts(container.Get("args")), Mounts: texts(container.Get("volumeMounts"), "mountPath"),
		WorkingDir: container.Get("workingDir").Scalar(), MemoryLimit: container.Get("resources", "limits", "memory").Scalar(),
		PostStart: owner.hook(hookOf(container.Get("lifecycle", "postStart"))),
	}
	p.Ports = lo.Associate(owner.ports, func(port corev1.ContainerPort) (string, int) {
		return lo.CoalesceOrEmpty(port.Name, strconv.Itoa(int(port.ContainerPort))), int(port.ContainerPort)
	})
	p.Restricted = slices.ContainsFunc(slices.Concat(container.Get("securityContext").Entries(), pod.Spec.Get("securityContext").Entries()),
		func(f manifest.Field) bool { return f.Key.Text != "runAsUser" && f.Key.Text != "runAsGroup" })
	if user := security("runAsUser"); user != "" {
		p.User = strings.TrimSuffix(user+":"+security("runAsGroup"), ":")
	}
	for _, entry := range container.Get("env").Elements() {
		p.Env = append(p.Env, variableOf(entry, container))
	}
	for _, entry := range container.Get("envFrom").Elements() {
		p.Sources = append(p.Sources, sourceOf(entry.Get("secretRef"), entry.Get("configMapRef")))
	}
	for _, other := range pod.Containers() {
		if len(p.Neighbours) == mostNeighbours {
			break
		}
		if other != container {
			p.Neighbours = append(p.Neighbours, other.Get("name").Scalar())
		}
	}
	return p
}

func variableOf(entry, container *manifest.Node) Variable {
	v, from := Variable{Name: entry.Get("name").Scalar(), Value: entry.Get("value").Scalar()}, entry.Get("valueFrom")
	if !from.Is(manifest.Map) {
		return v
	}
	// Runtimes size their threads and heaps by these, as with GOMAXPROCS.
	field := from.Get("resourceFieldRef")
	kind, name, _ := strings.Cut(field.Get("resource").Scalar(), ".")
	amount, amountErr := resource.ParseQuantity(container.Get("resources", kind, name).Scalar())
	divisor, divisorErr := resource.ParseQuantity(lo.CoalesceOrEmpty(field.Get("divisor").Scalar(), "0"))
	if amountErr == nil && divisorErr == nil && lo.Contains([]string{"", container.Get("name").Scalar()}, field.Get("containerName").Scalar()) {
		v.Value = strconv.FormatFloat(math.Ceil(float64(amount.MilliValue())/float64(lo.CoalesceOrEmpty(divisor.MilliValue(), 1000))), 'f', 0, 64)
	} else {
		v.Source = sourceOf(from.Get("secretKeyRef"), from.Get("configMapKeyRef"))
	}
	return v
}

func sourceOf(secret, configMap *manifest.Node) string {
	return lo.If(secret != nil, "Secret "+secret.Get("name").Scalar()).ElseIf(configMap != nil, "ConfigMap "+configMap.Get("name").Scalar()).Else("the pod")
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) where env has the name, and $$ with $, in one pass, as the kubelet does.
func Expand(command []string, env map[string]string) []string {
	expanded := make([]string, len(command))
	for i, argument := range command {
		expanded[i] = reference.ReplaceAllStringFunc(argument, func(match string) string {
			if match == "$$" {
				return "$"
			}
			if value, known := env[match[len("$("):len(match)-len(")")]]; known {
				return value
			}
			return match
		})
	}
	return expanded
}
