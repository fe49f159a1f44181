//go:build cluster && linux

package cluster_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/probebench/probebench/report"
)

// brief keeps the stages around the measured one short.
var brief = []string{"--idle", "1s", "--recovery", "1s", "--sample-rate", "5"}

var (
	inCluster     = []string{"--in-cluster", "--image", image}
	threeLoadPods = []string{"--load-pods", "3", "--image", image}
)

// process is a probebench that has been started.
type process struct {
	*lab
	cmd    *exec.Cmd
	stdout bytes.Buffer
	// logFile takes standard error, which is read while the process runs.
	logFile string
}

func (l *lab) launch(args ...string) *process {
	l.Helper()
	p := &process{lab: l, logFile: filepath.Join(l.TempDir(), "stderr")}
	log, err := os.Create(p.logFile)
	if err != nil {
		l.Fatal(err)
	}
	defer log.Close()
	p.cmd = exec.CommandContext(l.Context(), *binary, append(args, "-n", l.client.Namespace)...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		l.Fatal(err)
	}
	return p
}

// launchRun starts a brief run on the app.
func (l *lab) launchRun(flags ...string) *process {
	l.Helper()
	return l.launch(slices.Concat([]string{"run", "deploy/api", "-o", "json"}, brief, flags)...)
}

func (l *lab) run(flags ...string) outcome {
	l.Helper()
	return l.launchRun(flags...).wait()
}

// settle runs again where probebench cannot tell, as on a machine that stalls
// its tunnel. A pass or a fail always stands.
func (l *lab) settle(flags ...string) outcome {
	l.Helper()
	const tries = 3
	for try := 1; ; try++ {
		o := l.run(flags...)
		if o.Record == nil || o.Verdict != report.Inconclusive || try == tries {
			return o
		}
		fmt.Printf("%s runs again: %s\n", l.Name(), o.Summary)
		// On a slow machine every check looks slow, and is sampled less often.
		if !slices.Contains(flags, "--stages") && !slices.Contains(flags, forTCP) {
			flags = slices.Concat(flags, []string{"-d", "18s"})
		}
		for _, pod := range l.pods("app=api") {
			l.tell(&pod, "/forget")
		}
	}
}

func (p *process) stderr() string {
	log, _ := os.ReadFile(p.logFile)
	return string(log)
}

func (p *process) awaitMeasuring() {
	p.Helper()
	if !within(patience, func() bool { return strings.Contains(p.stderr(), "Measuring") }) {
		p.Fatalf("the measuring never began:\n%s", p.stderr())
	}
}

func (p *process) signal(signal os.Signal) {
	p.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.Fatal(err)
	}
}

// outcome is how a process ended. Its record is nil where it wrote none.
type outcome struct {
	*report.Record
	lab            *lab
	status         int
	stdout, stderr string
}

func (p *process) wait() outcome {
	p.Helper()
	if err := p.cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.Fatal(err)
	}
	o := outcome{lab: p.lab, status: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr()}
	o.Record, _ = report.Read(&p.stdout)
	p.Cleanup(func() {
		if p.Failed() {
			p.Logf("%v\n%s%s", p.cmd.Args, o.stderr, o.text())
		}
	})
	return o
}

func (o outcome) text() string {
	var text strings.Builder
	if o.Record == nil || report.Write(&text, o.Record, report.Text, report.Style{}) != nil {
		return o.stdout
	}
	return text.String()
}

var statuses = map[report.Verdict]int{report.Pass: 0, report.Fail: 1, report.Inconclusive: 3}

// want ends the test unless the record has a verdict, with its exit status, and some findings.
func (o outcome) want(verdict report.Verdict, findings ...report.FindingID) outcome {
	o.lab.Helper()
	if o.Record == nil || o.Verdict != verdict || o.status != statuses[verdict] {
		o.lab.Fatalf("exit status %d, want %s", o.status, verdict)
	}
	for _, id := range findings {
		if !o.has(id) {
			o.lab.Fatalf("no finding %s", id)
		}
	}
	return o
}

func (o outcome) has(id report.FindingID) bool {
	return slices.ContainsFunc(o.Findings, func(f report.Finding) bool { return f.ID == id })
}

// wantText looks in the report, however its lines are wrapped.
func (o outcome) wantText(text string) {
	o.lab.Helper()
	if !strings.Contains(strings.Join(strings.Fields(o.text()), " "), text) {
		o.lab.Errorf("the report does not say %q", text)
	}
}

func (o outcome) wantRefusal(message string) {
	o.lab.Helper()
	if o.status != 2 || !strings.Contains(o.stderr, message) {
		o.lab.Errorf("exit status %d, want 2 and %q", o.status, message)
	}
}
