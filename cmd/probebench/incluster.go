package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/probebench/probebench/internal/cluster"
	"github.com/probebench/probebench/internal/cluster/job"
	"github.com/probebench/probebench/report"
)

// measureInCluster has a Job make the experiment, and takes its record.
func (o *runOptions) measureInCluster(ctx context.Context, e *experiment, args []string) error {
	client, err := o.target.connect()
	if err != nil {
		return err
	}
	spec, err := o.jobSpec(ctx, e, args, true)
	if err != nil {
		return err
	}
	o.console.say(fmt.Sprintf("Starting job/%s in namespace %s", spec.Name, spec.Namespace))
	data, err := job.Run(ctx, client, spec, o.console.say)
	if data == nil {
		return o.explainNoRecord(err)
	}
	if err != nil {
		o.console.warn(err.Error())
	}
	if e.record, err = report.Read(bytes.NewReader(data)); err != nil {
		return fmt.Errorf("the Job's record: %w; is %s this version of probebench?", err, spec.Image)
	}
	return nil
}

// explainNoRecord keeps a Job that was lost from passing for bad usage.
func (o *runOptions) explainNoRecord(err error) error {
	ended, isEnded := errors.AsType[*job.NoRecordError](err)
	switch {
	case !isEnded, ended.ExitStatus == int(exitUsage):
		return err
	case ended.Lost() || ended.ExitStatus == int(exitInconclusive):
		o.console.warn(err.Error())
		return exitInconclusive
	}
	return fmt.Errorf("%w; is %s probebench's image, built for the nodes' architecture?", err, o.target.cluster.image)
}

// returnRecord ends a run in a Job whose log is being followed.
func (o *runOptions) returnRecord(record *report.Record) error {
	var data bytes.Buffer
	if err := report.Write(&data, record, report.JSON, report.Style{}); err != nil {
		return err
	}
	// Progress goes to standard error, and a log keeps the order only within a stream.
	if err := job.WriteRecord(o.console.err, data.Bytes()); err != nil {
		return err
	}
	return verdictError(record.Verdict)
}

// creations lists what a run would make in the cluster.
func (o *runOptions) creations(ctx context.Context, e *experiment, args []string) ([]string, error) {
	flags := &o.target.cluster
	var bundle job.Bundle
	switch {
	case flags.inCluster:
		spec, err := o.jobSpec(ctx, e, args, true)
		if err != nil {
			return nil, err
		}
		bundle = job.Prober(spec)
	case flags.loadPods > 0:
		bundle = job.LoadPods(job.Spec{Name: job.UniqueName(e.workload(args)), LoadPods: flags.loadPods, Files: map[string][]byte{job.KeyFile: nil}})
	}
	lines := bundle.Describe()
	if flags.clone {
		lines = append(lines, fmt.Sprintf("a Job with a clone of pod %s, for each start; probes and load go to its IP. %s", e.live.pod.PodName(), cluster.CloneNotice))
	}
	return lines, nil
}
