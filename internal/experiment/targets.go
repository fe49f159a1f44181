package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/targets"
)

// Targets say which probes an experiment is about.
type Targets struct {
	// Names are URLs, or workloads as TYPE/NAME.
	Names []string
	// FromFiles says that the workloads are those of Manifests, which has the probes of the files, and not live ones.
	FromFiles bool
	Manifests []targets.Probe
	// These are the rest of what the files hold.
	Containers          []targets.Probe     `json:",omitempty"`
	Unguarded           []targets.Unguarded `json:"-"`
	Unread              []targets.Unread    `json:"-"`
	Selector, Container string
	// Propose adds the probes that a container lacks, with a request for HealthPath if there is one.
	Propose    bool   `json:",omitempty"`
	HealthPath string `json:",omitempty"`
	// Wide stands for every workload of the namespace, or of all with AllNamespaces. Only audit and lint take those.
	Wide, AllNamespaces bool `json:"-"`
	// Headers are set on HTTP probes.
	Headers []string
	Overrides
}

// IsURL tells a URL from TYPE/NAME.
func IsURL(name string) bool { return strings.Contains(name, "://") }

func (t Targets) isLive() bool { return !t.FromFiles && !slices.ContainsFunc(t.Names, IsURL) }

func (t Targets) query() cluster.Query { return cluster.Query{Refs: t.Names, Selector: t.Selector} }

func (t Targets) validate() error {
	for _, target := range t.Names {
		kind, name, _ := strings.Cut(target, "/")
		switch {
		case IsURL(target):
		case slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(strings.ToLower(target))), target == "-", strings.HasPrefix(target, "."):
			return fmt.Errorf("%s looks like a manifest; write -f %s", target, target)
		case strings.Contains(kind, ":"):
			return fmt.Errorf("%q has no scheme; write http://, https://, tcp:// or grpc:// before it", target)
		case kind == "" || name == "" || strings.Contains(name, "/"):
			return fmt.Errorf("%q is neither a URL nor TYPE/NAME, such as deploy/api", target)
		}
	}
	switch urls := lo.CountBy(t.Names, IsURL); {
	case t.AllNamespaces && (len(t.Names) > 0 || t.FromFiles):
		return errors.New("-A stands for every live workload, so it cannot go with a name or with -f; -l picks some")
	case len(t.Names) == 0 && !t.FromFiles && t.Selector == "" && !t.Wide:
		return errors.New("no target: give -f FILE, a URL, or a live TYPE/NAME such as deploy/api")
	case urls > 0 && (urls < len(t.Names) || t.FromFiles || t.Selector != ""):
		return errors.New("give either URLs or workloads as targets, not both")
	case t.FromFiles && t.Selector != "":
		return errors.New("-l picks a live pod; beside -f, pick a workload with TYPE/NAME")
	}
	_, err := t.role()
	return cmp.Or(err, t.validateProposal(), lo.Ternary(t.isLive(), t.query().Validate(), nil))
}

// selection is the probes that the targets name.
type selection struct {
	// declared are the probes as their targets have them, and probes the same with the overrides.
	declared, probes []targets.Probe
	// siblings are the other probes of the same workloads, which -c or --role left out.
	siblings []targets.Probe
	// pod is set where they come from one live workload that has a running pod.
	pod *cluster.Pod
	// survey has the live workloads of a command that sends nothing.
	survey *cluster.Survey
}

// lookupError says that the targets could not be read from a cluster.
type lookupError struct{ error }

func (e lookupError) Unwrap() error { return e.error }

