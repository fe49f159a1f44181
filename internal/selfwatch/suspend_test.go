//go:build unix

package selfwatch

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/probebench/probebench/report"
)

func TestSuspensionIsAPause(t *testing.T) {
	w := Start(time.Now())
	if err := exec.Command("sh", "-c", "kill -STOP $PPID; sleep 0.4; kill -CONT $PPID").Run(); err != nil {
		t.Fatal(err)
	}
	if pauses := w.Stop().Pauses; !slices.ContainsFunc(pauses, func(p report.Span) bool { return p.Length() > 300 }) {
		t.Errorf("pauses: %v", pauses)
	}
}
