// Package doc lays a document out for a terminal, as Markdown or as HTML.
//
// Every string in a document is plain text from an untrusted source. Each
// layout escapes what it writes, so the code that builds a document never does.
package doc

// Document is a verdict and what backs it.
type Document struct {
	Title   string
	Verdict Span
	Summary string
	Blocks  []Block
	// Repeat has a terminal end with the verdict again.
	Repeat bool
	// Footer is left out in a terminal.
	Footer string
}

// Block is one of the types below.
type Block interface{ block() }

// Tone is a hint for colour. The words must say as much without it.
type Tone string

// The values are also the names of CSS classes.
const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Unsure Tone = "unsure"
	Quiet  Tone = "quiet"
)

// Span is text in one tone. As a block it is a paragraph.
type Span struct {
	Text string
	Tone Tone
}

// Section is a heading with its blocks.
type Section struct {
	Badge Span
	Title string
	Aside string
	// Folded sections start closed in Markdown, where room is short.
	Folded bool
	Blocks []Block
}

// Add appends blocks to the section.
func (s *Section) Add(blocks ...Block) { s.Blocks = append(s.Blocks, blocks...) }

// List is a bulleted list.
type List []string

// Facts are sentences under short labels.
type Facts []Fact

// Fact continues the one before it where Label is empty.
type Fact struct{ Label, Text string }

// Add appends one fact for each text that is not empty, all under one label.
func (f *Facts) Add(label string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			*f = append(*f, Fact{label, text})
			label = ""
		}
	}
}

// Table has its first TextColumns aligned left, and figures in the others.
type Table struct {
	Head        []string
	TextColumns int
	Rows        []Row
}

// Row has a cell for each column, or else a Heading or a Command that spans them all. A command is never wrapped.
type Row struct {
	Heading, Command string
	Cells            []Span
}

// Add appends a row in one tone.
func (t *Table) Add(tone Tone, cells ...string) {
	row := Row{Cells: make([]Span, len(cells))}
	for i, cell := range cells {
		row.Cells[i] = Span{cell, tone}
	}
	t.Rows = append(t.Rows, row)
}

// Code is text to paste. Its lines are never wrapped.
type Code struct{ Language, Text string }

// Command is a line to type, which only a terminal shows. It is never wrapped.
type Command string

// Bars is a histogram.
type Bars struct {
	Title string
	Rows  []Bar
}

// Bar is a bucket with its Share of the full length, from 0 to 1, or else a Rule between two buckets.
type Bar struct {
	Label string
	Share float64
	Value string
	Tone  Tone
	Rule  bool
}

// Grid is a table of outcomes. Only HTML shows it.
type Grid struct {
	Title, Caption string
	// Head begins with the title of the rows' names.
	Head []string
	Rows []GridRow
}

// GridRow has a cell for each column after its name.
type GridRow struct {
	Name  string
	Cells []GridCell
}

// GridCell stands out if it has a Note.
type GridCell struct {
	Span
	Note string
}

// Beside sets its parts side by side where there is room, and else one after another.
type Beside [][]Block

func (Span) block()    {}
func (Section) block() {}
func (List) block()    {}
func (Facts) block()   {}
func (Table) block()   {}
func (Code) block()    {}
func (Command) block() {}
func (Bars) block()    {}
func (Grid) block()    {}
func (Beside) block()  {}
func (Plot) block()    {}
