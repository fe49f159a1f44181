package fix_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/probebench/probebench/internal/fix"
	"github.com/probebench/probebench/report"
	"github.com/probebench/probebench/targets"
)

// randomAdvice changes some settings of some probes, and adds some startup probes.
func randomAdvice(seed uint64) advice {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(p report.Probe) []report.Probe {
		advised := []report.Probe{p}
		if random.IntN(3) == 0 {
			advised = startup("")(p)
		}
		advised[0] = retimed(p, func(s *targets.Settings) {
			for _, value := range []*int{&s.InitialDelaySeconds, &s.PeriodSeconds, &s.TimeoutSeconds, &s.FailureThreshold} {
				if random.IntN(3) == 0 {
					*value = 1 + random.IntN(3)
				}
			}
		})
		return advised
	}
}

// checkTwiceEqualsOnce returns the error of the first time.
func checkTwiceEqualsOnce(t *testing.T, data []byte, seed uint64) error {
	t.Helper()
	probes, err := targets.Parse(name, data)
	if err != nil {
		return err
	}
	record := recordOf(probes, randomAdvice(seed))
	once, err := fix.Apply(name, data, record)
	if err != nil {
		return err
	}
	twice, err := fix.Apply(name, once.Fixed, record)
	if err != nil || len(twice.Changed) > 0 || !bytes.Equal(once.Fixed, twice.Fixed) {
		t.Fatalf("seed %d: the second time changed %v, %v\n%s", seed, twice.Changed, err, once.Fixed)
	}
	return nil
}

func TestTwiceEqualsOnce(t *testing.T) {
	t.Parallel()
	forms := slices.Sorted(maps.Keys(savedAs))
	for layoutName, layout := range layouts {
		before, _ := sides(layout.marked)
		for seed := range 3 * len(forms) {
			err := checkTwiceEqualsOnce(t, []byte(savedAs[forms[seed%len(forms)]](before)), uint64(seed))
			if err != nil && !strings.Contains(before, "&base") {
				t.Errorf("%s, seed %d: %v", layoutName, seed, err)
			}
		}
	}
}

func FuzzApply(f *testing.F) {
	for _, layout := range layouts {
		before, _ := sides(layout.marked)
		f.Add([]byte(before), uint64(len(before)))
	}
	f.Add([]byte(`{"kind":"Pod","spec":{"containers":[{"livenessProbe":{"grpc":{"port":1}}}]}}`), uint64(1))
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		if err := checkTwiceEqualsOnce(t, data, seed); err != nil && !strings.HasPrefix(err.Error(), name+":") {
			t.Errorf("%v does not name the file", err)
		}
	})
}

var (
	changedLine  = regexp.MustCompile(`(?m)^[-+] .*`)
	timeoutAlone = regexp.MustCompile(`^[-+] +"?timeoutSeconds"?: \d+,?( +#.*)?$`)
)

func TestPublicManifests(t *testing.T) {
	t.Parallel()
	const folder = "../../../shared/manifests"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the public manifests are not beside the repository")
	}
	all, err := targets.Load([]string{folder}, nil)
	if all == nil {
		t.Fatal(err)
	}
	for i, probe := range all {
		// The largest file takes long to read, so only its first and last probes are tried.
		if strings.Contains(probe.Source.File, "argo-cd") && i > 0 && all[i+1].Source.File == probe.Source.File {
			continue
		}
		t.Run(filepath.Base(probe.Source.String()), func(t *testing.T) {
			t.Parallel()
			checkOneTimeout(t, probe)
		})
	}
}

func checkOneTimeout(t *testing.T, probe targets.Probe) {
	t.Helper()
	data, err := os.ReadFile(probe.Source.File)
	if err != nil {
		t.Fatal(err)
	}
	result, err := fix.Apply(name, data, recordOf([]targets.Probe{probe}, timeout("", 77)))
	if err != nil {
		t.Fatal(err)
	}
	lines := changedLine.FindAllString(result.Diff, -1)
	if len(lines) == 0 || len(lines) > 2 || slices.ContainsFunc(lines, func(line string) bool { return !timeoutAlone.MatchString(line) }) {
		t.Errorf("the diff has more than the timeout:\n%s", result.Diff)
	}
	// kubectl's YAML library must see the new timeout once, and no other change.
	before, after := strings.Split(string(data), "\n---"), strings.Split(string(result.Fixed), "\n---")
	seen := 0
	for i := range before {
		if before[i] == after[i] {
			continue
		}
		old, _ := yaml.YAMLToJSON([]byte(before[i]))
		now, err := yaml.YAMLToJSON([]byte(after[i]))
		seen += bytes.Count(now, []byte(`"timeoutSeconds":77`))
		timeouts := regexp.MustCompile(`,"timeoutSeconds":\d+`)
		if diff := cmp.Diff(timeouts.ReplaceAllString(string(old), ""), timeouts.ReplaceAllString(string(now), "")); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	if seen != 1 {
		t.Errorf("the new timeout shows %d times", seen)
	}
}
