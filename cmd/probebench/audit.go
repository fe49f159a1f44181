package main

import (
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/experiment"
)

func newAuditCommand(c console) *cobra.Command {
	o, cmd := &options{console: c}, &cobra.Command{
		Use:   "audit [TARGET...] [flags]",
		Short: "Rank live workloads by what their probes are doing; sends no probe",
		Long: `Set each probe's settings beside what the cluster already knows: every replica's
status and last exit, its events, and the kubelet's own probe counters. Rank the
workloads, the worst first. It only reads, and sends nothing to any app.

A target is a live TYPE/NAME, whose story it then tells. Without one it takes
the whole namespace.`,
		Example: `  probebench audit -n shop
  probebench audit deploy/api -n shop
  probebench audit -A --prometheus http://localhost:9090`,
	}
	evidence := &o.spec.Evidence
	addFlags(cmd, "Target", func(f flagSet) {
		f.StringVarP(&o.spec.Site.Namespace, "namespace", "n", "", "namespace of the workloads")
		f.StringVarP(&o.spec.Targets.Selector, "selector", "l", "", "only the workloads with these labels, on themselves or their pods")
	})
	o.addAllNamespacesFlag(cmd)
	addFlags(cmd, "Evidence", func(f flagSet) {
		f.StringVar(&evidence.Prometheus, "prometheus", "", "read the kubelet's probe counters from the Prometheus at this `URL`, not from the nodes")
		f.StringArrayVar(&evidence.PrometheusHeaders, "prometheus-header", nil, "send it a `HEADER`, \"Name: value\", such as its login (repeatable)")
		optional(f, f.DurationVar, &evidence.Since, "since", experiment.DefaultSince, "leave out exits, events and Prometheus' durations that are older than this")
		f.declare(traits{secret: "[?@]"}, "prometheus")
		f.declare(isHeader, "prometheus-header")
	})
	o.addWaiverFlags(cmd)
	o.addConnectionFlags(cmd)
	return o.perform(cmd, experiment.Spec.Audit)
}
