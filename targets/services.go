package targets

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/probebench/probebench/internal/manifest"
)

// Unguarded is a container that gets a Service's traffic, and has no readiness probe.
type Unguarded struct {
	Source                                        Source
	Namespace, Kind, Workload, Container, Service string
}

// IsMeshProxy says that a container is a service mesh's, whose probes say nothing of the app.
func IsMeshProxy(container string) bool {
	return container == "istio-proxy" || container == "linkerd-proxy"
}

// UnguardedBy names the container of a pod that a Service leads to, if no readiness probe guards it.
// A port need not be declared, and one container's probe can check another's port.
func UnguardedBy(service *corev1.Service, pod *corev1.PodTemplateSpec) string {
	if len(service.Spec.Selector) == 0 || service.Spec.PublishNotReadyAddresses || !labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
		return ""
	}
	containers := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
	declares := func(c corev1.Container, _ int) bool {
		return slices.ContainsFunc(service.Spec.Ports, func(exposed corev1.ServicePort) bool {
			target := cmp.Or(exposed.TargetPort, intstr.FromInt32(exposed.Port))
			return slices.ContainsFunc(c.Ports, func(own corev1.ContainerPort) bool {
				return target == intstr.FromInt32(own.ContainerPort) || target == intstr.FromString(own.Name)
			})
		})
	}
	hasProbe := func(c corev1.Container) bool { return c.ReadinessProbe != nil && !IsMeshProxy(c.Name) }
	switch targeted := lo.Filter(containers, declares); {
	case len(targeted) > 0 && !slices.ContainsFunc(targeted, hasProbe):
		return targeted[0].Name
	case !slices.ContainsFunc(containers, hasProbe):
		return lo.FirstOrEmpty(containers).Name
	}
	return ""
}

type service = *corev1.Service

func textsOf(mapping *manifest.Node) map[string]string {
	return lo.Associate(mapping.Entries(), func(f manifest.Field) (string, string) { return f.Key.Text, f.Value.Scalar() })
}

func serviceOf(object *manifest.Node) []service {
	if object.Get("kind").Scalar() != "Service" {
		return nil
	}
	s, spec := new(corev1.Service), object.Get("spec")
	s.Name, s.Namespace = object.Get("metadata", "name").Scalar(), object.Get("metadata", "namespace").Scalar()
	s.Spec.Selector, s.Spec.PublishNotReadyAddresses = textsOf(spec.Get("selector")), spec.Get("publishNotReadyAddresses").Scalar() == "true"
	for _, port := range spec.Get("ports").Elements() {
		s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{TargetPort: intstr.Parse(cmp.Or(port.Get("targetPort").Scalar(), port.Get("port").Scalar()))})
	}
	return []service{s}
}

// podTemplate has what a Service depends on, and an entry like those of [Contents.Containers] for each container.
type podTemplate struct {
	corev1.PodTemplateSpec
	containers []Probe
}

func (l *loader) findUnguarded() {
	for _, pod := range l.pods {
		for _, s := range l.services {
			name := UnguardedBy(s, &pod.PodTemplateSpec)
			c, found := lo.Find(pod.containers, func(c Probe) bool { return name != "" && c.Container.Name == name })
			if found && !lo.HasKey(l.patches, c.Source.File) && (s.Namespace == c.Namespace || s.Namespace == "" || c.Namespace == "") {
				l.Unguarded = append(l.Unguarded, Unguarded{c.Source, c.Namespace, c.Kind, c.Workload, name, s.Name})
				break
			}
		}
	}
}
