package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// targetFlags say which probes a command is about.
type targetFlags struct {
	flags                          *pflag.FlagSet
	files                          []string
	namespace, selector, container string
	headers                        []string
	settings                       settingFlags
	local                          localFlags
	cluster                        clusterFlags
	// sends says that the command sends probes.
	sends bool
}

func (o *targetFlags) register(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Target", func(f *pflag.FlagSet) {
		f.StringArrayVarP(&o.files, "filename", "f", nil, "manifest `FILE`, folder, or - for standard input (repeatable)")
		f.StringVarP(&o.namespace, "namespace", "n", "", "namespace of the workload")
		f.StringVarP(&o.selector, "selector", "l", "", "label selector that picks a live pod")
		f.StringVarP(&o.container, "container", "c", "", "only this container's probes")
	})
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	o.cluster.registerAccess(cmd)
	o.settings.register(cmd, "only the liveness, readiness or startup probe; for a URL, which one it is (default liveness)")
}

// registerSending adds the flags of the commands that send probes.
func (o *targetFlags) registerSending(cmd *cobra.Command) {
	o.sends = true
	addFlags(cmd, "Probe", func(f *pflag.FlagSet) {
		f.StringArrayVar(&o.headers, "probe-header", nil, "set a `HEADER`, \"Name: value\", on HTTP probes (repeatable)")
	})
	o.local.register(cmd)
}

// selection is the probes that a command line names.
type selection struct {
	// declared are the probes as their targets have them, and probes the same with the flags' overrides.
	declared, probes []targets.Probe
	// siblings are the other probes of the same workloads, which -c or --role left out.
	siblings []targets.Probe
	// live is set where they come from a cluster.
	live *liveSelection
}

// atApp is the probes as the app itself gets them, which is where load belongs.
func (s *selection) atApp() []targets.Probe {
	if s.live == nil {
		return s.probes
	}
	return s.live.pod.BehindMesh(s.probes)
}

// isLive says whether the targets are to be looked up in a cluster.
func (o *targetFlags) isLive(args []string) bool {
	return !o.hasManifests() && !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") })
}

func (o *targetFlags) hasManifests() bool { return len(o.files)+len(o.cluster.job.secret.Probes) > 0 }

// resolve reads the targets. It sends no probe.
func (o *targetFlags) resolve(ctx context.Context, args []string, c console) (*selection, error) {
	role, err := o.settings.pickedRole()
	if err != nil {
		return nil, err
	}
	urls, picks, err := o.sortArguments(args)
	if err != nil {
		return nil, err
	}

	var s selection
	var all []targets.Probe
	switch {
	case len(urls) > 0:
		all, err = probesOfURLs(urls, role)
	case len(o.files) > 0:
		all, err = o.probesOfFiles(picks, c)
	case o.hasManifests():
		all = o.cluster.job.secret.Probes
	default:
		all, s.live, err = o.findLive(ctx, picks)
	}
	if err != nil {
		return nil, err
	}
	if s.declared, s.siblings, err = o.narrow(all, role); err != nil {
		return nil, err
	}
	s.probes, err = o.override(s.declared)
	return &s, err
}

func (o *targetFlags) sortArguments(args []string) (urls, picks []string, err error) {
	for _, arg := range args {
		kind, name, _ := strings.Cut(arg, "/")
		switch lower := strings.ToLower(arg); {
		case strings.Contains(arg, "://"):
			urls = append(urls, arg)
		case strings.HasSuffix(lower, ".yaml"), strings.HasSuffix(lower, ".yml"), strings.HasSuffix(lower, ".json"), arg == "-", strings.HasPrefix(arg, "."):
			return nil, nil, fmt.Errorf("%s looks like a manifest; write -f %s", arg, arg)
		case strings.Contains(kind, ":"):
			return nil, nil, fmt.Errorf("%q has no scheme; write http://, https://, tcp:// or grpc:// before it", arg)
		case kind == "" || name == "" || strings.Contains(name, "/"):
			return nil, nil, fmt.Errorf("%q is neither a URL nor TYPE/NAME, such as deploy/api", arg)
		default:
			picks = append(picks, arg)
		}
	}
	switch {
	case len(args) == 0 && !o.hasManifests() && o.selector == "":
		return nil, nil, errors.New("no target: give -f FILE, a URL, or a live TYPE/NAME such as deploy/api")
	case len(urls) > 0 && (len(picks)+len(o.files) > 0 || o.selector != ""):
		return nil, nil, errors.New("give either URLs or workloads as targets, not both")
	case len(o.files) > 0 && o.selector != "":
		return nil, nil, errors.New("-l picks a live pod; beside -f, pick a workload with TYPE/NAME")
	}
	return urls, picks, nil
}

func probesOfURLs(urls []string, role targets.Role) ([]targets.Probe, error) {
	probes := make([]targets.Probe, len(urls))
	for i, raw := range urls {
		probe, err := targets.ParseURL(raw)
		if err != nil {
			return nil, err
		}
		probe.Role = cmp.Or(role, probe.Role)
		probe.Container.Roles = []targets.Role{probe.Role}
		probes[i] = probe
	}
	return probes, nil
}

