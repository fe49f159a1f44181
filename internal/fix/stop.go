package fix

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/report"
)

const graceKey = "terminationGracePeriodSeconds"

// sleepPath leads from a container to the length of its preStop sleep.
var sleepPath = []string{"lifecycle", "preStop", "sleep", "seconds"}

func changesSleep(o *report.Rollout) bool {
	return o.Recommended.SleepSeconds != o.Settings.SleepSeconds
}

// planStop matches a rollout's advice with its container, by one of that container's probes. It has no id where there is no advice.
func planStop(doc *document, record *report.Record) (s adjustment, err error) {
	o := lo.FromPtr(record.Rollout)
	i := slices.IndexFunc(record.Probes, func(p report.Probe) bool { return p.Container == o.Container && p.Settings != nil })
	if o.Recommended == nil || i < 0 {
		return s, nil
	}
	probe := &record.Probes[i]
	s.id, s.stop = strings.TrimSuffix(probe.ID, string(probe.Role))+"stop", &o
	if s.site, err = newPlanner(doc, record).locate(probe, probe.Role); err != nil {
		return s, lo.Ternary(errors.Is(err, ErrNotFound), notFound(doc.Name, probe), err)
	}
	site := doc.sites[s.site]
	stop := site.Container.Stopping()
	now, hook := report.StopSettings{SleepSeconds: stop.SleepSeconds(), GraceSeconds: stop.GraceSeconds}, lo.FromPtr(stop.PreStop).Handler
	switch s.done = now == *o.Recommended; {
	case site.container == nil:
		return s, doc.errUnsafe()
	case !s.done && (now != o.Settings || hook != o.Hook):
		return s, fmt.Errorf("%s: the preStop hook or the grace period of container %s has changed since the run; run it again", site.Source, o.Container)
	}
	return s, nil
}

// withStop writes a rollout's advice, if the manifest is the one that it is for.
func (d *document) withStop(record *report.Record) (*document, error) {
	s, err := planStop(d, record)
	switch {
	case errors.Is(err, ErrNotFound), s.id == "", s.done:
		return d, nil
	case err != nil:
		return nil, err
	}
	site, to := d.sites[s.site], *s.stop.Recommended
	var edits []udiff.Edit
	if changesSleep(s.stop) {
		edits = append(edits, d.set(site, site.container, sleepPath, to.SleepSeconds))
	}
	if to.GraceSeconds != s.stop.Settings.GraceSeconds {
		edits = append(edits, d.set(site, site.pod.Spec, []string{graceKey}, to.GraceSeconds))
	}
	after, err := d.edited(edits)
	if err == nil {
		s, err = planStop(after, record)
	}
	// Each edit sets one value. More differ if an anchor has spread it.
	if err != nil || !s.done || len(lo.Without(after.values(), d.values()...)) != len(edits) || len(lo.Without(d.values(), after.values()...)) > len(edits) {
		return nil, fmt.Errorf("%s: the way the pod is written allows no edit of its stop that is sure to be right; change it by hand, or use -o patch", site.Source)
	}
	return after, nil
}

// set gives the number at a path under a mapping a value, and adds the keys that are missing.
func (d *document) set(s site, parent *manifest.Node, path []string, value int) udiff.Edit {
	field, stated := parent.Field(path[0])
	switch {
	case stated && len(path) == 1 && !field.Merged:
		return d.replaceValue(field, value)
	case stated && len(path) > 1 && len(field.Value.Fields) > 0:
		return d.set(s, field.Value, path[1:], value)
	case stated && len(path) > 1 && field.Value.Flow:
		return insert(field.Value.Offset+len(flowOpening.Find(d.Text[field.Value.Offset:])), strconv.Quote(path[1])+": "+toJSON(nested(path[2:], value), " "))
	}
	own := filter(parent.Fields, func(f manifest.Field) bool { return !f.Merged })
	if len(own) == 0 || stated && !field.Merged {
		return udiff.Edit{} // the check of the result refuses it
	}
	last := own[len(own)-1].Key
	if parent.Flow {
		space := d.spaceAfter(last)
		return insert(last.Offset, strconv.Quote(path[0])+":"+space+toJSON(nested(path[1:], value), space)+d.flowSeparator(last.Offset, last))
	}
	lines, _ := encode(nested(path, value), d.indentStep(s), false) // Keys and a number always encode.
	next := d.newline(last.Offset) + strings.Repeat(" ", d.column(last.Offset))
	text := strings.ReplaceAll(strings.TrimSuffix(lines, "\n"), "\n", next)
	// A pod's own setting reads best above its containers.
	if end, open := d.entryEnd(last.Offset); !open && parent != s.pod.Spec {
		return insert(end, next+text)
	}
	return insert(lo.Ternary(parent == s.pod.Spec, own[0].Key, last).Offset, text+next)
}

func nested(path []string, value int) *yaml.Node {
	node := number(value)
	for _, key := range slices.Backward(path) {
		node = mapping(entry{key, node})
	}
	return node
}

// values lists every scalar of the manifest, after its path.
func (d *document) values() (all []string) {
	var walk func(path string, node *manifest.Node)
	walk = func(path string, node *manifest.Node) {
		for _, field := range node.Fields {
			walk(path+"."+strconv.Quote(field.Key.Text), field.Value)
		}
		for i, item := range node.Items {
			walk(path+"."+strconv.Itoa(i), item)
		}
		if !node.Is(manifest.Map) && !node.Is(manifest.List) {
			all = append(all, path+"="+node.Text)
		}
	}
	count := 0
	for root, err := range d.Documents() {
		if count++; err == nil {
			walk(strconv.Itoa(count), root)
		}
	}
	return all
}
