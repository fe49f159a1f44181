package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/launch"
	"github.com/probebench/probebench/internal/selfwatch"
	"github.com/probebench/probebench/report"
)

// The defaults of [Timing].
const (
	DefaultIdle         = 5 * time.Second
	DefaultRecovery     = 5 * time.Second
	DefaultMaxDuration  = bench.DefaultMaxLength
	defaultWaitForStart = 5 * time.Minute
)

// Timing lays out the stages of a run.
type Timing struct {
	Duration, MaxDuration, Idle, Recovery, WaitReady *time.Duration
	Warmup, HangTest                                 time.Duration
	SampleRate                                       *float64
	Starts                                           *int
}

func (s Spec) validateTiming() error {
	t := s.Timing
	switch {
	case t.HangTest > 0 && !s.Site.StartsHere():
		return errors.New("--hang-test freezes an app that probebench started; put its command after --, or use --run-image")
	case t.HangTest > 0 && s.Site.RunImage == "" && launch.CanFreeze() != nil:
		return fmt.Errorf("--hang-test: %w", launch.CanFreeze())
	case t.Starts != nil && !s.startsTheApp():
		return errors.New("--starts needs an app to start; put its command after --, or use --run-image or --clone")
	}
	return cmp.Or(
		checkLength("--idle", lo.FromPtr(t.Idle), 0), checkLength("--warmup", t.Warmup, 0), checkLength("--recovery", lo.FromPtr(t.Recovery), 0),
		checkLength("--wait-ready", lo.FromPtr(t.WaitReady), 0), checkLength("--hang-test", t.HangTest, 0),
		checkLength("--duration", lo.FromPtrOr(t.Duration, shortestStage), shortestStage), checkRange("--starts", t.Starts, 1, mostStarts),
		checkLength("--max-duration", lo.FromPtrOr(t.MaxDuration, shortestStage), shortestStage),
		checkRange("--sample-rate, unless it is 0,", lo.EmptyableToPtr(lo.FromPtr(t.SampleRate)), leastRate, mostSampleRate),
	)
}

// Plan is the one place that says which stages a run has, and in which order. The app is nil unless the run starts it.
func (s Spec) Plan(app bench.App, gate report.Gate) (bench.Plan, error) {
	t, idle := s.Timing, lo.FromPtrOr(s.Timing.Idle, DefaultIdle)
	measures, err := s.Load.measures(lo.FromPtr(t.Duration))
	if err != nil {
		return bench.Plan{}, err
	}
	plan := bench.Plan{App: app, SampleRate: t.SampleRate, Seed: rand.Uint64(), Judge: advice.Reviewer{}, Watch: selfwatch.Start}
	maxLength := lo.FromPtr(t.MaxDuration)
	add := func(wanted bool, stage bench.Stage) {
		if wanted {
			plan.Stages = append(plan.Stages, stage)
		}
	}
	ignoreHost := slices.ContainsFunc(gate.Waivers, func(w report.Waiver) bool { return w.ID == report.HostRejected })
	freezer, _ := app.(bench.Freezer)

	add(app != nil, bench.ColdStart{Times: lo.FromPtrOr(t.Starts, 1), Wait: lo.FromPtrOr(t.WaitReady, defaultWaitForStart), Settle: idle})
	add(app == nil && lo.FromPtr(t.WaitReady) > 0, bench.WaitReady{Length: lo.FromPtr(t.WaitReady)})
	add(true, bench.Idle{Length: idle, IgnoreHost: ignoreHost})
	silence := bench.Silence{LongestPeriod: lo.FromPtrOr(t.Idle, longestRun)}
	add(true, silence)
	add(t.Warmup > 0, bench.Warmup{Length: t.Warmup, Shape: measures[0].Shape})
	add(s.Load.FindLimit, bench.Search{Length: measures[0].Length, Shape: measures[0].Shape, MaxLength: maxLength})
	for _, measure := range measures {
		measure.MaxLength = maxLength
		add(!s.Load.FindLimit, measure)
	}
	loaded := s.Load.isOn() && !s.Load.FindLimit
	silence.Shape = measures[len(measures)-1].Shape
	add(loaded, silence)
	add(loaded, bench.Recovery{Length: lo.FromPtrOr(t.Recovery, DefaultRecovery)})
	add(s.Replicas.Lose, s.Replicas.stage(measures[0].Shape))
	add(t.HangTest > 0, bench.HangTest{Length: t.HangTest, Freezer: freezer})
	add(s.Rollout.Rehearse, s.Rollout.stage(app, measures[0].Shape.Rate, lo.FromPtrOr(t.WaitReady, defaultWaitForStart)))
	return plan, checkLength("the whole run", plan.Outline().Planned, 0)
}
