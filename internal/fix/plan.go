package fix

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// adjustment is a piece of advice, matched with a probe of the manifest.
type adjustment struct {
	id string
	// site indexes the probe to change or, if the adjustment adds a startup probe, the liveness probe beside it.
	site     int
	adds     bool
	from, to targets.Settings
	// absent says that the site is a probe which the container did not have in the run.
	absent bool
	// done says that the manifest follows the advice already.
	done bool
	// stop is set if the advice is on how the probe's container stops, and not on the probe.
	stop *report.Rollout
}

type planner struct {
	doc       *document
	sites     map[identity][]int
	recorded  map[identity][]*report.Probe
	workloads map[workloadKey]bool
}

type workloadKey struct{ kind, namespace, name string }

func identityOf(p *report.Probe) identity { return identity{p.Kind, p.Workload, p.Container, p.Role} }

func newPlanner(doc *document, record *report.Record) planner {
	p := planner{doc, map[identity][]int{}, map[identity][]*report.Probe{}, map[workloadKey]bool{}}
	for i, site := range doc.sites {
		p.sites[site.identity()] = append(p.sites[site.identity()], i)
		p.workloads[workloadKey{site.Kind, site.Namespace, site.Workload}] = true
	}
	for i := range record.Probes {
		probe := &record.Probes[i]
		p.recorded[identityOf(probe)] = append(p.recorded[identityOf(probe)], probe)
	}
	return p
}

// plan also lists the probes with advice whose workloads the manifest does not have.
func plan(doc *document, record *report.Record) (adjustments []adjustment, missing []string, err error) {
	p := newPlanner(doc, record)
	var advised []*report.Probe
	for i := range record.Probes {
		probe := &record.Probes[i]
		if probe.Assessment != nil && (probe.Action == report.Change || probe.Action == report.Add) {
			advised = append(advised, probe)
		}
	}
	for _, probe := range advised {
		adjustment, err := p.adjustment(probe)
		switch {
		case errors.Is(err, ErrNotFound):
			missing = append(missing, probe.ID)
		case err != nil:
			return nil, nil, err
		default:
			adjustments = append(adjustments, adjustment)
		}
	}
	if len(adjustments) == 0 && len(advised) > 0 {
		return nil, nil, notFound(doc.Name, advised[0])
	}
	return adjustments, missing, checkAgreement(doc, adjustments)
}

func notFound(name string, first *report.Probe) error {
	switch {
	case first.Kind == targets.KindURL:
		return fmt.Errorf("%s: %w: the run was of a URL; run it again with -f %[1]s", name, ErrNotFound)
	case first.Namespace != "":
		return fmt.Errorf("%s: %w, such as %s in namespace %s", name, ErrNotFound, first.ID, first.Namespace)
	}
	return fmt.Errorf("%s: %w, such as %s", name, ErrNotFound, first.ID)
}

// checkAgreement is for a manifest that was run in several namespaces.
func checkAgreement(doc *document, adjustments []adjustment) error {
	type place struct {
		site int
		adds bool
	}
	first := map[place]adjustment{}
	for _, adjustment := range adjustments {
		if other, seen := first[place{adjustment.site, adjustment.adds}]; seen && other.to != adjustment.to {
			return fmt.Errorf("%s: the run has different advice for %s and %s, which both match this probe; run one of them alone",
				doc.sites[adjustment.site].Source, other.id, adjustment.id)
		}
		first[place{adjustment.site, adjustment.adds}] = adjustment
	}
	return nil
}

func (p planner) adjustment(probe *report.Probe) (adjustment, error) {
	s := adjustment{id: probe.ID, adds: probe.Action == report.Add && !probe.Absent, absent: probe.Absent, from: targets.DefaultSettings()}
	declared := lo.Ternary(probe.Absent, probe.Recommended, cmp.Or(probe.Declared, probe.Settings))
	if probe.Recommended == nil || s.adds && probe.Role != targets.Startup || !s.adds && declared == nil {
		return s, fmt.Errorf("the record's advice for %s is incomplete", probe.ID)
	}
	if err := probe.Recommended.Validate(probe.Role); err != nil {
		return s, fmt.Errorf("the record's advice for %s is invalid: %w", probe.ID, err)
	}
	s.to = *probe.Recommended
	role := probe.Role
	if s.adds {
		role = targets.Liveness
	}
	var err error
	if s.site, err = p.locate(probe, role); err != nil {
		return s, err
	}
	site := p.doc.sites[s.site]
	if len(site.Problems) > 0 {
		return s, fmt.Errorf("%s: correct this first: %s", site.Problems[0].Source, site.Problems[0].Message)
	}
	if site.field.Key == nil {
		return s, p.doc.errUnsafe()
	}
	differences := requestDifferences(probe, site.Request)
	if s.adds {
		if s.done = p.hasStartup(s.site, s.to); !s.done && slices.Contains(site.Container.Roles, targets.Startup) {
			differences = append(differences, "the container now has a startupProbe other than the recommended one")
		}
	} else {
		s.from, s.done = *declared, site.Settings == s.to
		if !s.done {
			differences = append(differences, settingDifferences(s.from, site.Settings)...)
		}
	}
	if len(differences) > 0 {
		return s, fmt.Errorf("%s: %s has changed since the run (%s); run it again",
			site.Source, site.ID(), strings.Join(differences, "; "))
	}
	return s, nil
}

