package doc

import (
	"html"
	"regexp"
	"slices"
	"strings"
)

// MarkdownLimit leaves some room under the 65,536 characters of a pull-request comment on GitHub.
const MarkdownLimit = 60_000

var verdictSymbols = map[Tone]string{Good: "✅ ", Bad: "❌ ", Unsure: "⚠️ "}

// Markdown lays the document out in GitHub's dialect. What would take it past
// [MarkdownLimit] bytes is left out, and a last line says so.
func (d Document) Markdown() string {
	var m markdown
	m.write("## " + verdictSymbols[d.Verdict.Tone] + inline(d.Verdict.Text+": "+d.Title) + "\n\n")
	m.paragraph(d.Summary)
	m.blocks(d.Blocks, 3)
	m.write("<sub>" + inline(d.Footer) + "</sub>\n")
	if m.full {
		m.out.WriteString("\n**The rest is left out to fit a comment.** The HTML and JSON formats have all of it.\n")
	}
	return m.out.String()
}

type markdown struct {
	out  strings.Builder
	full bool
}

// write adds all of s or, from the first time that it does not fit, nothing.
func (m *markdown) write(s string) {
	const closingRoom = 200
	if m.full = m.full || m.out.Len()+len(s) > MarkdownLimit-closingRoom; !m.full {
		m.out.WriteString(s)
	}
}

func (m *markdown) paragraph(text string) {
	if text != "" {
		m.write(inline(text) + "\n\n")
	}
}

func (m *markdown) blocks(blocks []Block, level int) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Span:
			m.paragraph(b.Text)
		case List:
			for _, item := range b {
				m.write("- " + inline(item) + "\n")
			}
			m.write("\n")
		case Beside:
			m.blocks(slices.Concat(b...), level)
		case Facts:
			m.facts(b)
		case Section:
			m.section(b, level)
		case Table:
			m.table(b)
		case Code:
			m.code(b)
		case Bars:
			var t terminal
			t.bars(b)
			m.code(Code{"text", t.out.String()})
		}
	}
}

func (m *markdown) section(s Section, level int) {
	title := s.Title
	if s.Badge.Text != "" {
		title = s.Badge.Text + ": " + title
	}
	if !s.Folded {
		if s.Aside != "" {
			title += " · " + s.Aside
		}
		m.write(strings.Repeat("#", level) + " " + inline(title) + "\n\n")
		m.blocks(s.Blocks, level+1)
		return
	}
	summary := "<b>" + inHTML(title) + "</b>"
	if s.Aside != "" {
		summary += " · " + inHTML(s.Aside)
	}
	if m.write("<details><summary>" + summary + "</summary>\n\n"); !m.full {
		m.blocks(s.Blocks, level+1)
		m.out.WriteString("\n</details>\n\n")
	}
}

func (m *markdown) facts(facts Facts) {
	if len(facts) == 0 {
		return
	}
	for i, fact := range facts {
		switch {
		case fact.Label == "":
			m.write("  - " + inline(fact.Text) + "\n")
		case i+1 < len(facts) && facts[i+1].Label == "":
			m.write("- **" + inline(fact.Label) + ":**\n  - " + inline(fact.Text) + "\n")
		default:
			m.write("- **" + inline(fact.Label) + ":** " + inline(fact.Text) + "\n")
		}
	}
	m.write("\n")
}

func (m *markdown) table(t Table) {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	head, align := make([]string, len(t.Head)), slices.Repeat([]string{"--:"}, len(t.Head))
	for i, name := range t.Head {
		head[i] = inline(name)
		if i < t.TextColumns {
			align[i] = ":--"
		}
	}
	m.write(line(head) + line(align))
	for _, row := range t.Rows {
		cells := make([]string, len(t.Head))
		if row.Heading != "" {
			cells[0] = "**" + inline(row.Heading) + "**"
		}
		if row.Command != "" {
			cells[len(cells)-1] = inline(row.Command)
		}
		for i, cell := range row.Cells {
			if cells[i] = inline(cell.Text); cell.Tone == Bad && cells[i] != "" {
				cells[i] = "**" + cells[i] + "**"
			}
		}
		m.write(line(cells))
	}
	m.write("\n")
}

var backticks = regexp.MustCompile("`{3,}")

func (m *markdown) code(c Code) {
	text := strings.Join(Lines(c.Text), "\n")
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	m.write(fence + c.Language + "\n" + text + "\n" + fence + "\n\n")
}

var (
	// live matches what a forge would turn into a mention, a link or an emoji
	// even if it were escaped. It matches no character that means anything in code.
	live = regexp.MustCompile(`(?i)[\w.+-]*@[\w./-]+|\w+://[\w./:%-]*|www\.[\w./-]+|#\d+|\B:[a-z_+]\w*:`)
	// blockStart matches up to the character that would make a line a list or a rule.
	blockStart = regexp.MustCompile(`^(\d+[.)]( |$)|[-+=]([ =-]|$))`)
	escaper    = strings.NewReplacer(`\`, `\\`, "`", "\\`", `*`, `\*`, `_`, `\_`, `[`, `\[`, `]`, `\]`,
		`|`, `\|`, `~`, `\~`, `#`, `\#`, `$`, `\$`, `&`, `&amp;`, `<`, `&lt;`, `>`, `&gt;`)
)

// inline makes text safe anywhere in a line of Markdown.
func inline(text string) string {
	text = quoteLive(text, escaper.Replace, "`", "`")
	if blockStart.MatchString(text) {
		at := strings.IndexAny(text, ".)-+=")
		text = text[:at] + `\` + text[at:]
	}
	return text
}

func inHTML(text string) string { return quoteLive(text, html.EscapeString, "<code>", "</code>") }

func quoteLive(text string, escape func(string) string, open, shut string) string {
	text = strings.TrimSpace(Line(text))
	var out strings.Builder
	done := 0
	for _, match := range live.FindAllStringIndex(text, -1) {
		if match[0] == done && done > 0 {
			// Two code spans that touch would read as one with backticks in it.
			out.WriteString(" ")
		}
		out.WriteString(escape(text[done:match[0]]) + open + text[match[0]:match[1]] + shut)
		done = match[1]
	}
	return out.String() + escape(text[done:])
}
