package targets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"

	"github.com/probebench/probebench/internal/manifest"
)

const (
	maxProbes = 100_000
	// maxProblems keeps the report on one probe readable.
	maxProblems = 20
)

var errTooManyProbes = fmt.Errorf("the number of probes is %w of %d", manifest.ErrLimit, maxProbes)

// Parse lists the probes in a manifest, which is YAML or JSON with any number
// of documents. The name goes into each [Source] and error. A probe that the
// API server would reject is no error: it comes with its Problems.
func Parse(name string, data []byte) ([]Probe, error) {
	file, err := manifest.Decode(name, data)
	if err != nil {
		return nil, err
	}
	parsed, err := parseFile(file)
	if err != nil {
		return nil, err
	}
	for root := range file.Documents() {
		applyAutoscalers(parsed.probes, lo.FlatMap(objectsOf(root), func(object *manifest.Node, _ int) []autoscaler { return autoscalerOf(object) }))
	}
	return parsed.probes, nil
}

type parsedFile struct {
	probes, containers []Probe
	pods               []podTemplate
}

func parseFile(file *manifest.File) (parsed parsedFile, err error) {
	for workload, err := range file.Workloads() {
		if err != nil {
			return parsedFile{}, err
		}
		for _, pod := range workload.Pods {
			if err := (workloadReader{file.Name, workload}).readPod(pod, &parsed); err != nil {
				return parsedFile{}, err
			}
		}
	}
	return parsed, nil
}

type workloadReader struct {
	file string
	manifest.Workload
}

func (w workloadReader) readPod(pod manifest.Pod, into *parsedFile) error {
	var template podTemplate
	template.Labels = textsOf(pod.Labels)
	for list, node := range pod.Containers() {
		container := containerOf(node)
		owner := newOwner(list, container, podOf(pod.Spec))
		owner.CPULimit, owner.Process = node.Get("resources", "limits", "cpu").Scalar(), processOf(node, pod, owner)
		if into.probes = append(into.probes, w.container(owner, node)...); len(into.probes) > maxProbes {
			return fmt.Errorf("%s:%d: %w", w.file, node.Line, errTooManyProbes)
		}
		if list == manifest.Containers || owner.Sidecar {
			container.ReadinessProbe = lo.Ternary(w.holdsProbe(node.Get(Readiness.Field())), new(corev1.Probe), nil)
			template.Spec.Containers = append(template.Spec.Containers, *container)
			template.containers = append(template.containers, w.placed(Probe{Container: owner.Container}, node.Line))
		}
	}
	into.probes, into.containers = append(into.probes, w.misplaced(pod.Spec, owner{}, "on the pod")...), append(into.containers, template.containers...)
	if w.isWhole() {
		into.pods = append(into.pods, template)
	}
	return nil
}

func (w workloadReader) placed(probe Probe, line int) Probe {
	probe.Source, probe.Kind, probe.Namespace, probe.Workload, probe.Replicas = Source{w.file, line}, w.Kind, w.Namespace, w.Name, w.replicas()
	return probe
}

// isWhole is false for a kind whose operator lays its containers over those of its own.
func (w workloadReader) isWhole() bool {
	return w.BuiltIn() || w.isKnative() || w.Kind == "DeploymentConfig" || w.Kind == "Rollout"
}

func (w workloadReader) container(owner owner, node *manifest.Node) []Probe {
	for _, role := range roles {
		if w.holdsProbe(node.Get(role.Field())) {
			owner.Roles = append(owner.Roles, role)
		}
	}
	var probes, strays []Probe
	for _, field := range node.Entries() {
		key := field.Key.Text
		role, isProbe := roleOf(key)
		switch {
		case isProbe && w.holdsProbe(field.Value):
			probes = append(probes, w.probe(owner, role, field))
		case slices.Contains(probeKeys, key) && len(probes) > 0:
			w.addProblem(&probes[len(probes)-1], field.Key.Line,
				key+" stands on the container and would be dropped; indent it under the probe")
		default:
			strays = append(strays, w.misplaced(field.Value, owner, "under "+key)...)
			for _, item := range field.Value.Elements() {
				strays = append(strays, w.misplaced(item, owner, "under "+key)...)
			}
		}
	}
	slices.SortStableFunc(probes, func(a, b Probe) int {
		return cmp.Compare(slices.Index(roles, a.Role), slices.Index(roles, b.Role))
	})
	return append(probes, strays...)
}