// hasStartup relies on a container's startup probe being listed just before its liveness probe.
func (p planner) hasStartup(liveness int, want targets.Settings) bool {
	if liveness == 0 {
		return false
	}
	startup, live := p.doc.sites[liveness-1], p.doc.sites[liveness]
	return startup.container == live.container && startup.Role == targets.Startup &&
		startup.Settings == want && startup.Request.Fingerprint() == live.Request.Fingerprint()
}

// locate finds the probe with that role in the recorded probe's container.
func (p planner) locate(probe *report.Probe, role targets.Role) (int, error) {
	// A base and its overlay have workloads of the same name.
	namesakes := filter(p.recorded[identityOf(probe)], func(other *report.Probe) bool { return other.Namespace == probe.Namespace })
	if here := filter(namesakes, p.readFromHere); len(here) > 0 {
		namesakes = here
	}
	if !slices.Contains(namesakes, probe) {
		return 0, ErrNotFound
	}
	namespace := probe.Namespace
	if !p.workloads[workloadKey{probe.Kind, namespace, probe.Workload}] {
		namespace = ""
	}
	candidates := filter(p.sites[identity{probe.Kind, probe.Workload, probe.Container, role}],
		func(i int) bool { return p.doc.sites[i].Namespace == namespace })
	switch len(candidates) {
	case 0:
		if !p.workloads[workloadKey{probe.Kind, namespace, probe.Workload}] {
			return 0, ErrNotFound
		}
		return 0, fmt.Errorf("%s: %s %s has no %s on a container %q, as it had in the run; run it again",
			p.doc.Name, probe.Kind, probe.Workload, role.Field(), probe.Container)
	case 1:
		return candidates[0], nil
	case len(namesakes):
		return candidates[slices.Index(namesakes, probe)], nil
	}
	return 0, fmt.Errorf("%s: cannot tell whether %s is this probe or the one on line %d; give the workloads different names",
		p.doc.sites[candidates[0]].Source, probe.ID, p.doc.sites[candidates[1]].Source.Line)
}

func (p planner) readFromHere(probe *report.Probe) bool {
	file := strings.TrimSuffix(strings.TrimRight(probe.Source, "0123456789"), ":")
	recorded, _ := filepath.Abs(file)
	given, _ := filepath.Abs(p.doc.Name)
	return file != "" && recorded == given
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func settingDifferences(then, now targets.Settings) []string {
	var differences []string
	old := settingsOf(then)
	for i, setting := range settingsOf(now) {
		if setting != old[i] {
			differences = append(differences, fmt.Sprintf("%s was %d and is %d", setting.key, old[i].value, setting.value))
		}
	}
	return differences
}

func requestDifferences(then *report.Probe, now targets.Request) []string {
	switch {
	case then.Fingerprint == "" || then.Fingerprint == now.Fingerprint():
		return nil
	case then.Handler != now.Handler:
		return []string{fmt.Sprintf("the handler was %s and is %s", then.Handler, now.Handler)}
	case now.Handler == targets.Exec:
		return []string{"the command differs"}
	case then.Port != now.Port:
		return []string{fmt.Sprintf("the port was %d and is %d", then.Port, now.Port)}
	case then.Path != now.Path:
		return []string{fmt.Sprintf("the path was %q and is %q", then.Path, now.Path)}
	case then.Service != now.Service:
		return []string{fmt.Sprintf("the service was %q and is %q", then.Service, now.Service)}
	}
	return []string{"the scheme, protocol, host or headers differ"}
}
