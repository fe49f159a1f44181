package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// Workload is an object that holds pod specs.
type Workload struct {
	APIVersion, Kind, Namespace, Name string
	Pods                              []Pod
	// Replicas is spec.replicas, or nil.
	Replicas *Node
}

// Pod is a pod spec.
type Pod struct {
	Spec *Node
	// Path leads from the object to Spec, and is nil where it would pass through a list.
	Path []string
	// Labels are those of the pod, or nil.
	Labels *Node
}

// The keys under which a pod spec lists containers.
const (
	InitContainers      = "initContainers"
	Containers          = "containers"
	EphemeralContainers = "ephemeralContainers"
)

// Containers yields each container, after the key of its list.
func (p Pod) Containers() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for _, list := range []string{InitContainers, Containers, EphemeralContainers} {
			for _, container := range p.Spec.Get(list).Elements() {
				if !yield(list, container) {
					return
				}
			}
		}
	}
}

// Group is the API group, which is empty for the core one.
func (w Workload) Group() string {
	group, _, found := strings.Cut(w.APIVersion, "/")
	if !found {
		return ""
	}
	return group
}

// BuiltIn reports whether Kubernetes itself defines the workload's kind.
func (w Workload) BuiltIn() bool {
	return slices.Contains([]string{"", "apps", "batch", "extensions"}, w.Group()) && w.Kind != "DeploymentConfig"
}

// Workloads yields the file's workloads one by one, and stops at an error.
func (f *File) Workloads() iter.Seq2[Workload, error] {
	return func(yield func(Workload, error) bool) {
		search := finder{file: f}
		for root, err := range f.documents(&search.expansion) {
			search.found = search.found[:0]
			if err == nil {
				err = search.object(root, Workload{})
			}
			if err != nil {
				yield(Workload{}, err)
				return
			}
			for _, workload := range search.found {
				if !yield(workload, nil) {
					return
				}
			}
		}
	}
}

type finder struct {
	file      *File
	expansion budget
	found     []Workload
}

// object takes in a value that may be an object, or hold some. What the object
// does not say of itself comes from implied.
func (s *finder) object(node *Node, implied Workload) error {
	workload := Workload{
		APIVersion: cmp.Or(node.Get("apiVersion").Scalar(), implied.APIVersion),
		Kind:       cmp.Or(node.Get("kind").Scalar(), implied.Kind),
		Namespace:  node.Get("metadata", "namespace").Scalar(),
		Name:       cmp.Or(node.Get("metadata", "name").Scalar(), node.Get("metadata", "generateName").Scalar()),
	}
	if again, _ := node.Field("kind"); again.Replaces != 0 && node.Get("apiVersion") != nil {
		return s.file.errorAt(again.Key.Line, errors.New("the document has a second kind; put a line of --- between two objects"))
	}
	switch {
	case node.Is(List):
		return s.objects(node, implied)
	case strings.HasSuffix(workload.Kind, "List") && node.Get("items").Is(List):
		// The API server's own lists, such as a DeploymentList, name the kind only once.
		workload.Kind = strings.TrimSuffix(workload.Kind, "List")
		return s.objects(node.Get("items"), workload)
	case node.Get("items").Is(List) && node.Get("spec") == nil:
		// To kubectl, whatever has items is a list.
		return s.objects(node.Get("items"), Workload{})
	case strings.EqualFold(workload.Kind, "Template") && node.Get("objects").Is(List):
		objects, err := parametersOf(node, &s.expansion).substitute(node.Get("objects"))
		if err != nil {
			return s.file.errorAt(node.Line, err)
		}
		return s.objects(objects, Workload{})
	}
	return s.workload(node, workload)
}

func (s *finder) objects(list *Node, implied Workload) error {
	for _, item := range list.Items {
		if err := s.object(item, implied); err != nil {
			return err
		}
	}
	return nil
}

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)

func (s *finder) workload(object *Node, workload Workload) error {
	for _, key := range []string{"spec", "template"} {
		workload.Pods = append(workload.Pods, podsIn(object.Get(key), object, []string{key})...)
	}
	if len(workload.Pods) == 0 {
		return nil
	}
	if workload.Kind == "" {
		return s.file.errorAt(object.Line, errors.New("the object has containers but no kind"))
	}
	if !kindName.MatchString(workload.Kind) {
		return s.file.errorAt(object.Line, fmt.Errorf("%.40q is no kind; a kind is one capitalised word, such as Deployment", workload.Kind))
	}
	for _, pod := range workload.Pods {
		if list := pod.Spec.Get(Containers); list.Is(Map) {
			return s.file.errorAt(list.Line, errors.New("containers must be a list; start each one with a dash"))
		}
	}
	workload.Replicas = object.Get("spec", "replicas")
	s.found = append(s.found, workload)
	return nil
}

// listStep stands in a path for an item of a list.
const listStep = "[]"

// podsIn goes by shape, so that it finds the pod templates of custom kinds too.
func podsIn(node, parent *Node, path []string) (pods []Pod) {
	if isPodSpec(node, path) {
		pod := Pod{Spec: node, Labels: parent.Get("metadata", "labels")}
		if !slices.Contains(path, listStep) {
			pod.Path = slices.Clone(path)
		}
		pods = []Pod{pod}
	}
	for _, field := range node.Entries() {
		pods = append(pods, podsIn(field.Value, node, append(path, field.Key.Text))...)
	}
	for _, item := range node.Elements() {
		pods = append(pods, podsIn(item, node, append(path, listStep))...)
	}
	return pods
}

func isPodSpec(node *Node, path []string) bool {
	containers := node.Get(Containers)
	if !containers.Is(List) && !containers.Get("image").Is(String) && !node.Get(InitContainers).Is(List) {
		return false
	}
	// Policies, schemas and a chart's values list containers too, in ways of their own.
	return (len(path) == 1 || !containers.Is(Map)) && !slices.ContainsFunc(path, func(key string) bool {
		return slices.Contains([]string{"values", "valuesObject", "rules", "pattern", "parameters", "schema", "validation"}, key)
	})
}
