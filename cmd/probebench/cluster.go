package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/probebench/probebench/targets"
)

type clusterFlags struct{}

func (*clusterFlags) registerAccess(*cobra.Command) {}

func clusterCommands(console) []*cobra.Command { return nil }

func (*targetFlags) findLive(context.Context, []string, console) ([]targets.Probe, site, error) {
	return nil, nil, errors.New("TYPE/NAME picks a workload out of manifests; add -f FILE")
}
