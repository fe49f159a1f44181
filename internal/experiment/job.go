package experiment

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/report"
)

// The hidden flags of run by which a Job gets its work.
const (
	// SpecFlag has the spec as JSON, or @ and the name of a file that does.
	SpecFlag = "job-spec"
	// RecordFlag has the Job write its record for the process that follows its log.
	RecordFlag = "job-record"
)

// MaxSpecSize is the API server's limit on a Secret.
const MaxSpecSize = 1 << 20

// ErrJobLost marks a Job that was taken away or interrupted, which is no fault of the input.
var ErrJobLost = errors.New("the Job was lost")

// JobManifest is a Job that makes the run and logs its report in some format, with the RBAC that it needs.
func (s Spec) JobManifest(ctx context.Context, format report.Format, console Console) ([]byte, error) {
	s.Site.InCluster = true
	e, err := s.prepare(ctx, report.CommandRun, console)
	if _, unread := errors.AsType[lookupError](err); unread && ctx.Err() == nil {
		// The workload may be applied together with the Job.
		console.Warn(err.Error() + "\nThe Job is printed unchecked, and without the permission that exec probes need.")
		e = &prepared{Spec: s}
		e.plan, err = s.Plan((&site.Live{Options: s.Site}).App(), report.Gate{})
	}
	if err != nil {
		return nil, err
	}
	e.Load.Seed = s.Load.Seed // each run of a printed Job draws its own
	spec, refusals, err := e.jobSpec(ctx, false)
	if err != nil {
		return nil, err
	}
	lo.ForEach(refusals, func(refusal string, _ int) { console.Warn(refusal) })
	spec.Args = append(spec.Args, "--output="+string(format), "--details")
	bundle, err := job.Prober(spec)
	if err != nil {
		return nil, err
	}
	return bundle.YAML()
}

// jobSpec is the Job that makes the run. One that this process follows is held
// to the pod that was checked, and hands its record back to be judged here.
func (e *prepared) jobSpec(ctx context.Context, followed bool) (spec job.Spec, refusals []string, err error) {
	o, inside := e.Site, e.Spec
	spec, refusals = o.JobSpec(ctx, e.pod, e.plan)
	spec.Name, spec.Life, spec.Args, spec.Command, spec.Files = job.Name(e.workload()), job.LongLife, []string{"run"}, e.CommandLine, map[string][]byte{}
	needs := cluster.Needs{Clone: o.Clone, LoadPods: o.LoadPods != nil}
	if e.Targets.isLive() {
		needs.Query = e.Targets.query()
	}
	if e.pod != nil {
		needs.Exec, needs.Pod = slices.ContainsFunc(e.plan.Probes, bench.Probe.IsExec), lo.Ternary(followed, e.pod.Name(), "")
		// A Role cannot grant the reading of nodes.
		inside.Site.KubeletVersion = cmp.Or(o.KubeletVersion, e.pod.Node(ctx).KubeletVersion)
		// Most users may not create a Role. A Job that only sends requests needs none while this process watches the pod for it.
		if followed && !needs.Exec && !needs.Clone && !needs.LoadPods {
			inside.Site.Snapshot, needs.Query, spec.Leased = e.pod.Snapshot(), cluster.Query{}, true
		}
	}
	if followed {
		spec.Name, spec.Life, spec.Args, inside.Baseline = job.UniqueName(e.workload()), job.ShortLife, append(spec.Args, "--"+RecordFlag), nil
	}
	inside.Site.InCluster, inside.Site.Image, inside.Site.Job, inside.Site.JobPod = false, "", spec.Name, needs.Pod
	inside.Targets.Manifests, inside.Targets.Containers = lo.Ternary(e.Targets.FromFiles, slices.Concat(e.declared, e.siblings), nil), nil

	var rulesErr, keyErr error
	if spec.Rules, rulesErr = needs.Rules(); needs.LoadPods {
		spec.Files[job.KeyFile], keyErr = fleet.NewKey()
	}
	err = inside.handTo(&spec)
	return spec, refusals, cmp.Or(rulesErr, keyErr, err)
}

// handTo puts the spec into a Job's arguments, or into its Secret where it has a secret or the contents of a file.
func (s Spec) handTo(spec *job.Spec) error {
	ship := func(flag, prefix string, data []byte) {
		if len(data) > 0 {
			spec.Files[flag], spec.Args = data, append(spec.Args, "--"+flag+"="+prefix+path.Join(job.FilesDir, flag))
		}
	}
	ship("load-body", "@", s.Load.Body)
	ship("protoset", "", s.Load.Protoset)
	data, err := json.Marshal(s)
	if s.HasSecrets || s.Load.Requests != nil || s.Load.Messages != nil || s.Load.Lines != nil || s.Targets.FromFiles || s.Baseline != nil || s.Site.Snapshot != nil {
		ship(SpecFlag, "@", data)
	} else {
		spec.Args = append(spec.Args, "--"+SpecFlag+"="+string(data))
	}
	if size := len(bytes.Join(lo.Values(spec.Files), nil)); size > MaxSpecSize {
		return fmt.Errorf("the Job's headers and files come to %d KiB, and a Secret holds 1 MiB; --load-pods without --in-cluster takes a larger body", size>>10)
	}
	return err
}

// workload is what the objects of a run are named after.
func (e *prepared) workload() string {
	if len(e.probes) > 0 {
		return e.probes[0].Workload
	}
	return path.Base(lo.FirstOr(e.Targets.Names, "run"))
}

// runInJob has a Job make the measurements, and judges them here.
func (e *prepared) runInJob(ctx context.Context, console Console) (record *report.Record, err error) {
	measure := func(ctx context.Context) (*report.Record, error) { return e.measureInJob(ctx, console) }
	if e.live != nil {
		record, err = e.live.Follow(ctx, &e.plan, measure)
	} else {
		record, err = measure(ctx)
	}
	if err == nil {
		e.judge(record)
	}
	return record, err
}

func (e *prepared) measureInJob(ctx context.Context, console Console) (*report.Record, error) {
	client, clientErr := e.Site.Client()
	spec, _, err := e.jobSpec(ctx, true)
	if err = cmp.Or(clientErr, err); err != nil {
		return nil, err
	}
	console.Say(fmt.Sprintf("Starting job/%s in namespace %s", spec.Name, spec.Namespace))
	data, err := job.Run(ctx, client, spec, console.Say)
	const badInput, inconclusive = 2, 3
	switch ended, isEnded := errors.AsType[*job.NoRecordError](err); {
	case data != nil && err != nil:
		console.Warn(err.Error())
	case data != nil:
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w before it had measured anything: %w", ErrJobLost, context.Cause(ctx))
	case !isEnded:
		return nil, err
	case ended.Lost() || ended.ExitStatus == inconclusive:
		return nil, fmt.Errorf("%w: %w", ErrJobLost, err)
	case ended.ExitStatus == badInput && spec.ServiceAccount != "":
		return nil, fmt.Errorf("%w; the Job has the permissions of service account %s, not yours", err, spec.ServiceAccount)
	case ended.ExitStatus == badInput:
		return nil, fmt.Errorf("%w; if it refused a flag, %s is not this version of probebench", err, spec.Image)
	default:
		return nil, fmt.Errorf("%w; is %s probebench's image, built for the nodes' architecture?", err, spec.Image)
	}
	record, err := report.Read(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the Job's record: %w; is %s this version of probebench?", err, spec.Image)
	}
	return record, nil
}
