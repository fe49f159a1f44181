package report_test

import (
	"os"
	"strings"
	"testing"

	"github.com/probebench/probebench/report"
)

func TestEveryFindingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range report.FindingIDs() {
		if !strings.Contains(string(page), "\n| `"+string(id)+"` |") {
			t.Errorf("docs/findings.md has no row for %s", id)
		}
	}
}
