package fix_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

const name = "app.yaml"

// advice turns a recorded probe into one with an assessment, or leaves it.
type advice func(report.Probe) []report.Probe

// timeout advises a timeout for the probes whose IDs end that way.
func timeout(suffix string, seconds int) advice {
	return func(p report.Probe) []report.Probe {
		if strings.HasSuffix(p.ID, suffix) {
			p = retimed(p, func(s *targets.Settings) { s.TimeoutSeconds = seconds })
		}
		return []report.Probe{p}
	}
}

func retimed(p report.Probe, change func(*targets.Settings)) report.Probe {
	settings := *p.Declared
	change(&settings)
	p.Assessment = &report.Assessment{Action: report.Change, Recommended: &settings}
	return p
}

// startup advises a startup probe beside the liveness probes whose IDs end that way.
func startup(suffix string) advice {
	return func(p report.Probe) []report.Probe {
		if p.Role != targets.Liveness || p.HasStartupProbe || !strings.HasSuffix(p.ID, suffix) {
			return []report.Probe{p}
		}
		added := p
		added.ID = strings.TrimSuffix(p.ID, "liveness") + "startup"
		added.Role, added.Settings, added.Declared = targets.Startup, nil, nil
		settings := targets.DefaultSettings()
		settings.FailureThreshold = 30
		added.Assessment = &report.Assessment{Action: report.Add, Recommended: &settings}
		return []report.Probe{p, added}
	}
}

func recordOf(probes []targets.Probe, advices ...advice) *report.Record {
	record := &report.Record{}
	for _, probe := range probes {
		record.Probes = append(record.Probes, report.ProbeOf(probe))
	}
	for _, advise := range advices {
		var advised [][]report.Probe
		for _, probe := range record.Probes {
			advised = append(advised, advise(probe))
		}
		record.Probes = slices.Concat(advised...)
	}
	return record
}

func run(t *testing.T, text string, advices ...advice) *report.Record {
	t.Helper()
	probes, err := targets.Parse(name, []byte(text))
	if err != nil || len(probes) == 0 {
		t.Fatalf("got %d probes, %v", len(probes), err)
	}
	return recordOf(probes, advices...)
}

const podHead = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n"

// sides splits lines that start with "<" (only before), ">" (only after) or a space (both) into two pods.
func sides(marked string) (before, after string) {
	before, after = podHead, podHead
	for line := range strings.Lines(strings.TrimPrefix(marked, "\n")) {
		if line[0] != '>' {
			before += " " + line[1:]
		}
		if line[0] != '<' {
			after += " " + line[1:]
		}
	}
	return before, after
}
