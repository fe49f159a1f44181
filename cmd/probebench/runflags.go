package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/targets"
)

const defaultWaitForStart = 5 * time.Minute

// stageFlags lay out the stages of a run.
type stageFlags struct {
	flags                                       *pflag.FlagSet
	duration, idle, warmup, recovery, waitReady time.Duration
	hangTest                                    time.Duration
	sampleRate                                  float64
	starts                                      int
	dryRun                                      bool
}

func (o *stageFlags) register(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Run", func(f *pflag.FlagSet) {
		f.DurationVarP(&o.duration, "duration", "d", 0, "length of the measured stage (default 30s, or 10 sample gaps if longer; 10s a step with --find-limit)")
		f.DurationVar(&o.idle, "idle", 5*time.Second, "length of the idle stage before it")
		f.DurationVar(&o.warmup, "warmup", 0, "apply the load for this long before measuring")
		f.DurationVar(&o.recovery, "recovery", 5*time.Second, "go on probing for this long after the load")
		f.DurationVar(&o.waitReady, "wait-ready", 0, "wait this long for the app to answer (default 5m with a command)")
		f.Float64Var(&o.sampleRate, "sample-rate", 0, "samples a second; 0 sends only what the kubelet would, after the idle stage (default by the check's cost, up to 10)")
		f.IntVar(&o.starts, "starts", 1, "cold starts to time, with a command or --clone")
		f.DurationVar(&o.hangTest, "hang-test", 0, "freeze the started app for up to this long, and see whether the probes notice")
		f.BoolVar(&o.dryRun, "dry-run", false, "say what would be sent where, and send nothing")
	})
}

// plan checks the flags and lays out the experiment. It starts nothing.
func (o *stageFlags) plan(loads *loadFlags) (bench.Plan, error) {
	plan := bench.Plan{
		Starts: o.starts, WaitReady: o.waitReady, Idle: o.idle, Warmup: o.warmup, Recovery: o.recovery,
		FindLimit: loads.findLimit, HangTest: o.hangTest, Judge: advice.StageVerdict,
	}
	err := cmp.Or(
		checkLength("--idle", o.idle, 0), checkLength("--warmup", o.warmup, 0), checkLength("--recovery", o.recovery, 0),
		checkLength("--wait-ready", o.waitReady, 0), checkLength("--hang-test", o.hangTest, 0),
	)
	if err == nil && o.flags.Changed("duration") {
		err = checkLength("--duration", o.duration, shortestStage)
	}
	if err != nil {
		return plan, err
	}
	if o.starts < 1 || o.starts > mostStarts {
		return plan, fmt.Errorf("--starts must be from 1 to %d, not %d", mostStarts, o.starts)
	}
	if o.flags.Changed("sample-rate") {
		if plan.SampleRate = &o.sampleRate; o.sampleRate != 0 && !(o.sampleRate >= leastRate && o.sampleRate <= mostSampleRate) {
			return plan, fmt.Errorf("--sample-rate must be 0, or from %g to %d, not %g", leastRate, mostSampleRate, o.sampleRate)
		}
	}
	if plan.Steps, err = loads.steps(o.duration); err != nil {
		return plan, err
	}
	return plan, checkLength("the whole run", plannedLength(plan), 0)
}

func plannedLength(plan bench.Plan) time.Duration {
	length := plan.Idle + plan.Warmup + plan.HangTest
	for _, step := range plan.Steps {
		length += cmp.Or(step.Length, bench.DefaultLength)
	}
	return length
}

// checkApp holds the flags that need an app which the run starts against the plan.
func (o *stageFlags) checkApp(plan *bench.Plan) error {
	startupOnly := !slices.ContainsFunc(plan.Targets, func(t bench.Target) bool { return t.Probe.Role != targets.Startup })
	switch {
	case startupOnly && (plan.FindLimit || plan.HangTest > 0):
		return errors.New("--find-limit and --hang-test need a liveness or readiness probe; the kubelet stops sending a startup probe once it has passed")
	case plan.HangTest > 0 && plan.Freezer == nil:
		return errors.New("--hang-test freezes an app that probebench started; put its command after --")
	case plan.App == nil && o.flags.Changed("starts"):
		return errors.New("--starts needs an app to start; put its command after --, or use --clone")
	case plan.App != nil && !o.flags.Changed("wait-ready"):
		plan.WaitReady = defaultWaitForStart
	}
	if plan.HangTest > 0 {
		if err := launch.CanFreeze(); err != nil {
			return fmt.Errorf("--hang-test: %w", err)
		}
	}
	return nil
}