func (o *targetFlags) probesOfFiles(picks []string, c console) ([]targets.Probe, error) {
	probes, err := targets.Load(o.files, c.in)
	if _, unrendered := errors.AsType[*targets.UnrenderedError](err); unrendered && len(probes) > 0 {
		c.warn(err.Error())
	} else if err != nil {
		return nil, err
	}

	picked := slices.DeleteFunc(slices.Clone(probes), func(p targets.Probe) bool {
		elsewhere := o.namespace != "" && p.Namespace != "" && p.Namespace != o.namespace
		return elsewhere || len(picks) > 0 && !slices.ContainsFunc(picks, func(pick string) bool { return names(pick, p) })
	})
	for _, pick := range picks {
		if !slices.ContainsFunc(picked, func(p targets.Probe) bool { return names(pick, p) }) {
			return nil, fmt.Errorf("the files hold no workload %s with a probe%s", pick, bulleted(". They hold:", workloadsOf(probes)))
		}
	}
	if len(picked) == 0 && len(probes) > 0 {
		return nil, fmt.Errorf("the files hold no probe in namespace %q%s", o.namespace, bulleted(". They hold:", workloadsOf(probes)))
	}
	return picked, nil
}

var kindsByShortName = map[string]string{
	"po": "pod", "deploy": "deployment", "sts": "statefulset", "ds": "daemonset", "rs": "replicaset",
	"rc": "replicationcontroller", "cj": "cronjob", "dc": "deploymentconfig", "ro": "rollout", "ksvc": "service",
}

// names says whether TYPE/NAME, spelled in any of kubectl's ways, is the probe's workload.
func names(pick string, p targets.Probe) bool {
	kind, name, _ := strings.Cut(pick, "/")
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	own := strings.ToLower(p.Kind)
	return name == p.Workload && (kind == own || kind == own+"s" || kindsByShortName[kind] == own)
}

func workloadsOf(probes []targets.Probe) []string {
	var workloads []string
	seen := map[string]bool{}
	for _, p := range probes {
		name := strings.ToLower(p.Kind) + "/" + p.Workload
		if p.Namespace != "" {
			name += " -n " + p.Namespace
		}
		if !seen[name] {
			seen[name], workloads = true, append(workloads, name)
		}
	}
	return workloads
}

func bulleted(title string, items []string) string {
	const most = 30
	if len(items) == 0 {
		return ""
	}
	if len(items) > most {
		items = append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return title + "\n  " + strings.Join(items, "\n  ")
}

func (o *targetFlags) narrow(all []targets.Probe, role targets.Role) (picked, others []targets.Probe, err error) {
	var ids []string
	for _, p := range all {
		ids = append(ids, p.ID())
		if (o.container == "" || p.Container.Name == o.container) && (role == "" || p.Role == role) {
			picked = append(picked, p)
		} else {
			others = append(others, p)
		}
	}
	if len(picked) > 0 || len(all) == 0 {
		return picked, others, nil
	}
	if _, err := strconv.Atoi(o.container); err == nil {
		return nil, nil, fmt.Errorf("-c names a container, as in kubectl; for %s clients, use --concurrency %s", o.container, o.container)
	}
	return nil, nil, errors.New("no probe fits -c and --role" + bulleted(". There are:", ids))
}

// checkSendable holds for the commands that talk to one app.
func (s *selection) checkSendable() error {
	if len(s.probes) == 0 {
		return errors.New("nothing to probe: no container there has a liveness, readiness or startup probe")
	}
	if workloads := workloadsOf(s.probes); len(workloads) > 1 && s.probes[0].Kind != targets.KindURL {
		return errors.New(bulleted("several workloads have probes; add one of these to pick it:", workloads))
	}
	if len(s.probes) > mostRunProbes {
		return fmt.Errorf("%d probes are more than the limit of %d; pick some with -c or --role", len(s.probes), mostRunProbes)
	}
	return nil
}

// newRecord starts a record of the probes, with what can be read from their settings.
func (s *selection) newRecord(command report.Command) *report.Record {
	record := &report.Record{SchemaVersion: report.SchemaVersion, ToolVersion: version(), Command: command}
	findings := lint.CheckEach(slices.Concat(s.probes, s.siblings))
	uses := map[string]int{}
	for i, p := range s.probes {
		probe := report.ProbeOf(p)
		probe.Declared, probe.Fingerprint = &s.declared[i].Settings, s.declared[i].Request.Fingerprint()
		if uses[probe.ID]++; uses[probe.ID] > 1 {
			probe.ID += "#" + strconv.Itoa(uses[probe.ID])
		}
		record.Probes = append(record.Probes, probe)
		for _, finding := range findings[i] {
			finding.Probe = probe.ID
			record.Findings = append(record.Findings, finding)
		}
	}
	return record
}
