package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/samber/lo"

	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
)

// progress gives a terminal one live line, and a pipe one plain line for each stage.
type progress struct {
	console
	live      bool
	stage     int
	unsettled string
	// toldWhy is the last stage whose wait has been explained.
	toldWhy int
}

// longWait is when a wait for the app says, in a log, what the probe gets.
const longWait = 10 * time.Second

const clearLine = "\r\x1b[K"

func (p *progress) Progress(status experiment.Status) {
	begins, goesOn := status.Stage != p.stage, status.Unsettled != "" && status.Unsettled != p.unsettled
	p.stage, p.unsettled = status.Stage, status.Unsettled
	switch {
	case status.Stage == 0:
		fmt.Fprint(p.err, lo.Ternary(p.live && begins, clearLine, "")) // room for the report
	case p.live:
		// A line that wrapped could not be drawn over.
		fmt.Fprintf(p.err, "%s%.*s", clearLine, p.columns()-1, printable(liveLine(status)))
	case goesOn:
		fmt.Fprintf(p.err, "Going on, up to %s, since %s\n", status.Length, status.Unsettled)
	case status.Length == 0 && status.Failure != "" && status.Elapsed >= longWait && p.toldWhy != status.Stage:
		p.toldWhy = status.Stage
		fmt.Fprintln(p.err, printable(liveLine(status)))
	case begins && status.Length > 0:
		fmt.Fprintf(p.err, "%s, %s\n", status.Title, status.Length.Round(time.Second))
	case begins && status.Kind != report.StageRecovery:
		fmt.Fprintln(p.err, status.Title)
	}
}

func (p *progress) columns() int {
	if file, ok := p.err.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// requestInFailure would leave the cause no room on the line.
var requestInFailure = regexp.MustCompile(`^Get "[^"]*": |dial tcp \S+: (connect: )?`)

func liveLine(status experiment.Status) string {
	clock := fmt.Sprintf("%.0f", status.Elapsed.Seconds())
	if status.Length > 0 {
		clock = fmt.Sprintf("%.0f/%.0f", min(status.Elapsed, status.Length).Seconds(), status.Length.Seconds())
	}
	line := status.Title + "  " + clock + " s"
	switch {
	case status.Unsettled != "":
		return clock + " s  going on, since " + status.Unsettled
	case status.Failure != "":
		return line + "  " + strings.Join(strings.Fields(requestInFailure.ReplaceAllString(status.Failure, "")), " ")
	case status.Kind == report.StageColdStart && status.Samples > 0:
		return line + "  it answers; watching that it goes on"
	case status.Samples > 0:
		return line + fmt.Sprintf("  missed %d of %d, slowest %s", status.Misses, status.Samples, report.MillisOf(status.Slowest))
	}
	return line
}
