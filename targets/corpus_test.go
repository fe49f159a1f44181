package targets_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/probebench/probebench/targets"
)

func TestPublicManifests(t *testing.T) {
	t.Parallel()
	const folder = "../../shared/manifests"
	table, err := os.ReadFile(filepath.Join(folder, "expected.tsv"))
	if err != nil {
		t.Skip("the public manifests are not beside the repository")
	}
	probes, err := targets.Load([]string{folder}, nil)
	if unrendered, ok := errors.AsType[*targets.UnrenderedError](err); !ok || len(unrendered.Files) != 2 {
		t.Fatalf("got %v, want the two Helm templates named", err)
	}
	var got []string
	for _, p := range probes {
		if len(p.Problems) > 0 {
			t.Errorf("%s: %v", p.ID(), p.Problems)
		}
		s := p.Settings
		got = append(got, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d",
			filepath.Base(p.Source.File), p.Kind, p.Workload, orDash(p.Container.Name), p.Role, p.Request.Handler,
			orDash(strconv.Itoa(p.Request.Port)), orDash(p.Request.Path),
			s.InitialDelaySeconds, s.PeriodSeconds, s.TimeoutSeconds, s.SuccessThreshold, s.FailureThreshold))
	}
	want := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func orDash(text string) string {
	if text == "" || text == "0" {
		return "-"
	}
	return text
}
