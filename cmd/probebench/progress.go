package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/probebench/probebench/internal/bench"
	"github.com/probebench/probebench/internal/load"
	"github.com/probebench/probebench/report"
)

// progress gives a terminal one live line, and a pipe one plain line for each stage.
type progress struct {
	out   io.Writer
	live  bool
	stage int
	drawn bool
}

const clearLine = "\r\x1b[K"

func newProgress(out io.Writer) *progress { return &progress{out: out, live: isTerminal(out)} }

func (p *progress) show(status bench.Status) {
	begins := status.Stage != p.stage
	p.stage = status.Stage
	switch {
	case p.live:
		// A line that wrapped could not be drawn over.
		fmt.Fprintf(p.out, "%s%.*s", clearLine, p.columns()-1, printable(liveLine(status)))
		p.drawn = true
	case begins && status.Length > 0:
		fmt.Fprintf(p.out, "%s, %s\n", stageInWords(status.Kind, status.Shape), status.Length.Round(time.Second))
	case begins && status.Kind != report.StageRecovery:
		fmt.Fprintln(p.out, stageInWords(status.Kind, status.Shape))
	}
}

func (p *progress) columns() int {
	if file, ok := p.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

// clear makes room for the report.
func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.out, clearLine)
	}
}

// requestInFailure would leave the cause no room on the line.
var requestInFailure = regexp.MustCompile(`^Get "[^"]*": |dial tcp \S+: (connect: )?`)

func liveLine(status bench.Status) string {
	clock := fmt.Sprintf("%.0f", status.Elapsed.Seconds())
	if status.Length > 0 {
		clock = fmt.Sprintf("%.0f/%.0f", min(status.Elapsed, status.Length).Seconds(), status.Length.Seconds())
	}
	line := stageInWords(status.Kind, status.Shape) + "  " + clock + " s"
	switch {
	case status.Failure != "":
		return line + "  " + strings.Join(strings.Fields(requestInFailure.ReplaceAllString(status.Failure, "")), " ")
	case status.Kind == report.StageColdStart && status.Samples > 0:
		return line + "  it answers; watching that it goes on"
	case status.Samples > 0:
		return line + fmt.Sprintf("  missed %d of %d, slowest %s", status.Misses, status.Samples, report.MillisOf(status.Slowest))
	}
	return line
}

func stageInWords(kind report.StageKind, shape load.Shape) string {
	switch kind {
	case report.StageColdStart:
		return "Starting the app"
	case report.StageIdle:
		return "Probing the idle app"
	case report.StageWarmup:
		return "Warming up " + shapeInWords(shape)
	case report.StageMeasured:
		return "Measuring " + shapeInWords(shape)
	case report.StageLimitStep:
		return "Trying " + shapeInWords(shape)
	case report.StageRecovery:
		return "Watching it recover"
	case report.StageHangTest:
		return "Probing the frozen app"
	default:
		return "Waiting for the app to answer"
	}
}

func shapeInWords(shape load.Shape) string {
	switch {
	case shape.Rate > 0:
		return "at " + strconv.FormatFloat(shape.Rate, 'f', -1, 64) + " requests/s"
	case shape.Concurrency == 1:
		return "with 1 client"
	case shape.Concurrency > 1:
		return fmt.Sprintf("with %d clients", shape.Concurrency)
	}
	return "without load"
}
