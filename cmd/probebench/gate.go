package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probebench/probebench/internal/advice"
	"github.com/probebench/probebench/report"
)

// gateFlags are the thresholds of the verdict.
type gateFlags struct {
	flags        *pflag.FlagSet
	maxMissRate  share
	headroom     float64
	detectWithin time.Duration
	ignore       []string
	baseline     string
}

var gateFlagNames = []string{"max-miss-rate", "headroom", "detect-within", "baseline"}

const mostHeadroom = 100

func (o *gateFlags) register(cmd *cobra.Command) {
	defaults := advice.DefaultGate()
	o.maxMissRate = share(defaults.MaxMissRate)
	addFlags(cmd, "Gate", func(f *pflag.FlagSet) {
		f.Var(&o.maxMissRate, "max-miss-rate", "share of the time in which probes may be late or fail")
		f.Float64Var(&o.headroom, "headroom", defaults.Headroom, "factor between the longest latency and a recommended timeout")
		f.DurationVar(&o.detectWithin, "detect-within", 0, "recommend only settings that notice a hang within this (default 60s, or twice today's if longer)")
		f.StringVar(&o.baseline, "baseline", "", "fail if clearly slower than this saved `RUN.json`")
	})
	o.registerWaivers(cmd)
}

func (o *gateFlags) registerWaivers(cmd *cobra.Command) {
	o.flags = cmd.Flags()
	addFlags(cmd, "Gate", func(f *pflag.FlagSet) {
		f.StringArrayVar(&o.ignore, "ignore", nil, "waive the finding `ID`, or ID=REASON; the report still lists it (repeatable)")
	})
	completeWith(cmd, "ignore", report.FindingIDs()...)
}

// over lays the flags that were given over a gate.
func (o *gateFlags) over(gate report.Gate) (report.Gate, error) {
	if o.flags.Changed("max-miss-rate") {
		gate.MaxMissRate = float64(o.maxMissRate)
	}
	if o.flags.Changed("headroom") {
		if gate.Headroom = o.headroom; !(o.headroom >= 1 && o.headroom <= mostHeadroom) {
			return gate, fmt.Errorf("--headroom must be from 1 to %d, not %g", mostHeadroom, o.headroom)
		}
	}
	if o.flags.Changed("detect-within") {
		if err := checkLength("--detect-within", o.detectWithin, time.Second); err != nil {
			return gate, err
		}
		gate.DetectWithinSeconds = int(o.detectWithin / time.Second)
	}
	for _, text := range o.ignore {
		ids, reason, _ := strings.Cut(text, "=")
		for id := range strings.SplitSeq(ids, ",") {
			waiver := report.Waiver{ID: report.FindingID(strings.TrimSpace(id)), Reason: strings.TrimSpace(reason)}
			if !slices.Contains(report.FindingIDs(), waiver.ID) {
				return gate, fmt.Errorf("--ignore: there is no finding %q. There are: %s", waiver.ID, strings.Join(stringsOf(report.FindingIDs()), ", "))
			}
			gate.Waivers = append(slices.DeleteFunc(gate.Waivers, func(w report.Waiver) bool { return w.ID == waiver.ID }), waiver)
		}
	}
	return gate, nil
}

// readBaseline returns nil where none was asked for.
func (o *gateFlags) readBaseline(c console) (*report.Record, error) {
	if o.baseline == "" {
		return nil, nil
	}
	baseline, err := readRun(o.baseline, c)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	return baseline, nil
}

// judge draws a run's conclusions, beside a baseline if there is one.
func judge(record, baseline *report.Record) {
	if baseline != nil {
		record.Baseline = advice.Compare(record, baseline)
	}
	advice.Judge(record)
}

func readRecord(path string, c console) (*report.Record, error) {
	in := c.in
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	record, err := report.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return record, nil
}

func readRun(path string, c console) (*report.Record, error) {
	record, err := readRecord(path, c)
	if err == nil && record.Command != report.CommandRun {
		return nil, fmt.Errorf("%s was saved by %s and holds no measurements; save one with run --save", path, record.Command)
	}
	return record, err
}
