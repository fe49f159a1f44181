package fix_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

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
		for seed := range 2 * len(forms) {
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
