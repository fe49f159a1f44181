//go:build e2e && linux

package manifests

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// capped runs the command with 1 GiB of memory and 20 s of CPU time.
func capped(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	return run(t, stdin, append([]string{"sh", "-c", `ulimit -d 1048576 && ulimit -t 20 && exec "$0" "$@"`, binary}, args...)...)
}

func TestPastALimitExits2(t *testing.T) {
	t.Parallel()
	var aliases strings.Builder
	aliases.WriteString("a0: &a0 x\n")
	for i := range 30 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const pod = "kind: Pod\nspec:\n  containers:\n  - &c {livenessProbe: {grpc: {port: 1}}}\n"
	for want, manifest := range map[string]string{
		"file is over the limit of 64 MiB":      strings.Repeat("#", 64<<20+1),
		"nesting is over the limit of 200":      strings.Repeat("[", 1_000_000),
		"over the limit of 2000000 values":      "[" + strings.Repeat("1,", 10_000_000) + "]",
		"documents is over the limit of 200000": strings.Repeat("---\n", 1_000_000),
		"expand to is over the limit of 64 MiB": aliases.String(),
		"probes is over the limit of 100000":    pod + strings.Repeat("  - *c\n", 100_000),
	} {
		checkRefused(t, capped(t, manifest, "lint", "-f", "-"), want)
	}

	savedRun := save(t, t.TempDir(), "run.json", runAdvising(t, lint(t, "-", pod)[0]))
	checkRefused(t, capped(t, "", "fix", savedRun, "-f", "/dev/zero"), "limit of 64 MiB")

	if err := os.Truncate(savedRun, 512<<20+1); err != nil {
		t.Fatal(err)
	}
	checkRefused(t, capped(t, "", "report", savedRun), "limit of 512 MiB")
}

func checkRefused(t *testing.T, got result, want string) {
	t.Helper()
	if got.status != 2 || got.out != "" || !strings.Contains(got.err, want) {
		t.Errorf("exit status %d and %.200q, want 2 and %q", got.status, got.err, want)
	}
}
