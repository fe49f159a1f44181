package doc

import (
	"math"
	"slices"
	"strings"
)

const (
	terminalWidth = 80
	gutter        = 2
	barWidth      = 36
	strong        = Tone("strong")
)

var sgr = map[Tone]string{Good: "32", Bad: "31", Unsure: "33", Quiet: "2", strong: "1"}

// Terminal lays the document out in 80 columns. Only code can be wider.
func (d Document) Terminal(color bool) string {
	t := terminal{color: color}
	verdict := func() { t.hanging(t.badge(d.Verdict), Width(d.Verdict.Text)+gutter, Span{d.Summary, strong}) }
	verdict()
	if t.blocks(d.Blocks); d.Repeat {
		t.apart(verdict)
	}
	return t.out.String()
}

type terminal struct {
	out    strings.Builder
	color  bool
	indent int
	// gap asks for an empty line before the next one.
	gap bool
}

func (t *terminal) room() int { return terminalWidth - t.indent }

func (t *terminal) line(s string) {
	if t.gap {
		t.out.WriteByte('\n')
		t.gap = false
	}
	t.out.WriteString(strings.TrimRight(spaces(t.indent)+s, " "))
	t.out.WriteByte('\n')
}

func (t *terminal) paint(s string, tone Tone) string {
	if !t.color || tone == "" || s == "" {
		return s
	}
	return "\x1b[" + sgr[tone] + "m" + s + "\x1b[0m"
}

func (t *terminal) badge(badge Span) string {
	if badge.Text == "" {
		return ""
	}
	return t.paint(t.paint(Line(badge.Text), badge.Tone), strong) + spaces(gutter)
}

// hanging wraps text to the right of a lead that takes the given columns.
func (t *terminal) hanging(lead string, columns int, text Span) {
	for _, line := range wrap(text.Text, t.room()-columns) {
		t.line(lead + t.paint(line, text.Tone))
		lead = spaces(columns)
	}
}

func (t *terminal) blocks(blocks []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Span:
			t.hanging("", 0, b)
		case Command:
			t.line(Line(string(b)))
		case List:
			for _, item := range b {
				t.hanging("- ", 2, Span{Text: item})
			}
		case Beside:
			t.apart(func() { t.blocks(slices.Concat(b...)) })
		case Facts:
			t.facts(b)
		case Section:
			t.apart(func() { t.section(b) })
		case Table:
			t.table(b)
			t.gap = true
		case Bars:
			t.bars(b)
			t.gap = true
		case Code:
			t.apart(func() {
				for _, line := range Lines(b.Text) {
					t.line(spaces(gutter) + line)
				}
			})
		}
	}
}

func (t *terminal) apart(write func()) {
	t.gap = true
	write()
	t.gap = true
}

func (t *terminal) section(s Section) {
	title, aside, lead := Line(s.Title), Line(s.Aside), 0
	if s.Badge.Text != "" {
		lead = Width(Line(s.Badge.Text)) + gutter
	}
	if lead+Width(title)+gutter+Width(aside) <= t.room() {
		t.line(t.badge(s.Badge) + t.paint(title, strong) + spaces(gutter) + t.paint(aside, Quiet))
	} else {
		t.hanging(t.badge(s.Badge), lead, Span{title, strong})
		if aside != "" {
			t.hanging(spaces(gutter), gutter, Span{aside, Quiet})
		}
	}
	t.indent += gutter
	t.blocks(s.Blocks)
	t.indent -= gutter
}

func (t *terminal) facts(facts Facts) {
	columns := 0
	for _, fact := range facts {
		columns = max(columns, Width(Line(fact.Label))+gutter)
	}
	for _, fact := range facts {
		label := Line(fact.Label)
		t.hanging(t.paint(label, Quiet)+spaces(columns-Width(label)), columns, Span{Text: fact.Text})
	}
}

func (t *terminal) table(table Table) {
	head := Table{}
	head.Add(Quiet, table.Head...)
	rows := slices.Concat(head.Rows, table.Rows)

	widths := make([]int, len(table.Head))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = min(max(widths[i], Width(Line(cell.Text))), terminalWidth)
		}
	}
	excess := gutter*(len(widths)-1) - t.room()
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}

	for _, row := range rows {
		switch {
		case row.Heading != "":
			t.hanging("", 0, Span{row.Heading, strong})
		case row.Command != "":
			t.line(t.paint("$ "+Line(row.Command), Quiet))
		default:
			t.row(row.Cells, widths, table.TextColumns)
		}
	}
}

func (t *terminal) row(cells []Span, widths []int, textColumns int) {
	wrapped, height := make([][]string, len(cells)), 0
	for i, cell := range cells {
		wrapped[i] = wrap(cell.Text, widths[i])
		height = max(height, len(wrapped[i]))
	}
	for n := range height {
		parts := make([]string, len(cells))
		for i, lines := range wrapped {
			text := ""
			if n < len(lines) {
				text = lines[n]
			}
			if padding := spaces(widths[i] - Width(text)); i < textColumns {
				parts[i] = t.paint(text, cells[i].Tone) + padding
			} else {
				parts[i] = padding + t.paint(text, cells[i].Tone)
			}
		}
		t.line(strings.Join(parts, spaces(gutter)))
	}
}

func (t *terminal) bars(bars Bars) {
	labels, values := 0, 0
	for _, bar := range bars.Rows {
		if !bar.Rule {
			labels, values = max(labels, Width(Line(bar.Label))), max(values, Width(Line(bar.Value)))
		}
	}
	t.hanging("", 0, Span{bars.Title, Quiet})
	for _, bar := range bars.Rows {
		label, value := Line(bar.Label), Line(bar.Value)
		if bar.Rule {
			rest := labels + values + barWidth + 2*gutter - Width(label) - 4
			t.hanging("", 0, Span{"── " + label + " " + strings.Repeat("─", max(rest, 2)), bar.Tone})
			continue
		}
		length := min(max(int(math.Round(bar.Share*barWidth)), 0), barWidth)
		drawn := strings.Repeat("█", length)
		if length == 0 {
			drawn = "▏"
		}
		t.line(spaces(labels-Width(label)) + label + spaces(gutter+values-Width(value)) + value +
			spaces(gutter) + t.paint(drawn, bar.Tone))
	}
}
