//go:build unix

package conformance

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/probebench/probebench/prober"
	"github.com/probebench/probebench/targets"
)

var env = map[string]string{"A": "value", "EMPTY": "", "NESTED": "$(A)", "é": "$$"}

func execBehaviours() []behaviour {
	run := func(command ...string) targets.Request {
		return targets.Request{Handler: targets.Exec, Command: command, Env: env}
	}
	exits := fails(prober.CauseExit)
	all := []behaviour{
		{name: "exec exits 0", request: run("echo", "fine"), want: passes},
		{name: "exec exits 1 in silence", request: run("false"), want: exits},
		{name: "exec shows stdout first", request: run("sh", "-c", "echo err >&2; echo out; exit 3"), want: exits},
		{name: "exec is killed", request: run("sh", "-c", "kill -9 $$$$"), want: exits},
		{name: "exec has no shell", request: run("echo", "a | false", "*"), want: passes},
		{name: "exec output is cut", request: run("sh", "-c", "yes | head -c 50000"), want: passes},
		{name: "exec stderr is cut", request: run("sh", "-c", "yes | head -c 10000; yes n | head -c 10000 >&2; exit 1"), want: exits},
		{name: "exec times out", request: run("sh", "-c", `echo "$(A)"; exec sleep 60`), timeout: time.Second, want: fails(prober.CauseTimeout)},
		{name: "exec file is missing", request: run("/no/such/file"), want: discarded(prober.CauseCannotStart)},
		{name: "exec command line as one word", request: run("echo fine"), want: discarded(prober.CauseCannotStart)},
	}
	for _, argument := range []string{"x$(A)y$(A)", "[$(EMPTY)]", "$(UNKNOWN)", "$(NESTED)", "$$(A)", "$$$(A)", "$A", "$(A", "$()", "$"} {
		all = append(all, behaviour{name: "exec expands " + argument, request: run("echo", argument), want: passes})
	}
	return all
}

// TestExpansion tries every argument of up to six of the pieces that matter.
func TestExpansion(t *testing.T) {
	arguments, longest := []string{""}, []string{""}
	for range 6 {
		var longer []string
		for _, start := range longest {
			for _, piece := range []string{"$", "(", ")", "A", "é", "\n"} {
				longer = append(longer, start+piece)
			}
		}
		arguments, longest = slices.Concat(arguments, longer), longer
	}
	var got []string
	pod := prober.Prober{Exec: func(_ context.Context, command []string, _ time.Duration) (prober.Execution, error) {
		got = command
		return prober.Execution{}, nil
	}}
	if _, err := pod.Probe(t.Context(), targets.Request{Handler: targets.Exec, Command: arguments, Env: env}, ample); err != nil {
		t.Fatal(err)
	}
	for i, want := range kubeletExpand(arguments, env) {
		if got[i] != want {
			t.Fatalf("%q became %q, want %q", arguments[i], got[i], want)
		}
	}
}
