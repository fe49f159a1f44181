package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/cobra"

	"github.com/probebench/probebench/internal/demo"
	"github.com/probebench/probebench/internal/experiment"
	"github.com/probebench/probebench/internal/site"
)

func FuzzShare(f *testing.F) {
	for _, seed := range []string{"1%", "0.01", "NaN", "100%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var value, again share
		if value.Set(text) == nil && (value < 0 || value >= 1 || again.Set(value.String()) != nil) {
			t.Errorf("the share %s", &value)
		}
	})
}

// specOf is what the flags of a run fill in.
func specOf(t *testing.T, line string) experiment.Spec {
	t.Helper()
	o := &options{}
	cmd := o.runCommand(&cobra.Command{})
	if err := cmd.ParseFlags(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	o.spec.CommandLine, o.spec.HasSecrets = shareableLine(cmd.Flags(), cmd.Flags().Args())
	return o.spec
}

func TestTheDemoRunsWhatItShows(t *testing.T) {
	for _, scenario := range demo.Scenarios() {
		if diff := cmp.Diff(specOf(t, scenario.Flags), scenario.Run, cmpopts.IgnoreFields(experiment.Spec{}, "CommandLine"), cmpopts.IgnoreFields(site.Options{}, "Connection")); diff != "" {
			t.Errorf("%s (-shown +run):\n%s", scenario.Name, diff)
		}
	}
}

func TestAShareableLineHasNoSecretAndNoPath(t *testing.T) {
	for line, want := range map[string]string{
		"deploy/api --load /a --rate 5 --clone --kubeconfig /home/k --ignore stalls=it's": `deploy/api --load=/a --rate=5 --clone --ignore='stalls=it'\''s'`,
		"--token hush": "--token=...", "--server https://me:hush@api.invalid": "--server=...",
		"--load /a?key=hush": "--load=...", "--load-body hush": "--load-body=...", "--load-header A:hush": "--load-header=...", "--probe-header A:hush": "--probe-header=...",
	} {
		if spec := specOf(t, line); spec.CommandLine != "probebench run "+want || spec.HasSecrets != strings.Contains(line, "hush") {
			t.Errorf("%s: %s; has secrets: %t", line, spec.CommandLine, spec.HasSecrets)
		}
	}
}
