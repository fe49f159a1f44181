package fix

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/report"
)

const graceKey = "terminationGracePeriodSeconds"

// sleepPath leads from a container to the length of its preStop sleep.
var sleepPath = []string{"lifecycle", "preStop", "sleep", "seconds"}

func changesSleep(o *report.Rollout) bool {
	return o.Recommended.SleepSeconds != o.Settings.SleepSeconds
}

func changesGrace(o *report.Rollout) bool {
	return o.Recommended.GraceSeconds != o.Settings.GraceSeconds
}

// planStop matches a rollout's advice with its container, by one of that container's probes. It has no id where there is no advice.
func planStop(doc *document, record *report.Record) (s adjustment, err error) {
	o := lo.FromPtr(record.Rollout)
	i := slices.IndexFunc(record.Probes, func(p report.Probe) bool {
		return p.Container == o.Container && p.Settings != nil && (!p.Absent || p.Assessment != nil && p.Recommended != nil)
	})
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
	var edits [][]udiff.Edit
	if changesSleep(s.stop) {
		edits = append(edits, d.put(site.container, assignment{path: sleepPath, value: number(to.SleepSeconds)}, d.indentStep(site)))
	}
	if changesGrace(s.stop) {
		// A pod's own setting reads best above its containers.
		edits = append(edits, d.put(site.pod.Spec, assignment{[]string{graceKey}, number(to.GraceSeconds), true}, d.indentStep(site)))
	}
	after, err := d.edited(slices.Concat(edits...))
	if err == nil {
		s, err = planStop(after, record)
	}
	// Each edit sets one value. More differ if an anchor has spread it.
	if err != nil || !s.done || len(differences(d.values(), after.values())) != len(edits) {
		return nil, fmt.Errorf("%s: the way the pod is written allows no edit of its stop that is sure to be right; change it by hand, or use -o patch", site.Source)
	}
	return after, nil
}

func nested(path []string, value int) *yaml.Node {
	return assignment{path: path, value: number(value)}.nested()
}
