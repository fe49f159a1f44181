package main

import (
	"context"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// site is where the app runs: at an address that this machine reaches, or in a cluster.
type site interface {
	// describe says where probes would go, and what would be created. It sends nothing.
	describe(plan bench.Plan) []string
	// loadAddress is where the load goes for a port of the pod.
	loadAddress(podPort int) (host string, port int)
	// connect gives the plan's targets their probers, and the record its route.
	// The context that it returns ends if the app is lost.
	connect(ctx context.Context, plan *bench.Plan, record *report.Record) (context.Context, error)
	newLoad(ctx context.Context, config load.Config) (bench.Load, error)
	// finish adds what the site knows once the measuring is over.
	finish(ctx context.Context, record *report.Record)
	// close ends all that the site started.
	close()
}

func (o *targetFlags) siteOf(s *selection, c console) (site, error) {
	if s.live != nil {
		return o.liveSite(s.live, c)
	}
	return o.local.site(s.probes)
}

// targetsOf skips the probes that describe no request.
func targetsOf(probes []targets.Probe) []bench.Target {
	planned := make([]bench.Target, len(probes))
	for i, p := range probes {
		planned[i].Probe = p
		switch request := p.Request; {
		case request.Handler == targets.Exec && len(request.Command) > 0:
		case request.Port == 0 && request.PortName != "" && len(p.Problems) == 0:
			planned[i].Skip = "the container declares no port named " + request.PortName
		case request.Handler == "" || request.Port == 0:
			planned[i].Skip = "it is invalid"
		}
	}
	return planned
}

func noteSkips(planned []bench.Target, record *report.Record) {
	for i, target := range planned {
		if target.Skip != "" {
			record.Probes[i].Skipped = &target.Skip
		}
	}
}
