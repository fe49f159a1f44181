package report

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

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
func adviceSections(r *Record) []doc.Block {
	var (
		blocks   []doc.Block
		declined []Probe
	)
	for _, p := range r.Probes {
		switch {
		case p.Assessment == nil || p.Skipped != nil:
		case p.Recommended != nil:
			blocks = append(blocks, adviceSection(p))
		case p.Action == Decline:
			declined = append(declined, p)
		}
	}
	for _, same := range groupBy(declined, func(p Probe) [2]string { return [2]string{p.owner(), p.Reason} }) {
		probes := []string{same[0].ID}
		for _, p := range same[1:] {
			probes = append(probes, path.Base(p.ID))
		}
		blocks = append(blocks, doc.Section{
			Title:  "No setting to recommend for " + series(probes, "and"),
			Blocks: []doc.Block{doc.Span{Text: same[0].Reason}},
		})
	}
	return blocks
}

func adviceSection(p Probe) doc.Section {
	section := doc.Section{Title: "Change " + p.ID, Aside: p.Source}
	if p.Settings == nil {
		section.Title = "Add a " + p.Role.Field() + " to " + p.owner()
		section.Add(doc.Span{Text: p.Reason})
	} else {
		section.Add(changeTable(p.Role, *p.Settings, *p.Recommended), doc.Span{Text: p.Reason})
	}
	section.Add(doc.Code{Language: "yaml", Text: p.recommendedYAML()})
	return section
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
		effect("survives a stall of", targets.Settings.SurvivesSeconds)
	}
	effect("price: detects a hang in", targets.Settings.DetectSeconds)
	return table
}

// recommendedYAML has the timing fields, and the handler too for a probe to be added.
func (p Probe) recommendedYAML() string {
	lines := []string{p.Role.Field() + ":"}
	if p.Settings == nil {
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
		return append(lines, "  command: []  # copy the command of the livenessProbe")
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
	if p.Handler == targets.HTTPGet {
		lines = append(lines, "  # copy any httpHeaders, host and protocol of the livenessProbe")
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
