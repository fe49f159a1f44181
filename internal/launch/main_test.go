package launch

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// asHost makes the test binary stand in for probebench.
const asHost = "host"

func TestMain(m *testing.M) {
	RunWatchdogIfAsked()
	if len(os.Args) > 2 && os.Args[1] == asHost {
		if err := host(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(1)
	}
	goleak.VerifyTestMain(m)
}

// host starts the command and never stops it. After one byte of input it
// freezes the app if asked to, answers, and returns when the input ends.
func host(mode string, command []string) error {
	ctx := context.Background()
	app, err := New(command, Environment{})
	if err != nil {
		return err
	}
	if mode == "exec" {
		go func() { _, _ = (Environment{}).Exec(ctx, command, patience) }()
	} else if _, err := app.Start(ctx); err != nil {
		return err
	}
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return err
	}
	if mode == "frozen" {
		if err := app.Freeze(ctx); err != nil {
			return err
		}
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

const patience = 30 * time.Second

func TestNewRejectsWhatCannotRun(t *testing.T) {
	t.Parallel()
	for want, command := range map[string][]string{"no command": nil, "no-such-program": {"no-such-program", "x"}} {
		if _, err := New(command, Environment{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%q) = %v, want an error with %q", command, err, want)
		}
	}
}

func TestTailKeepsTheLastLines(t *testing.T) {
	t.Parallel()
	var output tail
	for i := range 10_000 {
		fmt.Fprintln(&output, "line", i)
	}
	lines := strings.Split(output.lastLines(), "\n")
	if len(lines) != tailLines || lines[0] != "line 9980" || len(output.kept) > tailBytes {
		t.Errorf("kept %d bytes, and the lines %q", len(output.kept), lines)
	}
}
