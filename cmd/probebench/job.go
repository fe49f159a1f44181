package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/fleet"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

func newJobCommand(c console) *cobra.Command {
	o := &options{console: c}
	cmd := o.runCommand(&cobra.Command{
		Use:   "job TARGET... --image IMAGE [flags]",
		Short: "Print the Job and RBAC that make the same run inside a cluster",
		Long: `Print a Job that makes a run from inside the cluster, with the least RBAC that
it needs. It creates nothing. Applied, the Job leaves the report in its log, in
the format of -o, and the verdict in its container's exit code.

"run --in-cluster" creates the same Job, follows it and removes it.`,
		Example: `  probebench job deploy/api -n shop --load /orders --rate 50 --image IMAGE | kubectl apply -f -`,
	})
	o.addJobFlags(cmd)
	o.perform(cmd, func(spec experiment.Spec, ctx context.Context, console experiment.Console) (*report.Record, error) {
		switch {
		case len(spec.Site.Command) > 0:
			return nil, errors.New("a Job cannot start a command; --clone times starts in the cluster")
		case len(o.output.files) > 0:
			return nil, errors.New("--save has nowhere to write in a Job; pick the format of its log with -o, or use run --in-cluster")
		}
		manifest, err := spec.JobManifest(ctx, report.Format(o.output.format), console)
		if err == nil {
			_, err = c.out.Write(manifest)
		}
		return nil, err
	})
	o.spec.Site.InCluster = true
	for _, name := range []string{"in-cluster", "dry-run", "save", "hang-test", "local-exec", "run-image", "engine", "engine-arg", "env", "manifest-env"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

// jobFlags are hidden: they tell probebench that it runs in a Job of its own making.
type jobFlags struct {
	spec          string
	returnsRecord bool
	// secretFile is for Jobs that the first release printed. Those have a command line, whose secret part is in this file.
	secretFile string
}

func (o *options) addJobFlags(cmd *cobra.Command) *jobFlags {
	j, f := &o.inJob, pflag.NewFlagSet("", pflag.ContinueOnError)
	f.StringVar(&j.spec, experiment.SpecFlag, "", "the run as JSON, or @FILE")
	f.BoolVar(&j.returnsRecord, experiment.RecordFlag, false, "write the record for the process that follows the log")
	f.StringVar(&o.spec.Site.Job, "job-name", "", "the Job that this process runs in")
	f.StringVar(&o.spec.Site.JobPod, "job-pod", "", "the workload's pod to measure")
	f.StringVar(&j.secretFile, "job-secret", "", "the file with the rest of the command line")
	f.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	cmd.Flags().AddFlagSet(f)
	return j
}

// completeSpec reads what a Job was handed.
func (j *jobFlags) completeSpec(flags *pflag.FlagSet, o *options) error {
	if j.spec != "" {
		return decodeForJob(j.spec, &o.spec)
	}
	if j.secretFile == "" {
		return nil
	}
	var secret struct {
		Flags  []struct{ Name, Value string }
		Probes []targets.Probe
	}
	if err := decodeForJob("@"+j.secretFile, &secret); err != nil {
		return err
	}
	for _, flag := range secret.Flags {
		if flags.Set(flag.Name, flag.Value) != nil {
			return fmt.Errorf("%s: this version of probebench does not take its --%s", j.secretFile, flag.Name)
		}
	}
	o.spec.Targets.Manifests, o.spec.Targets.FromFiles = secret.Probes, len(secret.Probes) > 0
	return nil
}

// decodeForJob refuses fields that it does not know, since a Job must not quietly make another run than was asked for.
func decodeForJob[T any](value string, into *T) error {
	data, err := textOrFile(value, experiment.MaxSpecSize)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = cmp.Or(err, decoder.Decode(into)); err != nil {
		return fmt.Errorf("the Job's spec cannot be read; is its image the version of probebench that made it? %w", err)
	}
	return nil
}

func newLoadPodCommand() *cobra.Command {
	return &cobra.Command{
		Use:    job.LoadPodCommand + " KEY_FILE",
		Short:  "Make load for the prober that holds the same key",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			key, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", ":"+strconv.Itoa(fleet.Port))
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.ErrOrStderr(), "Waiting for the prober on port", fleet.Port)
			return fleet.Serve(cmd.Context(), listener, key)
		},
	}
}
