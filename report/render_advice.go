package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/probebench/probebench/report/internal/doc"
	"github.com/probebench/probebench/targets"
)

var settingFields = []struct {
	key string
	of  func(targets.Settings) int
	// least is also the default of a minor field, which is shown only where it matters.
	least int
	minor bool
}{
	{"initialDelaySeconds", func(s targets.Settings) int { return s.InitialDelaySeconds }, 0, true},
	{"periodSeconds", func(s targets.Settings) int { return s.PeriodSeconds }, 1, false},
	{"timeoutSeconds", func(s targets.Settings) int { return s.TimeoutSeconds }, 1, false},
	{"successThreshold", func(s targets.Settings) int { return s.SuccessThreshold }, 1, true},
	{"failureThreshold", func(s targets.Settings) int { return s.FailureThreshold }, 1, false},
}

// adviceSections give each change, and each reason for recommending none.
// An inconclusive probe has its reason in the summary. What goes for several probes of a container is said once.
func adviceSections(r *Record) []doc.Block {
	advised := slices.DeleteFunc(slices.Clone(r.Probes), func(p Probe) bool {
		return p.Assessment == nil || p.Skipped != nil || p.Recommended == nil && (p.Action != Decline || p.Verdict == Inconclusive)
	})
	advice := func(p Probe) string {
		if p.Recommended == nil {
			return fmt.Sprint(p.owner(), p.Reason, p.Alternatives)
		}
		return fmt.Sprint(p.owner(), p.Reason, p.Settings, p.Recommended, p.Alternatives, p.Role == targets.Startup, p.Action)
	}
	var sections []doc.Block
	for _, same := range lo.PartitionBy(advised, advice) {
		sections = append(sections, adviceSection(same))
	}
	return append(sections, r.Rollout.adviceSection()...)
}

func adviceSection(same []Probe) doc.Section {
	p := same[0]
	ids, sources := nameAll(same)
	section := doc.Section{Title: "Change " + ids, Aside: sources}
	section.Add(doc.Span{Text: p.Reason})
	if p.Recommended == nil {
		section.Title, section.Aside = "No setting to recommend for "+ids, ""
		section.Add(alternativeBlocks(p)...)
		return section
	}
	var yaml []string
	for _, p := range same {
		yaml = append(yaml, p.recommendedYAML())
	}
	code := doc.Code{Language: "yaml", Text: strings.Join(yaml, "\n")}
	if p.Settings == nil || p.Action == Add {
		section.Title = "Add a " + p.Role.Field() + " to " + p.owner()
		section.Add(code)
	} else {
		section.Add(doc.Beside{{changeTable(p.Role, *p.Settings, *p.Recommended)}, {code}})
	}
	section.Add(alternativeBlocks(p)...)
	return section
}

func alternativeBlocks(p Probe) (blocks []doc.Block) {
	for _, alternative := range p.Alternatives {
		blocks = append(blocks, doc.Facts{{Label: "Alternative", Text: alternative.Reason}})
	}
	return blocks
}

// changeTable sets the fields that change side by side, with what that gains and costs.
func changeTable(role targets.Role, current, next targets.Settings) doc.Table {
	table := doc.Table{TextColumns: 1, Head: []string{"", "current", "recommended", "change"}}
	for _, field := range settingFields {
		if from, to := field.of(current), field.of(next); from != to {
			table.Add("", field.key, strconv.Itoa(from), strconv.Itoa(to), fmt.Sprintf("%+d", to-from))
		}
	}
	effect := func(name string, of func(targets.Settings) int) {
		table.Add("", name, seconds(of(current)), seconds(of(next)), fmt.Sprintf("%+d s", of(next)-of(current)))
	}
	if role == targets.Startup {
		effect("time to start", targets.Settings.StartBudgetSeconds)
	} else {
		effect("time that probes may miss for", targets.Settings.SurvivesSeconds)
	}
	effect(lo.Ternary(role == targets.Readiness, "time to take a hung pod out", "time to restart a hung container"), targets.Settings.DetectSeconds)
	return table
}

// recommendedYAML has the timing fields, and the handler too for a probe to be added.
func (p Probe) recommendedYAML() string {
	lines := []string{p.Role.Field() + ":"}
	if p.Settings == nil || p.Action == Add {
		lines = append(lines, p.handlerYAML()...)
	}
	for _, field := range settingFields {
		matters := !field.minor
		for _, s := range []*targets.Settings{p.Declared, p.Settings, p.Recommended} {
			matters = matters || s != nil && field.of(*s) != field.least
		}
		if matters {
			lines = append(lines, fmt.Sprintf("%s: %d", field.key, field.of(*p.Recommended)))
		}
	}
	return strings.Join(lines, "\n  ")
}

// handlerYAML cannot give headers or a command, since a record does not hold them.
func (p Probe) handlerYAML() []string {
	lines := []string{string(p.Handler) + ":"}
	if p.Handler == targets.Exec {
		return append(lines, "  command: []  # copy it from the other probe")
	}
	if p.Path != "" {
		lines = append(lines, "  path: "+yamlString(p.Path))
	}
	lines = append(lines, "  port: "+strconv.Itoa(p.Port))
	if p.Service != "" {
		lines = append(lines, "  service: "+yamlString(p.Service))
	}
	switch {
	case p.TLS && p.Handler == targets.GRPC:
		lines = append(lines, "  mode: TLS")
	case p.TLS:
		lines = append(lines, "  scheme: HTTPS")
	}
	if plain := (targets.Request{Handler: p.Handler, Port: p.Port, TLS: p.TLS, Path: p.Path}); p.Handler == targets.HTTPGet && plain.Fingerprint() != p.Fingerprint {
		lines = append(lines, "  # copy any httpHeaders, host or", "  # protocol from the other probe")
	}
	return lines
}

var plainPath = regexp.MustCompile(`^/[\w./-]*$`)

// yamlString quotes all but a simple path, which YAML cannot take for a number or a boolean.
func yamlString(s string) string {
	if plainPath.MatchString(s) {
		return s
	}
	return strconv.Quote(s)
}
