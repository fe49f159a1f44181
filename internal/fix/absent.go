package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"

	"github.com/probebench/probebench/internal/manifest"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// withAbsent adds the liveness and readiness probes that a run proposed, and lists their IDs. It passes over those that are there by now.
func (d *document) withAbsent(record *report.Record) (_ *document, added []string, err error) {
	for i := range record.Probes {
		p := &record.Probes[i]
		if !p.Absent || p.Assessment == nil || p.Recommended == nil {
			continue
		}
		at, found := d.containerOf(p)
		if !found || !at.container.Get(p.Role.Field()).Is(manifest.Null) && len(at.container.Get(p.Role.Field()).Fields) > 0 {
			continue
		}
		handler, err := d.handlerFor(p, at.container)
		if err != nil {
			return nil, nil, err
		}
		a := assignment{path: []string{p.Role.Field()}, value: probeNode(handler, *p.Recommended)}
		after, err := d.edited(d.put(at.container, a, d.indentStep(site{place: at})))
		// An anchor on the container would spread the new probe.
		if err != nil || len(after.sites) != len(d.sites)+1 ||
			!lo.EveryBy(differences(d.values(), after.values()), func(path string) bool { return strings.Contains(path, pathText(a.path...)) }) {
			return nil, nil, d.errUnsafe()
		}
		d, added = after, append(added, p.ID)
	}
	return d, added, nil
}

func (d *document) containerOf(p *report.Probe) (at place, found bool) {
	for workload, err := range d.Workloads() {
		if err != nil || workload.Kind != p.Kind || workload.Name != p.Workload || workload.Namespace != "" && workload.Namespace != p.Namespace {
			continue
		}
		for _, pod := range workload.Pods {
			for list, container := range pod.Containers() {
				if container.Get("name").Scalar() == p.Container {
					return place{workload: &workload, pod: pod, list: list, container: container}, true
				}
			}
		}
	}
	return at, false
}

// handlerFor copies that of the container's probe which sends the same request, or else builds it from the record.
func (d *document) handlerFor(p *report.Probe, container *manifest.Node) (entry, error) {
	if i := slices.IndexFunc(d.sites, func(s site) bool { return s.container == container && s.Request.Fingerprint() == p.Fingerprint }); i >= 0 {
		return d.handlerOf(d.sites[i], asWritten), nil
	}
	handler, isWhole := recordedHandler(p)
	if !isWhole {
		return handler, fmt.Errorf("%s: the probe whose request %s was to send has changed since the run; run it again", d.Name, p.ID)
	}
	return handler, nil
}

// recordedHandler is not whole for a request with a command, headers or a host, which no record holds.
func recordedHandler(p *report.Probe) (handler entry, isWhole bool) {
	fields := []entry{{"path", text(p.Path)}, {"port", number(p.Port)}, {"service", text(p.Service)}}
	if p.TLS {
		fields = append(fields, lo.Ternary(p.Handler == targets.GRPC, entry{"mode", text("TLS")}, entry{"scheme", text("HTTPS")}))
	}
	if p.Handler == targets.Exec {
		fields = []entry{{"command", sequence(text("unknown"))}}
	}
	request := targets.Request{Handler: p.Handler, Port: p.Port, TLS: p.TLS, Path: p.Path, Service: p.Service}
	stated := lo.Reject(fields, func(e entry, _ int) bool { return e.value.Kind == yaml.ScalarNode && e.value.Value == "" })
	return entry{string(p.Handler), mapping(stated...)}, request.Fingerprint() == p.Fingerprint
}
