package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/audit"
	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/lint"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// DefaultSince is the default of [Evidence.Since].
const DefaultSince = audit.DefaultSince

// Evidence says what an audit reads.
type Evidence struct {
	Prometheus        string
	PrometheusHeaders []string
	Since             *time.Duration
}

func (e Evidence) options() (options cluster.HistoryOptions, err error) {
	headers, err := parseHeaders("--prometheus-header", e.PrometheusHeaders)
	switch options.Since = lo.FromPtrOr(e.Since, DefaultSince).Round(time.Second); {
	case err != nil:
	case options.Since <= 0:
		err = fmt.Errorf("--since must be at least 1s, not %s", *e.Since)
	case e.Prometheus != "":
		if options.Prometheus, err = cluster.NewPrometheus(e.Prometheus, headers); err != nil {
			err = fmt.Errorf("--prometheus: %w", err)
		}
	case len(headers) > 0:
		err = errors.New("--prometheus-header needs --prometheus")
	}
	return options, err
}

// Audit judges live workloads by what their cluster already knows. It changes nothing, and sends no probe.
func (s Spec) Audit(ctx context.Context, console Console) (*report.Record, error) {
	options, err := s.Evidence.options()
	if err = cmp.Or(err, lo.Ternary(s.Targets.isLive(), nil, errors.New("audit reads a cluster: name live workloads as TYPE/NAME, or none for a whole namespace"))); err != nil {
		return nil, err
	}
	s.Targets.Wide = len(s.Targets.Names) == 0
	e, err := s.prepare(ctx, report.CommandAudit, console)
	if err != nil {
		return nil, err
	}
	e.addUnguarded(e.survey.Unguarded(ctx))
	e.record.History = e.survey.History(ctx, options)
	e.record.StartedAt, e.record.History.Context = e.record.History.ReadAt, s.Site.Connection.Context()
	s.judge(e.record)
	return e.record, ctx.Err()
}

// Lint judges the probes' settings. It sends no probe.
func (s Spec) Lint(ctx context.Context, console Console) (*report.Record, error) {
	t := &s.Targets
	t.Wide = t.AllNamespaces || s.Site.Namespace != "" && len(t.Names) == 0 && !t.FromFiles && t.Selector == ""
	e, err := s.prepare(ctx, report.CommandLint, console)
	if err != nil {
		return nil, err
	}
	if e.survey != nil {
		// Workloads that were left out would pass unseen.
		if unread, found := lo.Find(e.survey.Unread, func(u report.Unread) bool { return u.Evidence == report.EvidenceWorkloads }); found {
			return nil, errors.New(unread.Reason)
		}
		t.Unguarded = e.survey.Unguarded(ctx)
	}
	e.addUnguarded(t.Unguarded)
	e.record.Findings = append(e.record.Findings, lo.Map(t.Unread, func(u targets.Unread, _ int) report.Finding { return lint.NotRead(u) })...)
	if len(e.probes) == 0 && lo.EveryBy(t.Unread, func(u targets.Unread) bool { return u.HoldsNoProbe }) {
		e.record.Findings = append(e.record.Findings, lint.NoProbe())
	}
	if e.pod != nil {
		if e.record.Pod, err = e.pod.Describe(ctx); err != nil {
			e.record.Pod.Notes = append(e.record.Pod.Notes, fmt.Sprintf("The pod's events were not read: %v.", err))
		}
	}
	s.judge(e.record)
	return e.record, nil
}

func (e *prepared) addUnguarded(all []targets.Unguarded) {
	t, namespace := e.Targets, e.Site.Namespace
	for _, u := range all {
		isNamed := !t.FromFiles || (namespace == "" || u.Namespace == "" || u.Namespace == namespace) &&
			(len(t.Names) == 0 || slices.ContainsFunc(t.Names, func(ref string) bool { return cluster.Names(ref, targets.Probe{Kind: u.Kind, Workload: u.Workload}) }))
		if isNamed && t.Role == "" && (t.Container == "" || t.Container == u.Container) {
			e.record.Findings = append(e.record.Findings, lint.NoReadinessProbe(u))
		}
	}
}
