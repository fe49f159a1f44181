package experiment

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/internal/words"
	"github.com/probebench/probebench/targets"
)

func (t Targets) validateProposal() error {
	switch {
	case t.HealthPath != "" && !t.Propose:
		return errors.New("--health-path needs --propose")
	case t.Propose && t.Overrides != Overrides{}:
		return errors.New("--propose works out every setting of all three probes, so it cannot go with --role or an override such as --timeout-seconds")
	case t.Propose && len(t.Headers) > 0:
		return errors.New("--propose cannot go with --probe-header, since fix would write the probes without that header; give one probe its httpHeaders in the manifest, and the others copy them")
	}
	return nil
}

// absentProbes are the liveness and readiness probes that the containers lack. They are sent like the others, so that they can be proposed.
func (t Targets) absentProbes(declared []targets.Probe, namespace string) (absent []targets.Probe, err error) {
	containers := lo.PartitionBy(declared, func(p targets.Probe) [3]string { return [3]string{p.Namespace, p.Workload, p.Container.Name} })
	if len(declared) == 0 {
		bare, err := t.pickContainer(namespace)
		if err != nil {
			return nil, err
		}
		containers = [][]targets.Probe{{bare}}
	}
	for _, own := range containers {
		for _, role := range lo.Without([]targets.Role{targets.Liveness, targets.Readiness}, lo.Map(own, func(p targets.Probe, _ int) targets.Role { return p.Role })...) {
			probe := own[len(own)-1]
			probe.Role, probe.Settings, probe.TimeoutDefaulted, probe.Repeats = role, targets.DefaultSettings(), false, nil
			// Its samples must not be cut off, nor the run ended early, by a timeout that nobody chose.
			probe.Settings.TimeoutSeconds = 2
			if t.HealthPath != "" {
				if probe.Request, err = healthRequest(t.HealthPath, probe); err != nil {
					return nil, fmt.Errorf("--health-path: %w", err)
				}
			}
			absent = append(absent, probe)
		}
	}
	return absent, nil
}

func (t Targets) pickContainer(namespace string) (targets.Probe, error) {
	picked := lo.Filter(t.Containers, func(c targets.Probe, _ int) bool {
		return (t.Container == "" || c.Container.Name == t.Container) && (namespace == "" || c.Namespace == "" || c.Namespace == namespace) &&
			(len(t.Names) == 0 || slices.ContainsFunc(t.Names, func(ref string) bool { return cluster.Names(ref, c) }))
	})
	switch {
	case t.isLive():
		return targets.Probe{}, errors.New("a live workload without any probe cannot be measured; give its manifest with -f, beside --run-image, a command or your own port-forward")
	case t.HealthPath == "":
		return targets.Probe{}, errors.New("no container there has a probe, so --propose needs --health-path /path")
	case len(picked) != 1:
		names := lo.Map(lo.Ternary(len(picked) == 0, t.Containers, picked), func(c targets.Probe, _ int) string {
			return strings.ToLower(c.Kind) + "/" + c.Workload + " -c " + c.Container.Name
		})
		return targets.Probe{}, errors.New(words.Indented("--propose is for one container; pick it as one of:", names))
	}
	return picked[0], nil
}

// healthRequest takes its port from the path, or else from the container's other probe, or from the ports that it declares.
func healthRequest(path string, beside targets.Probe) (targets.Request, error) {
	endpoint, err := load.ParseEndpoint(path)
	if err != nil || endpoint.Host != "" || endpoint.Method != "" {
		return targets.Request{}, errors.New("write it as /path or :8080/path")
	}
	request := targets.Request{Handler: targets.HTTPGet, Path: endpoint.Path, Port: endpoint.Port}
	if other := beside.Request; other.Handler == targets.HTTPGet && (request.Port == 0 || request.Port == other.Port) {
		request.Port, request.TLS, request.Host = other.Port, other.TLS, lo.Ternary(beside.Kind == targets.KindURL, other.Host, "")
	}
	if ports := lo.FromPtr(beside.Container.Process).Ports; request.Port == 0 {
		request.Port = lo.Ternary(len(ports) == 1, lo.FirstOrEmpty(lo.Values(ports)), ports["http"])
	}
	if request.Port == 0 {
		return request, fmt.Errorf("the container has no one port to send it to; name it, as in :8080%s", endpoint.Path)
	}
	return request, nil
}
