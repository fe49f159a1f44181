package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/report"
)

// exitStatus is an error so that a command can end with a verdict and no message.
type exitStatus int

const (
	exitPass exitStatus = iota
	exitFail
	exitUsage
	exitInconclusive
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// verdictError is nil for a pass.
func verdictError(verdict report.Verdict) error {
	switch verdict {
	case report.Pass:
		return nil
	case report.Fail:
		return exitFail
	default:
		return exitInconclusive
	}
}

// console is the standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
	// args is the command line, which runs once for each turn where it has several config files.
	args []string
	turn *turn
}

func (c console) style() report.Style {
	return report.Style{Color: isTerminal(c.out) && os.Getenv("NO_COLOR") == ""}
}

// Say shows a line of progress, over any live one.
func (c console) Say(line string) {
	fmt.Fprintln(c.err, lo.Ternary(isTerminal(c.err), clearLine, "")+printable(line))
}

func (c console) Warn(message string) { fmt.Fprintln(c.err, "probebench:", printable(message)) }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// printable keeps what a file or a server said from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func execute(ctx context.Context, args []string, c console) exitStatus {
	c.args = args
	root := newRootCommand(args[0], c)
	root.SetArgs(args[1:])
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPass
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if ctx.Err() != nil {
		c.Warn("interrupted")
		return exitInconclusive
	}
	if c.Warn(err.Error()); c.turn != nil {
		c.turn.Problem = err.Error()
	}
	return lo.Ternary(errors.Is(err, experiment.ErrJobLost), exitInconclusive, exitUsage)
}

func newRootCommand(program string, c console) *cobra.Command {
	root := &cobra.Command{
		Use:   "probebench",
		Short: "Measure Kubernetes probes under load, and get settings that hold",
		Long: `probebench sends the kubelet's own probe requests to an app under load, says
what the kubelet would do with the answers, and recommends probe settings.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive.

Installed on PATH as kubectl-probebench, it also runs as "kubectl probebench".`,
		Example: `  probebench demo
  probebench audit -n shop
  probebench run -f deploy.yaml --load /orders --concurrency 8
  probebench run deploy/api -n shop --load /orders --rate 50`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(c.in)
	root.SetOut(c.out)
	root.SetErr(c.err)
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newDemoCommand(c), newAuditCommand(c), newRunCommand(c), newProbeCommand(c), newLintCommand(c),
		newReportCommand(c), newFixCommand(c), newJobCommand(c), newLoadPodCommand(), newVersionCommand())

	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl probebench"}
		for _, cmd := range append(root.Commands(), root) {
			cmd.Example = strings.ReplaceAll(cmd.Example, " probebench ", " kubectl probebench ")
		}
	}
	return root
}

// explainFlagError points people who come from curl or a load tool to our flags.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		hint, known := map[string]string{
			"H": "--probe-header for the probe, or --load-header for the load", "header": "--probe-header or --load-header",
			"X": "--load-method", "timeout": "--timeout-seconds for the probe, or --load-timeout for the load",
			"qps": "--rate", "rps": "--rate", "R": "--rate",
		}[unknown.GetSpecifiedName()]
		// The rest of a shorthand group can be a header's value.
		if unknown.GetSpecifiedShortnames() != "" {
			err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
		}
		if known {
			return fmt.Errorf("%w; use %s", err, hint)
		}
	}
	return fmt.Errorf("%w\nRun '%s --help' for the flags", err, cmd.CommandPath())
}
