package fix

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// Patch writes the advice as a patch for kubectl patch, under a
// comment that says how to apply it. It is a strategic merge patch with a
// document for each workload. For a custom kind, whose container list such a
// patch would replace, it is a JSON patch. It is empty where there is no advice.
//
// Advice that the manifest follows already is in it too: the cluster may not.
func Patch(name string, data []byte, record *report.Record) ([]byte, error) {
	doc, groups, err := planPatches(name, data, record)
	if err != nil {
		return nil, err
	}
	patches, err := lo.MapErr(groups, func(group []adjustment, _ int) (string, error) { return doc.patch(group, len(groups) == 1) })
	if len(patches) > 1 {
		patches[0] = "# For kubectl, save each document as a file of its own.\n" + patches[0]
	}
	return []byte(strings.Join(patches, "---\n")), err
}

// planPatches groups the advice by workload.
func planPatches(name string, data []byte, record *report.Record) (doc *document, groups [][]adjustment, err error) {
	var added []string
	if doc, err = open(name, data); err == nil {
		doc, added, err = doc.withAbsent(record)
	}
	if err != nil {
		return nil, nil, err
	}
	adjustments, _, err := plan(doc, record)
	if err != nil {
		return nil, nil, err
	}
	for i, a := range adjustments {
		adjustments[i].done = a.done && !slices.Contains(added, a.id)
	}
	if stop, err := planStop(doc, record); err == nil && stop.id != "" {
		adjustments = append(adjustments, stop)
	} else if err != nil && (len(adjustments) == 0 || !errors.Is(err, ErrNotFound)) {
		return nil, nil, err
	}
	return doc, lo.PartitionBy(adjustments, func(s adjustment) *manifest.Workload { return doc.sites[s.site].workload }), nil
}

// patch is for the adjustments of one workload.
func (d *document) patch(adjustments []adjustment, alone bool) (string, error) {
	first := d.sites[adjustments[0].site]
	patch, err := d.patchOf(adjustments, first.Workload, first.Namespace)
	usage := fmt.Sprintf("# kubectl patch %s %q", strings.ToLower(first.Kind), first.Workload)
	if first.Namespace != "" {
		usage += fmt.Sprintf(" -n %q", first.Namespace)
	}
	switch {
	case err != nil:
		return "", err
	case first.Kind == "Pod" || first.Kind == "Job":
		usage = fmt.Sprintf("# A live %s's probes cannot be changed: use this with kustomize or kubectl patch --local.\n", first.Kind)
	case first.workload.BuiltIn():
		usage += " --patch-file FILE\n"
	case alone:
		usage += " --type json --patch-file FILE\n"
	default:
		return "", fmt.Errorf("%s: a merge patch would replace the container list of a %s, and a JSON patch can be for one workload only; "+
			"run %s alone, or use the diff or --write", first.Source, first.Kind, first.Workload)
	}
	body, err := encode(patch, 2, false)
	return usage + body, err
}

func (d *document) patchOf(adjustments []adjustment, name, namespace string) (*yaml.Node, error) {
	switch first := d.sites[adjustments[0].site]; {
	case slices.ContainsFunc(adjustments, func(s adjustment) bool { return d.sites[s.site].pod.Path == nil }):
		return nil, fmt.Errorf("%s: this %s keeps its pod templates in a list, which a patch cannot safely pick from; use the diff or --write",
			first.Source, first.Kind)
	case first.workload.BuiltIn():
		return d.mergePatch(adjustments, name, namespace), nil
	}
	return d.jsonPatch(adjustments), nil
}

// added is the whole probe that an adjustment adds, if it adds one.
func (d *document) added(a adjustment) (probe entry, adds bool) {
	s := d.sites[a.site]
	if !a.adds && !a.absent {
		return probe, false
	}
	return entry{lo.Ternary(a.adds, targets.Startup, s.Role).Field(), d.wholeProbe(s, a.to, asApplied)}, true
}