// misplaced finds the probes that a slip of the indentation has put into a node that is no container.
func (w workloadReader) misplaced(node *manifest.Node, owner owner, where string) []Probe {
	if !w.BuiltIn() {
		return nil
	}
	var probes []Probe
	for _, role := range roles {
		if field, _ := node.Field(role.Field()); field.Value.Is(manifest.Map) {
			probe := w.probe(owner, role, field)
			w.addProblem(&probe, field.Key.Line,
				fmt.Sprintf("%s stands %s and would be dropped; it belongs beside the container's name", role.Field(), where))
			probes = append(probes, probe)
		}
	}
	return probes
}

var roleKeys = []string{Startup.Field(), Liveness.Field(), Readiness.Field()}

// roleOf also knows a misspelt key.
func roleOf(key string) (Role, bool) {
	if len(key) < len("startupPro") {
		return "", false
	}
	name, found := strings.CutSuffix(closest(key, roleKeys), "Probe")
	return Role(name), found
}

func (w workloadReader) holdsProbe(node *manifest.Node) bool {
	if node.Is(manifest.Null) || node.Get("$patch").Scalar() == "delete" {
		return false
	}
	if w.isWhole() {
		return true
	}
	// Operators take timings without a handler, and lay them over a probe of their own.
	return slices.ContainsFunc(handlerKeys, func(key string) bool { return node.Get(key) != nil })
}

func (w workloadReader) probe(owner owner, role Role, field manifest.Field) Probe {
	d := decoder{lines: map[string]int{}, unread: map[string]bool{}}
	spec := d.probe(field.Value)
	if w.isKnative() {
		applyKnativeDefaults(spec, role, owner.ports)
	}
	probe, found := owner.probe(role, spec)
	if w.isKnative() && role == Readiness && spec.PeriodSeconds == 0 {
		probe.TryTimeout = knativeTryTimeout
	}
	probe = w.placed(probe, field.Key.Line)
	probe.Partial = !w.isWhole()

	if key := field.Key.Text; key != role.Field() {
		w.addProblem(&probe, field.Key.Line,
			fmt.Sprintf("%s is not a known field, so the whole probe would be dropped; did you mean %s?", key, role.Field()))
	}
	for _, path := range append(d.repeated, lo.Ternary(field.Repeats, []string{""}, nil)...) {
		repeat := fault{path, "is set twice, to the same value"}
		probe.Repeats = append(probe.Repeats, Problem{Source{w.file, cmp.Or(d.lineOf(path), field.Key.Line)}, repeat.describe(role)})
	}
	if field.Replaces != 0 && !field.Repeats {
		w.addProblem(&probe, field.Key.Line,
			fmt.Sprintf("%s is set twice; the one on line %d is dropped", role.Field(), field.Replaces))
	}
	for _, fault := range slices.Concat(d.faults, slices.DeleteFunc(found, d.follows)) {
		w.addProblem(&probe, cmp.Or(d.lineOf(fault.path), field.Key.Line), fault.describe(role))
	}
	return probe
}

func (w workloadReader) addProblem(probe *Probe, line int, message string) {
	problem := Problem{Source{w.file, line}, message}
	if len(probe.Problems) < maxProblems && !slices.Contains(probe.Problems, problem) {
		probe.Problems = append(probe.Problems, problem)
	}
}

// podOf reads what a pod's containers inherit.
func podOf(spec *manifest.Node) *corev1.PodSpec {
	pod := &corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicy(spec.Get("restartPolicy").Scalar()), HostPID: spec.Get("hostPID").Scalar() == "true",
		ShareProcessNamespace: new(spec.Get("shareProcessNamespace").Scalar() == "true"),
	}
	if grace, isNumber := spec.Get("terminationGracePeriodSeconds").Int32(); isNumber {
		pod.TerminationGracePeriodSeconds = new(int64(grace))
	}
	return pod
}

// containerOf reads what probes depend on. Faults in these fields are other linters' business.
func containerOf(node *manifest.Node) *corev1.Container {
	container := &corev1.Container{
		Name:          node.Get("name").Scalar(),
		RestartPolicy: new(corev1.ContainerRestartPolicy(node.Get("restartPolicy").Scalar())),
		Lifecycle:     lifecycleOf(node.Get("lifecycle")),
	}
	for _, port := range node.Get("ports").Elements() {
		number, _ := port.Get("containerPort").Int32()
		container.Ports = append(container.Ports, corev1.ContainerPort{Name: port.Get("name").Scalar(), ContainerPort: number})
	}
	for _, entry := range node.Get("env").Elements() {
		variable := corev1.EnvVar{Name: entry.Get("name").Scalar(), Value: entry.Get("value").Scalar()}
		if path := entry.Get("valueFrom", "fieldRef", "fieldPath"); path != nil {
			variable.ValueFrom = &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path.Scalar()}}
		}
		container.Env = append(container.Env, variable)
	}
	return container
}
