package launch

import (
	"os/exec"
	"testing"
)

// BenchmarkExec shows what the watchdog adds to running a command directly.
func BenchmarkExec(b *testing.B) {
	b.Run("watchdog", func(b *testing.B) {
		for b.Loop() {
			if _, err := (Environment{}).Exec(b.Context(), []string{"true"}, patience); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			if err := exec.Command("true").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
