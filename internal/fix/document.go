package fix

import (
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/targets"
)

// document is a manifest and its probes.
type document struct {
	*manifest.File
	sites []site
}

// site is a probe and the nodes that it was read from.
type site struct {
	targets.Probe
	// place is empty for a probe whose key is misspelt or misplaced.
	place
}

type place struct {
	workload *manifest.Workload
	pod      manifest.Pod
	// list is the pod spec's key for the container.
	list      string
	container *manifest.Node
	field     manifest.Field
}

// identity is how a record names a probe, but for the namespace.
type identity struct {
	kind, workload, container string
	role                      targets.Role
}

func (s site) identity() identity { return identity{s.Kind, s.Workload, s.Container.Name, s.Role} }

// isAnchor reports whether an alias refers to the probe, or to one of its own values.
func (s site) isAnchor() bool {
	node := s.field.Value
	return node != nil && !node.Alias && (node.Anchored ||
		slices.ContainsFunc(node.Fields, func(f manifest.Field) bool { return f.Value.Anchored && !f.Merged }))
}

func open(name string, data []byte) (*document, error) {
	file, err := manifest.Decode(name, data)
	if err != nil {
		return nil, err
	}
	probes, err := targets.Parse(name, data)
	if err != nil {
		return nil, err
	}
	places, err := placesIn(file)
	if err != nil {
		return nil, err
	}
	doc := &document{File: file, sites: make([]site, len(probes))}
	for i, probe := range probes {
		doc.sites[i].Probe = probe
		key := placeKey{doc.sites[i].identity(), probe.Namespace, probe.Source.Line}
		if queue := places[key]; len(queue) > 0 {
			doc.sites[i].place, places[key] = queue[0], queue[1:]
		}
	}
	return doc, nil
}

type placeKey struct {
	identity
	namespace string
	line      int
}

func placesIn(file *manifest.File) (map[placeKey][]place, error) {
	places := map[placeKey][]place{}
	for workload, err := range file.Workloads() {
		if err != nil {
			return nil, err
		}
		for _, pod := range workload.Pods {
			for list, container := range pod.Containers() {
				for _, role := range []targets.Role{targets.Startup, targets.Liveness, targets.Readiness} {
					if field, _ := container.Field(role.Field()); field.Value.Is(manifest.Map) {
						id := identity{workload.Kind, workload.Name, container.Get("name").Scalar(), role}
						key := placeKey{id, workload.Namespace, field.Key.Line}
						places[key] = append(places[key], place{&workload, pod, list, container, field})
					}
				}
			}
		}
	}
	return places, nil
}

// goals are those that leave every probe as it is.
func (d *document) goals() []goal {
	goals := make([]goal, len(d.sites))
	for i, site := range d.sites {
		goals[i].settings = site.Settings
	}
	return goals
}

// edited reads the manifest again after the edits. Probes that are the same text bring the same edit.
func (d *document) edited(edits []udiff.Edit) (*document, error) {
	if len(edits) == 0 {
		return d, nil
	}
	seen := map[udiff.Edit]bool{}
	edits = slices.DeleteFunc(edits, func(edit udiff.Edit) bool {
		again := seen[edit]
		seen[edit] = true
		return again
	})
	text, err := udiff.ApplyBytes(d.Text, edits)
	if err != nil {
		return nil, d.errUnsafe()
	}
	after, err := open(d.Name, text)
	if err != nil {
		return nil, d.errUnsafe()
	}
	return after, nil
}

func (d *document) errUnsafe() error {
	return fmt.Errorf("%s: the way the probe is written allows no edit that is sure to be right; change it by hand, or use -o patch", d.Name)
}