// selectProbes reads the targets of a valid spec. It sends no probe. Probes
// that are toSend must be those of one app, and of a live workload's running pod.
func (s Spec) selectProbes(ctx context.Context, toSend bool) (selected selection, err error) {
	t := s.Targets
	role, _ := t.role()
	var all []targets.Probe
	switch {
	case t.FromFiles:
		all, err = t.pickFromFiles(s.Site.Namespace)
	case t.isLive():
		if all, err = s.findLive(ctx, toSend, &selected); err != nil {
			err = lookupError{err}
		}
	default:
		all, err = lo.MapErr(t.Names, func(url string, _ int) (targets.Probe, error) {
			probe, err := targets.ParseURL(url)
			probe.Role = cmp.Or(role, probe.Role)
			probe.Container.Roles = []targets.Role{probe.Role}
			return probe, err
		})
	}
	selected.declared, selected.siblings = lo.FilterReject(all, func(p targets.Probe, _ int) bool {
		return (t.Container == "" || p.Container.Name == t.Container) && (role == "" || p.Role == role)
	})
	if t.Propose && err == nil {
		var absent []targets.Probe
		absent, err = t.absentProbes(selected.declared, s.Site.Namespace)
		selected.declared = append(selected.declared, absent...)
	}
	_, notANumber := strconv.Atoi(t.Container)
	switch workloads := workloadsOf(selected.declared); {
	case err != nil:
	case len(workloads) == 0 && len(all) > 0 && notANumber == nil:
		err = fmt.Errorf("-c names a container, as in kubectl; for %s clients, use --concurrency %[1]s", t.Container)
	case len(workloads) == 0 && len(all) > 0:
		err = errors.New(words.Indented("no probe fits -c and --role. There are:", lo.Map(all, func(p targets.Probe, _ int) string { return p.ID() })))
	case toSend && len(workloads) == 0:
		err = errors.New("nothing to probe: no container there has a liveness, readiness or startup probe; run --propose --health-path /path works them out")
	case toSend && (len(workloads) > 1 && all[0].Kind != targets.KindURL || t.isLive() && selected.pod == nil):
		err = errors.New(words.Indented("several workloads have probes; add one of these to pick it:", workloads))
	case toSend && len(selected.declared) > mostProbes:
		err = fmt.Errorf("%d probes are more than the limit of %d; pick some with -c or --role", len(selected.declared), mostProbes)
	default:
		selected.probes, err = t.override(selected.declared)
	}
	return selected, err
}

func (t Targets) pickFromFiles(namespace string) ([]targets.Probe, error) {
	picked := lo.Filter(t.Manifests, func(p targets.Probe, _ int) bool {
		return (namespace == "" || p.Namespace == "" || p.Namespace == namespace) &&
			(len(t.Names) == 0 || slices.ContainsFunc(t.Names, func(ref string) bool { return cluster.Names(ref, p) }))
	})
	if t.Propose {
		return picked, nil
	}
	held := words.Indented(". They hold:", workloadsOf(t.Manifests))
	for _, ref := range t.Names {
		if !slices.ContainsFunc(picked, func(p targets.Probe) bool { return cluster.Names(ref, p) }) {
			return nil, fmt.Errorf("the files hold no workload %s with a probe%s", ref, held)
		}
	}
	if len(picked) == 0 && len(t.Manifests) > 0 {
		return nil, fmt.Errorf("the files hold no probe in namespace %q%s", namespace, held)
	}
	return picked, nil
}

// findLive gives the probes of the pod that they are to be sent to, or else those of the workloads' templates.
func (s Spec) findLive(ctx context.Context, toSend bool, into *selection) (_ []targets.Probe, err error) {
	if s.Site.Snapshot != nil {
		into.pod, err = s.Site.Snapshot.Restore()
		return into.pod.Probes(), err
	}
	if into.survey, err = s.surveyLive(ctx); err != nil {
		return nil, err
	}
	workloads := lo.Filter(into.survey.Workloads, func(w *cluster.Workload, _ int) bool { return len(w.Declared()) > 0 })
	declared := lo.FlatMap(workloads, func(w *cluster.Workload, _ int) []targets.Probe { return w.Declared() })
	if len(workloads) != 1 || s.Targets.Wide {
		return declared, nil
	}
	switch into.pod, err = workloads[0].Choose(s.Site.JobPod); {
	case !toSend:
		return declared, nil
	case err != nil:
		return nil, err
	default:
		return into.pod.Probes(), nil
	}
}

func (s Spec) surveyLive(ctx context.Context) (*cluster.Survey, error) {
	client, err := s.Site.Client()
	switch t := s.Targets; {
	case err != nil:
		return nil, err
	case t.Wide:
		return cluster.SurveyAll(ctx, client.In(lo.Ternary(t.AllNamespaces, "", client.Namespace)), t.Selector)
	}
	workloads, err := cluster.Find(ctx, client, s.Targets.query())
	return cluster.SurveyOf(client, workloads), err
}

func workloadsOf(probes []targets.Probe) []string {
	return lo.Uniq(lo.Map(probes, func(p targets.Probe, _ int) string {
		return strings.ToLower(p.Kind) + "/" + p.Workload + lo.Ternary(p.Namespace == "", "", " -n "+p.Namespace)
	}))
}
