package findings

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/findings.md")

const pageHead = `# Findings

<!-- Generated from internal/findings by: make generate -->

A finding says what was seen, what it means and what to do. Its id is stable. An ` + "`error` fails the run. A `warning` or a\n`note`" + ` does not, though some warnings go with an inconclusive verdict. A probe that misses gets one finding for the cause,
which is only a warning if the misses do not fail it. ` + "`--fail-on warning`" + ` has warnings fail too, but for those of an inconclusive run.

Each finding is marked *observed* or *inferred*. From outside, a full pool and a blocked event loop look alike, so a cause of that
kind is inferred.

` + "`--ignore ID` or `--ignore ID=REASON`" + ` waives a finding: it no longer fails the run by itself, and the report still lists it.
A waiver does not hide probes that were late or failed (` + "`--max-miss-rate`" + ` sets how many may), and it never turns an
inconclusive run into a pass.
`

var sections = [][2]string{
	{late, ""},
	{fails, "A longer timeout mends none of these. `killed-during-startup` comes with a `startupProbe`, and failures that come and go with a higher threshold as an alternative."},
	{protectsNothing, ""},
	{comesAndGoes, "[Rollouts](rollouts.md) has the method."},
	{cannotTell, "These say nothing of the app."},
	{readByAudit, "`audit` and a run on a live pod share these. `audit` also gives `killed-during-startup`, `thin-margin`, `flaky-check` and `result-discarded`, by [its own evidence](audit.md#how-it-tells)."},
	{readByLint, "`audit` reports these too, and `run` the errors among them. `run` puts a command to the test, so there the two about commands are warnings."},
}

func TestGeneratedPage(t *testing.T) {
	var page strings.Builder
	page.WriteString(pageHead)
	for _, section := range sections {
		fmt.Fprintf(&page, "\n## %s\n\n%s| Id | Verdict | How it is detected | What to do |\n|---|---|---|---|\n",
			section[0], strings.TrimLeft(section[1]+"\n\n", "\n"))
		for _, kind := range All() {
			if kind.Section != section[0] {
				continue
			}
			verdict := cmp.Or(kind.Verdict, strings.Replace(string(kind.Severity), "error", "fail", 1))
			cell := strings.NewReplacer("|", `\|`).Replace
			fmt.Fprintf(&page, "| `%s` | %s | %s | %s |\n", kind.ID, cell(verdict), cell(kind.Detection), cell(kind.Remedy))
		}
	}
	const path = "../../docs/findings.md"
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(saved), "\r\n", "\n") != page.String() {
		t.Errorf("%s is stale; run make generate (%v)", path, err)
	}
}

func TestEveryRowIsComplete(t *testing.T) {
	for _, kind := range All() {
		inSection := slices.ContainsFunc(sections, func(section [2]string) bool { return section[0] == kind.Section })
		if Lookup(kind.ID) != kind || !inSection || slices.Contains([]string{string(kind.Severity), kind.Summary, kind.Detection, kind.Remedy}, "") {
			t.Errorf("%s is listed twice, or lacks a field: %+v", kind.ID, kind)
		}
	}
}
