package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/report"
)

// describe prints what the experiment would do.
func (e *experiment) describe(w io.Writer, creations []string) error {
	sections := []string{bulleted("Probes:", e.site.describe(e.plan))}
	if len(e.load.Targets) > 0 {
		var lines []string
		for _, target := range e.load.Targets {
			lines = append(lines, target.String())
		}
		sections = append(sections, bulleted("Load:", lines))
	}
	if len(creations) > 0 {
		sections = append(sections, bulleted("Created, and removed at the end:", creations))
	}
	sections = append(sections, bulleted("Stages:", e.stagesInWords()), "This was a dry run: nothing was sent.\n")
	_, err := io.WriteString(w, printable(strings.Join(sections, "\n")))
	return err
}

func (e *experiment) stagesInWords() []string {
	plan := e.plan
	var lines []string
	switch {
	case len(e.command) > 0:
		lines = append(lines, fmt.Sprintf("Starting %s, %d×, up to %s each", e.command[0], plan.Starts, plan.WaitReady))
	case plan.App != nil:
		lines = append(lines, fmt.Sprintf("Starting a clone, %d×, up to %s each", plan.Starts, plan.WaitReady))
	case plan.WaitReady > 0:
		lines = append(lines, fmt.Sprintf("Waiting for the app to answer, up to %s", plan.WaitReady))
	}
	first := plan.Steps[0]
	lines = append(lines, fmt.Sprintf("Probing the idle app, %s", plan.Idle))
	if plan.Warmup > 0 {
		lines = append(lines, fmt.Sprintf("%s, %s", stageInWords(report.StageWarmup, first.Shape), plan.Warmup))
	}

	if plan.FindLimit {
		lines = append(lines, fmt.Sprintf("%s, then doubling until a rate breaks, then bisecting, %s a step",
			stageInWords(report.StageLimitStep, first.Shape), cmp.Or(first.Length, bench.DefaultLimitStep)))
	} else {
		for _, step := range plan.Steps {
			length := step.Length.String()
			if step.Length == 0 {
				length = bench.DefaultLength.String() + " (longer for a slow check)"
			}
			lines = append(lines, stageInWords(report.StageMeasured, step.Shape)+", "+length)
		}
		if plan.NewLoad != nil && plan.Recovery > 0 {
			lines = append(lines, fmt.Sprintf("Watching it recover, %s", plan.Recovery))
		}
	}
	if trip, watched := bench.ShortestTrip(plan.Watched); watched && plan.NewLoad != nil && !plan.Disrupt {
		lines = append(lines, fmt.Sprintf("The load comes off before a probe has failed for %s, half of what the kubelet needs to act", trip/2))
	}
	if plan.HangTest > 0 {
		lines = append(lines, fmt.Sprintf("Probing the frozen app, up to %s", plan.HangTest))
	}
	return lines
}