func (d *document) mergePatch(adjustments []adjustment, name, namespace string) *yaml.Node {
	var lists []entry
	for _, ofList := range lo.PartitionBy(adjustments, func(s adjustment) string { return d.sites[s.site].list }) {
		containers := sequence()
		for _, ofContainer := range lo.PartitionBy(ofList, func(s adjustment) *manifest.Node { return d.sites[s.site].container }) {
			containers.Content = append(containers.Content, d.containerPatch(ofContainer))
		}
		lists = append(lists, entry{d.sites[ofList[0].site].list, containers})
	}
	if last := adjustments[len(adjustments)-1]; last.stop != nil && changesGrace(last.stop) {
		lists = append(lists, entry{graceKey, number(last.stop.Recommended.GraceSeconds)})
	}
	first := d.sites[adjustments[0].site]
	spec := mapping(lists...)
	for _, key := range slices.Backward(first.pod.Path[1:]) {
		spec = mapping(entry{key, spec})
	}
	metadata := []entry{{"name", text(name)}}
	if namespace != "" {
		metadata = append(metadata, entry{"namespace", text(namespace)})
	}
	return mapping(
		entry{"apiVersion", text(first.workload.APIVersion)}, entry{"kind", text(first.Kind)},
		entry{"metadata", mapping(metadata...)}, entry{first.pod.Path[0], spec})
}

func (d *document) containerPatch(adjustments []adjustment) *yaml.Node {
	entries := []entry{{"name", text(d.sites[adjustments[0].site].Container.Name)}}
	for _, adjustment := range adjustments {
		site := d.sites[adjustment.site]
		if stop := adjustment.stop; stop != nil {
			if changesSleep(stop) {
				entries = append(entries, entry{sleepPath[0], nested(sleepPath[1:], stop.Recommended.SleepSeconds)})
			}
			continue
		}
		probe, adds := d.added(adjustment)
		if !adds {
			probe = entry{site.Role.Field(), mapping(settingEntries(changesAt(site, adjustment.from, adjustment.to))...)}
		}
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.key == probe.key }) {
			entries = append(entries, probe)
		}
	}
	return mapping(entries...)
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func containerPointer(s site) string {
	var pointer strings.Builder
	for _, key := range s.pod.Path {
		pointer.WriteString("/" + pointerEscaper.Replace(key))
	}
	fmt.Fprintf(&pointer, "/%s/%d", s.list, slices.Index(s.pod.Spec.Get(s.list).Items, s.container))
	return pointer.String()
}

func (d *document) jsonPatch(adjustments []adjustment) *yaml.Node {
	patch := sequence()
	add := func(op, pointer string, value *yaml.Node) {
		patch.Content = append(patch.Content, mapping(entry{"op", text(op)}, entry{"path", text(pointer)}, entry{"value", value}))
	}
	for _, adjustment := range adjustments {
		site := d.sites[adjustment.site]
		container := containerPointer(site) + "/"
		// The path goes by position, so the patch has to fail where the containers are in another order.
		if site.Container.Name != "" {
			add("test", container+"name", text(site.Container.Name))
		}
		if stop := adjustment.stop; stop != nil {
			if changesGrace(stop) {
				add("add", path.Join(container, "../..", graceKey), number(stop.Recommended.GraceSeconds))
			}
			if depth := lo.Ternary(site.container.Get(sleepPath[0]).Is(manifest.Map), 2, 1); changesSleep(stop) {
				add("add", container+path.Join(sleepPath[:depth]...), nested(sleepPath[depth:], stop.Recommended.SleepSeconds))
			}
			continue
		}
		if probe, adds := d.added(adjustment); adds {
			add("add", container+probe.key, probe.value)
			continue
		}
		for _, change := range changesAt(site, adjustment.from, adjustment.to) {
			add("add", container+site.Role.Field()+"/"+change.key, number(change.value))
		}
	}
	return patch
}
