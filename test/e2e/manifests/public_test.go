//go:build e2e && linux

package manifests

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/samber/lo"
	"sigs.k8s.io/yaml"
)

const publicManifests = "../../../../shared/manifests"

func expectedRows(t *testing.T) []string {
	t.Helper()
	table, err := os.ReadFile(filepath.Join(publicManifests, "expected.tsv"))
	if err != nil {
		t.Skip("the public manifests are not beside the repository")
	}
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(string(table)), "\n")[1:]))
}

func TestLintListsEveryPublicProbe(t *testing.T) {
	t.Parallel()
	want := expectedRows(t)
	var got []string
	for _, p := range lint(t, publicManifests, "") {
		file, _, _ := strings.Cut(filepath.Base(p.Source), ":")
		port, s := "-", p.Settings
		if p.Port != 0 {
			port = strconv.Itoa(p.Port)
		}
		got = append(got, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%d\t%d\t%d\t%d",
			file, p.Kind, p.Workload, cmp.Or(p.Container, "-"), p.Role, p.Handler, port, cmp.Or(p.Path, "-"),
			s.InitialDelaySeconds, s.PeriodSeconds, s.TimeoutSeconds, s.SuccessThreshold, s.FailureThreshold))
	}
	slices.Sort(got)
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

var (
	changedLine = regexp.MustCompile(`(?m)^[-+] .*\n`)
	// A second line is added where another probe would inherit the change through an anchor.
	timeoutAlone = regexp.MustCompile(`\A([-+] +"?timeoutSeconds"?: \d+,?( +#.*)?\n){1,2}\z`)
)

func TestFixChangesOneTimeoutOfEveryPublicProbe(t *testing.T) {
	t.Parallel()
	var files []string
	for _, row := range expectedRows(t) {
		files = append(files, strings.Fields(row)[0])
	}
	for _, file := range slices.Compact(files) {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			original := filepath.Join(publicManifests, file)
			text, err := os.ReadFile(original)
			if err != nil {
				t.Fatal(err)
			}
			probes := lint(t, original, "")
			for i, p := range probes {
				path := save(t, t.TempDir(), file, string(text))
				diff := output(t, runAdvising(t, p), binary, "fix", "-", "-f", path, "--write")
				changed := changedLine.FindAllString(diff, -1)
				// Knative takes a timeout only beside a period.
				if p.TryTimeout > 0 {
					if len(changed) == 0 || !strings.HasSuffix(changed[0], " periodSeconds: 10\n") {
						t.Fatalf("%s: the diff states no period:\n%s", p.ID, diff)
					}
					changed = changed[1:]
				}
				if !timeoutAlone.MatchString(strings.Join(changed, "")) {
					t.Errorf("%s: the diff is not of the timeout alone:\n%s", p.ID, diff)
				}
				checkOnlyAdvisedChanged(t, probes, lint(t, path, ""), i)
				checkSameButFor(t, lo.Ternary(p.TryTimeout > 0, timeoutsAndPeriods, timeouts), string(text), path)
			}
		})
	}
}

var (
	timeouts           = regexp.MustCompile(`,"timeoutSeconds":\d+`)
	timeoutsAndPeriods = regexp.MustCompile(`,"(timeout|period)Seconds":\d+`)
)

// checkSameButFor reads the changed documents with kubectl's YAML library.
func checkSameButFor(t *testing.T, settings *regexp.Regexp, original, path string) {
	t.Helper()
	fixed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	object := func(document string) string {
		asJSON, err := yaml.YAMLToJSON([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		return string(asJSON)
	}
	before, advised := strings.Split(original, "\n---"), 0
	for i, document := range strings.Split(string(fixed), "\n---") {
		if document == before[i] {
			continue
		}
		old, now := object(before[i]), object(document)
		advised += strings.Count(now, `"timeoutSeconds":77`)
		if diff := gocmp.Diff(settings.ReplaceAllString(old, ""), settings.ReplaceAllString(now, "")); diff != "" {
			t.Error(diff)
		}
	}
	if advised != 1 {
		t.Errorf("the new timeout shows %d times", advised)
	}
}
