package doc

import (
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"regexp"
	"strings"
)

//go:embed page.css
var styleSheet string

var badgeSymbols = map[Tone]string{Good: "✓ ", Bad: "✕ ", Unsure: "! "}

// HTML lays the document out as one page that loads nothing and runs nothing.
func (d Document) HTML() string {
	var p page
	p.printf(`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%s: %s</title>
`, d.Verdict.Text, d.Title)
	p.out.WriteString("<style>\n" + styleSheet + "</style>\n</head>\n<body>\n" + markerShapes)
	p.printf(`<header class="%s"><p class="aside">%s</p><h1><strong>%s%s</strong> %s</h1></header>`+"\n<main>\n",
		d.Verdict.Tone, d.Title, badgeSymbols[d.Verdict.Tone], d.Verdict.Text, prose(d.Summary))
	p.blocks(d.Blocks, 2)
	p.printf("</main>\n<footer>%s</footer>\n</body>\n</html>\n", d.Footer)
	return p.out.String()
}

var figureAndUnit = regexp.MustCompile(`(\d) (m?s)\b`)

// prose keeps a figure on one line with its unit.
func prose(text string) string { return figureAndUnit.ReplaceAllString(text, "$1\u00a0$2") }

type page struct{ out strings.Builder }

// printf escapes every string among args, so only the format can hold markup.
func (p *page) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = html.EscapeString(Line(text))
		}
	}
	fmt.Fprintf(&p.out, format, args...)
}

func (p *page) blocks(blocks []Block, level int) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Span:
			p.printf(`<p class="%s">%s</p>`, b.Tone, prose(b.Text))
		case List:
			p.printf("<ul>")
			for _, item := range b {
				p.printf("<li>%s</li>", prose(item))
			}
			p.printf("</ul>")
		case Facts:
			p.facts(b)
		case Section:
			p.section(b, level)
		case Table:
			p.table(b)
		case Code:
			p.printf(`<pre tabindex="0"><code>`)
			for _, line := range Lines(b.Text) {
				p.printf("%s\n", line)
			}
			p.printf("</code></pre>")
		case Bars:
			p.bars(b)
		case Grid:
			p.grid(b)
		case Plot:
			p.plot(b)
		case Beside:
			p.beside(b, level)
		}
		p.printf("\n")
	}
}

func (p *page) section(s Section, level int) {
	p.printf("<section><h%d>", level)
	if s.Badge.Text != "" {
		p.printf(`<span class="badge %s">%s%s</span> `, s.Badge.Tone, badgeSymbols[s.Badge.Tone], s.Badge.Text)
	}
	p.printf(`<span>%s</span> <span class="aside">%s</span></h%d>`+"\n", s.Title, s.Aside, level)
	p.blocks(s.Blocks, level+1)
	p.printf("</section>")
}

func (p *page) beside(parts Beside, level int) {
	p.printf(`<div class="beside">`)
	for _, part := range parts {
		p.printf("<div>")
		p.blocks(part, level)
		p.printf("</div>")
	}
	p.printf("</div>")
}

func (p *page) facts(facts Facts) {
	if len(facts) == 0 {
		return
	}
	p.printf("<dl>")
	for _, fact := range facts {
		if fact.Label != "" {
			p.printf("<dt>%s</dt>", fact.Label)
		}
		p.printf("<dd>%s</dd>", prose(fact.Text))
	}
	p.printf("</dl>")
}

func (p *page) table(t Table) {
	align := func(column int) string {
		if column < t.TextColumns {
			return "text"
		}
		return "number"
	}
	p.printf(`<div class="scroll" tabindex="0"><table><thead><tr>`)
	for i, name := range t.Head {
		p.printf(`<th scope="col" class="%s">%s</th>`, align(i), name)
	}
	p.printf("</tr></thead><tbody>")
	for _, row := range t.Rows {
		p.printf("\n<tr>")
		if row.Heading != "" {
			p.printf(`<th class="text" colspan="%d">%s</th>`, len(t.Head), row.Heading)
		}
		if row.Command != "" {
			p.printf(`<td class="text" colspan="%d"><code>%s</code></td>`, len(t.Head), row.Command)
		}
		for i, cell := range row.Cells {
			p.printf(`<td class="%s %s">%s</td>`, align(i), cell.Tone, cell.Text)
		}
		p.printf("</tr>")
	}
	p.printf("</tbody></table></div>")
}

func (p *page) bars(b Bars) {
	p.printf(`<figure><figcaption>%s</figcaption><div class="bars">`, b.Title)
	for _, bar := range b.Rows {
		if bar.Rule {
			p.printf(`<span class="rule %s">%s</span>`, bar.Tone, bar.Label)
			continue
		}
		p.printf(`<span>%s</span><span>%s</span><i class="%s" style="width:%.1f%%"></i>`,
			bar.Label, bar.Value, bar.Tone, 100*min(max(bar.Share, 0), 1))
	}
	p.printf("</div></figure>")
}

func (p *page) grid(g Grid) {
	p.printf(`<figure><figcaption>%s</figcaption><div class="scroll" tabindex="0"><table class="grid"><thead><tr>`, g.Title)
	for _, name := range g.Head {
		p.printf(`<th scope="col">%s</th>`, name)
	}
	p.printf("</tr></thead><tbody>")
	for _, row := range g.Rows {
		p.printf("\n"+`<tr><th scope="row">%s</th>`, row.Name)
		for _, cell := range row.Cells {
			if cell.Note == "" {
				p.printf(`<td class="%s">%s</td>`, cell.Tone, cell.Text)
			} else {
				p.printf(`<td class="%s noted">%s<small>%s</small></td>`, cell.Tone, cell.Text, cell.Note)
			}
		}
		p.printf("</tr>")
	}
	p.printf(`</tbody></table></div><p class="key">%s</p></figure>`, g.Caption)
}
