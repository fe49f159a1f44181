package fix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

var (
	templateSpec = []string{"spec", "template", "spec"}
	// builtIn has the API version of each kind, and the path to its pod's spec.
	builtIn = map[string]struct {
		version string
		path    []string
	}{
		"Deployment": {"apps/v1", templateSpec}, "StatefulSet": {"apps/v1", templateSpec}, "DaemonSet": {"apps/v1", templateSpec},
		"ReplicaSet": {"apps/v1", templateSpec}, "ReplicationController": {"v1", templateSpec}, "Job": {"batch/v1", templateSpec},
		"CronJob": {"batch/v1", append([]string{"spec", "jobTemplate"}, templateSpec...)}, "Pod": {"v1", []string{"spec"}},
	}
)

// PatchAlone is [Patch] without a manifest. It stands in one that has what the record knows of its workload.
func PatchAlone(record *report.Record) ([]byte, error) {
	first := lo.FirstOrEmpty(record.Probes)
	kind, known := builtIn[first.Kind]
	if !known {
		return nil, fmt.Errorf("a patch for a run of a %s needs its manifest: add -f FILE", first.Kind)
	}
	described := *record
	described.Probes = slices.Clone(record.Probes)
	var spec []entry
	for sidecar, probes := range lo.GroupBy(record.Probes, func(p report.Probe) bool { return p.Sidecar }) {
		containers := sequence()
		for _, own := range lo.PartitionBy(probes, func(p report.Probe) string { return p.Container }) {
			containers.Content = append(containers.Content, mapping(standInContainer(own, record.Rollout)...))
		}
		spec = append(spec, entry{lo.Ternary(sidecar, "initContainers", "containers"), containers})
	}
	if record.Rollout != nil {
		spec = append(spec, entry{graceKey, number(record.Rollout.Settings.GraceSeconds)})
		described.Rollout = new(*record.Rollout)
		described.Rollout.Hook = lo.Ternary(record.Rollout.Settings.SleepSeconds > 0, targets.Sleep, "")
	}
	for i, p := range described.Probes {
		if _, isWhole := recordedHandler(&p); !isWhole && p.Assessment != nil && p.Action == report.Add {
			return nil, errors.New("the probe to add needs a command or headers, which a record does not hold; save the workload with kubectl get -o yaml, and add -f FILE")
		} else if !isWhole {
			described.Probes[i].Fingerprint = ""
		}
	}
	object := mapping(
		entry{"apiVersion", text(kind.version)}, entry{"kind", text(first.Kind)},
		entry{"metadata", mapping(entry{"name", text(first.Workload)}, entry{"namespace", text(first.Namespace)})},
		entry{kind.path[0], assignment{path: kind.path[1:], value: mapping(spec...)}.nested()})
	standIn, err := encode(object, 2, false)
	if err != nil {
		return nil, err
	}
	return Patch("the record", []byte(standIn), &described)
}

func standInContainer(probes []report.Probe, rollout *report.Rollout) []entry {
	entries := []entry{{"name", text(probes[0].Container)}}
	if probes[0].Sidecar {
		entries = append(entries, entry{"restartPolicy", text("Always")})
	}
	if o := lo.FromPtr(rollout); o.Container == probes[0].Container && o.Settings.SleepSeconds > 0 {
		entries = append(entries, entry{sleepPath[0], nested(sleepPath[1:], o.Settings.SleepSeconds)})
	}
	for _, p := range probes {
		if settings := cmp.Or(p.Declared, p.Settings); settings != nil && !p.Absent && p.Skipped == nil {
			handler, _ := recordedHandler(&p)
			entries = append(entries, entry{p.Role.Field(), probeNode(handler, *settings)})
		}
	}
	return entries
}
