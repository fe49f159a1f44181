// Package experiment is the one place that wires the parts. A [Spec] says what
// to do, and validates, describes and runs itself: it selects the probes, finds
// their site, lays out the stages, has them measured, and has the record judged.
package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/site"
	"github.com/probebench/probebench/report"
)

// Spec is an experiment as a plain value. Flags, a config file and the demo
// each fill one, and a Job receives one as JSON.
//
// Fields are named after their flags, which is what errors call them. A nil
// pointer or a zero value means that the option was not given.
type Spec struct {
	Targets  Targets
	Site     site.Options
	Load     Load
	Timing   Timing
	Rollout  Rollout
	Replicas Replicas
	Gate     Gate
	Baseline *report.Record
	Evidence Evidence `json:"-"`

	// CommandLine asks for the same run, without secrets and local paths. HasSecrets says that it lacks some.
	CommandLine string `json:"-"`
	HasSecrets  bool   `json:"-"`
	// ToolVersion goes into the record.
	ToolVersion string `json:"-"`
}

// Status is how a run stands.
type Status = bench.Status

// Console is how an experiment talks to the user.
type Console interface {
	site.Console
	// Progress is called a few times a second, and with the zero Status when the measuring is over.
	Progress(Status)
}

// Validate finds what is wrong with a run without reading a cluster.
func (s Spec) Validate() error {
	live, loadPods := s.Targets.isLive(), lo.FromPtr(s.Site.LoadPods)
	_, gateErr := s.Gate.over(report.Gate{})
	switch clients := lo.FromPtr(s.Load.Concurrency); {
	case loadPods > 0 && !s.Load.isOn():
		return errors.New("--load-pods" + needsLoad)
	case clients > 0 && clients < loadPods:
		return fmt.Errorf("--concurrency %d is in total, and leaves some of %d load pods without a client", clients, loadPods)
	case live && s.Timing.HangTest > 0:
		return errors.New("--hang-test freezes an app that probebench started on this machine, so it cannot go with a live target")
	}
	return cmp.Or(s.Targets.validate(), s.validateTiming(), s.validateLoad(), s.validateRollout(), s.validateReplicas(), gateErr, s.Site.Validate(live))
}

// The stated limits of a run.
const (
	longestRun     = 24 * time.Hour
	shortestStage  = time.Second
	mostStages     = 100
	mostStarts     = 100
	mostSampleRate = 1000
	mostProbes     = 100
	leastRate      = 0.001
	mostHeadroom   = 100
)

func checkLength(what string, length, shortest time.Duration) error {
	if length < shortest || length > longestRun {
		return fmt.Errorf("%s must be from %s to 24h, not %s", what, shortest, length)
	}
	return nil
}

// checkRange passes a value that was not given.
func checkRange[N int | float64](what string, value *N, least, most N) error {
	if value == nil || *value >= least && *value <= most {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %.0f, not %v", what, least, float64(most), *value)
}

// flags says of each flag whether it was given.
type flags map[string]bool

// first is a flag that was given, or "".
func (f flags) first() string { return lo.Min(lo.Keys(lo.PickByValues(f, []bool{true}))) }
